-- Transforms that keep some items by their time, and drop the others.
local Crew = require "weir.concurrent.crew"
local check = require "weir.check"
local core = require "weir.core"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---@class weir.Stream
local Stream = streams.methods

---One finished item may wait for the consumer before the source has to.
---@param crew weir.private.Crew
---@return boolean
local function is_nearly_caught_up(crew)
  return #crew.out < 2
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

---The last item of each burst, once `ms` have passed without another. Holds one item.
---@param ms number
---@return weir.Stream
function Stream:debounce(ms)
  check.duration("debounce", "the time", ms)
  return Crew.subset(self, "debounce", function(crew)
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
  return Crew.subset(self, "sample_every", function(crew)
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
    crew:every(ms, release)
  end)
end

---@param stream weir.Stream
---@param ms number
---@return weir.Stream
local function throttle_with_trailing(stream, ms)
  return Crew.subset(stream, "throttle", function(crew)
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
  return streams.extend(self, { name = "throttle", steps = { { role = "filter", build = build } }, kind = "pacing" })
end
