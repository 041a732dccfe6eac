-- The options `types` and `zone`, for the values that SQLite does not tell apart.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"

local sqlite_types = {}

---@param value any
---@param expected string
local function refuse(value, expected)
  error(errors.new("data", ("%s is not %s"):format(check.describe(value), expected)))
end

local BOOLEANS = { [0] = false, [1] = true }

---@param value any
---@return boolean
local function read_boolean(value)
  if BOOLEANS[value] == nil then
    refuse(value, "a boolean")
  end
  return BOOLEANS[value]
end

---The function from a stored value that is not NULL to one of the type. It raises if there is none.
---@param type_name string
---@param zone? string
---@return (fun(value: any): any)?
function sqlite_types.reader(type_name, zone)
  if type_name == "blob" then
    return nil
  end
  return type_name == "boolean" and read_boolean or core.converter({ typed = { 1, type_name }, zone = zone }, false)
end

local LUA_TYPES = { boolean = "boolean", blob = "string" }

-- A float keeps any decimal of so many digits.
local DIGITS, LIMIT = 15, 1e15

---The reverse.
---@param type_name string
---@param zone? string
---@return fun(value: any): any
function sqlite_types.writer(type_name, zone)
  if LUA_TYPES[type_name] then
    return function(value)
      if type(value) ~= LUA_TYPES[type_name] then
        refuse(value, "a " .. type_name)
      end
      return value
    end
  end
  local write = core.converter({ typed = { 1, type_name }, zone = zone }, true)
  return type_name:find("^scaled") and function(value)
    if type(value) == "number" and math.abs(value + 0.0) >= LIMIT then
      refuse(value, ('within the %d digits of a decimal in SQLite; store it as an "integer"'):format(DIGITS))
    end
    return write(value)
  end or write
end

local DECLARED = { number = "REAL", date = "TEXT", timestamp = "TEXT" }

---What a new column is declared as, so that SQLite changes no value in it.
---@param type_name string
---@return string
function sqlite_types.declared(type_name)
  local kind, detail = type_name:match("^(%a+):?(.*)")
  return kind == "scaled" and ("DECIMAL(%d, %s)"):format(DIGITS, detail) or DECLARED[kind] or kind:upper()
end

return sqlite_types
