local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local mentions, raises, virtually = support.mentions, support.raises, support.virtually

local function forever()
  weir.sleep(math.huge)
end

describe("tasks", function()
  it("start when their parent waits, and end before weir.run returns", function()
    local log = {}
    local results = table.pack(weir.run(function()
      weir.spawn(function(word) weir.sleep(0); log[#log + 1] = word end, "child")
      log[#log + 1] = "parent"
      return 1, nil
    end))
    assert.same({ { "parent", "child" }, { 1, n = 2 } }, { log, results })
  end)

  it("wake in the order of their timers, and of their making where those tie", function()
    local log = {}
    assert.equal(30, virtually(function()
      for i, ms in ipairs { 20, 10, 20, 10 } do
        weir.spawn(function() weir.sleep(ms); log[#log + 1] = i .. "@" .. weir.now() end)
      end
      weir.sleep(30)
      return weir.now()
    end))
    assert.same({ "2@10", "4@10", "1@20", "3@20" }, log)
  end)

  it("sleep by the hundred thousand", function()
    local last, in_order = 0, 0
    virtually(function()
      for i = 1, 100000 do
        weir.spawn(function()
          weir.sleep(i * 7919 % 1000 + 1)
          in_order, last = in_order + (weir.now() >= last and 1 or 0), weir.now()
        end)
      end
    end)
    assert.equal(100000, in_order)
  end)

  it("give an awaited failure to the waiter, and any other to the parent, unchanged", function()
    local failure, was_cancelled = {}, false
    virtually(function()
      local task = weir.spawn(error, failure)
      assert.same({ "pending", false }, { task:status(), (pcall(task.await, task)) })
      assert.equal("failed", task:status())
      weir.spawn(pcall, error)
    end)
    assert.equal(failure, select(2, pcall(virtually, function()
      weir.spawn(function() was_cancelled = select(2, pcall(forever)).code == "cancelled" end)
      weir.spawn(error, failure)
      forever()
    end)))
    assert.is_true(was_cancelled)
  end)

  it("cannot swallow a cancellation, but may wait in a shield", function()
    virtually(function()
      local codes = {}
      local task = weir.spawn(function()
        codes[1] = select(2, pcall(forever)).code
        codes[2] = select(2, pcall(weir.sleep, 0)).code
        weir.shield(function() weir.timeout(100, weir.sleep, 5) end)
      end)
      weir.sleep(10)
      task:cancel()
      raises("cancelled", task.await, task)
      assert.same({ { "cancelled", "cancelled" }, 15, "cancelled" }, { codes, weir.now(), task:status() })
    end)
  end)

  it("never start once cancelled", function()
    weir.run(function()
      local task = weir.spawn(error, "ran")
      task:cancel()
      raises("cancelled", task.await, task)
    end)
  end)

  it("say who waits for what in a deadlock, after cleanup", function()
    local source, seen = support.counted()
    local err = raises("deadlock", weir.run, function()
      local channel = weir.channel(0)
      source:each(function() channel:receive() end)
    end)
    mentions(err, "tasks_spec.lua:", "an item from a channel")
    assert.equal(1, seen.closed)
    raises("deadlock", weir.run, function() weir.shield(forever) end)
  end)

  it("say why they cannot wait where they cannot", function()
    weir.run(function()
      mentions(raises("usage", coroutine.wrap(weir.sleep), 1), "coroutine")
      mentions(raises("usage", string.gsub, "a", ".", function() weir.sleep(1) end), "gsub")
    end)
    local timer = uv.new_timer()
    local err = weir.suspend(function(resume)
      timer:start(0, 0, function()
        timer:close()
        resume(select(2, pcall(weir.sleep, 1)))
      end)
    end)
    mentions(err, "callback of luv")
    raises("usage", weir.run, coroutine.yield)
  end)
end)

describe("weir.timeout", function()
  it("returns the results in time, and otherwise waits for cleanup", function()
    virtually(function()
      assert.equal("ok", weir.timeout(10, function() weir.sleep(9); return "ok" end))
      raises("timeout", weir.timeout, 10, function()
        weir.of(1):finally(function() weir.sleep(5) end):each(forever)
      end)
      assert.equal(24, weir.now())
    end)
  end)

  it("stops a run that waits only in its cleanup", function()
    local numbers = weir.range(50)
    for _, stream in ipairs {
      numbers:flat_map(function(n) return weir.of(n):finally(function() weir.sleep(100) end) end),
      numbers:tap(function() weir.shield(weir.sleep, 100) end),
    } do
      virtually(function()
        raises("timeout", weir.timeout, 150, stream.drain, stream)
        assert.equal(200, weir.now())
      end)
    end
  end)

  it("stops a run that never waits", function()
    raises("timeout", weir.timeout, 5, function() weir.range(math.huge):drain() end)
    raises("timeout", weir.timeout, 5, function() support.counted():sum() end)
  end)
end)

describe("weir.suspend", function()
  it("returns the arguments of the first resume", function()
    assert.same({ 1, 2 }, { weir.suspend(function(resume) resume(1, 2); resume(3) end) })
  end)

  it("calls back on cancellation", function()
    raises("timeout", weir.timeout, 1, weir.suspend, function(resume)
      local timer = uv.new_timer()
      timer:start(60000, 0, resume)
      return function() timer:close() end
    end)
  end)

  it("times out although the time ran out while the loop was closing a handle", function()
    local function work()
      local start = uv.hrtime()
      repeat until uv.hrtime() - start > 3e6
    end
    for _ = 1, 20 do
      raises("timeout", weir.timeout, 2, function()
        weir.suspend(function(resume)
          uv.new_timer():close(work)
          resume()
        end)
        weir.suspend(function(resume)
          local timer = uv.new_timer()
          timer:start(10000, 0, resume)
          return function() timer:close() end
        end)
      end)
    end
  end)
end)

describe("weir.retry", function()
  local function times_of(policy)
    local times = {}
    local _, err = pcall(virtually, function()
      weir.retry(policy, function(attempt) times[attempt] = weir.now(); error({ attempt }) end)
    end)
    assert.same({ #times }, err)
    return times
  end

  it("backs off, and raises the last error", function()
    assert.same({ 0, 100, 300 }, times_of {})
    assert.same({ 0, 10, 40, 90 }, times_of { attempts = 4, delay = 10, factor = 3, max_delay = 50 })
    assert.same({ 0, 100 }, times_of { attempts = 9, when = function(_, attempt) return attempt < 2 end })
    local jittered = times_of { attempts = 2, jitter = 0.5 }
    assert.is_true(jittered[2] >= 50 and jittered[2] <= 100)
  end)

  it("never overflows", function()
    local times = times_of { attempts = 2000, delay = 10, max_delay = 1000 }
    assert.same({ 640, 1000, 1000 }, { times[8] - times[7], times[9] - times[8], times[2000] - times[1999] })
  end)
end)
