"""The Spark side of `weir spark`, which names a file with its plan as JSON.

Rows travel as blocks of whole lines. weir reads and writes them in files, never in pipes, so a task
cannot hang, and gives no row unless its process has succeeded.
"""

import json
import os
import re
import subprocess
import sys
import tempfile
import zlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pyspark import RDD, SparkConf, SparkFiles, TaskContext
from pyspark.sql import Row, SparkSession
from pyspark.sql.functions import col, input_file_name

BLOCK_SIZE = 1 << 20
FAILURE_MARK = "weir failed: "
WORK = 'require("weir.spark.job").work(...)'


@dataclass
class Plan:
    """See make_plan in init.lua."""

    job: str
    split: list[str]
    whole: list[str]
    output: str
    has_key: bool
    has_reduce: bool
    command: list[str]
    environment: dict[str, str]


@dataclass
class Job:
    """The name of the shipped job file, and how an executor starts weir."""

    name: str
    command: list[str]
    environment: dict[str, str]


class WeirError(Exception):
    """Spark hands the driver only the text of an exception, so that carries a mark."""

    def __init__(self, message: str) -> None:
        super().__init__(FAILURE_MARK + message)


def run_step(job: Job, step: str, source: str, called: str) -> Iterator[bytes]:
    """Runs weir on a file, which errors name by `called`, and gives the blocks that it wrote."""
    shipped = Path(SparkFiles.get(job.name)).absolute()
    task = TaskContext.get()
    environment = {"WEIR_THREADS": str(task.cpus() if task else 1), **os.environ, **job.environment}
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder, "output")
        command = [*job.command, "-q", "-e", WORK, "--", f"./{job.name}", step, source, str(output)]
        try:
            ended = subprocess.run(command, cwd=shipped.parent, env=environment, stderr=subprocess.PIPE, check=False)
        except FileNotFoundError:
            raise WeirError("weir is not on the PATH of an executor") from None
        complaints = ended.stderr.decode(errors="replace")
        sys.stderr.write(complaints)
        if ended.returncode != 0:
            messages = re.findall(r"^weir: (.*)", complaints, re.MULTILINE)
            message = messages[-1] if messages else f"weir ended with status {ended.returncode} on {source}"
            raise WeirError(message.replace(source, called))
        with output.open("rb") as lines:
            while block := lines.read(BLOCK_SIZE):
                yield block + lines.readline() if not block.endswith(b"\n") else block


def run_on_blocks(job: Job, step: str, blocks: Iterable[bytes], names: set[str]) -> Iterator[bytes]:
    with tempfile.NamedTemporaryFile(suffix=".jsonl") as source:
        source.writelines(blocks)
        source.flush()
        yield from run_step(job, step, source.name, f"(a piece of {', '.join(sorted(names))})")


def map_file(job: Job, path: str) -> Iterator[bytes]:
    return run_step(job, "map", path, path)


def map_piece(job: Job, rows: Iterable[Row]) -> Iterator[bytes]:
    names: set[str] = set()

    def lines() -> Iterator[bytes]:
        for line, name in rows:
            names.add(name)
            yield line + b"\n"

    return run_on_blocks(job, "map", lines(), names)


def reduce_partition(job: Job, blocks: Iterable[bytes]) -> Iterator[bytes]:
    return run_on_blocks(job, "reduce", blocks, {"the shuffle"})


def deal(partitions: int, block: bytes) -> Iterator[tuple[int, bytes]]:
    """Parts a block of keyed lines by their partition, and takes their keys off."""
    dealt: defaultdict[int, list[bytes]] = defaultdict(list)
    for line in block[:-1].split(b"\n"):
        key, _, row = line.partition(b"\t")
        dealt[zlib.crc32(key) % partitions].append(row)
    for partition, rows in dealt.items():
        yield partition, b"\n".join(rows) + b"\n"


def refuse_hidden(spark: SparkSession, globs: list[str]) -> None:
    """Spark passes over such files in silence, and only Hadoop can say what a URL matches."""
    context: Any = spark.sparkContext
    for glob in filter(re.compile(r"\w://").search, globs):
        path = context._jvm.org.apache.hadoop.fs.Path(glob)
        for match in path.getFileSystem(context._jsc.hadoopConfiguration()).globStatus(path) or []:
            if match.getPath().getName().startswith(("_", ".")):
                raise WeirError(f"Spark would pass over {match.getPath()}; rename it, or leave it out of the glob")


def map_input(spark: SparkSession, plan: Plan, job: Job) -> RDD[bytes]:
    mapped: list[RDD[bytes]] = []
    if plan.split:
        refuse_hidden(spark, plan.split)
        # As text, bytes that are not UTF-8 would be replaced without a word.
        lines = spark.read.text(plan.split, lineSep="\n").select(col("value").cast("binary"), input_file_name())
        mapped.append(lines.rdd.mapPartitions(partial(map_piece, job)))
    if plan.whole:
        mapped.append(spark.sparkContext.parallelize(plan.whole, len(plan.whole)).flatMap(partial(map_file, job)))
    return spark.sparkContext.union(mapped)


def run(spark: SparkSession, plan: Plan) -> None:
    spark.sparkContext.addFile(plan.job)
    job = Job(Path(plan.job).name, ["weir"], {})
    if str(spark.sparkContext.master).startswith("local"):
        job = Job(job.name, plan.command, plan.environment)
    blocks = map_input(spark, plan, job)
    if plan.has_key:
        partitions = max(blocks.getNumPartitions(), 1)
        blocks = blocks.flatMap(partial(deal, partitions)).partitionBy(partitions, int).values()
    elif plan.has_reduce:
        blocks = blocks.repartition(1)
    if plan.has_reduce:
        blocks = blocks.mapPartitions(partial(reduce_partition, job))
    blocks.map(lambda block: block[:-1].decode()).saveAsTextFile(plan.output)


def main() -> int:
    plan = Plan(**json.loads(Path(sys.argv[1]).read_bytes()))
    # This way of committing shows no part file until every task has succeeded.
    conf = SparkConf().set("spark.hadoop.mapreduce.fileoutputcommitter.algorithm.version", "1")
    conf.setIfMissing("spark.log.level", "WARN")
    with SparkSession.builder.appName(Path(plan.job).name).config(conf=conf).getOrCreate() as spark:
        try:
            run(spark, plan)
        except Exception as failure:  # noqa: BLE001 (py4j and Spark share no narrower class)
            text = str(failure).strip()
            marked = re.search(f"(?:^|WeirError: ){FAILURE_MARK}(.*)", text)
            print(text, FAILURE_MARK + (marked[1] if marked else " ".join(text.splitlines()[:2])), sep="\n")
            return 1
    return 0


if __name__ == "__main__":
    sys.exit(main())
