-- Selectors and keys, as steps.

local check = require "weir.check"
local config = require "weir.config"
local core = require "weir.core"
local errors = require "weir.errors"

---A field name, an array index or a function of the item. A dotted name may reach into nested tables.
---@alias weir.Selector string|integer|fun(item: any): any

---A selector, or a list of them.
---@alias weir.Keys weir.Selector|weir.Selector[]

local selector = {}

---@param value any
---@return boolean
local function is_field(value)
  return type(value) == "string" or math.type(value) == "integer"
end

selector.check = check.that("a field name, an index or a function", function(value)
  return is_field(value) or check.is_callable(value)
end)

---Returns the keys as a new list.
---@type weir.private.Check
function selector.check_keys(caller, name, keys)
  local list = {}
  for i, key in ipairs(core.is_sequence(keys) and not check.is_callable(keys) and keys or { keys or false }) do
    list[i] = selector.check(caller, name, key or keys)
  end
  return list
end

---The steps that give a stage these keys with each item.
---@param selectors weir.Selector[]
---@return weir.private.Step[]
function selector.steps(selectors)
  local steps = {}
  for i, key in ipairs(selectors) do
    steps[i] = is_field(key) and { role = "key", field = key } or { role = "key", callback = key }
  end
  return steps
end

---@param nested table
---@param part string
---@return any
local function get_part(nested, part)
  local value = nested[part]
  if value == nil and #part <= 9 and part:find("^[1-9]%d*$") then
    return nested[tonumber(part)]
  end
  return value
end

---The rest of a dotted name, in the table under its shortest start; as in csrc/batch/path.h.
---@param item any
---@param path string
---@return any
local function descend(item, path)
  for dot in path:gmatch("()%.") do
    local inner = get_part(item, path:sub(1, dot - 1))
    if type(inner) == "table" then
      local rest = path:sub(dot + 1)
      local value = get_part(inner, rest)
      if value == nil then
        return descend(inner, rest)
      end
      return value
    end
  end
end

---@param field string|integer
---@return boolean
function selector.is_path(field)
  return type(field) == "string" and field:find(".", 1, true) ~= nil
end

---Completes a function that selects these columns but does not look into tables.
---@param select_columns fun(item: any): table
---@param columns (string|integer)[]
---@return fun(item: any): table
function selector.with_paths(select_columns, columns)
  local paths = {}
  for _, column in ipairs(columns) do
    paths[#paths + 1] = selector.is_path(column) and column or nil
  end
  return not paths[1] and select_columns or function(item)
    local row = select_columns(item)
    for _, path in ipairs(paths) do
      if rawget(row, path) == nil then
        rawset(row, path, (descend(item, path)))
      end
    end
    return row
  end
end

---The function that reads a field. Where the columns are known, one that is not among them raises.
---@param caller string
---@param field string|integer
---@param columns_known boolean
---@return fun(item: any): any
function selector.reader(caller, field, columns_known)
  local is_dotted = selector.is_path(field)
  return function(item)
    if type(item) ~= "table" and (type(item) ~= "userdata" or item == core.null) then
      error(errors.new("data", ("%s has no field %s"):format(check.describe(item), check.describe(field))))
    end
    local value = item[field]
    if value == nil and is_dotted then
      value = descend(item, field --[[@as string]])
    end
    if value == nil and columns_known and core.lacks_column(item, field) then
      check.unknown(caller, "column", field, item)
    end
    return value
  end
end

---The function from an item to a string that is equal for equal keys, and only for them.
---@param caller string
---@param selectors weir.Selector[]
---@return fun(item: any): string
function selector.key_reader(caller, selectors)
  local readers = {}
  for i, key in ipairs(selectors) do
    readers[i] = is_field(key) and selector.reader(caller, key --[[@as string|integer]], true) or key
  end
  return function(item)
    local parts = {}
    for i, read in ipairs(readers) do
      parts[i] = core.key_bytes((read(item)))
    end
    return table.concat(parts)
  end
end

---Judges a field that no row of a run had, though the rows were free to have it. That may be down to
---the data, so only what looks like a slip for a column's name raises; any other goes to the log.
---@param step {name: string, field: string|integer, sample: any, may_be_added: boolean}
function selector.check_sample(step)
  local field = step.field
  if type(field) == "string" and not step.may_be_added and core.lacks_column(step.sample, field) then
    local nearest = check.nearest(field, step.sample)
    if nearest and core.is_slip_for(field, nearest) then
      check.unknown(step.name, "column", field, step.sample)
    end
  end
  selector.log_absent(step.name, field)
end

---@param stage string
---@param field string|integer
function selector.log_absent(stage, field)
  local err = errors.new("data", ("no row has the field %s"):format(check.describe(field)))
  err.stage = stage
  config.log_error(err)
end

return selector
