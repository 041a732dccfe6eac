-- Stages that set the pace of a stream, and lose no item.
local Crew = require "weir.concurrent.crew"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local lending = require "weir.concurrent.lending"
local limiters = require "weir.task.limiter"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

local MOST_DELAYED = 10000

---1, 2, 3, ...: the first after `ms`. It pauses for a slow consumer: one overdue tick comes at once,
---and the next a whole `ms` later.
---@param ms number
---@return weir.Stream
function weir.interval(ms)
  check.duration("interval", "the time", ms)
  return streams.source {
    name = "interval",
    detail = tostring(ms),
    class = core.stages.generator,
    ticks = 0,
    next = function(node)
      local now = wait.now()
      node.due = math.max((node.due or now) + ms, now)
      if node.due > now then
        wait.until_time(node.due)
      else
        weir.sleep(0)
      end
      node.ticks = node.ticks + 1
      return node.ticks
    end,
  }
end

---Lets at most `n` items pass in any span of `ms`, or as many as a limiter does. It drops none.
---@param n integer|weir.Limiter
---@param ms? number
---@return weir.Stream
function Stream:rate(n, ms)
  local shared = type(n) == "table" and limiters.check("rate", "the argument", n)
  local count = shared or check.positive_count("rate", "the count", n)
  local span = shared or check.duration("rate", "the span", ms)
  local function build()
    local limiter = shared or weir.limiter(count, span)
    return function()
      limiter:acquire()
    end
  end
  local step = { role = "tap", build = build }
  return streams.extend(self, { name = "rate", steps = { step }, kind = "pacing" })
end

---Delivers each item `ms` after it came. Holds the items on their way, 10,000 at most.
---@param ms number
---@return weir.Stream
function Stream:delay(ms)
  check.duration("delay", "the time", ms)
  return Crew.subset(self, "delay", function(crew)
    local on_their_way = 0
    local function has_room()
      return on_their_way < MOST_DELAYED and #crew.out < MOST_DELAYED
    end
    crew:pump_into_work(self, has_room, function(item)
      on_their_way = on_their_way + 1
      crew:at(crew.clock:now() + ms, function()
        on_their_way = on_their_way - 1
        crew:emit(item)
        crew.producers:serve_all()
      end)
    end, function()
      return on_their_way == 0
    end)
  end)
end

---Fails with `timeout` when the source keeps the consumer waiting for `ms`. It reads nothing ahead.
---@param ms number
---@return weir.Stream
function Stream:timeout(ms)
  check.duration("timeout", "the time", ms)
  return Crew.transform(self, "timeout", function(crew)
    local timer
    local function expire()
      crew:finish(true, errors.new("timeout", ("no item within %.14g ms"):format(ms), { stage = "timeout" }))
    end
    local function is_wanted()
      timer = crew:is_awaited() and crew:at(crew.clock:now() + ms, expire) or nil
      return timer
    end
    lending.pump(crew, self, { lends = "always", lua_follows = crew.node.lua_follows }, is_wanted, function(item)
      crew:forget(timer)
      crew:emit(item)
    end, function()
      crew:forget(timer)
    end)
  end, true)
end
