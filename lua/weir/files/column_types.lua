-- The types that columns were read with, for those that reach a writer unchanged.

local columnar = require "weir.files.columnar"
local core = require "weir.core"
local header = require "weir.files.header"

local column_types = {}

local keeps_value = { min = true, max = true, first = true, last = true }

---The spelling under which a name is there.
---@param types weir.private.ColumnTypes
---@param name any
---@return any
local function key_for(types, name)
  for known in pairs(types[name] == nil and type(name) == "string" and types or {}) do
    if core.is_same_name(known, name) then
      return known
    end
  end
  return name
end

---@param types weir.private.ColumnTypes
---@param names any[]
local function forget(types, names)
  for _, name in ipairs(names) do
    types[key_for(types, name)] = nil
  end
end

---For a stage that changes values where they are, so that a dotted name changes the table that it reaches into.
---@param types weir.private.ColumnTypes
---@param names any[]
local function forget_with_tables(types, names)
  for _, name in ipairs(names) do
    local is_own = type(name) ~= "string" or types[key_for(types, name)]
    for dot in (is_own and "" or name):gmatch("()%.") do
      local outer = key_for(types, name:sub(1, dot - 1))
      types[outer] = not columnar.is_nested(types[outer]) and types[outer] or nil
    end
  end
  forget(types, names)
end

---@param types weir.private.ColumnTypes
---@param from any[]
---@param to any[]
---@param made weir.private.ColumnTypes
---@return weir.private.ColumnTypes
local function move(types, from, to, made)
  for i, name in ipairs(from) do
    made[to[i]] = types[key_for(types, name)]
  end
  return made
end

---A function that makes the row anew is taken to change every column, and any may change the tables that it reads.
---@param types weir.private.ColumnTypes
---@param step weir.private.Step
---@return weir.private.ColumnTypes
local function after_callback(types, step)
  local effects, only_looks = core.effects(step.callback), step.role == "filter" or step.role == "key"
  local replaces = not only_looks and step.role ~= "tap" and (effects.returns_other or step.role == "flat_map")
  if replaces or not effects.fields then
    return {}
  end
  for i, name in ipairs(effects.fields) do
    local known = types[key_for(types, name)]
    forget(types, (i <= effects.written or not only_looks and columnar.is_nested(known)) and { name } or {})
  end
  return types
end

---@param types weir.private.ColumnTypes
---@param tally weir.private.Tally
---@param reshaping weir.private.Reshaping
---@return weir.private.ColumnTypes
local function after_reshaping(types, tally, reshaping)
  local name, spellings = tally.of.name, {}
  if name == "select" then
    return move(types, reshaping.columns, reshaping.columns, {})
  end
  local changed = name == "rename" and move(types, reshaping.columns, reshaping.targets, {}) or {}
  forget_with_tables(types, reshaping.columns)
  forget(types, name == "rename" and reshaping.targets or {})
  for i, column in ipairs(name == "cast" and header.after(tally.before) or {}) do
    spellings[column] = i
  end
  for i, column in ipairs(name == "cast" and reshaping.columns or {}) do
    changed[key_for(spellings, column)] = reshaping.targets[i]
  end
  for column, known in pairs(types) do
    if name == "flatten" then
      columnar.flatten(column, known, changed)
    else
      changed[column] = known
    end
  end
  return changed
end

---@param types weir.private.ColumnTypes
---@param column string|integer
---@return weir.private.ColumnTypes
local function after_explode(types, column)
  local key = key_for(types, column)
  local known = types[key]
  forget_with_tables(types, { column })
  types[key] = columnar.element_of(known)
  return types
end

---@param types weir.private.ColumnTypes
---@param stage weir.private.Stage
---@return weir.private.ColumnTypes
local function after_grouping(types, stage)
  local made, keys = {}, #stage.names - #stage.aggregates
  for i, name in ipairs(stage.names) do
    local aggregate = stage.aggregates[i - keys]
    local source = aggregate and keeps_value[aggregate.kind] and aggregate.selectors[1]
    source = source or not aggregate and stage.steps[i].field
    made[name] = source and types[key_for(types, source)] or nil
  end
  return made
end

---@param types weir.private.ColumnTypes
---@param tally weir.private.Tally
---@return weir.private.ColumnTypes
local function after_join(types, tally)
  local stage, left = tally.of, {}
  local right = tally.inputs[stage.right]
  local others = right and column_types.after(right[#right]) or {}
  forget(others, stage.right_fields)
  for _, name in ipairs(stage.suffix and header.after(tally.before) or {}) do
    left[name] = true
  end
  for name, known in pairs((not stage.suffix or next(left)) and others or {}) do
    types[left[key_for(left, name)] and name .. stage.suffix or name] = known
  end
  return types
end

---@param tally weir.private.Tally
---@return weir.private.ColumnTypes
local function of_source(tally)
  local types, names = {}, {}
  for i, name in ipairs(tally.header or {}) do
    names[name] = i
  end
  for column, known in pairs(tally.types or tally.of.types or {}) do
    local name = math.type(column) and (tally.header or {})[column] or key_for(names, column)
    types[name] = known ~= "blob" and known or nil
  end
  return types
end

---Those that all the inputs of a stage such as `concat` agree on, as far as they have been opened.
---@param tally weir.private.Tally
---@return weir.private.ColumnTypes
local function of_inputs(tally)
  local types
  for _, tallies in pairs(tally.inputs) do
    local others = column_types.after(tallies[#tallies])
    for name, known in pairs(types or {}) do
      types[name] = others[name] and core.key_bytes(others[name]) == core.key_bytes(known) and known or nil
    end
    types = types or others
  end
  return types or {}
end

---A new table, for the rows that come out of a stage. A source that learns its types leaves them in its tally.
---@param tally weir.private.Tally
---@return weir.private.ColumnTypes
function column_types.after(tally)
  local stage = tally.of
  if tally.types or stage.types then
    return of_source(tally)
  elseif not tally.before then
    return stage.hands_on and of_inputs(tally) or {}
  end
  local types = column_types.after(tally.before)
  for _, step in ipairs(stage.steps or {}) do
    types = step.callback and after_callback(types, step)
      or step.reshaping and after_reshaping(types, tally, step.reshaping)
      or step.field and types
      or {}
  end
  forget(types, stage.removed or {})
  forget(types, stage.added or {})
  if stage.aggregates then
    return after_grouping(types, stage)
  elseif stage.kind == "join" then
    return after_join(types, tally)
  elseif stage.name == "explode" then
    return after_explode(types, stage.sources[1])
  end
  return (not stage.class or stage.columns == "kept") and not stage.call and types or {}
end

---The same, as the nearest names in `types`.
---@param tally weir.private.Tally
---@return table<string, string>
function column_types.names_after(tally)
  local names = {}
  for column, known in pairs(column_types.after(tally)) do
    names[column] = columnar.name_of(known)
  end
  return names
end

return column_types
