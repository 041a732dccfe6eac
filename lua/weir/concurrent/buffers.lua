-- Transforms that let the source run ahead of a slow consumer.
local Crew = require "weir.concurrent.crew"
local channels = require "weir.task.channel"
local check = require "weir.check"
local core = require "weir.core"
local failure = require "weir.stream.failure"
local lending = require "weir.concurrent.lending"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@param crew weir.private.Crew
---@return boolean
local function is_full(crew)
  return crew.out:is_full(crew:is_awaited())
end

---Lets the source run ahead by `n` items, which it holds. `buffer(0, "drop_newest")` drops what arrives
---while the consumer is waiting on something else; `math.huge` never fills.
---@param n integer
---@param overflow? weir.Overflow
---@return weir.Stream
function Stream:buffer(n, overflow)
  local size, policy = check.count("buffer", "the size", n), channels.check_overflow("buffer", overflow)
  if policy == "wait" then
    return Crew.transform(self, "buffer", function(crew)
      lending.pump(crew, self, { lends = "ahead", lua_follows = crew.node.lua_follows }, function()
        return #crew.out < size or crew:is_awaited()
      end, function(item)
        crew:emit(item)
      end)
    end, true)
  end
  return Crew.subset(self, "buffer", function(crew)
    crew.out = core.new_queue(size, policy)
    crew:pump(self, nil, function(item)
      crew:give_way(is_full)
      if not crew:emit(item) and policy == "fail" then
        error(channels.overflowed("buffer", size))
      end
    end)
  end)
end

---Folds what arrives while the consumer is busy into one item, with `acc = f(acc, item)`. Holds that item.
---@param f fun(acc: any, item: any): any
---@return weir.Stream
function Stream:conflate(f)
  check.callable("conflate", "the argument", f)
  local function is_holding(crew)
    return #crew.out > 0
  end
  return Crew.transform(self, "conflate", function(crew)
    crew:pump(self, nil, function(item, running)
      crew:give_way(is_holding)
      local held = crew.out:take()
      if held == nil then
        return crew:emit(item)
      end
      local returned, folded = pcall(failure.expect_item, f, held, item)
      if returned then
        held = folded
      end
      crew:emit(held)
      if not returned then
        failure.handle(folded, crew.node, true, item, running:place())
      end
    end)
  end)
end
