-- Streams of Lua values, and streams made of other streams.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local streams = require "weir.stream.class"
---@class weir
local weir = require "weir.api"

---@param ... any
---@return any item Several values as one array, with null for a nil among them.
local function as_one_item(...)
  local count = select("#", ...)
  while count > 1 and select(count, ...) == nil do
    count = count - 1
  end
  if count <= 1 or ... == nil then
    return (...)
  end
  local values = { ... }
  for i = 2, count do
    if values[i] == nil then
      values[i] = core.null
    end
  end
  return values
end

---@param iterator function
---@param state any
---@param control any
---@param closing any
---@return weir.Stream
local function from_iterator(iterator, state, control, closing)
  local owner
  local function advance(first, ...)
    control = first
    return as_one_item(first, ...)
  end
  return streams.source {
    name = "from",
    class = core.stages.generator,
    next = function(node)
      owner = owner or node
      if owner ~= node then
        errors.usage("from", "an iterator can be read only once; make it anew for each run, inside weir.defer")
      end
      return advance(iterator(state, control))
    end,
    close = function(node, failed, err)
      owner = owner or node
      if owner == node then
        local _ <close> = closing
        if failed then
          error(err, 0) -- so that the closing value is told
        end
      end
    end,
  }
end

---A stream of an array's items, or of what a pipe or a Lua iterator gives. Several values a step come
---as one array.
---@param x any[]|function|weir.Pipe|weir.Stream
---@param ... any An iterator's state, control and closing values.
---@return weir.Stream
function weir.from(x, ...)
  if streams.is(x) then
    return x --[[@as weir.Stream]]
  elseif type(getmetatable(x)) == "table" and getmetatable(x)[streams.AS_STREAM] then
    return getmetatable(x)[streams.AS_STREAM](x)
  elseif check.is_callable(x) then
    return from_iterator(x --[[@as function]], ...)
  elseif not core.is_sequence(x) then
    local class = type(getmetatable(x)) == "table" and getmetatable(x).__name
    local found = class == "weir.View" and "a view; give it view:rows(), or use view:changes()"
      or type(x) == "table" and "a table with other keys or holes; try weir.from(pairs(t))"
    errors.usage("from", "expected an array, a pipe or an iterator, not %s", found or check.describe(x))
  end
  return streams.source { name = "from", class = core.stages.array, items = x, kind = "array" }
end

---A stream of its arguments.
---@param ... any
---@return weir.Stream
function weir.of(...)
  local items = { ... }
  for i = 1, select("#", ...) do
    if items[i] == nil then
      errors.usage("of", "argument %d is nil, which is not an item; use weir.null", i)
    end
  end
  return streams.source { name = "of", class = core.stages.array, items = items, kind = "array" }
end

---The last integer that a loop may reach, or nil if it does not run.
---@param last number
---@param step integer
---@return integer?
local function integer_limit(last, step)
  local limit = math.tointeger(step > 0 and math.floor(last) or math.ceil(last))
  if limit or (last > 0) ~= (step > 0) then
    return limit
  end
  return step > 0 and math.maxinteger or math.mininteger
end

---The numbers of `for x = first, last, step`: integers if `first` and `step` are, and otherwise
---floats that add `step` again and again. `range(n)` is 1 to n, and `math.huge` has no end.
---@param first number
---@param last? number
---@param step? number
---@return weir.Stream
function weir.range(first, last, step)
  if last == nil and step == nil then
    first, last = 1, first
  end
  check.number("range", "first", first)
  last = check.number("range", "last", last)
  step = step == nil and 1 or check.number("range", "step", step)
  if step == 0 then
    errors.usage("range", "step cannot be zero")
  end
  local stage = { name = "range", class = core.stages.range, kind = "range" }
  stage.ends = math.abs(last + 0.0) < math.maxinteger
  if math.type(first) == "float" or math.type(step) == "float" then
    stage.first, stage.last, stage.step = first + 0.0, last + 0.0, step + 0.0
  elseif integer_limit(last, step) then
    stage.first, stage.last, stage.step = first, integer_limit(last, step), step
  else
    stage.first, stage.last, stage.step = 1, 0, 1
  end
  return streams.source(stage)
end

---A stream that grows from a seed: `f(state)` returns an item and the next state, or nil to end.
---@generic State
---@param state State
---@param f fun(state: State): any, State
---@return weir.Stream
function weir.unfold(state, f)
  check.callable("unfold", "the second argument", f)
  return streams.source {
    name = "unfold",
    class = core.stages.generator,
    start = function(node)
      node.state = state
    end,
    next = function(node)
      local item
      item, node.state = f(node.state)
      return item
    end,
  }
end

---The stream that `f` returns, made anew at each run.
---@param f fun(): weir.Stream
---@return weir.Stream
function weir.defer(f)
  check.callable("defer", "the argument", f)
  return streams.source {
    name = "defer",
    class = core.stages.relay,
    kind = "defer",
    next = function(node)
      if not node.called then
        node.called = true
        return streams.check("defer", "the function's result", f())
      end
    end,
  }
end

-- Each item passes through every `concat` around it. So one that is nested deeper than this is not
-- opened: the one around it opens its inputs.
local MOST_OPENED_CONCATS = 16

---@param node weir.private.Node Its `rest` has the `inputs` in hand, and `after` them those further out.
---@param failed boolean
---@return weir.Stream?
local function next_input(node, failed)
  while node.rest and not failed do
    local rest = node.rest
    rest.opened = rest.opened + 1
    local input = rest.inputs[rest.opened]
    local nested = input and streams.only_stage(input)
    if not input then
      node.rest = rest.after
    elseif nested and (nested.height or 0) > MOST_OPENED_CONCATS then
      node.rest = { inputs = nested.inputs, opened = 0, after = rest }
    else
      return input
    end
  end
end

---The items of each stream in turn. A stream is opened when the one before has ended.
---@param ... weir.Stream
---@return weir.Stream
function weir.concat(...)
  local inputs = streams.check_all("concat", ...)
  local height = 1
  for _, input in ipairs(inputs) do
    local stage = streams.only_stage(input)
    height = math.max(height, (stage and stage.height or 0) + 1)
  end
  return streams.source {
    name = "concat",
    class = core.stages.relay,
    inputs = inputs,
    height = height,
    kind = "concat",
    start = function(node)
      node.rest = { inputs = inputs, opened = 0 }
    end,
    next = next_input,
  }
end

---Arrays of one item from each stream, until the shortest ends.
---@param ... weir.Stream
---@return weir.Stream
function weir.zip(...)
  local inputs = streams.check_all("zip", ...)
  return streams.source { name = "zip", class = core.stages.zip, inputs = inputs, kind = "zip" }
end
