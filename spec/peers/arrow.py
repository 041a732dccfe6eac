"""Checks weir_from_arrow and weir_to_arrow against pyarrow's streams. Usage: arrow.py LIBRARY

The library is spec/hosts/arrow.c; .ci/embed builds it.
"""

import ctypes
import decimal
import sys
import unittest

import pyarrow as pa
import pyarrow.compute as pc
import tables

host = ctypes.CDLL(sys.argv.pop(1), ctypes.RTLD_GLOBAL)
host.open_state.restype = ctypes.c_void_p
host.transform.restype = ctypes.c_char_p
Stream = ctypes.c_void_p * 5


class Streams(unittest.TestCase):
    def setUp(self):
        self.state = ctypes.c_void_p(host.open_state())

    def tearDown(self):
        if self.state:
            host.lua_close(self.state)

    def reader(self, source, script="return rows"):
        given, made = Stream(), Stream()
        (source.to_reader() if isinstance(source, pa.Table) else source)._export_to_c(ctypes.addressof(given))
        error = host.transform(self.state, b"local weir, rows = require 'weir', ... " + script.encode(), given, made)
        if error:
            raise ValueError(error.decode())
        return pa.RecordBatchReader._import_from_c(ctypes.addressof(made))

    def through(self, source, script="return rows"):
        table = self.reader(source, script).read_all()
        table.validate(full=True)
        return table

    def test_keeps_every_type_and_value(self):
        table = tables.make_table(3000)
        for source in [table, table.slice(7, 2100), pa.concat_tables([table.slice(0, 0), table, table.slice(9)])]:
            self.assertTrue(self.through(source).equals(source))
        self.assertTrue(self.through(table.slice(0, 0)).equals(table.slice(0, 0)))

    def test_gives_lua_the_values_that_parquet_does(self):
        table = tables.make_table(200)
        script = f"""
          local model = dofile "spec/relation/model.lua"
          local expected = load([==[{tables.as_lua_rows(table)}]==])(weir.null)
          return weir.of {{ same = model.show(expected) == model.show(rows:collect()) }}"""
        self.assertEqual(self.through(table, script).to_pylist(), [{"same": True}])

    def test_reads_other_layouts(self):
        texts, lists = ["short", None, "more than twelve bytes"], [[1, 2], None, [3, None]]
        cents = [decimal.Decimal("-1.25"), None, decimal.Decimal("7.00")]
        for values, kinds in [
            (texts, [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]),
            (lists, [pa.large_list(pa.int8()), pa.list_(pa.int8(), 2), pa.list_view(pa.int8())]),
            (cents, [pa.decimal32(5, 2), pa.decimal64(12, 2), pa.decimal256(50, 2)]),
            ([0, None, 86400000], [pa.date64(), pa.timestamp("s")]),
            ([1.5, None, -0.25], [pa.float16()]),
        ]:
            for kind in kinds:
                source = pa.table({"x": pa.array(values, kind)})
                self.assertEqual(self.through(source.slice(1)).to_pylist(), source.slice(1).to_pylist(), kind)

    def test_lifts_the_stages_after_it(self):
        table = pa.table({"n": pa.array(range(200000)), "unused": pa.repeat(pa.scalar(2**64 - 1, pa.uint64()), 200000)})
        script = """
          local even = rows:filter(function(r) return r.n % 2 == 0 end):map(function(r) return { half = r.n / 2 } end)
          assert(not even:explain():find("lua"), even:explain())
          return even"""
        self.assertEqual(pc.sum(self.through(table, script)["half"]).as_py(), sum(range(100000)))

    def test_passes_failures_both_ways(self):
        def batches():
            yield pa.record_batch({"n": [1]})
            raise ValueError("the tap ran dry")

        numbers = pa.table({"n": [1, 2]})
        for source, script, message in [
            (pa.RecordBatchReader.from_batches(numbers.schema, batches()), "return rows", "the tap ran dry"),
            (numbers, "return rows:map(function() error('no good') end)", "no good"),
            (numbers, "rows:count() return rows", "only once"),
            (numbers, "return 5", "must be a stream"),
            (numbers, "return weir.range(70000):map(function(n) return { n = n < 70000 and n } end)", "column n"),
            (pa.table({"n": pa.array([1, 2**63], pa.uint64())}), "return rows", "arrow:2: column n"),
            (pa.table({"n": pa.array([(1, 2, 3)], pa.month_day_nano_interval())}), "return rows", '"tin"'),
        ]:
            with self.assertRaisesRegex((OSError, ValueError), message):
                self.through(source, script)

    def test_stops_early_and_outlives_the_state(self):
        script = "return weir.range(math.maxinteger):map(function(n) return { text = 'row ' .. n } end)"
        self.reader(pa.table({"n": [1]}), script).close()
        reader = self.reader(pa.table({"n": [1]}), script)
        first = reader.read_next_batch()
        host.lua_close(self.state)
        self.state = None
        self.assertEqual(first["text"][-1].as_py(), f"row {len(first)}")
        with self.assertRaisesRegex(ValueError, "closed"):
            reader.read_next_batch()


unittest.main()
