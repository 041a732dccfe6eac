-- Sources that push their items into a step function.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local failure = require "weir.stream.failure"
local fiber = require "weir.task.fiber"
local streams = require "weir.stream.class"
---@class weir
local weir = require "weir.api"

---Wraps the result of `reduce`, to stop there.
---@param value any
---@return table
function weir.reduced(value)
  return setmetatable({ value = value }, core.Reduced)
end

---@param reduced table
---@return string
function core.Reduced.__tostring(reduced)
  return ("weir.reduced(%s)"):format(reduced.value)
end

---Whether the consumer of a reducible has stopped.
---@param accumulator any
---@return boolean
function weir.is_reduced(accumulator)
  return getmetatable(accumulator) == core.Reduced
end

local OPAQUE = setmetatable({}, { __name = "weir.Accumulator" })
local STOPPED = errors.new("cancelled", "the consumer has stopped")

---@param node weir.private.Node
---@return any
local function accumulator_of(node)
  if node.reducer then
    return node.reducer.accumulator
  end
  return OPAQUE
end

---@param node weir.private.Node
---@param deliver fun(item: any) Returns when the next item is wanted, or the node has been stopped.
---@return fun(accumulator: any, item: any): any
local function make_step(node, deliver)
  local thread, reducer = coroutine.running(), node.reducer
  return function(accumulator, item)
    if not node.may_step or coroutine.running() ~= thread then
      errors.usage("reducible", "only the reducible's own function may call step, and not from another coroutine")
    elseif node.stopped then
      error(node.unwinding, 0)
    elseif item == nil then
      errors.usage("reducible", "step takes the accumulator and an item, which cannot be nil")
    elseif reducer then
      reducer.accumulator = accumulator
    end
    node.may_step = false
    deliver(item)
    node.may_step = true
    if not node.stopped then
      return accumulator_of(node)
    elseif node.unwinding ~= STOPPED then
      error(node.unwinding, 0)
    end
    return weir.reduced(accumulator_of(node))
  end
end

---Runs the user's function. Of the errors after a stop, only a new one in a healthy run is raised.
---@param node weir.private.Node
---@param deliver fun(item: any)
local function run_body(node, deliver)
  node.may_step = true
  local returned, value = pcall(node.body, make_step(node, deliver), accumulator_of(node))
  node.may_step = false
  if returned then
    if weir.is_reduced(value) then
      value = value.value
    end
    if node.reducer and value ~= nil and not node.stopped then
      node.reducer.accumulator = value
    end
  elseif not node.stopped then
    error(value, 0)
  elseif not rawequal(value, node.unwinding) then
    failure.in_cleanup(value, node, node.unwinding ~= STOPPED)
  end
end

---@param node weir.private.Node
---@param running weir.private.Run
local function push(node, running)
  run_body(node, function(item)
    core.feed(running, item)
  end)
end

---Where items are pulled one at a time (a cursor, `zip`), the function runs in a fiber.
---@param node weir.private.Node
---@return any item
local function next_item(node)
  node.fiber = node.fiber or fiber.new(run_body)
  node.deliver = node.deliver or function(item)
    fiber.yield_from(node.fiber, item)
  end
  local _, item = fiber.resume(node.fiber, node, node.deliver)
  return item
end

---Lets the function finish: its `step` returns a reduced accumulator, or raises the run's failure.
---@param node weir.private.Node
---@param failed boolean
---@param err any
local function stop(node, failed, err)
  node.stopped, node.unwinding = true, STOPPED
  if failed then
    node.unwinding = err
  end
  if node.fiber then
    fiber.finish(node.fiber)
  end
end

---@param node weir.private.Node
local function choose_class(node)
  node.class = node.drained and core.stages.reducible or core.stages.generator
end

---A source that pushes: `f` calls `acc = step(acc, item)` for each item, and returns `acc`.
---After a stop `weir.is_reduced(acc)` is true, and a further `step` unwinds `f`.
---@param f fun(step: (fun(acc: any, item: any): any), acc: any): any
---@return weir.Stream
function weir.reducible(f)
  check.callable("reducible", "the argument", f)
  return streams.source {
    name = "reducible",
    class = core.stages.reducible,
    body = f,
    start = choose_class,
    push = push,
    next = next_item,
    close = stop,
  }
end
