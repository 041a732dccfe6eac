-- Streams that read several at once. Each input is asked for an item only once its last was taken.
local Crew = require "weir.concurrent.crew"
local check = require "weir.check"
local core = require "weir.core"
local failure = require "weir.stream.failure"
local lending = require "weir.concurrent.lending"
local scheduler = require "weir.task.scheduler"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

local MOST_TURNS_BEFORE_A_SWITCH = 10000

---Makes the function by which a task of the crew hands on an item, and waits until it is taken.
---@param crew weir.private.Crew
---@return fun(item: any)
local function in_turn(crew)
  local waiters = core.new_queue()
  function crew.on_take(item)
    wait.finish(waiters:take())
    return item
  end
  return function(item)
    local waiter = { task = scheduler.current() }
    waiters:put(waiter)
    crew:emit(item)
    wait.until_finished(waiter, crew.node.name .. "'s consumer")
  end
end

---The items of all the streams, as they arrive. Holds one item of each.
---@param ... weir.Stream
---@return weir.Stream
function weir.merge(...)
  local inputs = streams.check_all("merge", ...)
  return Crew.stream({ name = "merge", inputs = inputs, lends = true }, function(crew)
    local hand_on, lua_follows = in_turn(crew), crew.node.lua_follows
    local terms = { lends = lua_follows and "never" or "always", lua_follows = lua_follows, keeps_turns = true }
    for _, input in ipairs(inputs) do
      lending.pump(crew, input, terms, nil, hand_on)
    end
  end)
end

---An array of the newest item of each stream, whenever one arrives and all have had one. It ends
---with the last stream, or with one that had no item. Holds one array for each.
---@param ... weir.Stream
---@return weir.Stream
function weir.combine_latest(...)
  local inputs = streams.check_all("combine_latest", ...)
  return Crew.stream({ name = "combine_latest", inputs = inputs }, function(crew)
    local hand_on, latest, missing = in_turn(crew), {}, #inputs
    for i, input in ipairs(inputs) do
      crew:pump(input, nil, function(item)
        crew:drop(missing > 0 and latest[i] ~= nil and 1 or 0)
        missing, latest[i] = missing - (latest[i] == nil and 1 or 0), item
        return missing == 0 and hand_on(table.move(latest, 1, #inputs, 1, {}))
      end, function()
        return latest[i] == nil and crew:finish()
      end)
    end
  end)
end

---The items before the first of `stream`. It reads nothing ahead.
---@param stream weir.Stream
---@return weir.Stream
function Stream:take_until(stream)
  local inputs = { streams.check("take_until", "self", self), streams.check("take_until", "the argument", stream) }
  local stage = { name = "take_until", inputs = inputs, kind = "concurrent_subset", ends_with_any = true }
  return Crew.stream(stage, function(crew)
    local function finish()
      crew:finish()
    end
    crew:spawn(crew.read, crew, stream, nil, finish)
    crew:pump(self, crew.is_awaited, function(item)
      crew:emit(item)
    end, finish)
  end)
end

---@param f function
---@param item any
---@return weir.Stream
local function expand(f, item)
  local result = f(item)
  if not (streams.is(result) or core.is_sequence(result)) then
    error("the function must return an array or a stream, not " .. check.describe(result), 0)
  end
  return weir.from(result)
end

---The stream that `f` makes of an item, or nil if the item failed and was skipped.
---@param crew weir.private.Crew
---@param f function
---@param item any
---@param running weir.private.Run
---@return weir.Stream?
local function inner_stream(crew, f, item, running)
  local returned, result = pcall(expand, f, item)
  return returned and result or failure.handle(result, crew.node, true, item, running:place())
end

---Replaces each item with the items of the array or stream that `f` returns. With a `limit`, that many
---are open at once, each holding one item, and their items come as they arrive. A failure of one
---ends them all; a failure upstream comes after their items.
---@param f fun(item: any): any[]|weir.Stream
---@param options? {limit?: integer}
---@return weir.Stream
function Stream:flat_map(f, options)
  check.callable("flat_map", "the first argument", f)
  local limit = check.options("flat_map", options, { limit = check.positive_count }).limit or 1
  if limit == 1 then
    local steps = { { role = "flat_map", callback = f } }
    return streams.extend(self, { name = "flat_map", steps = steps, class = core.stages.flat_map, kind = "flat_map" })
  end
  return Crew.transform(self, "flat_map", function(crew)
    local hand_on, open = in_turn(crew), 0
    local function read_inner(inner)
      crew:read(inner, nil, hand_on)
      open = open - 1
    end
    crew:pump_into_work(self, function()
      return open < limit
    end, function(item, running)
      local inner = inner_stream(crew, f, item, running)
      if inner then
        open = open + 1
        crew:spawn(read_inner, inner)
      end
    end, function()
      return open == 0
    end)
  end)
end

---As `flat_map`, but each item closes the stream of the one before, once that has to wait. Holds one item.
---@param f fun(item: any): any[]|weir.Stream
---@return weir.Stream
function Stream:switch_map(f)
  check.callable("switch_map", "the argument", f)
  return Crew.transform(self, "switch_map", function(crew)
    local older
    local function emit(item)
      crew:emit(item)
    end
    crew:pump(self, nil, function(item, running)
      for _ = 1, older and MOST_TURNS_BEFORE_A_SWITCH or 0 do
        if scheduler.has_settled(older) or not (scheduler.is_ready(older) or scheduler.is_ready(crew.consumer)) then
          break
        end
        scheduler.yield()
      end
      local inner = inner_stream(crew, f, item, running)
      if inner and older then
        scheduler.cancel(older, crew:new_stop())
        scheduler.wait_for(older)
      end
      older = inner and crew:spawn(crew.read, crew, inner, crew.is_awaited, emit) or older
    end)
  end)
end
