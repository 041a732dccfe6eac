-- The option `types`, for the values that SQLite does not tell apart.
local check = require "weir.check"

---@alias weir.SqliteTypes table<string, "boolean"|"blob">

local check_type = check.one_of("boolean", "blob")

---Returns a copy.
---@type weir.private.Check
return function(caller, name, value)
  local copy = {}
  for column, type_name in pairs(check.table(caller, name, value)) do
    check.string(caller, "a column in " .. name, column)
    copy[column] = check_type(caller, "the type of " .. check.describe(column), type_name)
  end
  return copy
end
