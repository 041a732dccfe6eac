-- The arguments of the relational operators, which mean the same on streams and in flows.

local aggregates = require "weir.relation.aggregates"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local selector = require "weir.stream.selector"
local sort_keys = require "weir.relation.sort_keys"
local types = require "weir.files.types"

local arguments = {}

---@param keys weir.Selector[]
---@return (string|integer)[]
local function name_keys(keys)
  local names, functions = {}, 0
  for i, key in ipairs(keys) do
    if check.is_callable(key) then
      functions = functions + 1
      names[i] = functions == 1 and "key" or "key_" .. functions
    else
      names[i] = key
    end
  end
  return names
end

---@class weir.private.Grouping
---@field keys weir.Selector[]
---@field aggregates weir.private.Aggregate[] In the order of their names.
---@field names (string|integer)[] The columns of a group's row: the keys, then the aggregates.

---@param keys weir.Keys
---@param named? table<string, weir.Aggregate>
---@param caller? string
---@return weir.private.Grouping
function arguments.group_by(keys, named, caller)
  caller = caller or "group_by"
  keys = selector.check_keys(caller, "a key", keys)
  local list = aggregates.check_named(caller, named == nil and {} or named, aggregates.check)
  local names, taken = name_keys(keys), {}
  for _, aggregate in ipairs(list) do
    names[#names + 1] = aggregate.name
  end
  for _, name in ipairs(names) do
    if taken[name] then
      errors.usage(caller, "two columns would be named %s", check.describe(name))
    end
    taken[name] = true
  end
  return { keys = keys, aggregates = list, names = names }
end

---@class weir.JoinOptions
---@field on? weir.Keys The keys of the left rows, and of the right ones unless `right_on` is given.
---@field right_on? weir.Keys
---@field how? "inner"|"left"|"right"|"full"|"semi"|"anti" `inner` unless given.
---@field combine? fun(left: any, right: any): any Makes the item; a missing side is nil.
---@field suffix? string Added to the name of a right column that the left row has too.
---@field asof? weir.Selector On streams: matches only the right row with the greatest value not past the left row's.
---@field right_asof? weir.Selector
---@field within? number How far before it that may be.

---@class weir.private.Joining
---@field on weir.Selector[]
---@field right_on weir.Selector[] As many as `on`.
---@field how "inner"|"left"|"right"|"full"|"semi"|"anti"
---@field combine? function
---@field suffix? string
---@field asof? weir.Selector The right one. The times are then the last of the keys.
---@field within? number
---@field left_fields (string|integer|false)[] Each key's field, or false for a function.
---@field right_fields (string|integer|false)[]

---@param keys weir.Selector[]
---@return (string|integer|false)[]
local function fields_of(keys)
  local fields = {}
  for i, key in ipairs(keys) do
    fields[i] = not check.is_callable(key) and key
  end
  return fields
end

local join_checks = {
  on = selector.check_keys,
  right_on = selector.check_keys,
  how = check.one_of("inner", "left", "right", "full", "semi", "anti"),
  combine = check.callable,
  suffix = check.that("a string that is not empty", function(value)
    return type(value) == "string" and value ~= ""
  end),
}

local asof_checks = {
  asof = selector.check,
  right_asof = selector.check,
  within = check.that("a number, 0 or more", function(value)
    return type(value) == "number" and value >= 0
  end),
}

---With a suffix the right time is a column like any other, and not a key that comes once.
---@param join table
local function add_times(join)
  if join.how ~= "inner" and join.how ~= "left" then
    errors.usage("join", 'with asof, how must be "inner" or "left", not "%s"', join.how)
  end
  local last = #join.on + 1
  join.on[last], join.asof = join.asof, join.right_asof or join.asof
  join.right_on = { table.unpack(join.right_on, 1, last - 1) }
  join.right_on[last] = join.asof
  join.left_fields, join.right_fields = fields_of(join.on), fields_of(join.right_on)
  join.right_fields[last] = not join.suffix and join.right_fields[last]
end

---@param options weir.JoinOptions
---@param takes_asof? boolean
---@return weir.private.Joining
function arguments.join(options, takes_asof)
  local join = check.options("join", options, join_checks, takes_asof and asof_checks or {})
  if not join.asof and (join.right_asof or join.within) then
    errors.usage("join", "%s needs asof", join.within and "within" or "right_asof")
  end
  join.on = join.on or join.asof and {}
  join.how, join.right_on = join.how or "inner", join.right_on or join.on
  if not join.on then
    errors.usage("join", 'name the keys, as in { on = "id" }')
  elseif #join.on ~= #join.right_on then
    errors.usage("join", "on and right_on must have as many keys, not %d and %d", #join.on, #join.right_on)
  elseif join.combine and (join.how == "semi" or join.how == "anti") then
    errors.usage("join", 'how = "%s" gives the left items as they are, so it takes no combine', join.how)
  end
  join.left_fields, join.right_fields = fields_of(join.on), fields_of(join.right_on)
  if join.asof then
    add_times(join)
  end
  return join
end

---@class weir.TopOptions
---@field by? weir.Order The item itself unless given.
---@field per? weir.Keys

---@param caller "top"|"bottom"
---@param n integer
---@param options? weir.TopOptions
---@return {limit: integer, by: weir.private.Order[], per: weir.Selector[]}
function arguments.top(caller, n, options)
  local limit = check.count(caller, "the count", n)
  local given = check.options(caller, options, {
    per = selector.check_keys,
    by = function(_, _, by)
      return by
    end,
  })
  return { limit = limit, by = sort_keys.check(caller, { given.by }, caller == "top"), per = given.per or {} }
end

---@class weir.private.Reshaping
---@field columns (string|integer)[]
---@field targets? string[] For each column, its new name or its type.
---@field zone? string Of those types.
---@field decimal? string
---@field null? string[]
---@field names_positions? boolean The columns of a `select` are names for the items of an array.

---@param caller string
---@param ... any Names, or one list of them.
---@return weir.private.Reshaping
function arguments.columns(caller, ...)
  local given = table.pack(...)
  if given.n == 1 and core.is_sequence(...) then
    given = table.pack(table.unpack((...)))
  end
  local columns, seen = {}, {}
  for i = 1, math.max(given.n, 1) do
    local column = types.check_column(caller, "a column", given[i])
    if seen[column] then
      errors.usage(caller, "the column %s is named twice", check.describe(column))
    end
    columns[i], seen[column] = column, true
  end
  return { columns = columns }
end

---@param by_column table<string|integer, string>
---@return weir.private.Reshaping
local function paired(by_column)
  local list, columns, targets = types.as_list(by_column), {}, {}
  for i = 1, #list // 2 do
    columns[i], targets[i] = list[2 * i - 1], list[2 * i]
  end
  return { columns = columns, targets = targets }
end

---@param names table<string|integer, string>
---@return weir.private.Reshaping
function arguments.rename(names)
  local taken = {}
  for old, new in pairs(check.table("rename", "the argument", names)) do
    types.check_column("rename", "a column", old)
    if taken[check.string("rename", "the new name of " .. check.describe(old), new)] then
      errors.usage("rename", "two columns would be named %s", check.describe(new))
    end
    taken[new] = true
  end
  return paired(names)
end

---@param by_column table<string|integer, weir.Type>
---@param options? table
---@return weir.private.Reshaping
function arguments.cast(by_column, options)
  local reshaping = paired(types.check_all("cast", "the argument", by_column))
  local given = check.options("cast", options, {
    zone = types.reading.zone,
    decimal = types.check_decimal,
    null = types.check_null,
  })
  reshaping.zone, reshaping.decimal, reshaping.null = given.zone, given.decimal, given.null
  return reshaping
end

return arguments
