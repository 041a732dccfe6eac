-- Transforms that gather items into arrays, by time or by count.
local Crew = require "weir.concurrent.crew"
local check = require "weir.check"
local core = require "weir.core"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@param crew weir.private.Crew
---@return boolean
local function is_caught_up(crew)
  return #crew.out == 0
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
    crew:every(ms, close_window)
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
