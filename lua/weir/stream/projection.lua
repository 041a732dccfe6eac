-- Projection pushdown: which columns the stages after a source, or after a stage that holds rows, can see.

local core = require "weir.core"
local selector = require "weir.stream.selector"
local tallies = require "weir.stream.tally"

local projection = {}

---@class weir.private.Demand
---@field names table<string|integer, boolean> True for one that the source must have, as no stage can have added it.
---@field added table<string|integer, true>
---@field is_open? boolean Any name may have been added.
---@field suffixes string[] That joins add to names.
---@field may_fail? boolean A row may make a stage fail, though it has all `names`, and its `numbers` are numbers.
---@field numbers? table<string|integer, boolean> If it ends in aggregates: those that they add up, or (true) compare.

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
    demand.may_fail = demand.may_fail or selector.is_path(name) -- a nested table may have an `__index` that raises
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
  demand.may_fail = demand.may_fail or not (step.field or reshaping and step.name == "select")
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

local takes_any_value = { count = true, count_if = true, count_distinct = true, first = true, last = true, list = true }
local compares = { min = true, max = true, list = true }

---@param aggregates weir.private.Aggregate[]
---@return table<string|integer, boolean>
local function numbers_of(aggregates)
  local numbers = {}
  for _, aggregate in ipairs(aggregates) do
    for i = takes_any_value[aggregate.kind] and 2 or 1, #aggregate.selectors do
      local name = aggregate.selectors[i]
      numbers[name] = numbers[name] or compares[aggregate.kind] or false
    end
  end
  return numbers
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
  if node.class == core.stages.group_by or node.class == core.stages.aggregate then
    demand.numbers = numbers_of(node.aggregates)
  elseif not node.never_fails then
    demand.may_fail = true
  end
  return node.reads == "only keys" and "done" or nil
end

---Nil if all columns may be seen. A handler of errors sees whole rows, and so does any stage that is not known not to.
---@param source weir.private.Node
---@param shuns_failure? boolean Whether it is nil also if the demand `may_fail`.
---@return weir.private.Demand?
local function demand_on(source, shuns_failure)
  local demand, above = { names = {}, added = {}, suffixes = {} }, source
  while above.consumer and not (above.catcher or above.consumer.catcher) do
    local node = above.consumer --[[@as weir.private.Node]]
    local is_input = node.tally.before ~= above.tally
    for _, step in ipairs(not is_input and node.step_nodes or {}) do
      local verdict = follow_step(demand, step, source.lua_follows or false)
      verdict = shuns_failure and demand.may_fail and "all" or verdict
      if verdict then
        return verdict == "done" and demand or nil
      end
    end
    local verdict = (node.class or is_input) and follow_class(demand, node)
    verdict = shuns_failure and demand.may_fail and "all" or verdict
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

-- Stages that hold rows. An error has the whole row that failed, so they hold every column unless it is sure that no
-- later stage fails on a row.

---As csrc/relation/projection.h has it.
---@class weir.private.Projection
---@field dropped? (string|integer)[]
---@field seen? (string|integer)[]
---@field needed? (string|integer)[]
---@field foreign? (string|integer)[]

---@param names (string|integer)[]
---@param name string|integer
---@param is_same fun(a: string, b: string): boolean
---@return boolean
local function is_among(names, name, is_same)
  for _, other in ipairs(names) do
    if other == name or type(other) == "string" and type(name) == "string" and is_same(other, name) then
      return true
    end
  end
  return false
end

---The reader whose cells come through the steps of a stage as they were read, and with them any column `name`.
---@param last weir.private.Tally
---@param name? string|integer
---@return table?
local function reader_behind(last, name)
  local tally, calls_back = last, false
  while tally.before do
    local stage = tally.of
    local selects = stage.kind == "select" and (not name or is_among(stage.names, name, rawequal))
    if tally ~= last and stage.class and not (stage.reads and stage.columns == "kept" and stage.kind ~= "widen") then
      return nil
    end
    for _, step in ipairs(not selects and stage.steps or {}) do
      local effects = step.callback and (step.role == "filter" or step.role == "key") and core.effects(step.callback)
      if not (step.field or effects and effects.fields and effects.written == 0 and not effects.is_guarded) then
        return nil
      end
      calls_back = calls_back or not step.field
    end
    tally = tally.before --[[@as weir.private.Tally]]
  end
  -- A function may change the tables in a row without setting a field.
  return tally.of.class == core.stages.reader and (tally.of.flat or not calls_back) and tally.of or nil
end

---@param tally weir.private.Tally
---@param name string|integer
---@return boolean
local function takes_numbers(tally, name)
  local reader = type(name) == "string" and reader_behind(tally, name)
  local declared = reader and reader.flat and reader.types and reader.types[name]
  return declared == "integer" or declared == "number"
end

---For a stage that gives the rows that it took, with any `added` columns.
---@param node weir.private.Node
---@return weir.private.Projection?
function projection.of_rows(node)
  local demand, added, seen, needed = demand_on(node, true), node.added or {}, {}, {}
  if not demand then
    return nil
  end
  for name in pairs(demand.numbers or {}) do
    if is_among(added, name, core.is_same_name) or not takes_numbers(node.tally, name) then
      return nil
    end
  end
  for name in pairs(demand.names) do
    seen[#seen + 1], needed[#needed + 1] = name, not is_among(added, name, rawequal) and name or nil
  end
  return { seen = seen, needed = needed }
end

---For an inner or a left join that merges rows. After it, no row fails for lack of a column.
---@param node weir.private.Node
---@return weir.private.Projection
function projection.of_join(node)
  local demand, dropped, seen, needed, foreign = demand_on(node, true), {}, {}, {}, {}
  for i, field in ipairs(node.right_fields) do
    dropped[#dropped + 1] = node.left_fields[i] and field or nil
  end
  -- The left rows come last, so the plan must vouch for them. A table that Lua made may be no valid key.
  if not demand or demand.numbers and not reader_behind(node.tally) then
    return { dropped = dropped }
  end
  local right = tallies.new(node.right)
  for name, is_compared in pairs(demand.numbers or {}) do
    local list = takes_numbers(right[#right], name) and needed or takes_numbers(node.tally, name) and foreign
    -- Where one side lacks the column the other may fill it, and a comparison may then blame any row.
    if not list or node.suffix or is_compared then
      return { dropped = dropped }
    end
    list[#list + 1] = name
  end
  for name in pairs(demand.names) do
    seen[#seen + 1] = name
    if node.suffix and type(name) == "string" and #name >= #node.suffix then
      seen[#seen + 1] = name:sub(1, #name - #node.suffix) -- in case that is how it got its name
    end
  end
  return { dropped = dropped, seen = seen, needed = needed, foreign = foreign }
end

return projection
