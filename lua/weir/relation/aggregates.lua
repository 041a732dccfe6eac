-- Aggregates: what `group_by` works out for each group, on streams and in flows.

local check = require "weir.check"
local selector = require "weir.stream.selector"
---@class weir
local weir = require "weir.api"

---What `group_by` works out for each group. Nulls and absent fields are skipped.
---@class weir.Aggregate

---@class weir.private.Aggregate
---@field kind string The name of the function that made it.
---@field selector? weir.Selector Only `count` may have none.
---@field name? string Of its column.

local aggregates = {}

-- A key that no script can name, so that an aggregate has no fields to depend on or to change.
local PARTS = {}

local metatable = { __name = "weir.Aggregate" }

---@param aggregate weir.Aggregate
---@return string
function metatable.__tostring(aggregate)
  local parts = aggregate[PARTS]
  return ("weir.%s(%s)"):format(parts.kind, parts.selector and check.describe(parts.selector) or "")
end

---@param kind string
---@param sel weir.Selector?
---@return weir.Aggregate
local function new(kind, sel)
  if sel ~= nil or kind ~= "count" then
    selector.check(kind, "the selector", sel)
  end
  return setmetatable({ [PARTS] = { kind = kind, selector = sel } }, metatable)
end

local is_aggregate = check.that("an aggregate, such as weir.sum(...)", function(value)
  return getmetatable(value) == metatable
end)

---Returns the aggregate's parts as a new table.
---@param caller string
---@param name string
---@param value any
---@return weir.private.Aggregate
function aggregates.check(caller, name, value)
  local parts = is_aggregate(caller, name, value)[PARTS]
  return { name = name, kind = parts.kind, selector = parts.selector }
end

---The number of items, or of those for which `sel` gives a value.
---@param sel? weir.Selector
---@return weir.Aggregate
function weir.count(sel)
  return new("count", sel)
end

---The sum, or 0. That of integers is an integer, and raises if it does not fit. With a float among
---them it is a float, correctly rounded.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.sum(sel)
  return new("sum", sel)
end

---The mean, as a correctly rounded float, or null.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.mean(sel)
  return new("mean", sel)
end

---The least value, or null. Values of different types raise.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.min(sel)
  return new("min", sel)
end

---The greatest value, or null. Values of different types raise.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.max(sel)
  return new("max", sel)
end

---The middle number as it is, the mean of the middle two, or null. Holds every value.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.median(sel)
  return new("median", sel)
end

---The number of different values, compared as keys are. Holds each of them.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.count_distinct(sel)
  return new("count_distinct", sel)
end

---The first value, or null.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.first(sel)
  return new("first", sel)
end

---The last value, or null.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.last(sel)
  return new("last", sel)
end

---An array of the values, in order. Holds every value.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.list(sel)
  return new("list", sel)
end

return aggregates
