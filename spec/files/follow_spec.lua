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
