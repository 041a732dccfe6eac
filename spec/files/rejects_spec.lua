local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises
local TYPES = { types = { n = "integer" } }

describe("rejects", function()
  local folder, path
  before_each(function()
    folder = support.folder()
    path = folder:file("rejects.jsonl")
  end)
  after_each(function()
    local _ <close> = folder
  end)

  local function numbers(count, bad_every)
    local lines = weir.range(count):map(function(n) return n % bad_every == 0 and "x" or n end):collect()
    return weir.csv(folder:file("a.csv", "n\n" .. table.concat(lines, "\n")), TYPES)
  end

  it("writes the place, the cause and the item", function()
    local source = folder:file("a.csv", "n,t\n1,a\nx,b\n3\n4,d\n")
    local kept = weir.csv(source, TYPES):map(function(r) return r.n < 4 and r or error("too big", 0) end):rejects(path)
    assert.equal(1, kept:count())
    assert.same({
      { file = source, line = 3, column = "n", stage = "csv", message = '"x" is not an integer', item = "x,b" },
      { file = source, line = 4, stage = "csv", message = "2 fields expected, 1 found", item = "3" },
      { file = source, line = 5, stage = "map", message = "too big", item = { n = 4, t = "d" } },
    }, weir.jsonl(path):collect())
  end)

  it("writes items that are no JSON, and errors that are no strings", function()
    local function fail() error { message = "own" } end
    weir.of("\xFF", { a = 0 / 0, b = 1 }, false):map(fail):rejects(path .. ".gz"):drain()
    local written = weir.jsonl(path .. ".gz"):collect()
    assert.same({ "\\xFF", 1, false }, { written[1].item, written[2].item.b, written[3].item })
    assert.equal("own", written[1].message)
  end)

  it("keeps or rejects each row that was read", function()
    local kept = numbers(100000, 7):rejects(path):count()
    assert.same({ 100000 - 14285, 14285 }, { kept, weir.lines(path):count() })
  end)

  it("replaces the last run's file, also with nothing", function()
    folder:file("rejects.jsonl", "old\n")
    numbers(5, 9):rejects(path):drain()
    assert.equal("", support.read(path))
  end)

  it("fails past a limit before the sink commits, and keeps its file", function()
    local output = folder:file("out.csv", "old")
    for options, count in pairs { [{ max = 2 }] = 3, [{ max_ratio = 0.09 }] = 10 } do
      local limited = numbers(100, 10):rejects(path, options)
      mentions(raises("limit", limited.write_csv, limited, output), "rejected", path)
      assert.same({ "old", count }, { support.read(output), weir.lines(path):count() })
    end
  end)

  it("takes the ratio over the rows read, not those that a filter kept", function()
    local few = numbers(100, 10):filter(function(r) return r.n == 1 end)
    assert.equal(1, few:rejects(path, { max = 10, max_ratio = 0.1 }):count())
    local nested = weir.of(1):flat_map(function() return numbers(100, 10) end)
    assert.equal(90, nested:rejects(path, { max_ratio = 0.1 }):count())
  end)

  it("takes the failures of concurrent calls, and fails if it cannot write", function()
    weir.range(50):map_concurrent(function(n) weir.sleep(0); error(n) end):rejects(path):drain()
    assert.equal(1275, weir.jsonl(path):sum("item"))
    raises("io", weir.of().drain, numbers(5, 2):rejects("/dev/full"))
  end)

  it("never overwrites its input, or the rejects of another stage", function()
    folder:file("rejects.jsonl", '{"a":1}\nbad\n')
    local own = weir.jsonl(folder:file("*.jsonl")):rejects(path)
    mentions(raises("usage", own.count, own), "also read")
    assert.equal('{"a":1}\nbad\n', support.read(path))
    local screened = weir.of({ a = 1 }):rejects(path)
    local joined = screened:join(weir.jsonl(path), { on = "a" })
    raises("usage", joined.count, joined)
    raises("usage", screened.write_jsonl, screened, path)
    assert.equal('{"a":1}\nbad\n', support.read(path))
    local twice = weir.concat(weir.of(1):rejects(folder:file("r")), weir.of(2):rejects(folder:file("./r")))
    mentions(raises("usage", twice.count, twice), "written twice")
  end)

  it("knows its file under a link that leads nowhere yet", function()
    assert(uv.fs_symlink("out.jsonl", folder:file("link")))
    local screened = weir.of({ a = 1 }):rejects(folder:file("link"))
    mentions(raises("usage", screened.write_jsonl, screened, folder:file("out.jsonl")), "also read or written")
  end)
end)
