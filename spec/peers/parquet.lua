-- Parquet beside pyarrow and DuckDB; `make test-formats` runs it.
local python = require "spec.peers.python"
local support = require "spec.support"
local weir = require "weir"

local mentions, raises, null = support.mentions, support.raises, weir.null

describe("Parquet, beside its peers,", function()
  local folder, expected

  setup(function()
    folder = support.folder()
    expected = python.rows("write", folder.path)
    python.run("unusual", folder:file("unusual.pq"))
  end)

  teardown(function()
    local _ <close> = folder
  end)

  it("reads every type, encoding and codec that they write", function()
    local count = 0
    for _, name in ipairs(folder:names()) do
      if name:find("%.parquet$") then
        count = count + 1
        python.same_rows(expected, weir.read(folder:file(name)):collect(), name)
      end
    end
    assert.equal(11, count)
  end)

  it("writes them back with the same types and values", function()
    for _, options in ipairs {
      {}, { compression = "snappy", row_group = 100 }, { compression = "gzip", row_group = 1 },
      { compression = "none" },
    } do
      weir.read(folder:file("none.parquet")):write_parquet(folder:file("copy"), options)
      python.run("compare", folder:file("none.parquet"), folder:file("copy"))
    end
  end)

  it("converts with nothing changed, even values that Lua cannot hold", function()
    local plain, unusual = folder:file("none.parquet"), folder:file("unusual.pq")
    local function convert(arguments)
      local output, status = support.shell(("bin/weir convert %s --from parquet --to parquet"):format(arguments))
      assert.equal(0, status, output)
    end
    convert(plain .. " " .. folder:file("copy"))
    python.run("compare", plain, folder:file("copy"))
    convert(("%s %s --columns unsigned,exact,nano"):format(unusual, folder:file("copy")))
    assert.equal("[('18446744073709551615', '1234567890123456.78')]\n", python.run("sql",
      ("SELECT max(unsigned)::TEXT, max(exact)::TEXT FROM read_parquet('%s')"):format(folder:file("copy"))))
    mentions(python.run("types", folder:file("copy")), "uint64", "decimal128(20, 2)", "timestamp[ns, tz=UTC]")
    assert.equal("unsigned,exact,nano\n1,0.25,1970-01-01T00:00:00.001Z\n"
      .. "18446744073709551615,1234567890123456.78,1970-01-01T00:00:01.000000001Z\n",
      support.shell(("bin/weir convert %s - --from parquet --to csv --columns unsigned,exact,nano"):format(unusual)))
  end)

  it("makes a bad row of such a value, and names the type that holds it", function()
    local path = folder:file("unusual.pq")
    for column, case in pairs {
      unsigned = { '"text"', "text", "18446744073709551615" },
      exact = { '"scaled:2" or "text"', "scaled:2", 123456789012345678 },
      nano = { '"timestamp:ns"', "timestamp:ns", 1000000001 },
      far = { '"integer"', "integer", (1 << 31) - 1 },
      twice = { '"a" twice' },
    } do
      local rows = weir.parquet(path, { columns = { column } })
      local err = raises("data", rows.collect, rows)
      assert.same({ path, 2, column }, { err.file, err.line, err.column })
      mentions(err, case[1])
      assert.equal(1, rows:on_error("skip"):count())
      if case[2] then
        assert.equal(case[3], weir.parquet(path, { types = { [column] = case[2] } }):select(column):last()[column])
      end
    end
  end)

  it("writes Lua's values with the types that their first rows have", function()
    local rows = {
      { n = 1, x = 1, text = null, bytes = "\xFF", none = null, list = {}, user = { name = "ada" }, empty = {} },
      { n = 2, x = 2.5, text = "b", bytes = "", none = null, list = { 1 }, user = { age = 3 }, at = 1.5, cents = 1950 },
    }
    weir.from(rows):write_parquet(folder:file("copy"), { types = { at = "timestamp", cents = "scaled:2" } })
    assert.equal([[
bytes: binary
empty: map<string, string ('empty')>
list: list<element: int64>
n: int64
none: string
text: string
user: struct<name: string, age: int64>
x: double
at: timestamp[us, tz=UTC]
cents: decimal128(18, 2)
]], python.run("types", folder:file("copy")))
    python.same_rows(python.rows("print", folder:file("copy")), weir.parquet(folder:file("copy")):collect(), "copy")
  end)

  it("writes statistics by which they skip no row that they should not", function()
    weir.range(200000):map(function(n) return { n = n, text = ("%06d"):format(n // 7), x = -n / 4 } end)
      :write_parquet(folder:file("copy"), { row_group = 70000 })
    local query = "SELECT count(*) FROM read_parquet('%s') WHERE n > 69999 AND text <= '020000' AND x >= -35000.25"
    assert.equal("[(70002,)]\n", python.run("sql", query:format(folder:file("copy"))))
  end)
end)

describe("the public Parquet files", function()
  local folder = os.getenv("WEIR_PUBLIC_DATA")
  for path in (folder and support.shell(("ls %s/parquet-testing/*.parquet"):format(folder)) or ""):gmatch("[^\n]+") do
    it("read as pyarrow reads them: " .. path:match("[^/]*$"), function()
      python.same_rows(python.rows("print", path), weir.parquet(path):collect(), path)
    end)
  end
end)
