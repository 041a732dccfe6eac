-- Streams in time.
local Crew = require "weir.concurrent.crew"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local limiters = require "weir.task.limiter"
local retry = require "weir.task.retry"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

local MOST_DELAYED = 10000

---@param crew weir.private.Crew
---@return boolean
local function is_caught_up(crew)
  return #crew.out == 0
end

---One finished item may wait for the consumer before the source has to.
---@param crew weir.private.Crew
---@return boolean
local function is_nearly_caught_up(crew)
  return #crew.out < 2
end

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

---A place for one item, where a newer one drops the older. What it holds at the end is delivered.
---@param crew weir.private.Crew
---@return fun(item: any) hold
---@return fun(): boolean release Says whether there was an item.
local function newest_of(crew)
  local held
  local function release()
    local item = held
    held = nil
    return item ~= nil and (crew:emit(item) or true)
  end
  crew.on_end = release
  return function(item)
    crew:drop(held == nil and 0 or 1)
    held = item
  end, release
end

---Calls `tick` every `ms` from now on.
---@param crew weir.private.Crew
---@param ms number
---@param tick fun()
local function every(crew, ms, tick)
  local start, ticks = crew.clock:now(), 1
  local function fire()
    ticks = ticks + 1
    crew:at(start + ticks * ms, fire)
    tick()
  end
  crew:at(start + ms, fire)
end

---The last item of each burst, once `ms` have passed without another. Holds one item.
---@param ms number
---@return weir.Stream
function Stream:debounce(ms)
  check.duration("debounce", "the time", ms)
  return Crew.transform(self, "debounce", function(crew)
    local hold, release = newest_of(crew)
    local timer
    crew:pump(self, is_nearly_caught_up, function(item)
      hold(item)
      crew:forget(timer)
      timer = crew:at(crew.clock:now() + ms, release)
    end)
  end)
end

---Every `ms`, the newest item since the last tick, if there is one. Holds one item.
---@param ms number
---@return weir.Stream
function Stream:sample_every(ms)
  check.period("sample_every", "the time", ms)
  return Crew.transform(self, "sample_every", function(crew)
    crew.out = core.new_queue(1, "drop_oldest")
    local hold, release = newest_of(crew)
    function crew.on_end()
      local sampled = crew.out:take()
      crew.out = core.new_queue()
      if sampled ~= nil then
        crew:emit(sampled)
      end
      release()
    end
    crew:pump(self, nil, hold)
    every(crew, ms, release)
  end)
end

---@param stream weir.Stream
---@param ms number
---@return weir.Stream
local function throttle_with_trailing(stream, ms)
  return Crew.transform(stream, "throttle", function(crew)
    local hold, release = newest_of(crew)
    local is_shut = false
    local function reopen()
      is_shut = release()
      return is_shut and crew:at(crew.clock:now() + ms, reopen)
    end
    crew:pump(stream, is_nearly_caught_up, function(item)
      hold(item)
      return is_shut or reopen()
    end)
  end)
end

---An item, and then none for `ms`: those that come meanwhile are dropped. With `trailing`, the last
---of them is delivered when the time is up, and starts the next. Holds one item.
---@param ms number
---@param options? {trailing?: boolean}
---@return weir.Stream
function Stream:throttle(ms, options)
  check.duration("throttle", "the time", ms)
  if check.options("throttle", options, { trailing = check.boolean }).trailing then
    return throttle_with_trailing(self, ms)
  end
  local function build()
    local opens = -math.huge
    return function()
      local now = wait.now()
      local is_open = now >= opens
      opens = is_open and now + ms or opens
      return is_open
    end
  end
  return streams.extend(self, { name = "throttle", steps = { { role = "filter", build = build } }, calls_lua = true })
end

---An array of the items of each `ms`, empty ones too. Holds up to three such arrays.
---@param ms number
---@return weir.Stream
function Stream:window(ms)
  check.period("window", "the time", ms)
  return Crew.transform(self, "window", function(crew)
    -- The windows that wait behind the one in `out`. A run of empty ones is only a count.
    local items, waiting, empties, filled = {}, core.new_queue(), nil, 0
    local function offer_next()
      local first = #crew.out == 0 and waiting:peek()
      if first and first.count then
        first.count = first.count - 1
        crew:emit {}
      elseif first then
        crew:emit(first)
      end
      return first and (first.count or 0) == 0 and waiting:take()
    end
    local function close_window()
      if #items > 0 then
        waiting:put(items)
        items, empties, filled = {}, nil, filled + 1
      elseif empties and empties.count > 0 then
        empties.count = empties.count + 1
      else
        empties = { count = 1 }
        waiting:put(empties)
      end
      offer_next()
    end
    function crew.on_take(window)
      filled = filled - (#window > 0 and 1 or 0)
      offer_next()
      return window
    end
    function crew.on_end()
      return #items > 0 and close_window()
    end
    crew:pump(self, function()
      return filled < 2
    end, function(item)
      items[#items + 1] = item
    end)
    every(crew, ms, close_window)
  end)
end

---Arrays of `n` items; the last may be shorter. With `ms`, so may one whose first item has waited
---that long. Holds `n` items, or with `ms` twice that.
---@param n integer
---@param ms? number
---@return weir.Stream
function Stream:batch(n, ms)
  local count = check.positive_count("batch", "the size", n)
  if ms == nil then
    return streams.extend(self, { name = "batch", detail = tostring(n), class = core.stages.batch, count = count })
  end
  check.duration("batch", "the time", ms)
  return Crew.transform(self, "batch", function(crew)
    local items, timer = {}, nil
    function crew.on_end()
      crew:forget(timer)
      if #items > 0 then
        crew:emit(items)
        items = {}
      end
    end
    crew:pump(self, is_caught_up, function(item)
      items[#items + 1] = item
      if #items == count then
        crew.on_end()
      elseif #items == 1 then
        timer = crew:at(crew.clock:now() + ms, crew.on_end)
      end
    end)
  end)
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
  return streams.extend(self, { name = "rate", steps = { step }, calls_lua = true, columns = "kept" })
end

---Delivers each item `ms` after it came. Holds the items on their way, 10,000 at most.
---@param ms number
---@return weir.Stream
function Stream:delay(ms)
  check.duration("delay", "the time", ms)
  return Crew.transform(self, "delay", function(crew)
    local on_their_way = 0
    local function has_room()
      return on_their_way < MOST_DELAYED and #crew.out < MOST_DELAYED
    end
    crew:spawn(function()
      local returned, result = pcall(crew.read, crew, self, has_room, function(item)
        on_their_way, crew.node.tally.input = on_their_way + 1, crew.node.tally.input + 1
        crew:at(crew.clock:now() + ms, function()
          on_their_way = on_their_way - 1
          crew:emit(item)
          crew.producers:serve_all()
        end)
      end)
      crew:wait_until(function()
        return on_their_way == 0
      end)
      crew:conclude(returned, result)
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
    crew:pump(self, is_wanted, function(item)
      crew:forget(timer)
      crew:emit(item)
    end, function()
      crew:forget(timer)
    end)
  end)
end

---If the stream fails, runs it again from the start, so that earlier items are delivered again.
---Wrong usage is not tried again.
---@param policy? weir.RetryPolicy
---@return weir.Stream
function Stream:retry(policy)
  streams.check("retry", "self", self)
  policy = retry.check("retry", "the policy", policy)
  return streams.source {
    name = "retry",
    class = core.stages.relay,
    inputs = { self },
    batches = streams.batches_of { self },
    boundary = true,
    attempts = 0,
    next = function(node, failed, err)
      local is_due = node.attempts == 0
        or failed and not errors.is(err, "usage") and retry.back_off(policy, err, node.attempts)
      node.attempts = node.attempts + 1
      return is_due and self or nil
    end,
  }
end
