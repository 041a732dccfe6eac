-- Sources that push their items into a step function.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local fiber = require "weir.stream.fiber"
local streams = require "weir.stream.class"
---@class weir
local weir = require "weir.api"

---Wraps the result of `reduce`, to stop there.
---@param value any
---@return table
function weir.reduced(value)
  return setmetatable({ value = value }, core.Reduced)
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
---@return fun(accumulator: any, item: any): any
local function make_step(node)
  return function(accumulator, item)
    if node.stopped then
      error(node.unwinding, 0)
    elseif coroutine.running() ~= node.fiber then
      errors.usage("reducible", "step was called after its function returned, or from another coroutine")
    elseif item == nil then
      errors.usage("reducible", "step takes the accumulator and an item, which cannot be nil")
    end
    if node.reducer then
      node.reducer.accumulator = accumulator
    end
    fiber.yield(item)
    if node.stopped and node.unwinding ~= STOPPED then
      error(node.unwinding, 0)
    end
    return node.stopped and weir.reduced(accumulator_of(node)) or accumulator_of(node)
  end
end

---@param node weir.private.Node
---@return any item
local function next_item(node)
  local status, value
  if node.fiber then
    status, value = fiber.resume(node.fiber)
  else
    node.fiber = fiber.new(node.body)
    status, value = fiber.resume(node.fiber, make_step(node), accumulator_of(node))
  end
  if status == "yielded" then
    return value
  elseif weir.is_reduced(value) then
    value = value.value
  end
  if node.reducer and value ~= nil then
    node.reducer.accumulator = value
  end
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
  if not node.fiber or coroutine.status(node.fiber) ~= "suspended" then
    return
  end
  -- One that is in mid-resume was left waiting for something else, and cannot be told.
  local finished, raised
  if fiber.resumer(node.fiber) then
    finished, raised = coroutine.close(node.fiber)
  else
    finished, raised = pcall(fiber.resume, node.fiber)
  end
  if not finished and raised ~= STOPPED then
    error(raised, 0)
  end
end

---A source that pushes: `f` calls `acc = step(acc, item)` for each item, and returns `acc`.
---After a stop `weir.is_reduced(acc)` is true, and a further `step` unwinds `f`.
---@param f fun(step: (fun(acc: any, item: any): any), acc: any): any
---@return weir.Stream
function weir.reducible(f)
  check.callable("reducible", "the argument", f)
  return streams.source { name = "reducible", class = core.stages.generator, body = f, next = next_item, close = stop }
end
