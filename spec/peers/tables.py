"""What the specs ask of pyarrow and DuckDB. Usage: tables.py COMMAND ARGUMENT ..."""

import datetime
import decimal
import math
import random
import sys
import uuid

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 10**3, "ns": 1}


def quoted(data):
    return '"' + "".join(f"\\{byte:03}" for byte in data) + '"'


def number(value):
    if math.isfinite(value):
        return value.hex() if isinstance(value, float) else hex(value)
    return "0/0" if math.isnan(value) else "1/0" if value > 0 else "-1/0"


def time_of_day(nanoseconds):
    seconds, fraction = divmod(nanoseconds, 10**9)
    digits = f".{fraction:09}"
    while digits.endswith("000"):
        digits = digits[:-3]
    text = f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}{digits.rstrip('.')}"
    return quoted(text.encode())


def as_lua(scalar):
    """The Lua source of what weir must read a value as."""
    kind = scalar.type
    if not scalar.is_valid:
        return "null"
    if pa.types.is_dictionary(kind):
        return as_lua(scalar.value)
    if pa.types.is_struct(kind):
        return "{" + ",".join(f"[{quoted(name.encode())}]={as_lua(scalar[name])}" for name in scalar) + "}"
    if pa.types.is_map(kind):
        is_text = pa.types.is_string(kind.key_type) or pa.types.is_binary(kind.key_type)
        form = "[{}]={}" if is_text else "{{key={},value={}}}"
        return "{" + ",".join(form.format(as_lua(pair[0]), as_lua(pair[1])) for pair in scalar.values) + "}"
    if pa.types.is_nested(kind):
        return "{" + ",".join(as_lua(element) for element in scalar.values) + "}"
    if pa.types.is_timestamp(kind):
        nanoseconds = scalar.value * NANOSECONDS[kind.unit]
        return number(nanoseconds // 10**6 if nanoseconds % 10**6 == 0 else nanoseconds // 1000 / 1000)
    if pa.types.is_time(kind):
        return time_of_day(scalar.value * NANOSECONDS[kind.unit])
    value = scalar.as_py()
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, decimal.Decimal):
        return number(int(value) if kind.scale == 0 else float(value))
    if isinstance(value, (bytes, str, uuid.UUID, datetime.date)):
        return quoted(value if isinstance(value, bytes) else str(value).encode())
    return number(value if isinstance(value, int) else float(value))


def as_lua_rows(table):
    """A chunk that takes weir.null, and returns the rows."""
    names = [quoted(name.encode()) for name in table.column_names]
    rows = (zip(names, (column[row] for column in table.columns), strict=True) for row in range(table.num_rows))
    lines = ("{" + ",".join(f"[{name}]={as_lua(cell)}" for name, cell in row) + "},\n" for row in rows)
    return "local null = ... return {" + "".join(lines) + "}"


def make_table(rows):
    """Every type, with nulls, and values that repeat in some columns and not in others."""
    chance = random.Random(rows)

    def some(make):
        return lambda: None if chance.random() < 0.1 else make()

    def integer(low, high):
        return some(lambda: chance.choice([low, high, chance.randint(low, high)]))

    def scaled(digits, scale):
        return some(lambda: decimal.Decimal(chance.randint(1 - 10**digits, 10**digits - 1)).scaleb(-scale))

    def many(make):
        return some(lambda: [make() for _ in range(chance.choice([0, 1, 2, 9]))])

    def keyed(key, value):
        return some(lambda: [(key(i), value()) for i in range(chance.randint(0, 3))])

    text = some(lambda: chance.choice(["", "tea", "na\u00efve \U0001f375", "x" * chance.randint(0, 300)]))
    small = integer(-5, 5)
    point = pa.struct([("x", pa.int8()), ("tags", pa.list_(pa.string()))])
    make_point = some(lambda: {"x": small(), "tags": many(text)()})
    columns = {
        "nothing": (pa.null(), lambda: None),
        "flag": (pa.bool_(), some(lambda: chance.random() < 0.5)),
        "int16": (pa.int16(), integer(-(2**15), 2**15 - 1)),
        "int32": (pa.int32(), integer(-(2**31), 2**31 - 1)),
        "int64": (pa.int64(), integer(-(2**63), 2**63 - 1)),
        "uint8": (pa.uint8(), integer(0, 255)),
        "uint32": (pa.uint32(), integer(0, 2**32 - 1)),
        "uint64": (pa.uint64(), integer(0, 2**63 - 1)),
        "single": (pa.float32(), some(chance.random)),
        "double": (pa.float64(), some(lambda: chance.choice([-0.0, math.inf, chance.gauss(0, 1e9)]))),
        "text": (pa.string(), text),
        "binary": (pa.binary(), some(lambda: chance.randbytes(chance.randint(0, 9)))),
        "fixed": (pa.binary(3), some(lambda: chance.randbytes(3))),
        "uuid": (pa.uuid(), some(lambda: chance.randbytes(16))),
        "date": (pa.date32(), integer(-719162, 2932896)),
        "milli": (pa.time32("ms"), integer(0, 86399999)),
        "micro": (pa.time64("us"), integer(0, 86399999999)),
        "instant": (pa.timestamp("ms", "UTC"), integer(-(10**13), 10**14)),
        "local": (pa.timestamp("us"), integer(-(10**15), 8 * 10**15)),
        "cents": (pa.decimal128(9, 2), scaled(9, 2)),
        "whole": (pa.decimal128(18, 0), scaled(18, 0)),
        "wide": (pa.decimal128(38, 10), scaled(14, 4)),
        "lists": (pa.list_(pa.list_(pa.int32())), many(many(small))),
        "point": (point, make_point),
        "named": (pa.map_(pa.string(), point), keyed(lambda i: f"k{i}", make_point)),
        "numbered": (pa.map_(pa.int32(), pa.string()), keyed(lambda i: i, text)),
    }
    return pa.table({name: pa.array([make() for _ in range(rows)], kind) for name, (kind, make) in columns.items()})


def write_files(folder):
    """Writes the same rows in every way that the peers can, and prints them."""
    table = make_table(700)
    deltas = dict.fromkeys(["int32", "int64", "date", "local"], "DELTA_BINARY_PACKED")
    splits = dict.fromkeys(["single", "double", "uint32", "cents"], "BYTE_STREAM_SPLIT")
    others = {"text": "DELTA_BYTE_ARRAY", "fixed": "DELTA_BYTE_ARRAY", "binary": "DELTA_LENGTH_BYTE_ARRAY"}
    ways = {codec: {"compression": codec} for codec in ["none", "snappy", "gzip", "zstd", "lz4", "brotli"]}
    ways["tiny"] = {"data_page_size": 50, "write_batch_size": 7, "row_group_size": 300, "write_page_checksum": True}
    ways["fallback"] = {"dictionary_pagesize_limit": 100, "write_batch_size": 20, "store_decimal_as_integer": True}
    ways["v2"] = {"data_page_version": "2.0", "use_dictionary": False, "column_encoding": deltas | splits | others}
    for name, options in ways.items():
        pq.write_table(table, f"{folder}/{name}.parquet", **options)
    for version in ["v1", "v2"]:
        rows = duckdb.read_parquet(f"{folder}/none.parquet").sql_query()
        duckdb.execute(f"COPY ({rows}) TO ? (PARQUET_VERSION {version})", [f"{folder}/duckdb-{version}.parquet"])
    print(as_lua_rows(table))


def write_unusual(path):
    """Values that no plain Lua value holds, after a row of those that one does."""
    table = {
        "unsigned": pa.array([1, 2**64 - 1], pa.uint64()),
        "exact": pa.array([decimal.Decimal("0.25"), decimal.Decimal("1234567890123456.78")], pa.decimal128(20, 2)),
        "nano": pa.array([10**6, 1_000_000_001], pa.timestamp("ns", "UTC")),
        "far": pa.array([0, 2**31 - 1], pa.date32()),
        "twice": pa.array([[("a", 1)], [("a", 1), ("a", 2)]], pa.map_(pa.string(), pa.int64())),
    }
    pq.write_table(pa.table(table), path)


def compare(first, second):
    """Fails unless both peers find the same types and values in two files."""
    tables = [pq.read_table(path, page_checksum_verification=True) for path in (first, second)]
    for name in tables[0].column_names:
        assert tables[0][name].equals(tables[1][name]), (name, tables[0][name].type, tables[1][name].type)
    assert tables[0].column_names == tables[1].column_names
    a, b = (duckdb.read_parquet(path) for path in (first, second))
    assert a.types == b.types, (a.types, b.types)
    assert a.to_arrow_table().equals(b.to_arrow_table())
    groups = [pq.read_metadata(path).row_group(0) for path in (first, second)]
    for i in range(groups[0].num_columns if groups[0].num_rows == groups[1].num_rows else 0):
        theirs, ours = (group.column(i).statistics for group in groups)
        if theirs is not None and theirs.has_min_max and ours.has_min_max:
            assert (theirs.min, theirs.max) == (ours.min, ours.max), (theirs, ours)
            assert theirs.null_count == ours.null_count or "." in groups[0].column(i).path_in_schema


def print_types(path):
    print("\n".join(f"{field.name}: {field.type}" for field in pq.read_schema(path)))


COMMANDS = {
    "print": lambda path: print(as_lua_rows(pq.read_table(path))),
    "types": print_types,
    "write": write_files,
    "unusual": write_unusual,
    "compare": compare,
    "sql": lambda statement: print(duckdb.sql(statement).fetchall()),
}

if __name__ == "__main__":
    COMMANDS[sys.argv[1]](*sys.argv[2:])
