-- Faults of the machine. A full disk, a file cut short and kill -9 are with the readers and writers.
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

describe("a fault", function()
  it("of an unreadable file names it", function()
    local folder <close> = support.folder()
    local path = folder:file("a.csv", "n\n1\n")
    uv.fs_chmod(path, 0)
    local code = 'pcall(require("luv").setuid, 65534); weir.csv(%q):count()'
    mentions(support.shell(support.lua_command(code:format(path))), path, "Permission denied")
  end)

  it("of a killed child names the signal", function()
    local output = weir.command { "sh", "-c", "echo half; kill -9 $$" }
    assert.equal(9, raises("command", output.collect, output).signal)
  end)

  it("of a connection that is reset is no end of its bytes", function()
    local server, socket = uv.new_tcp(), uv.new_tcp()
    server:bind("127.0.0.1", 0)
    server:listen(1, function()
      server:accept(socket)
      server:close()
    end)
    local connection <close> = weir.connect("127.0.0.1", server:getsockname().port)
    connection:send("never read")
    repeat
      weir.sleep(1)
    until server:is_closing()
    socket:close()
    local bytes = connection:bytes()
    assert.equal("ECONNRESET", raises("io", bytes.collect, bytes).errno)
  end)

  it("of no descriptors left is told by all that need one, which work again afterwards", function()
    local folder <close> = support.folder()
    local code = [[
      local input, output, held = %q, %q, {}
      weir.configure { memory = 1 << 20 }
      local jobs = {
        function() return weir.csv(input):count() end,
        function() return weir.of(1):write_jsonl(output) end,
        function() return weir.command({ "echo" }):count() end,
        function() return weir.lines(input, { follow = "start" }):take(1):count() end,
        function() return weir.of({ n = 1 }):write_sqlite(output .. ".db", "t") end,
        function() return weir.range(1e5):sort_by(math.abs):first() end,
      }
      for _, job in ipairs(jobs) do job() end
      repeat
        local file = io.open(input)
        held[#held + 1] = file
      until not file
      for _, job in ipairs(jobs) do io.write(select(2, pcall(job)).code, " ") end
      for _, file in ipairs(held) do file:close() end
      for _, job in ipairs(jobs) do io.write(job()) end
    ]]
    local command = support.lua_command(code:format(folder:file("a.csv", "n\n1\n"), folder:file("out")))
    assert.equal(("io "):rep(6) .. "111111", support.shell("ulimit -n 64; " .. command))
  end)
end)

describe("a decimal-comma locale", function()
  it("changes no file that is read or written", function()
    local folder <close> = support.folder()
    folder:file("a.csv", "n,day\n1.5,2026-01-31\n1e-7,2026-02-01\n0.1234567890123456789012345,2026-02-02\n")
    local code = [[
      assert(os.setlocale(os.getenv("LOCALE")))
      local rows = weir.read("a.csv"):map(function(r) r.half = r.n / 2; return r end)
      rows:write_csv("-")
      rows:write_json("b.json")
      weir.json("b.json"):write_jsonl("-")
      rows:map(function(r) return r.n end):write_lines("-")
      rows:write_sqlite("c.db", "t", { truncate = true })
      weir.sqlite("c.db", "select * from t"):write_csv("-")
    ]]
    support.shell("env -u LD_PRELOAD localedef -i de_DE -f ISO-8859-1 " .. folder:file("comma"))
    local script = ("cd %s; LOCPATH=$PWD LOCALE=%%s "):format(folder.path)
    local expected = support.shell(script:format("C") .. support.lua_command(code))
    mentions(expected, "1.5,2026-01-31,0.75")
    assert.equal(expected, support.shell(script:format("comma") .. support.lua_command(code)))
  end)
end)
