-- Aggregates: what `group_by` works out for each group, on streams and in flows.

local check = require "weir.check"
local errors = require "weir.errors"
local selector = require "weir.stream.selector"
local sort_keys = require "weir.relation.sort_keys"
---@class weir
local weir = require "weir.api"

---What `group_by` works out for each group. Nulls and absent fields are skipped.
---@class weir.Aggregate

---@class weir.private.Aggregate
---@field kind string The name of the function that made it.
---@field selectors weir.Selector[] Those of a list after the first give its order.
---@field form [string, integer, number, integer] As csrc/relation/aggregate_kind.h reads it.
---@field callback? function Of a fold.
---@field init? any Of a fold.
---@field name? string Of its column.

local aggregates = {}

-- A key that no script can name, so that an aggregate has no fields to depend on or to change.
local PARTS = {}

local metatable = { __name = "weir.Aggregate" }

---@param aggregate weir.Aggregate
---@return string
function metatable.__tostring(aggregate)
  local parts = aggregate[PARTS]
  local first = parts.selectors[1] or parts.callback
  return ("weir.%s(%s)"):format(parts.kind, first and check.describe(first) or "")
end

---@param kind string
---@param selectors weir.Selector[]
---@param fraction? number Of a quantile.
---@param descending? integer A bit for each key of a list's order.
---@return weir.private.Aggregate
function aggregates.parts(kind, selectors, fraction, descending)
  local form = { fraction and "quantile" or kind, #selectors, (fraction or 0) + 0.0, descending or 0 }
  return { kind = kind, selectors = selectors, form = form }
end

---@param parts weir.private.Aggregate
---@return weir.Aggregate
local function wrap(parts)
  return setmetatable({ [PARTS] = parts }, metatable)
end

---@param kind string
---@param sel weir.Selector?
---@return weir.Aggregate
local function new(kind, sel)
  if sel ~= nil or kind ~= "count" then
    selector.check(kind, "the selector", sel)
  end
  return wrap(aggregates.parts(kind, { sel }))
end

---@param value any
---@return boolean
function aggregates.is(value)
  return getmetatable(value) == metatable
end

local is_aggregate = check.that("an aggregate, such as weir.sum(...)", aggregates.is)

---Returns the aggregate's parts as a new table.
---@param caller string
---@param name string
---@param value any
---@return weir.private.Aggregate
function aggregates.check(caller, name, value)
  local parts = is_aggregate(caller, name, value)[PARTS]
  return setmetatable({ name = name }, { __index = parts })
end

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

---Checks each column of a table from names to aggregates, and lists them in the order of their names.
---@param caller string
---@param named any
---@param check_one weir.private.Check
---@return weir.private.Aggregate[]
function aggregates.check_named(caller, named, check_one)
  local list = {}
  for name, aggregate in pairs(check.table(caller, "the aggregates", named)) do
    if type(name) ~= "string" then
      errors.usage(caller, "each aggregate needs a name, as in { total = weir.sum(...) }")
    end
    list[#list + 1] = check_one(caller, name, aggregate)
  end
  table.sort(list, by_name)
  return list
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
  return wrap(aggregates.parts("median", { selector.check("median", "the selector", sel) }, 0.5))
end

local check_fraction = check.that("a number from 0 to 1", function(value)
  return type(value) == "number" and value >= 0 and value <= 1
end)

---The number that lies the fraction `q` of the way through the sorted numbers: one of them as it is, or
---a float on the line between two; or null. Holds every value.
---@param sel weir.Selector
---@param q number From 0 to 1.
---@return weir.Aggregate
function weir.quantile(sel, q)
  selector.check("quantile", "the selector", sel)
  return wrap(aggregates.parts("quantile", { sel }, check_fraction("quantile", "q", q)))
end

---The variance of a sample, or null for fewer than two numbers. A large mean costs no digits.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.variance(sel)
  return new("variance", sel)
end

---The standard deviation of a sample: the square root of `weir.variance`.
---@param sel weir.Selector
---@return weir.Aggregate
function weir.stddev(sel)
  return new("stddev", sel)
end

---Pearson's correlation, over the items that have both numbers; null if either never varies.
---@param a weir.Selector
---@param b weir.Selector
---@return weir.Aggregate
function weir.correlation(a, b)
  selector.check("correlation", "the first selector", a)
  return wrap(aggregates.parts("correlation", { a, selector.check("correlation", "the second selector", b) }))
end

---The number of items for which `f` gives neither nil, false nor null.
---@param f weir.Selector
---@return weir.Aggregate
function weir.count_if(f)
  return new("count_if", f)
end

---The last value of `acc = f(acc, item)` over a group's items. Each group starts from a copy of `init`.
---@param f fun(acc: any, item: any): any
---@param init any
---@return weir.Aggregate
function weir.fold(f, init)
  local parts = aggregates.parts("fold", {})
  parts.callback, parts.init = check.callable("fold", "the first argument", f), init
  return wrap(parts)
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

---An array of the values: in the order of their items, or as `sort_by` would put those with the keys `by`.
---Holds every value.
---@param sel weir.Selector
---@param options? {by?: weir.Order}
---@return weir.Aggregate
function weir.list(sel, options)
  local selectors = { selector.check("list", "the selector", sel) }
  local orders = check.options("list", options, {
    by = function(caller, _, by)
      return sort_keys.check(caller, { by }, false)
    end,
  }).by or {}
  local descending = sort_keys.add_selectors("list", orders, selectors)
  return wrap(aggregates.parts("list", selectors, nil, descending))
end

---@param list weir.private.Aggregate[]
---@param selectors weir.Selector[] Gains all of theirs.
---@return weir.Selector[]
function aggregates.add_selectors(list, selectors)
  for _, aggregate in ipairs(list) do
    table.move(aggregate.selectors, 1, #aggregate.selectors, #selectors + 1, selectors)
  end
  return selectors
end

return aggregates
