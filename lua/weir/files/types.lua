-- The names of cell types, for `types` and `cast`.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"

---A date or a timestamp may have a format after a colon, as in "date:%d/%m/%Y".
---@alias weir.Type "text"|"integer"|"number"|"boolean"|"date"|"timestamp"|string

local types = {}

local KINDS = { text = true, integer = true, number = true, boolean = true, date = true, timestamp = true }

-- What other tools call them, which no count of edits would find.
local FOREIGN = {
  string = "text",
  str = "text",
  int = "integer",
  float = "number",
  double = "number",
  decimal = "number",
  real = "number",
  bool = "boolean",
  datetime = "timestamp",
}

---Checks the name of one type, which C then reads with `cell_type_parse`.
---@type weir.private.Check
function types.check(caller, name, value)
  local kind = check.string(caller, name, value):match("^[^:]*")
  if FOREIGN[kind] then
    errors.usage(caller, 'unknown type "%s"; did you mean "%s"?', kind, FOREIGN[kind])
  elseif not KINDS[kind] then
    check.unknown(caller, "type", kind, KINDS)
  end
  local fault = core.fault_of_type(value)
  if fault then
    errors.usage(caller, "%s: %s", name, fault)
  end
  return value
end

types.check_column = check.that("a name or a position from 1", function(value)
  return type(value) == "string" or math.type(value) == "integer" and value >= 1
end)

---Checks a table from columns to the names of types, and returns a copy.
---@type weir.private.Check
function types.check_all(caller, name, value)
  local copy = {}
  for column, type_name in pairs(check.table(caller, name, value)) do
    types.check_column(caller, "a column in " .. name, column)
    copy[column] = types.check(caller, "the type of " .. check.describe(column), type_name)
  end
  return copy
end

---Columns and the names of their types in turn, in an order that never changes.
---@param by_column table<string|integer, string>
---@return (string|integer)[]
function types.as_list(by_column)
  local columns, list = {}, {}
  for column in pairs(by_column) do
    columns[#columns + 1] = column
  end
  table.sort(columns, function(a, b)
    return tostring(a) < tostring(b)
  end)
  for i, column in ipairs(columns) do
    list[2 * i - 1], list[2 * i] = column, by_column[column]
  end
  return list
end

return types
