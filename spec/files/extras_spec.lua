-- `file`, `at`, `columns = "all"`, folders for a path function, and `encode`.
local support = require "spec.support"
local weir = require "weir"

local as_json, mentions, raises = support.as_json, support.mentions, support.raises

local function joined(stream)
  return table.concat(stream:collect())
end

local folder
before_each(function()
  folder = support.folder()
end)
after_each(function()
  local _ <close> = folder
end)

describe("the option file", function()
  it("adds each row's path as the last column, in files of any size", function()
    local paths = { folder:file("a.csv", "n\n" .. ("1\n"):rep(300000)),
      folder:file("b.csv", "n\n" .. ("2\n"):rep(400000)) }
    local rows = weir.csv(folder:file("*.csv"), { file = "from", types = { n = "integer" } })
    assert.equal(('{"n":1,"from":"%s"}'):format(paths[1]), as_json(rows:take(1)))
    assert.same({ { from = paths[1], n = 300000 }, { from = paths[2], n = 800000 } },
      rows:group_by("from", { n = weir.sum("n") }):collect())
  end)

  it("adds it to JSON's objects of any shape, and leaves other items alone", function()
    local expected = ('{"z":1,"f":"@"}\n{"y":[2],"f":"@"}\n{"f":"@"}\n3')
    for name, text in pairs { ["a.jsonl"] = '{"z":1}\n{"y":[2]}\n{}\n3', ["a.json"] = '[{"z":1},{"y":[2]},{},3]' } do
      assert.equal(expected:gsub("@", folder:file(name)), as_json(weir.read(folder:file(name, text), { file = "f" })))
    end
  end)

  it("is null for a stream, stdin for standard input, and in the header of no rows", function()
    assert.same({ "a", f = weir.null }, weir.csv(weir.of("a\n"), { file = "f", header = false }):first())
    assert.equal("n,f\n", joined(weir.csv(weir.of("n\n"), { file = "f" }):encode("csv")))
    local command = support.lua_command('print(weir.jsonl("-", { file = "f" }):first().f)')
    assert.equal("stdin\n", (support.shell("echo {} | " .. command)))
  end)

  it("replaces no column", function()
    mentions(raises("usage", as_json, weir.csv(weir.of("Source\n1\n"), { file = "source" })), '"source" already')
    assert.equal(2, raises("usage", as_json, weir.jsonl(weir.of('{}\n{"f":1}\n'), { file = "f" })).line)
    raises("usage", weir.csv, "a.csv", { file = true })
  end)
end)

describe("the option at", function()
  local function read(text, at, size)
    return as_json(weir.json(support.chunks(text, size or 1), { at = at }))
  end

  it("gives what indexing the whole document gives, however the bytes are cut", function()
    math.randomseed(11)
    local function generate(depth)
      local kind, parts = depth == 0 and 3 or math.random(5), {}
      if kind == 3 then
        return ({ "null", "true", "-1.5e3", '"a]}\\""', '"b"', "7" })[math.random(6)]
      end
      for _, key in ipairs { '"a"', '"\\u0062"', '"ab"' } do
        parts[#parts + 1] = math.random(4) > 1 and (kind > 2 and key .. " :" or "") .. generate(depth - 1) or nil
      end
      return (kind > 2 and "{%s}" or "[ %s ]"):format(table.concat(parts, ",\n"))
    end
    for _ = 1, 600 do
      local text, path = generate(4), {}
      local value = weir.from_json(text)
      for i = 1, math.random(3) do
        path[i] = getmetatable(value) == getmetatable(weir.array()) and math.random(2) or ({ "a", "b" })[math.random(2)]
        value = type(value) == "table" and value[path[i]] or nil
      end
      local at, size = table.concat(path, "."), math.random(40)
      if value == nil then
        raises("usage", read, text, at, size)
      else
        local expected = value == weir.null and "" or as_json(weir.json(weir.of(weir.to_json(value))))
        assert.equal(expected, read(text, at, size), text .. " at " .. at)
      end
    end
  end)

  it("holds none of what it passes over, and gives rows with their lines", function()
    local filler = "[" .. ('{"x":"y"},'):rep(5000) .. "99999999999999999999]"
    local text = ('{"before":%s,\n"a.b":{"items":[\n{"N":1},\n{"N":1e999}]},"after":%s}'):format(filler, filler)
    local rows = weir.json(folder:file("a.json", text), { at = "a.b.items", max_row = 100 })
    assert.equal(1, rows:on_error("skip"):sum("n"))
    assert.equal(4, raises("data", rows.drain, rows).line)
  end)

  it("names the keys that there are", function()
    local err = raises("usage", read, '{"ok":true,"data":{"rows":[],"next":{"x":1}},"z":0}', "data.items")
    assert.equal('there is nothing at "data.items"; the keys of "data" are "rows", "next"', err.message)
    mentions(raises("usage", read, '{"' .. ("k"):rep(60) .. ('":1,"' .. ("k"):rep(60)):rep(9) .. '":1}', "a"), ", ...")
    raises("usage", weir.json, "a.json", { at = "" })
    raises("usage", weir.jsonl, "a.jsonl", { at = "a" })
  end)

  it("checks the rest of the document", function()
    for _, text in ipairs { '{"a":[1]', '{"a":[1],}', '{"x":tru,"a":[]}', '{"a":[]}{}', '{"x" 1}', '{"x":[1}', "",
      '{"a":[1],"a":[2]}', '{"x":"\n"}' } do
      raises("data", read, text, "a")
    end
    raises("limit", read, ("["):rep(300), "a")
  end)
end)

describe('columns = "all"', function()
  local ALL = { columns = "all" }

  it("gives the header every column of any row, as first seen", function()
    local rows = weir.jsonl(weir.of('{"b":1}\n{"a":2,"B":3}\n{"c":null}\n'))
    assert.equal(3, rows:write_csv(folder:file("a.csv"), ALL))
    assert.equal("b,a,c\n1,,\n3,2,\n\"\",,\n", support.read(folder:file("a.csv")))
    assert.equal("x,y\n1,\n,2\n", joined(weir.of({ x = 1 }, { y = 2 }):encode("csv", ALL)))
    assert.equal("1,2\n", joined(weir.of({ 1, 2 }):encode("csv", ALL)))
    assert.equal("n\n", joined(weir.csv(weir.of("n\n")):encode("csv", ALL)))
    mentions(raises("usage", rows.write_csv, rows, "-", { columns = "every" }), '"all"')
  end)

  it("parts names that differ in letter case only if a row has both, and writes each value once", function()
    local rows = weir.jsonl(weir.of('{"ab":1}\n{"AB":2,"ab":3}\n{"AB":4}\n{"Ab":5}\n'))
    for _, options in ipairs { ALL, { columns = { "ab", "AB" } } } do
      assert.equal("ab,AB\n1,\n3,2\n,4\n5,\n", joined(rows:encode("csv", options)))
    end
  end)

  it("keeps many rows on disk, with their places", function()
    local lines = {}
    for n = 1, 60000 do
      lines[n] = ('{"n":%d,"k%d":"%s"}\n'):format(n, n // 25000, ("x"):rep(n % 9 + 1))
    end
    local rows = weir.jsonl(folder:file("a.jsonl", table.concat(lines)))
    rows:write_csv(folder:file("all.csv"), ALL)
    assert.is_true(weir.stats()[2].spilled > 0)
    local expected = joined(rows:encode("csv", { columns = { "n", "k0", "k1", "k2" } }))
    assert.is_true(expected == support.read(folder:file("all.csv")))
    local last = folder:file("b.jsonl", '{"n":1}\n\n{"n":{}}\n')
    local both = weir.jsonl(folder:file("*.jsonl"))
    local err = raises("data", both.write_csv, both, folder:file("all.csv"), ALL)
    assert.same({ last, 3, "n" }, { err.file, err.line, err.column })
    local _ <close> = support.configured { disk = 0, memory = 1 << 16 }
    raises("limit", rows.write_csv, rows, folder:file("all.csv"), ALL)
  end)

  it("gives each file of a path function the same header, and an appended file its own", function()
    weir.of({ k = "a" }, { k = "b", n = 1 }):write_csv(function(r) return folder:file(r.k) end, ALL)
    assert.same({ "k,n\na,\n", "k,n\nb,1\n" }, { support.read(folder:file("a")), support.read(folder:file("b")) })
    local rows, options = weir.of({ n = 2 }, { k = "c" }), { columns = "all", append = true }
    rows:write_csv(folder:file("b"), options)
    assert.equal("k,n\nb,1\n,2\nc,\n", support.read(folder:file("b")))
    raises("data", rows.write_csv, rows, folder:file("c", "n\n"), options)
  end)
end)

describe("a function for a path", function()
  it("has its folders made", function()
    weir.range(4):write_lines(function(n) return folder:file(("by/%d/deep/n.txt"):format(n % 2)) end)
    assert.equal("1\n3\n", support.read(folder:file("by/1/deep/n.txt")))
    local function blocked() return folder:file("by/1/deep/n.txt/more/a") end
    assert.equal("ENOTDIR", raises("io", weir.of(1).write_lines, weir.of(1), blocked).errno)
  end)
end)

describe("encode", function()
  it("gives the bytes of each writer, at each run", function()
    local rows = weir.range(5000):map(function(n) return { n = n, text = "a,\t" .. n } end)
    local options = { types = { n = "scaled:2" } }
    for _, stream in ipairs { rows, rows:take(0), weir.from(rows:take(3):collect()) } do
      for _, format in ipairs { "csv", "tsv", "jsonl", "json" } do
        local bytes = stream:encode(format, options)
        stream:write(folder:file("a." .. format), options)
        assert.is_true(support.read(folder:file("a." .. format)) == joined(bytes) and joined(bytes) == joined(bytes))
        assert.equal(0, bytes:filter(function(piece) return piece == "" end):count())
      end
    end
    assert.equal("1\na\n", joined(weir.of(1, "a"):encode("lines")))
  end)

  it("is lazy, and feeds a command or a reader", function()
    local source, seen = support.counted()
    assert.equal("1\n2\n", joined(source:encode("jsonl"):take(2)))
    assert.same({ 2, 1 }, { seen.asked, seen.closed })
    local upper = weir.of({ a = "b" }):encode("csv"):through_command { "tr", "ab", "AB" }
    assert.equal('{"A":"B"}', as_json(weir.csv(upper)))
  end)

  it("fails an item that cannot be written, and closes no array after a failure", function()
    local items = weir.of(0 / 0, 1, "\xFF", 2)
    assert.equal("[1,2]\n", joined(items:encode("json"):on_error("skip")))
    local pieces = {}
    local failing = weir.range(2):map(function(n) return n < 2 and n or error("no") end):encode("json")
    raises("callback", failing.each, failing, function(piece) pieces[#pieces + 1] = piece end)
    assert.equal("[1", table.concat(pieces))
  end)

  it("names the formats and options that there are", function()
    mentions(raises("usage", weir.of().encode, weir.of(), "xml"), '"jsonl"')
    mentions(raises("usage", weir.of().encode, weir.of(), "csv", { append = true }), "encode", '"append"')
  end)
end)
