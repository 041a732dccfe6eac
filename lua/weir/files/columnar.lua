-- The types of Parquet's and Arrow's columns, as the arrays that csrc/format/columnar/type.h makes of them.

local core = require "weir.core"

---A name from `types`, or such an array.
---@alias weir.private.ColumnType string|any[]

---@alias weir.private.ColumnTypes table<string, weir.private.ColumnType>

local columnar = {}

local NEAREST, NAME, KIND, SIZE, SCALE, FLAGS, FIRST_CHILD = 1, 2, 3, 4, 5, 6, 7
local MOST_DIGITS = 38

local kinds = core.column_kinds

---@param known? weir.private.ColumnType
---@return boolean
function columnar.is_nested(known)
  return type(known) == "table" and known[FIRST_CHILD] ~= nil
end

---The names and the types of a row type's columns.
---@param row any[]
---@return string[]
---@return weir.private.ColumnTypes
function columnar.of_row(row)
  local names, types = {}, {}
  for i = FIRST_CHILD, #row do
    names[#names + 1], types[row[i][NAME]] = row[i][NAME], row[i]
  end
  return names, types
end

---The nearest name in `types`, if there is one.
---@param known weir.private.ColumnType
---@return string?
function columnar.name_of(known)
  return type(known) == "string" and known or known[NEAREST] or nil
end

---@param known? weir.private.ColumnType
---@return weir.private.ColumnType? element If it is a list.
function columnar.element_of(known)
  return type(known) == "table" and known[KIND] == kinds.list and known[FIRST_CHILD] or nil
end

---Adds the types of the columns that `flatten` makes of one.
---@param name string
---@param known weir.private.ColumnType
---@param made weir.private.ColumnTypes
function columnar.flatten(name, known, made)
  if not columnar.is_nested(known) then
    made[name] = known
  elseif known[KIND] == kinds.struct then
    for i = FIRST_CHILD, #known do
      columnar.flatten(name .. "." .. known[i][NAME], known[i], made)
    end
  end
end

---The type that holds the values of both, if there is one. It may be one of them, changed.
---@param a any[]|false
---@param b any[]
---@return any[]|false
function columnar.widen(a, b)
  if not a or a[KIND] == kinds.null or b[KIND] == kinds.null then
    return a and (a[KIND] == kinds.null and b or a)
  elseif a[KIND] == kinds.integer and b[KIND] == kinds.float or a[KIND] == kinds.float and b[KIND] == kinds.integer then
    a[KIND], a[SIZE], a[FLAGS], a[NEAREST] = kinds.float, 64, 0, false
    return a
  elseif a[KIND] ~= b[KIND] or a[FLAGS] ~= b[FLAGS] or a[NEAREST] ~= b[NEAREST] or #a ~= #b then
    return false
  end
  local scale, size = math.max(a[SCALE], b[SCALE]), math.max(a[SIZE], b[SIZE])
  if a[KIND] == kinds.decimal then
    size = math.min(math.max(a[SIZE] - a[SCALE], b[SIZE] - b[SCALE]) + scale, MOST_DIGITS)
  elseif a[KIND] == kinds.binary and a[SIZE] ~= b[SIZE] then
    size = 0
  end
  a[SIZE], a[SCALE] = size, scale
  for i = FIRST_CHILD, #a do
    a[i] = (a[KIND] ~= kinds.struct or a[i][NAME] == b[i][NAME]) and columnar.widen(a[i], b[i])
    if not a[i] then
      return false
    end
  end
  return a
end

return columnar
