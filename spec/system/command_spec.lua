local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local function shell(script)
  return weir.command { "sh", "-c", script }
end

describe("command", function()
  it("passes its words as they are", function()
    assert.equal("$HOME; `x` *|2|", weir.command { "printf", "%s|", "$HOME; `x` *", 2 }:text())
    assert.equal("", weir.command { "cat" }:text())
    mentions(raises("usage", weir.command, "ls -l"), "no shell")
  end)

  it("raises for a failing exit, after the output", function()
    local seen, failing = "", shell("echo out; seq 30000 >&2; echo why >&2; exit 3")
    local err = raises("command", failing.each, failing, function(bytes) seen = seen .. bytes end)
    assert.same({ "out\n", 3, "30000\nwhy\n" }, { seen, err.status, err.stderr:sub(-10) })
    mentions(err, "sh exited with status 3: why")
    err = raises("command", failing.drain, shell("kill -9 $$"))
    assert.same({ 137, 9 }, { err.status, err.signal })
    assert.equal("ENOENT", raises("io", failing.drain, weir.command { "/no/such/program" }).errno)
  end)

  it("ends and reaps the child on an early stop or a timeout", function()
    for _, script in ipairs { "echo $$; exec sleep 60", "trap '' TERM; echo $$; exec sleep 60" } do
      assert.is_nil(uv.kill(tonumber(weir.lines(shell(script)):first()), 0))
    end
    raises("timeout", weir.timeout, 20, function() shell("exec sleep 60"):drain() end)
  end)

  it("holds the child back for a slow consumer", function()
    local folder <close> = support.folder()
    local cursor <close> = shell("head -c 5000000 /dev/zero; touch " .. folder:file("done")):open()
    local size = #cursor:await()
    weir.sleep(100)
    assert.same({}, folder:names())
    assert.equal(5000000, size + cursor:rest():sum(string.len))
  end)
end)

describe("through_command", function()
  local lines = weir.range(math.huge):map(function(n) return ("%99d"):format(n) .. (" "):rep(900) .. "\n" end)

  it("moves more than the pipes hold", function()
    assert.equal(2000, weir.lines(lines:take(2000):through_command { "cat" }):count())
    assert.equal("a\nb\n", weir.of("b\n", "a\n"):through_command { "sort" }:text())
  end)

  it("lets the program stop reading", function()
    assert.equal(2000, #lines:through_command { "head", "-n", 2 }:text())
    assert.equal("", weir.channel():stream():through_command { "true" }:text())
  end)

  it("does not let the program finish on a failure upstream", function()
    local folder <close> = support.folder()
    local failing = weir.of("a", "b"):tap(function(x) weir.sleep(20); return x == "a" or error("broken") end)
    local argv = { "sh", "-c", "while read x; do :; done; touch " .. folder:file("done") }
    mentions(raises("callback", failing.drain, failing:through_command(argv)), "broken")
    assert.same({}, folder:names())
    raises("usage", failing.drain, weir.of({}):through_command { "cat" })
  end)
end)
