-- The names of cell types, for `types` and `cast`.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local zones = require "weir.files.zones"

---After a colon, a date or a timestamp may have a format, as in "date:%d/%m/%Y", and so may a number
---that is written: "number:%.2f". "timestamp:ns" counts nanoseconds, and "scaled:2" hundredths.
---@alias weir.Type "text"|"integer"|"number"|"boolean"|"date"|"timestamp"|string

---An IANA name such as "Europe/Berlin", or an offset such as "+05:30". The default is UTC.
---@alias weir.Zone string

---@class weir.TypeOptions
---@field types? table<string|integer, weir.Type> By name or position.
---@field zone? weir.Zone Of times that are read without an offset, and of those that are written.

local types = {}

local KINDS = { "text", "integer", "number", "boolean", "date", "timestamp", "scaled" }

-- What other tools call them, which no count of edits would find.
local FOREIGN = {
  string = "text",
  str = "text",
  int = "integer",
  float = "number",
  double = "number",
  decimal = "scaled:2",
  money = "scaled:2",
  real = "number",
  bool = "boolean",
  datetime = "timestamp",
}

---A check of the name of one type, which C then reads with `cell_type_parse`.
---@param is_for_writing boolean
---@param own? string One more, which the format itself knows.
---@return weir.private.Check
function types.checker(is_for_writing, own)
  local kinds = own and { [own] = true } or {}
  for _, kind in ipairs(KINDS) do
    kinds[kind] = true
  end
  return function(caller, name, value)
    local kind = check.string(caller, name, value):match("^[^:]*")
    if FOREIGN[kind] then
      errors.usage(caller, 'unknown type "%s"; did you mean "%s"?', kind, FOREIGN[kind])
    elseif not kinds[kind] then
      check.unknown(caller, "type", kind, kinds)
    end
    local fault = value ~= own and core.fault_of_type(value, is_for_writing)
    if fault then
      errors.usage(caller, "%s: %s", name, fault)
    end
    return value
  end
end

types.check_column = check.that("a name or a position from 1", function(value)
  return type(value) == "string" or math.type(value) == "integer" and value >= 1
end)

---A check of a table from columns to the names of types, which returns a copy.
---@param check_column weir.private.Check
---@param check_type weir.private.Check
---@return weir.private.Check
function types.table_checker(check_column, check_type)
  return function(caller, name, value)
    local copy = {}
    for column, type_name in pairs(check.table(caller, name, value)) do
      check_column(caller, "a column in " .. name, column)
      copy[column] = check_type(caller, "the type of " .. check.describe(column), type_name)
    end
    return copy
  end
end

---Checks a table from columns to the names of types that are read, and returns a copy.
types.check_all = types.table_checker(types.check_column, types.checker(false))

---The checks of `weir.TypeOptions`.
types.reading = { types = types.check_all, zone = zones.check }
types.writing = { types = types.table_checker(types.check_column, types.checker(true)), zone = zones.check }

types.check_decimal = check.one_of(".", ",")

---The texts of a null, as a list.
---@type weir.private.Check
function types.check_null(caller, name, value)
  local texts = {}
  for i, text in ipairs(core.is_sequence(value) and value or { value }) do
    texts[i] = check.string(caller, name, text)
  end
  return texts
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
