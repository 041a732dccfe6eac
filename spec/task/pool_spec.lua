local support = require "spec.support"
local weir = require "weir"

local raises, virtually = support.raises, support.virtually

describe("a pool", function()
  it("runs a limited number in order, and makes submit wait for its backlog", function()
    local started, submitted = {}, {}
    virtually(function()
      local pool = weir.pool { limit = 2, backlog = 1 }
      for i = 1, 5 do
        pool:submit(function() started[i] = weir.now(); weir.sleep(10) end)
        submitted[i] = weir.now()
      end
      assert.same({ 3, 2 }, { pool:pending(), pool:running() })
      pool:wait(1)
      assert.equal(20, weir.now())
      pool:wait_some(5)
      assert.equal(30, weir.now())
    end)
    assert.same({ { 0, 0, 10, 10, 20 }, { 0, 0, 0, 10, 10 } }, { started, submitted })
  end)

  it("never makes its own tasks wait for room", function()
    local visited = 0
    virtually(function()
      local pool = weir.pool { limit = 1, backlog = 0 }
      local function visit(depth)
        visited = visited + 1
        for _ = 1, depth > 0 and 2 or 0 do
          pool:submit(visit, depth - 1)
        end
      end
      pool:submit(visit, 3)
    end)
    assert.equal(15, visited)
  end)

  it("pauses, resumes and grows", function()
    virtually(function()
      local pool = weir.pool { limit = 1, backlog = 9 }
      pool:pause()
      for _ = 1, 4 do
        pool:submit(weir.sleep, 10)
      end
      weir.sleep(5)
      pool:resize(4)
      assert.equal(0, pool:running())
      pool:resume()
      pool:wait()
      assert.equal(15, weir.now())
    end)
  end)

  it("wakes whoever awaits a queued task when it is cancelled", function()
    virtually(function()
      local pool = weir.pool { limit = 1 }
      pool:submit(weir.sleep, 100)
      local queued = pool:submit(error)
      weir.spawn(function() weir.sleep(10); pool:cancel() end)
      raises("cancelled", queued.await, queued)
      assert.same({ 10, "again" }, { weir.now(), pool:submit(tostring, "again"):await() })
    end)
  end)

  it("keeps a failure with its task, until wait or the owner's end raises it", function()
    local logged = {}
    virtually(function()
      local pool = weir.pool { log = { error = function(err) logged[#logged + 1] = err end } }
      local awaited = pool:submit(error, "first", 0)
      pool:submit(error, "second", 0)
      pool:submit(weir.sleep, 50)
      weir.sleep(1)
      assert.same({ false, "first" }, { pcall(awaited.await, awaited) })
      assert.same({ false, "second" }, { pcall(pool.wait, pool) })
      assert.equal(50, weir.now())
    end)
    assert.same({ "first", "second" }, logged)
    assert.same({ false, "unseen" }, { pcall(virtually, function() weir.pool():submit(error, "unseen", 0) end) })
  end)

  it("gives the failures that nobody awaits to on_error, which may wait", function()
    local seen = {}
    virtually(function()
      local pool = weir.pool { limit = 1, on_error = function(err) weir.sleep(5); seen[#seen + 1] = err end }
      local awaited = pool:submit(error, "awaited", 0)
      assert.same({ false, "awaited" }, { pcall(awaited.await, awaited) })
      pool:submit(error, "a", 0)
      pool:submit(error, "b", 0)
      pool:wait_some(2)
      pool:wait()
      assert.same({ { "a", "b" }, 10 }, { seen, weir.now() })
      weir.pool { on_error = "skip" }:submit(error, "skipped")
    end)
  end)

  it("keeps what on_error raises as a failure", function()
    virtually(function()
      local pool = weir.pool { on_error = function(err) error(err .. " again", 0) end }
      pool:submit(error, "once", 0)
      assert.same({ false, "once again" }, { pcall(pool.wait, pool) })
    end)
    raises("usage", weir.pool, { on_error = "ignore" })
  end)

  it("works outside any task", function()
    local pool, sum = weir.pool { limit = 2 }, 0
    for i = 1, 10 do
      pool:submit(function() weir.sleep(0); sum = sum + i end)
    end
    pool:wait()
    assert.equal(55, sum)
  end)
end)

describe("a queue", function()
  it("lets a task that retries keep its turn, with a timeout for each attempt", function()
    virtually(function()
      local queue, attempts = weir.queue { retry = { delay = 10 }, timeout = 5 }, 0
      local flaky = queue:submit(function(word)
        attempts = attempts + 1
        weir.sleep(attempts < 3 and 99 or 1)
        return word
      end, "made it")
      local next_one = queue:submit(weir.now)
      assert.same({ 41, "made it" }, { next_one:await(), flaky:await() })
    end)
  end)
end)

describe("a channel", function()
  it("makes a sender wait for room, and gives what it holds after it is closed", function()
    virtually(function()
      local channel, sent = weir.channel(1), {}
      weir.spawn(function()
        for i, item in ipairs { "a", false, "c" } do
          channel:send(item)
          sent[i] = weir.now()
        end
        channel:close("why")
      end)
      for _, item in ipairs { "a", false, "c" } do
        weir.sleep(10)
        assert.equal(item, channel:receive())
      end
      assert.same({ { 0, 10, 20 }, false, "why" }, { sent, pcall(channel.receive, channel) })
      raises("usage", channel.send, channel, 1)
      assert.is_false(channel:offer(1))
    end)
  end)

  it("overflows as it was made to", function()
    for overflow, kept in pairs { wait = { 1, 2 }, fail = { 1, 2 }, drop_newest = { 1, 2 }, drop_oldest = { 2, 3 } } do
      local channel = weir.channel(2, overflow)
      assert.same({ true, true, overflow == "drop_oldest" }, { channel:offer(1), channel:offer(2), channel:offer(3) })
      if overflow == "fail" then
        raises("overflow", channel.send, channel, 3)
      end
      channel:close()
      assert.same({ kept, overflow:find("drop") and 1 or 0 }, { channel:stream():collect(), channel:dropped() })
    end
  end)

  it("loses no item to a receiver that times out", function()
    virtually(function()
      local channel = weir.channel(0)
      weir.spawn(function() weir.sleep(10); channel:send("x") end)
      raises("timeout", weir.timeout, 10, channel.receive, channel)
      assert.equal("x", channel:receive())
    end)
  end)
end)
