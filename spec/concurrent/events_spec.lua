local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

--- A stream of events, and the outside world: its `emit` and `stop`, and a log of connections.
local function outside(options)
  local world = { log = {} }
  return weir.events(function(emit, stop)
    world.emit, world.stop = emit, stop
    table.insert(world.log, "on")
    return function() table.insert(world.log, "off") end
  end, options), world
end

local function consumer(stream, busy)
  local task = weir.spawn(function()
    local seen = {}
    local ended, err = pcall(stream.each, stream, function(item)
      seen[#seen + 1] = item
      weir.sleep(busy or 0)
    end)
    return table.concat(seen, " ") .. (ended and "" or " " .. err.code)
  end)
  weir.sleep(1)
  return task
end

describe("weir.events", function()
  it("connects for the first consumer, shows each what follows its start, and disconnects after the last", function()
    local events, world = outside()
    support.virtually(function()
      local early = consumer(events:take(2))
      world.emit("a")
      local late = consumer(events:take(2))
      world.emit("b")
      assert.same({ "a b", { "on" } }, { early:await(), world.log })
      world.emit("c")
      assert.same({ "b c", { "on", "off" } }, { late:await(), world.log })
      world.emit("unheard")
      local last = consumer(events)
      world.stop()
      assert.same({ "", { "on", "off", "on", "off" } }, { last:await(), world.log })
    end)
  end)

  it("applies the overflow policy to the slow consumer alone", function()
    for overflow, expected in pairs { fail = "1 2 3 overflow", drop_newest = "1 2 3", drop_oldest = "1 5 6" } do
      local events, world = outside { buffer = 2, overflow = overflow }
      support.virtually(function()
        local slow, quick = consumer(events, 100), consumer(events)
        weir.interval(1):take(6):each(world.emit)
        world.stop()
        assert.same({ expected, "1 2 3 4 5 6" }, { slow:await(), quick:await() })
      end)
    end
  end)

  it("holds 1,024 items by default, and counts what it drops", function()
    local function burst(count, options)
      return weir.events(function(emit, stop)
        for n = 1, count do emit(n) end
        stop()
      end, options)
    end
    assert.equal(1024, burst(1024):count())
    support.mentions(support.raises("overflow", burst(1025).count, burst(1025)), "events", "1024")
    assert.same({ 9, 10 }, burst(10, { buffer = 2, overflow = "drop_oldest" }):collect())
    assert.equal(8, weir.stats()[1].dropped)
  end)

  it("raises the error of stop after what is held, and disconnects before it connects again", function()
    local events, world = outside()
    support.virtually(function()
      local slow = consumer(events, 100)
      world.emit("a")
      world.emit("b")
      world.stop("gone")
      world.emit("late")
      local newcomer = consumer(events:take(1))
      assert.same({ "on", "off", "on" }, world.log)
      world.emit("c")
      assert.same({ "a b callback", "c" }, { slow:await(), newcomer:await() })
      assert.same({ "on", "off", "on", "off" }, world.log)
    end)
  end)

  it("takes items from callbacks of luv, and disconnects when cancelled", function()
    local timer
    local ticks = weir.events(function(emit)
      timer = uv.new_timer()
      timer:start(1, 1, function() emit("tick") end)
      return function() timer:close(); timer = nil end
    end)
    assert.same({ "tick", "tick" }, ticks:take(2):collect())
    support.raises("timeout", weir.timeout, 5, ticks.drain, ticks)
    assert.is_nil(timer)
  end)

  it("gives each consumer its own copy of a row", function()
    local events, world = outside()
    support.virtually(function()
      local function bump(row) row.n = row.n + 1; return row.n end
      local one, another = consumer(events:map(bump)), consumer(events:map(bump))
      world.emit(weir.jsonl(weir.of('{"n":1}')):first())
      world.stop()
      assert.same({ "2", "2" }, { one:await(), another:await() })
    end)
  end)

  it("fails all who wait for a connection that fails, and tries again later", function()
    local attempts = 0
    local events = weir.events(function()
      attempts = attempts + 1
      weir.sleep(5)
      error("refused")
    end)
    support.virtually(function()
      local one, another = consumer(events), consumer(events)
      assert.same({ " callback", " callback", 1 }, { one:await(), another:await(), attempts })
      support.mentions(support.raises("callback", events.drain, events), "refused")
    end)
  end)

  it("refuses nil, and a policy that would wait", function()
    local events = weir.events(function(emit) emit(nil) end)
    support.raises("usage", events.drain, events)
    support.raises("usage", weir.events, print, { overflow = "wait" })
  end)
end)
