-- Projection pushdown: which of a source's columns the stages after it can see.

local core = require "weir.core"

local projection = {}

---@class weir.private.Demand
---@field names table<string|integer, boolean> True for one that the source must have, as no stage can have added it.
---@field added table<string|integer, true>
---@field is_open? boolean Any name may have been added.
---@field suffixes string[] That joins add to names.

---@param name string|integer
---@return string|integer
local function folded(name)
  return type(name) == "string" and name:lower() or name
end

---@param demand weir.private.Demand
---@param names (string|integer)[]
---@param adds_first? integer How many of them a stage sets.
local function want(demand, names, adds_first)
  for i, name in ipairs(names) do
    demand.added[folded(name)] = demand.added[folded(name)] or i <= (adds_first or 0) or nil
    demand.names[name] = demand.names[name] or not (demand.is_open or demand.added[folded(name)])
  end
end

---What a helper reads is known only for as long as no Lua code can put another in its place.
---@param demand weir.private.Demand
---@param step weir.private.StepNode
---@param lua_runs boolean
---@return "all"|"done"|nil
local function follow_step(demand, step, lua_runs)
  local reshaping = step.reshaping
  if step.field then
    return want(demand, { step.field })
  elseif reshaping and reshaping.columns[1] then
    want(demand, reshaping.columns)
    want(demand, step.name == "rename" and reshaping.targets or {}, math.maxinteger)
    return step.name == "select" and "done" or nil
  end
  local effects = step.callback and (step.effects or core.effects(step.callback))
  if not (effects and effects.fields) or effects.is_guarded and lua_runs then
    return "all"
  end
  want(demand, effects.fields, effects.written)
  local makes_item = step.role == "map" or step.role == "filter_map" or step.role == "flat_map"
  if effects.returns_item and (step.role == "key" or step.role == "flat_map") then
    return "all"
  end
  demand.is_open = demand.is_open or makes_item and effects.returns_other
  return makes_item and not effects.returns_item and "done" or nil
end

---@param demand weir.private.Demand
---@param node weir.private.Node
---@return "all"|"done"|nil
local function follow_class(demand, node)
  if not node.reads or node.of_items or node.call or node.folds and node.folds[1] then
    return "all"
  end
  want(demand, node.added or {}, math.maxinteger)
  demand.is_open, demand.suffixes[#demand.suffixes + 1] = demand.is_open or node.right ~= nil, node.suffix
  return node.reads == "only keys" and "done" or nil
end

---Nil if all columns may be seen. A handler of errors sees whole rows, and so does any stage that is not known not to.
---@param source weir.private.Node
---@return weir.private.Demand?
local function demand_on(source)
  local demand, above = { names = {}, added = {}, suffixes = {} }, source
  while above.consumer and not (above.catcher or above.consumer.catcher) do
    local node = above.consumer --[[@as weir.private.Node]]
    local is_input = node.tally.before ~= above.tally
    for _, step in ipairs(not is_input and node.step_nodes or {}) do
      local verdict = follow_step(demand, step, source.lua_follows or false)
      if verdict then
        return verdict == "done" and demand or nil
      end
    end
    local verdict = (node.class or is_input) and follow_class(demand, node)
    if verdict then
      return verdict == "done" and demand or nil
    end
    above = node
  end
end

---Whether a selector may read a column: by its name in any case, by a dotted path, or by that name with a suffix.
---@param name string|integer
---@param column string
---@param suffixes string[]
---@return boolean
local function reaches(name, column, suffixes)
  if type(name) ~= "string" or #name < #column or not core.is_same_name(name:sub(1, #column), column) then
    return false
  end
  return #name == #column or name:byte(#column + 1) == ("."):byte() or suffixes[1] ~= nil
end

---Narrows a list of a source's columns to those that are used. If a name is none of them, all are kept, so that its
---error can tell which there are.
---@param source weir.private.Node
---@param columns string[]
---@return string[]
function projection.used(source, columns)
  source.demand = source.demand == nil and (demand_on(source) or false) or source.demand
  local demand, is_used, used = source.demand, {}, {}
  for name, is_needed in pairs(demand and demand.names or {}) do
    local is_found = name == source.file_column
    for _, column in ipairs(columns) do
      if reaches(name, column, demand.suffixes) then
        is_used[column], is_found = true, true
      end
    end
    if is_needed and not is_found then
      return columns
    end
  end
  for _, column in ipairs(columns) do
    local clashes = source.file_column and core.is_same_name(source.file_column, column)
    used[#used + 1] = (not demand or is_used[column] or clashes) and column or nil
  end
  return used
end

---@param chosen string[]
---@param columns string[]
---@return integer[] positions Zero for one that is not there.
function projection.positions(chosen, columns)
  local by_name, positions = {}, {}
  for position, name in ipairs(columns) do
    by_name[name] = position
  end
  for i, name in ipairs(chosen) do
    positions[i] = by_name[name] or 0
  end
  return positions
end

return projection
