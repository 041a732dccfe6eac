local support = require "spec.support"
local weir = require "weir"

local function append(path, text)
  local file <close> = assert(io.open(path, "ab"))
  file:write(text)
end

--- The first `count` lines of a followed file, on which each step is taken after a pause.
local function follow(from, content, count, ...)
  local folder <close> = support.folder()
  local path, steps = folder:file("a.log", content), { ... }
  return weir.timeout(20000, function()
    local reader = weir.spawn(function() return weir.lines(path, { follow = from }):take(count):collect() end)
    for _, step in ipairs(steps) do
      weir.sleep(10)
      step(path)
    end
    return table.concat(reader:await(), " ")
  end)
end

local function add(text, suffix)
  return function(path) append(path .. (suffix or ""), text) end
end

local function rotate(path)
  assert(os.rename(path, path .. ".1"))
end

describe("a followed file", function()
  it("gives whole lines as they come", function()
    assert.equal("a bc d", follow("start", "a\nb", 3, add("c"), add("\nd\n")))
    assert.equal("bc d", follow("end", "a\nb", 2, add("c"), add("\nd\n")))
  end)

  it("loses no line that is written to the old file after a rotation", function()
    assert.equal("a b c d", follow("start", "a\n", 4, rotate, add("b\n", ".1"), add(""), add("c", ".1"), add("d\n")))
  end)

  it("starts again in a file that was cut short, even if it has outgrown the old one", function()
    local function rewrite(text)
      return function(path) io.open(path, "wb"):write(text):close() end
    end
    assert.equal("one a longer line", follow("start", "one\n", 3, rewrite("a\n"), rewrite("longer line\n")))
  end)

  it("passes over the hole that a writer without O_APPEND leaves after a cut", function()
    local logged <close> = support.logged()
    local function cut_and_write(offset, text)
      return function(path)
        local file <close> = assert(io.open(path, "wb"))
        file:seek("set", offset)
        file:write(text)
      end
    end
    assert.equal("a bc", follow("start", "a\nb", 2, cut_and_write(0, ""), cut_and_write(3, "c\n")))
    assert.equal(0, #logged)
    assert.equal("a d", follow("start", "a\nb", 2, cut_and_write(300000, "d\n")))
    support.mentions(logged[1], "a.log", "cut short")
    assert.equal("x", follow("start", ("\0"):rep(200000) .. "x\n", 1))
  end)

  it("gives no torn line when it is cut behind a slow consumer, and logs the loss", function()
    local logged <close> = support.logged()
    local folder <close> = support.folder()
    local path = folder:file("a.log", ("123456789\n"):rep(50000))
    local cursor <close> = weir.lines(path, { follow = "start" }):open()
    cursor:await()
    folder:file("a.log", "new\n")
    assert.equal("new", cursor:rest():filter(function(line) return line ~= "123456789" end):first())
    assert.equal(1, #logged)
    support.mentions(logged[1], "not yet read")
  end)

  it("fails only the line that is past max_row", function()
    local folder <close> = support.folder()
    local path = folder:file("a.log", "a\n" .. ("x"):rep(300000) .. "\r\nb\n" .. ("y"):rep(101) .. "\nc\n")
    local failures = {}
    local lines = weir.lines(path, { follow = "start", max_row = 100 }):on_error(function(err)
      failures[#failures + 1] = err.code .. err.line
    end)
    assert.same({ "a", "b", "c" }, lines:take(3):collect())
    assert.same({ "limit2", "limit4" }, failures)
  end)

  it("keeps files that come and go while the consumer is busy", function()
    local folder <close> = support.folder()
    local path = folder:file("a.log", "1\n")
    local cursor <close> = weir.lines(path, { follow = "start" }):open()
    cursor:await()
    for n = 2, 4 do
      rotate(path)
      append(path, n .. "\n")
      weir.sleep(10)
    end
    assert.same({ "2", "3", "4" }, cursor:rest():take(3):collect())
  end)

  it("reads a rotated file for its grace, and no longer", function()
    assert.equal("a b c", follow("start", "a\n", 3, rotate, add("b\n"), add("c\n", ".1")))
    local folder <close> = support.folder()
    local path = folder:file("a.log", "a\n")
    local cursor <close> = weir.lines(path, { follow = "start", grace = 0 }):open()
    cursor:await()
    rotate(path)
    append(path, "b\n")
    assert.equal("b", cursor:await())
    weir.spawn(function()
      weir.sleep(50)
      append(path .. ".1", "too late\n")
      append(path, "c\n")
    end)
    assert.equal("c", cursor:await())
  end)

  it("may be CSV, whose header is read in each file, and outlasts a cut", function()
    local folder <close> = support.folder()
    local path = folder:file("a.csv", "n;s\n0;old\n1;")
    local cursor <close> = weir.read(path, { follow = "end", types = { n = "integer" } }):map(weir.to_json):open()
    weir.spawn(append, path, '"two\nlines"\n')
    assert.equal('{"n":1,"s":"two\\nlines"}', cursor:await())
    rotate(path)
    append(path, "s,n\nnew,2\n")
    assert.equal('{"s":"new","n":2}', cursor:await())
    folder:file("a.csv", "cut,3\n")
    assert.equal('{"s":"cut","n":3}', cursor:await())
    folder:file("a.csv", "s,n\nagain,4\n")
    assert.equal('{"s":"again","n":4}', cursor:await())
    support.mentions(support.raises("usage", weir.csv, path, { follow = "end", infer = true }), "`types`")
  end)

  it("keeps the header that is below a title through a cut", function()
    local folder <close> = support.folder()
    local path = folder:file("a.csv", "Monday\r\n\r\ns;n\r\na;1\r\n")
    local cursor <close> = weir.csv(path, { follow = "start" }):map(weir.to_json):open()
    assert.equal('{"s":"a","n":"1"}', cursor:await())
    folder:file("a.csv", "b;2\r\n")
    assert.equal('{"s":"b","n":"2"}', cursor:await())
    folder:file("a.csv", "Tuesday\r\n\r\ns;n\r\nc;3\r\n")
    assert.equal('{"s":"c","n":"3"}', cursor:await())
  end)

  it("reports each file of a glob that it cannot open", function()
    local folder <close> = support.folder()
    for number = 1, 50 do
      folder:file(number .. ".log", "a\n")
    end
    local code = [[
      local function error(err) print(err); os.exit(0) end
      weir.configure { log = { error = error } }
      weir.lines(%q, { follow = "start" }):timeout(20000):drain()
    ]]
    local printed = support.shell("ulimit -n 40; " .. support.lua_command(code:format(folder:file("*.log"))))
    support.mentions(printed, "cannot follow", ".log", "too many open files")
  end)

  it("may be a glob, which waits for its files and keeps their lines apart", function()
    local folder <close> = support.folder()
    local events = weir.jsonl(folder:file("*/*.log"), { follow = "end", file = "from" })
    local cursor <close> = events:map(function(row) return row.from:match("%a/%a.log$") .. row.n end):open()
    weir.spawn(support.shell, ("cd %s; mkdir x; printf '{\"n\":1}\\n{\"n\":' >x/b.log"):format(folder.path))
    assert.equal("x/b.log1", cursor:await())
    folder:file("x/a.log", '{"n":2}\n')
    assert.equal("x/a.log2", cursor:await())
    append(folder:file("x/b.log"), "3}\n")
    assert.equal("x/b.log3", cursor:await())
  end)

  it("tells group_by_time when it is idle", function()
    local folder <close> = support.folder()
    local events = weir.jsonl(folder:file("a.log", '{"t":1000}\n{"t":1001}\n'), { follow = "start" })
    local windows = events:group_by_time({}, { time = "t", size = 20, idle = 5 }, { n = weir.count() })
    assert.equal('{"start":1000,"stop":1020,"n":2}', weir.to_json(weir.timeout(20000, windows.first, windows)))
  end)

  it("must be one plain file that exists", function()
    support.raises("usage", weir.lines, "a.log.gz", { follow = "end" })
    support.raises("usage", weir.lines, "A.LOG.GZ", { follow = "end" })
    local missing = weir.lines("/no/such.log", { follow = "end" })
    support.mentions(support.raises("io", missing.first, missing), "/no/such.log")
  end)

  it("gives the whole of a long line that was unfinished at the start", function()
    local folder <close> = support.folder()
    local path = folder:file("a.log", "old\n" .. ("x"):rep(200000))
    weir.spawn(append, path, "y\n")
    assert.equal(200001, #weir.lines(path, { follow = "end" }):first())
  end)

  it("refuses what is not a regular file", function()
    local folder <close> = support.folder()
    support.shell("mkfifo " .. folder:file("fifo"))
    local lines = weir.lines(folder:file("fifo"), { follow = "end" })
    support.mentions(support.raises("io", lines.first, lines), "not a regular file")
  end)
end)
