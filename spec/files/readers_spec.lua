local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local function gzipped(folder, name, text)
  weir.of(text):write_bytes(folder:file(name))
  return support.read(folder:file(name))
end

describe("a reader", function()
  it("gives the same lines at every chunk size", function()
    local text = "\xEF\xBB\xBFa\r\nb\r\rc\n\nlast"
    for size = 1, #text do
      assert.same({ "a", "b", "", "c", "", "last" }, weir.lines(support.chunks(text, size)):collect())
    end
  end)

  it("reads a list or a glob in name order, and raises for no match or no file", function()
    local folder <close> = support.folder()
    local b, a = folder:file("b.txt", "2"), folder:file("a.txt", "1\n")
    assert.same({ "1", "2" }, weir.lines(folder:file("*.txt")):collect())
    assert.equal("21\n", weir.bytes({ b, a }):text())
    assert.same({ a, b }, weir.files(folder:file("?.txt")):collect())
    mentions(raises("io", weir.of().drain, weir.lines(folder:file("*.csv"))), "*.csv")
    assert.equal(folder:file("c"), raises("io", weir.of().drain, weir.csv(folder:file("c"))).file)
    mentions(raises("io", weir.of().drain, weir.csv(folder.path)), "folder")
  end)

  it("raises for a folder on the way that it may not enter", function()
    local folder <close> = support.folder()
    support.shell(("cd %s; mkdir a b; touch a/x.txt b/x.txt; chmod 0 b"):format(folder.path))
    for _, glob in ipairs { "*/x.txt", "*/*.txt", "*/c/x.txt" } do
      local code = "local uv = require 'luv'; if uv.getuid() == 0 then uv.fs_chmod(%q, 511); uv.setuid(65534) end; "
        .. "print(select(2, pcall(weir.of().count, weir.lines(%q))))"
      mentions(support.shell(support.lua_command(code:format(folder.path, folder:file(glob)))), "enter a folder")
    end
    support.shell("chmod 700 " .. folder:file("b"))
  end)

  it("reads every member of a gzip file, and notices one that is cut off", function()
    local folder <close> = support.folder()
    local both = gzipped(folder, "a.gz", "1\n") .. gzipped(folder, "b.gz", "2\n")
    assert.same({ "1", "2" }, weir.lines(folder:file("both.gz", both)):collect())
    assert.equal("1\n2\n", support.shell("gzip -dc " .. folder:file("both.gz")))
    local _, err = pcall(weir.of().drain, weir.lines(folder:file("cut.gz", both:sub(1, -5))):on_error("skip"))
    assert.equal(folder:file("cut.gz"), err.file)
  end)

  it("reads standard input once", function()
    local code = "local s = weir.csv('-') print(s:count()) print(select(2, pcall(s.count, s)))"
    mentions(support.shell("printf 'a\\n1\\n2\\n' | " .. support.lua_command(code)), "2\n", "weir.defer")
  end)

  it("delivers live input at once, and holds up no other task meanwhile", function()
    local folder <close> = support.folder()
    local pipe = folder:file("pipe")
    os.execute("mkfifo " .. pipe)
    local writer = assert(uv.fs_open(pipe, "r+", 0))
    local row = weir.run(function()
      weir.spawn(function()
        weir.sleep(1)
        uv.fs_write(writer, "a,b\n1,2\n")
      end)
      return weir.csv(pipe):first()
    end)
    raises("timeout", weir.timeout, 5, weir.of().drain, weir.lines(pipe))
    uv.fs_close(writer)
    assert.equal("2", row.b)
  end)

  it("notices a file that is cut short while it is read", function()
    local folder <close> = support.folder()
    local path = folder:file("big.txt", ("line\n"):rep(1000000))
    local err = raises("io", function()
      weir.lines(path):take(1000001):enumerate():each(function(pair)
        return pair[1] == 1 and folder:file("big.txt", "")
      end)
    end)
    assert.equal(path, err.file)
  end)
end)

describe("threads", function()
  local job = [[
    local rows = weir.%s(%q, %s):on_error(function(err) print(err) end)
    rows:filter(function(r) return r.n %% 3 > 0 end):map(function(r) r.q = 1000 // (r.n - 700); return r end)
      :on_error("skip"):write_jsonl("-")
    print(weir.to_json(weir.stats()))
    print(rows:take(5):count(), select(2, pcall(function() weir.%s(%q, %s):drain() end)))]]

  local function run_everywhere(reader, path, options)
    local command = support.lua_command(job:format(reader, path, options, reader, path, options))
    local alone = support.shell("WEIR_THREADS=1 " .. command)
    for _, setting in ipairs { "2 WEIR_BLOCK_SIZE=61", "8 WEIR_BLOCK_SIZE=256 WEIR_SIMD=0", "3 WEIR_BLOCK_SIZE=999" } do
      assert.equal(alone, support.shell("WEIR_THREADS=" .. setting .. " " .. command), setting)
    end
    return alone
  end

  it("change no row, order, count or error of a CSV file", function()
    local notes = { "plain", '5" pipe', '"a\n9,b\n8,c"', '"""\n"', "é", '"x,y"', "" }
    local lines = { "n,note" }
    for n = 1, 1500 do
      lines[n + 1] = n % 401 == 0 and "bad" or n .. "," .. notes[n * n % 11 % #notes + 1] .. (n % 5 == 0 and "\r" or "")
    end
    local folder <close> = support.folder()
    local path = folder:file("a.csv", table.concat(lines, "\n"))
    local output = run_everywhere("csv", path, "{ types = { n = 'integer' } }")
    mentions(output, '{"n":1499,', "2 fields expected, 1 found")
  end)

  it("change nothing when the next file of a glob has more columns", function()
    local folder <close> = support.folder()
    folder:file("a.csv", "n,x,y\n" .. ("1,2,3\n"):rep(1500))
    folder:file("b.csv", "y,z,n,x\n" .. ("4,5,7,8\n"):rep(1500))
    mentions(run_everywhere("csv", folder:file("*.csv"), "{ types = { n = 'integer' } }"), '"z":"5"')
  end)

  it("change no row, order, count or error of a JSON Lines file", function()
    local lines = {}
    for n = 1, 1500 do
      lines[n] = n % 401 == 0 and "{bad" or ('{"n":%d%s}'):format(n, n % 97 == 0 and ',"extra":[1]' or "")
    end
    local folder <close> = support.folder()
    local path = folder:file("a.jsonl", table.concat(lines, "\n"))
    mentions(run_everywhere("jsonl", path, "nil"), '{"n":1499,', "a.jsonl:401")
  end)
end)
