local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local raises = support.raises

local function spin()
  while true do end -- luacheck: ignore 542 563
end

local function dodge()
  while true do pcall(spin) end
end

local function forever()
  weir.sleep(math.huge)
end

describe("a host", function()
  it("runs top-level tasks by turning luv's loop, and finds their failures in the log", function()
    local errors <close> = support.logged()
    local task = weir.spawn(function() weir.sleep(1); return "done" end)
    weir.spawn(error, "lost", 0)
    uv.run()
    assert.same({ "done", 1, "lost" }, { task:await(), #errors, errors[1] })
  end)

  it("polls, and shuts down", function()
    local channel, seen = weir.channel(), {}
    weir.spawn(function()
      channel:stream():finally(function() weir.sleep(1); seen[#seen + 1] = "closed" end):each(function(x)
        seen[#seen + 1] = x
      end)
    end)
    weir.spawn(weir.sleep, 60000)
    channel:offer("a")
    local remain, delay = weir.poll()
    assert.is_true(remain and delay > 0 and delay <= 60000)
    weir.shutdown()
    assert.same({ { "a", "closed" }, false }, { seen, (weir.poll()) })
  end)

  it("needs no luv until something waits", function()
    local code = "weir.range(1e6):buffer(4):take(9):drain() weir.run(weir.now) print(package.loaded.luv) weir.sleep(1)"
    assert.same({ "nil\n", 0 }, { support.shell(support.lua_command(code)) })
  end)
end)

describe("a poll with a budget", function()
  local function same(x)
    return x
  end

  it("takes an item through concurrent stages at once", function()
    local channel, seen = weir.channel(), {}
    weir.spawn(function()
      channel:stream():buffer(2):map_concurrent(same):timeout(1e6):each(function(x) seen[#seen + 1] = x end)
    end)
    channel:offer("a")
    weir.poll { budget = 1e4 }
    assert.same({ "a" }, seen)
    weir.shutdown()
  end)

  it("leaves a task that calls sleep(0) to the next", function()
    local frames = 0
    weir.spawn(function()
      while true do
        frames = frames + 1
        weir.sleep(0)
      end
    end)
    for frame = 1, 3 do
      assert.same({ true, 0 }, { weir.poll { budget = 1e4 } })
      assert.equal(frame, frames)
    end
    weir.shutdown()
  end)

  it("comes back from work without end, and gets on with it however small the budget", function()
    for _, endless in ipairs { weir.range(math.huge), weir.range(math.huge):map(tostring):buffer(2) } do
      weir.spawn(endless.drain, endless)
      assert.same({ true, 0 }, { weir.poll { budget = 1 } })
      weir.shutdown()
    end
    local numbers = weir.range(3000):map(tostring)
    local task = weir.spawn(numbers.count, numbers)
    repeat until not weir.poll { budget = 0 } -- luacheck: ignore 542 563
    assert.equal(3000, task:await())
  end)

  it("stops within a batch that a lifted function is slow over", function()
    local sums = weir.range(1000):map(function(n)
      local sum = 0
      for i = 1, 3000 do
        sum = sum + i % n
      end
      return sum
    end)
    local task, polls = weir.spawn(sums.sum, sums), 0
    while weir.poll { budget = 0 } do
      polls = polls + 1
    end
    assert.same({ sums:sum(), true }, { task:await(), polls > 100 })
  end)

  it("is checked", function()
    raises("usage", weir.poll, { budget = -1 })
    raises("usage", weir.run, function() weir.poll { budget = 1 } end)
  end)
end)

describe("weir.shutdown", function()
  it("is silent about what it stops", function()
    local errors <close> = support.logged()
    local ticks = weir.interval(1)
    for _, stream in ipairs {
      ticks:buffer(2),
      ticks:map_concurrent(forever),
      weir.merge(ticks, ticks:share()):timeout(1e6):buffer(1),
    } do
      weir.spawn(stream.drain, stream)
      weir.spawn(stream.fork, stream, { a = stream.drain, b = stream.drain })
    end
    weir.sleep(5)
    assert.is_true(weir.shutdown())
    assert.equal(0, #errors, tostring(errors[1]))
  end)

  it("says whether all cleanup ran in time", function()
    local _ <close> = support.logged()
    local function stubborn()
      while true do
        pcall(weir.shield, forever)
      end
    end
    for cleanup, ends in pairs { [function() weir.sleep(1) end] = true, [spin] = false, [stubborn] = false } do
      local stream = weir.of(1):tap(forever):finally(cleanup):buffer(1)
      weir.spawn(stream.drain, stream)
      weir.poll { budget = math.huge }
      assert.equal(ends, weir.shutdown { timeout = ends and 1e4 or 5 })
      assert.is_false((weir.poll()))
    end
  end)

  it("kills and reaps a child that it cannot wait for", function()
    local _ <close> = support.logged()
    local pids = weir.channel(1)
    local lines = weir.lines(weir.command { "sh", "-c", "trap '' TERM; echo $$; exec sleep 100" })
    weir.spawn(lines.each, lines, function(pid) pids:send(tonumber(pid)) end)
    local pid = pids:receive()
    weir.shutdown { timeout = 1 }
    assert.equal("ESRCH", (select(3, uv.kill(pid, 0))))
  end)

  it("gives up on a cursor of the main program too", function()
    local _ <close> = support.logged()
    local cursor = weir.range(9):finally(forever):open()
    assert.same({ 1, false }, { cursor:await(), weir.shutdown { timeout = 1 } })
  end)
end)

describe("weir.quota", function()
  it("returns the results, and counts no waiting", function()
    assert.same({ "a", "b" }, { weir.quota(200, function(...) weir.sleep(220); return ... end, "a", "b") })
    assert.same({ false, "own" }, { pcall(weir.quota, 1e4, error, "own", 0) })
  end)

  local runaways = {
    ["a loop"] = spin,
    ["a loop of pcalls"] = dodge,
    ["a pcall that would return"] = function() return pcall(spin) end,
    ["a coroutine"] = function() while true do coroutine.resume(coroutine.create(spin)) end end,
    ["a loop that takes turns"] = function() while true do weir.sleep(0) end end,
    ["a shield"] = function() weir.shield(spin) end,
    ["a child"] = function() weir.spawn(spin) end,
    ["the child of a shield"] = function() weir.shield(weir.spawn, spin) end,
    ["a larger quota"] = function() while true do pcall(weir.quota, math.huge, spin) end end,
    ["a retry"] = function() weir.retry({ attempts = math.huge, delay = 0 }, spin) end,
    ["a pool"] = function() weir.pool { on_error = "skip", retry = {} }:submit(spin) end,
    ["on_error"] = function() weir.range(math.huge):tap(spin):on_error("skip"):drain() end,
    ["a lifted run"] = function() weir.range(math.huge):map(function(n) return n % 7 end):sum() end,
    ["a lifted loop"] = function() weir.range(9):map(function(n) while n > 0 do n = n | 1 end return n end):sum() end,
    ["a source behind a buffer"] = function() weir.of(1):tap(spin):buffer(1):drain() end,
    ["a concurrent call"] = function() weir.range(9):map_concurrent(spin):drain() end,
    ["a pipe"] = function() weir.from(weir.pipe(spin)):drain() end,
    ["cleanup"] = function() weir.of(1):finally(spin):each(spin) end,
    ["a flow"] = function()
      local inlet = weir.flow():inlet()
      inlet:map(spin):view()
      inlet:insert(1)
    end,
  }
  for name, runaway in pairs(runaways) do
    it("stops " .. name, function()
      local _ <close> = support.logged()
      assert.equal("quota", raises("quota", weir.quota, 2, runaway).stage)
    end)
  end

  it("lets cleanup run and wait, and other tasks go on", function()
    local log = {}
    collectgarbage() -- or a collection could use up the time for cleanup
    weir.run(function()
      weir.spawn(function() weir.sleep(1); log.other = true end)
      raises("quota", weir.quota, 50, function()
        weir.of(1):finally(function() weir.timeout(1e4, weir.sleep, 10); log.cleaned = true end):each(spin)
      end)
    end)
    assert.same({ cleaned = true, other = true }, log)
  end)

  it("leaves no task of a stream behind when it cuts cleanup short", function()
    local _ <close> = support.logged()
    local queued = weir.range(math.huge):map(tostring):buffer(1):map_concurrent(tostring):buffer(1)
    for _, runaway in ipairs {
      function() queued:each(dodge) end,
      function() queued:share():timeout(1e6):each(dodge) end,
      function() return queued:open():await(), dodge() end,
    } do
      raises("quota", weir.quota, 5, runaway)
      assert.is_false((weir.poll()))
    end
  end)

  it("raises inside a larger one, which goes on", function()
    assert.equal("quota", weir.quota(1e4, function() return select(2, pcall(weir.quota, 1, spin)).code end))
  end)

  it("needs no debug library", function()
    local code = 'debug = nil; print(pcall(require("weir").quota, 1, function() while true do end end))'
    support.mentions(support.shell("lua5.4 -e " .. support.quote(code)), "false\tquota")
  end)

  it("leaves functions lifted, and no hook behind", function()
    local _ <close> = support.configured { lift = true }
    assert.is_true(weir.quota(1e4, function()
      weir.range(9):map(function(n) return n + 1 end):drain()
      return weir.stats()[2].lifted
    end))
    assert.is_nil(weir.run(debug.gethook))
  end)
end)

describe("a task's coroutine", function()
  it("takes no harm from a script that resumes it, and fails its task if that closes it", function()
    local errors <close> = support.logged()
    local threads = {}
    local function nap()
      threads[#threads + 1] = coroutine.running()
      weir.sleep(2)
      return "woke"
    end
    local resumed, closed = weir.spawn(nap), weir.spawn(nap)
    -- A third task meddles, as a turn of the loop could end the naps on a busy machine.
    weir.spawn(function()
      coroutine.resume(threads[1], "stray")
      coroutine.close(threads[2])
    end)
    assert.equal("woke", resumed:await())
    assert.is_false((pcall(closed.await, closed)))
    assert.equal(1, #errors)
  end)
end)
