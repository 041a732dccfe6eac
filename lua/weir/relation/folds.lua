-- The parts of weir.fold that run in Lua, for group_by and for over.

local core = require "weir.core"
local errors = require "weir.errors"
local selector = require "weir.stream.selector"

local folds = {}

---A copy of a table and of the tables in it, with their metatables.
---@param value any
---@param copies table<table, table>
---@return any
local function copy(value, copies)
  if type(value) == "table" and not copies[value] then
    local made = {}
    copies[value] = made
    for key, field in next, value do
      made[key] = copy(field, copies)
    end
    core.share_metatable(made, value)
  end
  return type(value) == "table" and copies[value] or value
end

---@param aggregate weir.private.Aggregate
---@return weir.private.Fold
local function new_fold(aggregate)
  local f, init = errors.traced(aggregate.callback), aggregate.init
  local function call(accumulator, item)
    if accumulator == nil then
      accumulator = copy(init, {})
    end
    return f(accumulator, item)
  end
  return { callback = aggregate.callback, call = call, init = copy(init, {}) }
end

---@param fold weir.private.Fold
---@param accumulator any
---@param item any
---@return any
local function advance(fold, accumulator, item)
  accumulator = fold.call(accumulator, item)
  if accumulator == nil then
    error("the function of weir.fold returned nil; return the accumulator", 0)
  end
  return accumulator
end

---@param node weir.private.Node
---@return weir.private.Fold[]
function folds.of_node(node)
  local list = {}
  for _, aggregate in ipairs(node.aggregates) do
    list[#list + 1] = aggregate.callback and new_fold(aggregate) or nil
  end
  return list
end

---Finishes the row of a group that was spilled, where each fold has a list of the wrapped items.
---@param node weir.private.Node
---@param row table
---@return table
function folds.finish_lists(node, row)
  local done = 0
  for i, aggregate in ipairs(node.aggregates) do
    if aggregate.callback then
      done = done + 1
      local name, accumulator = node.names[#node.names - #node.aggregates + i], nil
      for _, wrapped in ipairs(row[name]) do
        accumulator = advance(node.folds[done], accumulator, wrapped[1])
      end
      row[name] = accumulator
    end
  end
  return row
end

---For an `over` with folds: all its keys as one, which the steps of the folds then find in the node.
---@param per weir.Selector[]
---@return weir.private.Step
function folds.group_step(per)
  local function build(_, node)
    local read = selector.key_reader("over", per)
    return function(item)
      node.group = read(item)
      return node.group
    end
  end
  return { role = "key", build = build }
end

---The state of each group for one column. A checkpoint saves them all.
---@param node weir.private.Node
---@param name string
---@return table
local function states_in(node, name)
  node.fold_states = node.fold_states or {}
  node.fold_states[name] = node.fold_states[name] or {}
  return node.fold_states[name]
end

---The step that gives a fold's accumulator over the rows of the group so far, or over the last `reach` of them.
---@param aggregate weir.private.Aggregate
---@param reach? integer
---@param wraps boolean Whether it gives it in an array.
---@return weir.private.Step
function folds.framed_step(aggregate, reach, wraps)
  local function build(_, node)
    local fold, states = new_fold(aggregate), nil
    return function(item)
      states = states or states_in(node, aggregate.name)
      local group, accumulator = node.group, nil
      if reach then
        local frame, kept = states[group] or {}, copy(item, {}) -- the rows before it
        for _, earlier in ipairs(frame) do
          accumulator = advance(fold, accumulator, earlier)
        end
        accumulator = advance(fold, accumulator, kept)
        states[group], frame[#frame + 1] = frame, kept
        if #frame == reach then
          table.remove(frame, 1)
        end
      else
        accumulator = advance(fold, states[group], item)
        states[group] = accumulator
      end
      return wraps and { accumulator } or accumulator
    end
  end
  return { role = "key", build = build, has_state = true, runs_lua = "a fold in over always calls its function" }
end

return folds
