-- Collections that are made of others. Each class's file in csrc/flow describes its settings.
local aggregation = require "weir.relation.aggregates"
local arguments = require "weir.relation.arguments"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local failure = require "weir.stream.failure"
local flows = require "weir.flow.class"
local streams = require "weir.stream.class"

---@class weir.Collection
local Collection = flows.Collection

---@param part table
---@return weir.Collection
local function derive(part)
  return flows.collection(flows.derive(part))
end

---@param caller string
---@param input weir.private.Part One whose growth could take rows out of the result.
local function check_monotone(caller, input)
  if next(input.loops) then
    errors.usage(caller, "more rows here could mean fewer in the result, so this cannot depend on iterate's own result")
  end
end

---@param selectors any[]
---@return string
local function describe(selectors)
  local words = {}
  for i, key in ipairs(selectors) do
    words[i] = check.is_callable(key) and "function" or tostring(key)
  end
  return table.concat(words, ", ")
end

-- Steps

---@param collection weir.Collection
---@param name string
---@param class string
---@param f any
---@param callback function
---@return weir.Collection
local function step(collection, name, class, f, callback)
  local input = flows.part_of(name, collection)
  check.callable(name, "the argument", f)
  local names = class == "filter" and input.names or nil
  local part = { callback, given = { f }, name = name, class = class, inputs = { input }, names = names }
  part.steps, part.paths = { { role = name, callback = f } }, input.paths
  return derive(part)
end

---What `f` makes of each item.
---@param f fun(item: any): any
---@return weir.Collection
function Collection:map(f)
  return step(self, "map", "map", f, function(item)
    local made = f(item)
    if made == nil then
      error("the function returned nil; return the item, or use filter_map to drop it", 0)
    end
    return made
  end)
end

---The items for which `f` says yes.
---@param f fun(item: any): any
---@return weir.Collection
function Collection:filter(f)
  return step(self, "filter", "filter", f, f)
end

---What `f` makes of each item, unless that is nil.
---@param f fun(item: any): any
---@return weir.Collection
function Collection:filter_map(f)
  return step(self, "filter_map", "map", f, f)
end

---The items of the array or stream that `f` makes of each item.
---@param f fun(item: any): any[]|weir.Stream
---@return weir.Collection
function Collection:flat_map(f)
  return step(self, "flat_map", "flat_map", f, function(item)
    local items = f(item)
    return streams.is(items) and items:collect() or check.array("flat_map", "the function's result", items)
  end)
end

---Applies a function from collection to collection.
---@param f fun(collection: weir.Collection): weir.Collection
---@return weir.Collection
function Collection:through(f)
  local input = flows.part_of("through", self)
  local result = check.callable("through", "the argument", f)(self)
  flows.part_of("through", result, "the function's result", input)
  return result
end

-- Columns

---@param name string
---@param input weir.private.Part
---@param reshaping weir.private.Reshaping
---@param names? (string|integer)[]
---@return weir.Collection
local function reshape(name, input, reshaping, names)
  local part = { name = name, class = "map", inputs = { input }, names = names, settings = reshaping, given = {} }
  flows.selectors(part, input, reshaping.columns, name ~= "select")
  local call, kernel = core.reshape(name, reshaping, false)
  part[1], part.steps, part.paths = call, { { role = "map", kernel = kernel } }, input.paths
  part.detail = describe(reshaping.columns)
  return derive(part)
end

---The known columns, each renamed, or left out if `without`.
---@param input weir.private.Part
---@param reshaping weir.private.Reshaping
---@return (string|integer)[]?
local function edit_names(input, reshaping)
  local edits, names = {}, {}
  for i, column in ipairs(reshaping.columns) do
    edits[column] = reshaping.targets and reshaping.targets[i] or false
  end
  for _, name in ipairs(input.names or {}) do
    names[#names + 1] = edits[name] or edits[name] == nil and name or nil
  end
  return input.names and names
end

---Keeps these columns, in this order.
---@param ... string|integer|(string|integer)[]
---@return weir.Collection
function Collection:select(...)
  local input, reshaping = flows.part_of("select", self), arguments.columns("select", ...)
  return reshape("select", input, reshaping, reshaping.columns)
end

---Leaves these columns out.
---@param ... string|integer|(string|integer)[]
---@return weir.Collection
function Collection:without(...)
  local input, reshaping = flows.part_of("without", self), arguments.columns("without", ...)
  return reshape("without", input, reshaping, edit_names(input, reshaping))
end

---Renames columns, as in `rename { old = "new" }`.
---@param names table<string|integer, string>
---@return weir.Collection
function Collection:rename(names)
  local input, reshaping = flows.part_of("rename", self), arguments.rename(names)
  return reshape("rename", input, reshaping, edit_names(input, reshaping))
end

-- Sets

local SET_KINDS = { distinct = 0, except = 1, intersect = 2, union = 3 }

-- A change goes down each path by itself, and unions multiply them. Past this many, one consolidates.
local MOST_PATHS = 256

---@param name string
---@param inputs weir.private.Part[]
---@return weir.Collection
local function set(name, inputs)
  local settings = { kind = SET_KINDS[name] }
  return derive { name = name, class = "set", inputs = inputs, settings = settings, names = inputs[1].names }
end

---@param caller string
---@param collection weir.Collection
---@param other weir.Collection
---@return weir.private.Part[]
local function both(caller, collection, other)
  local left = flows.part_of(caller, collection)
  return { left, flows.part_of(caller, other, "the other collection", left) }
end

---Each item once. Holds every different item.
---@param keys? nil There can be none: which item has a key first depends on an order.
---@return weir.Collection
function Collection:distinct(keys)
  if keys ~= nil then
    errors.usage("distinct", "keys need an order; use select(...):distinct(), or top(1, { per = ... })")
  end
  return set("distinct", { flows.part_of("distinct", self) })
end

---The items of both: counts add.
---@param other weir.Collection
---@return weir.Collection
function Collection:union(other)
  local inputs = both("union", self, other)
  local paths = (inputs[1].paths or 1) + (inputs[2].paths or 1)
  if paths > MOST_PATHS then
    return derive { name = "union", class = "set", inputs = inputs, settings = { kind = SET_KINDS.union } }
  end
  return derive { name = "union", class = "union", inputs = inputs, paths = paths }
end

---Counts subtract, to no less than 0. Holds the items of both.
---@param other weir.Collection
---@return weir.Collection
function Collection:except(other)
  local inputs = both("except", self, other)
  check_monotone("except", inputs[2])
  return set("except", inputs)
end

---The smaller of each item's counts. Holds the items of both.
---@param other weir.Collection
---@return weir.Collection
function Collection:intersect(other)
  return set("intersect", both("intersect", self, other))
end

-- Joins

local NONE, UNMATCHED, MATCHED = 0, 1, 2
local LONE_ROWS = {
  inner = { NONE, NONE },
  left = { UNMATCHED, NONE },
  right = { NONE, UNMATCHED },
  full = { UNMATCHED, UNMATCHED },
  semi = { MATCHED, NONE },
  anti = { UNMATCHED, NONE },
}

---@param input weir.private.Part
---@param keys weir.Selector[]
---@return weir.private.Part
local function index(input, keys)
  local part = { name = "join", class = "index", inputs = { input }, detail = describe(keys) }
  part.settings = { keys = flows.selectors(part, input, keys) }
  return flows.derive(part)
end

---Pairs the items of both that have equal keys, as on streams. Each side is held in an index, which all
---joins of that collection on those keys share.
---@param right weir.Collection
---@param options weir.JoinOptions
---@return weir.Collection
function Collection:join(right, options)
  local sides, join = both("join", self, right), arguments.join(options)
  local lone, gives_pairs = LONE_ROWS[join.how], join.how ~= "semi" and join.how ~= "anti"
  for side = 1, 2 do
    if lone[side] == UNMATCHED then
      check_monotone("join", sides[3 - side])
    end
  end
  return derive {
    join.combine and function(l, r)
      return failure.expect_item(join.combine, l, r)
    end,
    given = { join.combine },
    name = "join",
    detail = join.how,
    class = "join",
    inputs = { index(sides[1], join.on), index(sides[2], join.right_on) },
    names = not gives_pairs and sides[1].names or nil,
    settings = {
      gives_pairs = gives_pairs,
      lone = lone,
      combine = join.combine and 1,
      fields = { join.left_fields, join.right_fields },
      known = { sides[1].names or false, sides[2].names or false },
      suffix = join.suffix,
    },
  }
end

-- Groups

local needs_order = { first = true, last = true, list = true, fold = true }

---A row for each group, as on streams. It holds each group's totals, and for `min`, `max`, quantiles,
---`count_distinct` and `list` its different values.
---@param keys weir.Keys
---@param aggregates? table<string, weir.Aggregate> Not `first`, `last`, `fold`, or `list` without `by`.
---@return weir.Collection
function Collection:group_by(keys, aggregates)
  local input, grouping = flows.part_of("group_by", self), arguments.group_by(keys, aggregates)
  check_monotone("group_by", input)
  local forms = {}
  for i, aggregate in ipairs(grouping.aggregates) do
    forms[i] = aggregate.form
    if needs_order[aggregate.kind] and not aggregate.selectors[2] then
      local advice = aggregate.kind == "list" and "give it one with `by`" or "try min, max or top"
      errors.usage("group_by", "%s needs an order, and a collection has none; %s", aggregate.kind, advice)
    end
  end
  local part = { name = "group_by", class = "group", inputs = { input }, names = grouping.names }
  part.detail = describe(grouping.keys)
  part.settings = {
    keys = flows.selectors(part, input, grouping.keys),
    selectors = flows.selectors(part, input, aggregation.add_selectors(grouping.aggregates, {})),
    forms = forms,
    names = grouping.names,
  }
  return derive(part)
end

---@param name "top"|"bottom"
---@param collection weir.Collection
---@param n integer
---@param options? weir.TopOptions
---@return weir.Collection
local function rank(name, collection, n, options)
  local input, top = flows.part_of(name, collection), arguments.top(name, n, options)
  check_monotone(name, input)
  local part = { name = name, class = "top", inputs = { input }, names = input.names, detail = tostring(top.limit) }
  part.settings = { limit = top.limit, per = flows.selectors(part, input, top.per) }
  flows.set_order(part, input, top.by)
  return derive(part)
end

---The `n` greatest items for each `per`. Ties fall to the items' content. Holds every item.
---@param n integer
---@param options? weir.TopOptions
---@return weir.Collection
function Collection:top(n, options)
  return rank("top", self, n, options)
end

---The `n` least items; otherwise as `top`.
---@param n integer
---@param options? weir.TopOptions
---@return weir.Collection
function Collection:bottom(n, options)
  return rank("bottom", self, n, options)
end
