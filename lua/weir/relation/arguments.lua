-- The arguments of `group_by` and `join`, which mean the same on streams and in flows.

local aggregates = require "weir.relation.aggregates"
local check = require "weir.check"
local errors = require "weir.errors"
local selector = require "weir.stream.selector"

local arguments = {}

---Orders by bytes, where `<` would ask the locale.
---@param a weir.private.Aggregate
---@param b weir.private.Aggregate
---@return boolean
local function by_name(a, b)
  local at = 1
  while at <= #a.name and a.name:byte(at) == b.name:byte(at) do
    at = at + 1
  end
  return (a.name:byte(at) or -1) < (b.name:byte(at) or -1)
end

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
---@return weir.private.Grouping
function arguments.group_by(keys, named)
  keys = selector.check_keys("group_by", "a key", keys)
  local list, names, taken = {}, name_keys(keys), {}
  for name, aggregate in pairs(named == nil and {} or check.table("group_by", "the aggregates", named)) do
    if type(name) ~= "string" then
      errors.usage("group_by", "each aggregate needs a name, as in { total = weir.sum(...) }")
    end
    list[#list + 1] = aggregates.check("group_by", name, aggregate)
  end
  table.sort(list, by_name)
  for _, aggregate in ipairs(list) do
    names[#names + 1] = aggregate.name
  end
  for _, name in ipairs(names) do
    if taken[name] then
      errors.usage("group_by", "two columns would be named %s", check.describe(name))
    end
    taken[name] = true
  end
  return { keys = keys, aggregates = list, names = names }
end

---@class weir.JoinOptions
---@field on weir.Keys The keys of the left rows, and of the right ones unless `right_on` is given.
---@field right_on? weir.Keys
---@field how? "inner"|"left"|"right"|"full"|"semi"|"anti" `inner` unless given.
---@field combine? fun(left: any, right: any): any Makes the item; a missing side is nil.
---@field suffix? string Added to the name of a right column that the left row has too.

---@class weir.private.Joining
---@field on weir.Selector[]
---@field right_on weir.Selector[] As many as `on`.
---@field how "inner"|"left"|"right"|"full"|"semi"|"anti"
---@field combine? function
---@field suffix? string

local join_checks = {
  on = selector.check_keys,
  right_on = selector.check_keys,
  how = check.one_of("inner", "left", "right", "full", "semi", "anti"),
  combine = check.callable,
  suffix = check.that("a string that is not empty", function(value)
    return type(value) == "string" and value ~= ""
  end),
}

---@param options weir.JoinOptions
---@return weir.private.Joining
function arguments.join(options)
  local join = check.options("join", options, join_checks)
  join.how, join.right_on = join.how or "inner", join.right_on or join.on
  if not join.on then
    errors.usage("join", 'name the keys, as in { on = "id" }')
  elseif #join.on ~= #join.right_on then
    errors.usage("join", "on and right_on must have as many keys, not %d and %d", #join.on, #join.right_on)
  elseif join.combine and (join.how == "semi" or join.how == "anti") then
    errors.usage("join", 'how = "%s" gives the left items as they are, so it takes no combine', join.how)
  end
  return join
end

return arguments
