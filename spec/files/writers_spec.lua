local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local as_json, mentions, raises = support.as_json, support.mentions, support.raises

local function written(stream, writer, options)
  local folder <close> = support.folder()
  stream[writer](stream, folder:file("out"), options)
  return support.read(folder:file("out"))
end

describe("write_csv", function()
  it("quotes only where needed, and orders a plain table's columns by name", function()
    local rows = weir.of({ b = 'say "x"', a = 1 }, { a = 2.0, b = "p,q\n" }, { a = weir.null, b = true })
    assert.equal('a,b\n1,"say ""x"""\n2.0,"p,q\n"\n,true\n', written(rows, "write_csv"))
  end)

  it("keeps a row's order, with added columns after it", function()
    local rows = weir.csv(weir.of("z,y\n1,2\n")):map(function(r) r.b, r.a = 3, 4; return r end)
    assert.equal("z,y,a,b\n1,2,4,3\n", written(rows, "write_csv"))
  end)

  it("raises for a later new column, unless columns are given", function()
    local rows = weir.of({ a = 1 }, { a = 2, c = 7 })
    mentions(raises("data", written, rows, "write_csv"), "column c", "columns")
    assert.equal("c,a\n,1\n7,2\n", written(rows, "write_csv", { columns = { "c", "a" } }))
    assert.equal("a,c\n1,\n2,7\n", written(rows:select("a", "c"), "write_csv"))
  end)

  it("writes the header for no rows where it is known", function()
    assert.equal("", written(weir.of(), "write_csv"))
    assert.equal("k,n\n", written(weir.of():group_by("k", { n = weir.count() }):sort_by("k"), "write_csv"))
  end)

  it("writes the header that its source had, when no row is left", function()
    local none = weir.csv(weir.of("a,b,\n1,2,\n")):filter(function(r) return r.a == "9" end)
    assert.equal("a,b\n", written(none, "write_csv"))
    assert.equal("a,b\n", written(weir.csv(weir.of("a,b")):sort_by("a"):take(3), "write_csv"))
    assert.equal("z\n", written(none:without("A"):rename { b = "z" }, "write_csv"))
    for _, later in ipairs {
      none:buffer(2), none:buffer(2, "drop_oldest"), none:timeout(60000), none:delay(0), none:debounce(1),
      none:throttle(1, { trailing = true }), none:take_until(weir.channel():stream()), none:retry(),
      none:recover(error), weir.concat(none, none), weir.merge(none, none),
    } do
      assert.equal("a,b\n", written(later, "write_csv"))
    end
    assert.equal("", written(none, "write_csv", { header = false }))
    assert.equal("", written(none:map(function(r) return { c = r.a } end), "write_csv"))
  end)

  it("takes another quote, none, and an escape", function()
    local rows = weir.of { a = [[it's "x"]], b = "p,\\q" }
    assert.equal("a,b\n'it''s \"x\"','p,\\q'\n", written(rows, "write_csv", { quote = "'" }))
    assert.equal('a,b\n"it\'s \\"x\\"","p,\\\\q"\n', written(rows, "write_csv", { escape = "\\" }))
    assert.equal('a,b\nit\'s "x",p\\,\\\\q\n', written(rows, "write_csv", { quote = false, escape = "\\" }))
    mentions(raises("data", written, rows, "write_csv", { quote = false }), "column b", "quote")
  end)

  it("writes a row of empty cells so that it reads back", function()
    assert.equal('a\n""\n', written(weir.of { a = "" }, "write_csv"))
    assert.equal(1, weir.csv(weir.of(written(weir.of { a = "", b = "" }, "write_csv"))):count())
  end)

  it("keeps formulas as text for a spreadsheet", function()
    local rows = weir.of { a = "=1+1", b = -2, c = "@x" }
    assert.equal("\xEF\xBB\xBFa,b,c\n'=1+1,-2,'@x\n", written(rows, "write_csv", { spreadsheet = true }))
  end)

  it("reads back whatever it writes, given the same options", function()
    local texts = { "", " ", "NA", "a;b", "a,b", '"', "\t|", "\r\n", "é", "1,5" }
    local floats = { 0.1 + 0.2, 1700000000.123456, 1.234, -0.0, 1e300, 5e-324, 1234.0 }
    local dialects = { {}, { separator = ";" }, { separator = ";", decimal = "," }, { decimal = "," }, { null = "NA" } }
    for _, options in ipairs(dialects) do
      local rows = weir.range(70):map(function(i)
        return { f = floats[i % #floats + 1], i = i % 9 == 0 and weir.null or -i, s = texts[i % #texts + 1] }
      end)
      local text = written(rows, "write_csv", options)
      options.types = { f = "number", i = "integer" }
      assert.equal(as_json(rows), as_json(weir.csv(weir.of(text), options)))
    end
  end)

  it("appends under the file's own header", function()
    local folder <close> = support.folder()
    local path = folder:file("out.csv", "b,a\n1,2")
    assert.equal(1, weir.of({ a = 4, b = 3 }):write_csv(path, { append = true }))
    assert.equal("b,a\n1,2\n3,4\n", support.read(path))
    mentions(raises("data", function()
      weir.of({ c = 1 }):write_csv(path, { append = true })
    end), "column c")
  end)

  it("appends only its `columns`, each under its name", function()
    local folder <close> = support.folder()
    local path, options = folder:file("out.csv"), { columns = { "c", "a" }, append = true }
    local many = weir.csv(folder:file("many.csv", "a,b,c\n" .. ("1,2,3\n"):rep(50000)))
    for _, rows in ipairs { many, weir.of { a = 1, b = 2, c = 3 }, weir.of { 3, 1 } } do
      folder:file("out.csv", "a,b,c\n")
      local count = rows:write_csv(path, options)
      assert.is_true(support.read(path) == "a,b,c\n" .. ("1,,3\n"):rep(count))
    end
    local wide = weir.of { 1, 2, 3 }
    mentions(raises("data", wide.write_csv, wide, path, options), "2 fields expected, 3 found")
    mentions(raises("usage", wide.write_csv, wide, path, { columns = { "a", "d" }, append = true }), 'no column "d"')
    folder:file("out.csv", "x,y,x\n")
    wide:write_csv(path, { columns = { "x", "x", "y" }, append = true })
    assert.equal("x,y,x\n1,3,2\n", support.read(path))
  end)
end)

describe("the JSON writers", function()
  it("keep nulls, empty containers, key order and big integers through a Lua map", function()
    local line, seen = '{"z":[],"b":{},"c":null,"d":[null,4,null],"a":9007199254740993}\n', 0
    local rows = weir.jsonl(weir.of(line)):map(function(r) seen = seen + 1; return r end)
    assert.equal(line, written(rows, "write_jsonl"))
  end)

  it("write one array", function()
    assert.equal('[1,"a\\n",{"b":2.5}]\n', written(weir.of(1, "a\n", { b = 2.5 }), "write_json"))
    assert.equal("[]\n", written(weir.of(), "write_json"))
  end)

  it("take NaN and the infinities with nan, as the readers do", function()
    local line = '{"a":NaN,"b":[Infinity,-Infinity]}\n'
    assert.equal(line, written(weir.jsonl(weir.of(line), { nan = true }), "write_jsonl", { nan = true }))
    assert.equal("[NaN]\n", written(weir.json(weir.of("[NaN]"), { nan = true }), "write_json", { nan = true }))
    assert.equal("-Infinity", weir.to_json(weir.from_json("-Infinity", { nan = true }), { nan = true }))
    mentions(raises("data", as_json, weir.jsonl(weir.of(line))), "nan = true")
    mentions(raises("data", written, weir.of(0 / 0), "write_jsonl"), "nan = true")
  end)

  it("refuse what would not read back", function()
    local cycle = {}
    cycle.self = cycle
    for _, value in ipairs { 0 / 0, math.huge, print, { [true] = 1 }, "\xFF" } do
      raises("data", weir.to_json, value)
    end
    raises("limit", weir.to_json, cycle)
  end)

  it("refuse a table that sharing makes huge, and write one that it does not", function()
    for _, leaf in ipairs { 1, ("x"):rep(100000) } do
      local shared = { leaf }
      for _ = 1, leaf == 1 and 40 or 19 do
        shared = { shared, shared }
      end
      raises("limit", weir.to_json, shared)
      raises("limit", written, weir.of(shared), "write_jsonl")
    end
    local pair = { 1, 2 }
    assert.equal("[[1,2],[1,2]]", weir.to_json { pair, pair })
  end)
end)

describe("a writer", function()
  it("writes lines and bytes", function()
    assert.equal("a\n1\ntrue\n", written(weir.of("a", 1, true), "write_lines"))
    assert.equal("a\0b", written(weir.of("a", "\0b"), "write_bytes"))
    raises("data", written, weir.of("a\nb"), "write_lines")
  end)

  it("replaces a file only on success, keeping its permissions and any link to it", function()
    local folder <close> = support.folder()
    local path = folder:file("out.txt", "old\n")
    uv.fs_chmod(path, tonumber("640", 8))
    uv.fs_symlink(path, folder:file("link"))
    raises("callback", function()
      weir.range(100000):map(function(n) return n < 99999 and n or error("late") end):write_lines(path)
    end)
    assert.equal("old\n", support.read(path))
    assert.equal(1, weir.lines(path):map(string.upper):write_lines(folder:file("link"), { sync = true }))
    assert.same({ "OLD\n", tonumber("640", 8) }, { support.read(path), uv.fs_stat(path).mode & 511 })
    assert.same({ "link", "out.txt" }, folder:names())
  end)

  it("reports a missing folder, a full disk and a limit on file size", function()
    local folder <close> = support.folder()
    assert.equal("ENOENT", raises("io", weir.of(1).write_lines, weir.of(1), folder:file("no/out")).errno)
    mentions(raises("io", weir.of(1).write_lines, weir.of(1), "/dev/full"), "/dev/full", "No space left")
    local path = folder:file("out", "old")
    local code = ("weir.range(100000):write_lines(%q)"):format(path)
    local output, status = support.shell("trap '' XFSZ; ulimit -f 8; " .. support.lua_command(code))
    assert.same({ 1, "old", { "out" } }, { status, support.read(path), folder:names() })
    mentions(output, path, "File too large")
  end)

  it("leaves the old file whole when it is killed", function()
    local folder <close> = support.folder()
    local path = folder:file("out", "old")
    local kill = "function(n) if n == 500000 then local uv = require 'luv'; uv.kill(uv.os_getpid(), 'sigkill') end end"
    local command = support.lua_command(("weir.range(1e6):tap(%s):write_lines(%q)"):format(kill, path))
    support.shell("true; " .. command .. "; true")
    assert.equal("old", support.read(path))
  end)

  it("removes the drafts of a run that was killed, and not those of one that goes on", function()
    local folder <close> = support.folder()
    local kill = "function(n) if n == 100 then local uv = require 'luv'; uv.kill(uv.os_getpid(), 'sigkill') end end"
    local code = ("weir.range(100):tap(%s):write_lines(function(n) return %q .. n end)"):format(kill, folder:file(""))
    support.shell("true; " .. support.lua_command(code) .. "; true")
    assert.equal(99, #folder:names())
    weir.range(50):tap(function(n)
      return n == 50 and support.shell(support.lua_command(("weir.of():write_lines(%q)"):format(folder:file("x"))))
    end):write_lines(function(n) return folder:file(tostring(n)) end)
    assert.equal(51, #folder:names())
  end)

  it("keeps the ACL of the file that it replaces", function()
    local folder <close> = support.folder()
    local path = folder:file("out", "old")
    local before = support.shell("setfacl -m u:12345:rw,g::- " .. path .. " && getfacl -p " .. path)
    if before:find("not supported") then
      return pending("the file system has no ACLs")
    end
    weir.of(1):write_lines(path)
    mentions(before, "user:12345:rw-")
    assert.equal(before, (support.shell("getfacl -p " .. path)))
  end)

  it("refuses a name that promises another format", function()
    local folder <close> = support.folder()
    local rows = weir.of { a = 1 }
    for _, name in ipairs { "r.csv.lz4", "r.XLSX", "r.parquet.gz" } do
      mentions(raises("usage", rows.write_csv, rows, folder:file(name)), name)
      raises("usage", rows.write_jsonl, rows, function() return folder:file(name) end)
    end
    assert.same({}, folder:names())
    assert.equal(1, weir.of("x"):write_bytes(folder:file("r.xlsx")))
  end)

  it("appends to gzip on a line of its own, and never after a cut", function()
    local folder <close> = support.folder()
    local path, row = folder:file("a.csv.gz"), weir.of { a = 3, b = 4 }
    weir.of("a,b\n1,2"):write_bytes(path)
    row:write_csv(path, { append = true })
    row:write_csv(path, { append = true })
    assert.equal("a,b\n1,2\n3,4\n3,4\n", table.concat(weir.bytes(path):collect()))
    local cut = support.read(path):sub(1, -9)
    folder:file("a.csv.gz", cut)
    mentions(raises("data", row.write_csv, row, path, { append = true }), "cannot append", "cut off")
    assert.equal(cut, support.read(path))
  end)

  it("leaves only whole rows when an append fails", function()
    local folder <close> = support.folder()
    for _, name in ipairs { "a.csv", "a.jsonl", "a.csv.gz" } do
      local path = folder:file(name)
      weir.of({ n = 123456789, s = "p\nq" }):write(path)
      local rows = "weir.range(1e6):map(function(n) return { n = 123456789, s = 'p\\nq' } end)"
      local command = support.lua_command(("%s:write(%q, { append = true })"):format(rows, path))
      mentions(support.shell("ulimit -f 7; " .. command), "File too large")
      assert.equal('{"n":123456789,"s":"p\\nq"}', as_json(weir.read(path):distinct()))
      assert.is_true(name == "a.csv.gz" or #support.read(path) > 7 * 512 - 30)
    end
  end)

  it("does not feed a reader with what it appends", function()
    local folder <close> = support.folder()
    local path, options = folder:file("b.csv", "n\n" .. ("12345\n"):rep(300000)), { append = true }
    assert.equal(300000, weir.read(path):take(2e6):write_csv(path, options))
    folder:file("a.csv", "n\n1\n")
    assert.equal(600001, weir.read(folder:file("*.csv")):take(2e6):write_csv(path, options))
    assert.equal(1, weir.read(folder:file("[ac].csv")):write_csv(folder:file("c.csv"), options))
    folder:file("b.csv", "n\n1\n2\n")
    assert.equal(2, weir.csv(path):take(99):write_csv(function() return path end, options))
    assert.same({ 4 }, weir.csv(path):take(99):fork { function(rows) return rows:write_csv(path, options) end })
    local followed = weir.lines(path, { follow = "start" }):take(99)
    mentions(raises("usage", followed.write_lines, followed, path, options), "follows")
    mentions(raises("usage", followed.write_lines, followed, function() return path end, options), "follows")
  end)

  it("writes through when it appends", function()
    local folder <close> = support.folder()
    local path, seen = folder:file("log", ""), {}
    weir.of("a", "b"):tap(function() seen[#seen + 1] = support.read(path) end):write_lines(path, { append = true })
    assert.same({ "", "a\n" }, seen)
  end)

  it("writes standard output in order with print, and a named pipe in place", function()
    local command = support.lua_command("io.write('a\\n') weir.of('b'):write_lines('-') print('c')")
    assert.equal("a\nb\nc\n", support.shell(command))
    local folder <close> = support.folder()
    local pipe = folder:file("pipe")
    os.execute("mkfifo " .. pipe)
    assert.same({ 50000, 50000 }, weir.run(function()
      local writing = weir.spawn(function() return weir.range(50000):write_lines(pipe) end)
      return { weir.lines(pipe):count(), writing:await() }
    end))
  end)

  it("writes one file a key, with few open at once", function()
    local folder <close> = support.folder()
    local code = ([[print(weir.range(3000):map(function(n) return { k = n %% 300, n = n } end)
      :write_csv(function(r) return %q .. r.k .. ".csv.gz" end))]]):format(folder:file(""))
    assert.equal("3000\n", support.shell("ulimit -n 64; " .. support.lua_command(code)))
    assert.equal(300, #folder:names())
    assert.same({ 7, 307 }, weir.read(folder:file("7.csv.gz")):take(2):map(function(r) return r.n end):collect())
    assert.equal(3000 * 3001 // 2, weir.read(folder:file("*.csv.gz")):sum("n"))
  end)

  it("takes the format from the name", function()
    local folder <close> = support.folder()
    for _, name in ipairs { "a.csv", "a.TSV", "a.jsonl", "a.ndjson.gz", "A.CSV.GZ", "a.json" } do
      weir.of({ n = 1, s = "x,y" }):write(folder:file(name))
      assert.equal('{"n":1,"s":"x,y"}', as_json(weir.read(folder:file(name))))
    end
    mentions(raises("usage", weir.read, "a.ods"), "a.ods", ".csv")
  end)

  it("names `separator` when it would append commas to a file of semicolons", function()
    local own <close> = support.folder()
    local file, rows = own:file("a.csv", "a;b\n1;2\n"), weir.of({ a = 3, b = 4 })
    support.mentions(support.raises("usage", rows.write_csv, rows, file, { append = true }), "`separator`")
    rows:write_csv(file, { append = true, separator = ";" })
    assert.equal("a;b\n1;2\n3;4\n", support.read(file))
  end)
end)

describe("the header of a stream with no rows", function()
  it("passes the stages that hand on items as they are", function()
    local none = weir.csv(weir.of("a,b\n"))
    for _, stream in ipairs { none:sample_every(1), none:debounce(1), none:buffer(1, "fail"), none:delay(1) } do
      assert.equal("a,b\n", stream:encode("csv"):text())
    end
  end)
end)

describe("the names that `columns` gives to an array's positions", function()
  it("serve for `types`, in each format", function()
    local folder <close> = support.folder()
    local logged <close> = support.logged()
    local options = { columns = { "y", "1" }, types = { ["1"] = "scaled:2" } }
    local headless = weir.csv(weir.of("a,1950\n"), { header = false, types = { [2] = "integer" } })
    for _, ending in ipairs { "csv", "jsonl", "parquet", "xlsx" } do
      for _, rows in ipairs { weir.of { "a", 1950 }, headless, weir.of { y = "a", ["1"] = 1950 } } do
        local path = folder:file("out." .. ending)
        rows:write(path, options)
        assert.same({ { y = "a", ["1"] = 19.5 } }, weir.read(path, { types = { ["1"] = "number" } }):collect())
      end
    end
    assert.equal(0, #logged)
  end)
end)

describe("the `columns` of a JSON writer", function()
  local rows = weir.csv(weir.of("a,B,c\n1,2,3\n"))

  it("are written in their order, from batches and from rows in Lua", function()
    for _, source in ipairs { rows, weir.from(rows:collect()) } do
      local options = { columns = { "b", "a" }, types = { a = "integer", c = "integer" } }
      assert.equal('{"b":"2","a":1}\n', written(source, "write_jsonl", options))
      assert.equal('[{"b":"2","a":1}]\n', written(source, "write_json", options))
      assert.equal('{"c":"3"}\n', source:encode("jsonl", { columns = { "c" } }):text())
      assert.equal('{"a":"1","B":"2","c":"3"}\n', written(source, "write_jsonl", { columns = "all" }))
    end
  end)

  it("may be absent or nested, and name the positions of arrays", function()
    local nested = weir.of({ a = { b = 1 }, list = { 2 }, f = print }, { list = weir.null })
    assert.equal('{"a.b":1,"list":[2]}\n{"list":null}\n',
      written(nested, "write_jsonl", { columns = { "a.b", "list" } }))
    local options = { columns = { "x.1", "y" }, types = { [2] = "integer" } }
    for _, arrays in ipairs { weir.of { "1", "2" }, weir.csv(weir.of("1,2\n"), { header = false }) } do
      assert.equal('{"x.1":"1","y":2}\n', written(arrays, "write_jsonl", options))
      mentions(raises("data", written, arrays, "write_jsonl", { columns = { "x" } }), "1 fields expected, 2 found")
    end
  end)

  it("leave the whole row to the function that makes the path", function()
    local folder <close> = support.folder()
    weir.range(3000):map(function(n) return { n = n, rest = n % 2 } end):write_csv(folder:file("in"))
    local source, base = weir.csv(folder:file("in"), { infer = true }), folder.path .. "/"
    local odd = weir.range(1, 3000, 2):map(function(n) return ('{"n":"%d"}\n'):format(n) end):text()
    for _, items in ipairs { source, weir.from(source:collect()) } do
      for _, path_of in ipairs {
        function(row) return base .. row.rest end,
        function(row) return select(2, pcall(string.format, "%s%d", base, row.rest)) end,
      } do
        items:write_jsonl(path_of, { columns = { "n" }, types = { n = "text", rest = "text" } })
        assert.equal(odd, support.read(folder:file("1")))
        os.remove(folder:file("1"))
      end
    end
  end)

  it("must be there and differ", function()
    mentions(raises("usage", written, rows, "write_json", { columns = { "a", "d" } }), 'unknown column "d"')
    mentions(raises("usage", written, rows, "write_json", { columns = { "a", "a" } }), "write_json", "twice")
    mentions(raises("data", written, weir.of(1), "write_json", { columns = { "a" } }), "no columns")
  end)
end)
