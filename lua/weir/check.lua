-- Checks of arguments and options. Each takes the name of the function that was called, the name
-- of the argument and its value, and returns the value or raises a `usage` error.

local core = require "weir.core"
local errors = require "weir.errors"
local urls = require "weir.url"

local check = {}

---@alias weir.private.Check fun(caller: string, name: string, value: any): any

---@param value any
---@return string
function check.describe(value)
  if type(value) == "string" then
    value = urls.shown(value):gsub("(password%s*=).*", "%1...") -- a connection string in the wrong place
    return ("%q"):format(#value > 60 and value:sub(1, 57) .. "..." or value)
  elseif value == core.null then
    return "null"
  elseif value == nil or type(value) == "number" or type(value) == "boolean" then
    return tostring(value)
  end
  return "a " .. type(value)
end

---@param expected string What the value must be, as in "a function".
---@param accepts fun(value: any): any
---@return weir.private.Check
function check.that(expected, accepts)
  return function(caller, name, value)
    if not accepts(value) then
      errors.usage(caller, "%s must be %s, not %s", name, expected, check.describe(value))
    end
    return value
  end
end

---@param value any
---@return boolean
function check.is_callable(value)
  local metatable = getmetatable(value)
  return type(value) == "function" or type(metatable) == "table" and rawget(metatable, "__call") ~= nil
end

---@param name type
---@return weir.private.Check
local function of_type(name)
  return check.that("a " .. name, function(value)
    return type(value) == name
  end)
end

check.callable = check.that("a function", check.is_callable)
check.boolean = of_type("boolean")
check.string = of_type("string")
check.table = of_type("table")
check.array = check.that("an array", core.is_sequence)
check.number = check.that("a number", function(value)
  return type(value) == "number" and value == value
end)
check.duration = check.that("a number of milliseconds, 0 or more", function(value)
  return type(value) == "number" and value >= 0
end)
check.period = check.that("a number of milliseconds above 0", function(value)
  return type(value) == "number" and value > 0
end)
check.handler = check.that('"skip" or a function', function(value)
  return value == "skip" or check.is_callable(value)
end)
check.share = check.that("a number from 0 to 1", function(value)
  return type(value) == "number" and value >= 0 and value <= 1
end)

---@param expected string
---@param metatable table
---@return weir.private.Check
function check.instance(expected, metatable)
  return check.that(expected, function(value)
    return getmetatable(value) == metatable
  end)
end

---What a predicate means by this result: nil, false and null say no.
---@param result any
---@return boolean
function check.says_yes(result)
  return result and result ~= core.null or false
end

---A check that returns an integer; `math.huge` becomes `math.maxinteger`.
---@param least integer
---@return weir.private.Check
function check.at_least(least)
  local is_count = check.that(("a whole number, %d or more"):format(least), function(value)
    return type(value) == "number" and value >= least and math.floor(value) == value
  end)
  return function(caller, name, value)
    return math.tointeger(is_count(caller, name, value)) or math.maxinteger
  end
end

check.count = check.at_least(0)
check.positive_count = check.at_least(1)

---@param ... string
---@return weir.private.Check
function check.one_of(...)
  local allowed = {}
  for _, choice in ipairs { ... } do
    allowed[choice] = true
  end
  return check.that(('one of "%s"'):format(table.concat({ ... }, '", "')), function(value)
    return allowed[value]
  end)
end

---The key of `known` that is most like `name`.
---@param name any
---@param known table
---@return string?
function check.nearest(name, known)
  local best, least = nil, math.huge
  for key in pairs(known) do
    local candidate = tostring(key)
    local edits = core.distance(tostring(name), candidate)
    if edits < least or edits == least and candidate < best then
      best, least = candidate, edits
    end
  end
  return best
end

---@param kind string
---@param known table
---@return string
local function list_known(kind, known)
  local MOST_NAMED, names = 24, {}
  for key in pairs(known) do
    names[#names + 1] = check.describe(key)
  end
  if not getmetatable(known) then
    table.sort(names)
  end
  local listed = table.concat(names, ", ", 1, math.min(#names, MOST_NAMED))
  return names[1] and ("; the %ss are %s%s"):format(kind, listed, #names > MOST_NAMED and ", ..." or "") or ""
end

---Raises for a name that is no key of `known`.
---@param caller string
---@param kind string What the names are, as in "option".
---@param name any
---@param known table
function check.unknown(caller, kind, name, known)
  local nearest = check.nearest(name, known)
  local is_near = nearest and core.is_near(tostring(name), nearest)
  local hint = is_near and ('; did you mean "%s"?'):format(nearest) or list_known(kind, known)
  errors.usage(caller, "unknown %s %s%s", kind, check.describe(name), hint)
end

---Returns a new table with the options that were given, each as its check returned it.
---@param caller string
---@param options table?
---@param ... table<string, weir.private.Check> The options that there are.
---@return table
function check.options(caller, options, ...)
  local checks, checked = {}, {}
  for _, some in ipairs { ... } do
    for name, own in pairs(some) do
      checks[name] = own
    end
  end
  for name, value in pairs(options == nil and {} or check.table(caller, "the options", options)) do
    if not checks[name] then
      check.unknown(caller, "option", name, checks)
    end
    checked[name] = checks[name](caller, name, value)
  end
  return checked
end

return check
