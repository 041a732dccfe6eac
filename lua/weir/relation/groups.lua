-- Transforms and sinks that gather items by key.

local aggregation = require "weir.relation.aggregates"
local arguments = require "weir.relation.arguments"
local core = require "weir.core"
local folds = require "weir.relation.folds"
local holding = require "weir.relation.holding"
local run = require "weir.stream.run"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

local groups = {}

---@param name string
---@param grouping weir.private.Grouping
---@return weir.private.Stage
function groups.stage(name, grouping)
  return {
    name = name,
    steps = selector.steps(aggregation.add_selectors(grouping.aggregates, grouping.keys)),
    make_folds = folds.of_node,
    fold_lists = folds.finish_lists,
    start = holding.start,
    class = core.stages.group_by,
    names = grouping.names,
    aggregates = grouping.aggregates,
    kind = "group",
    reads = "only keys",
  }
end

---A row for each group of items with equal keys, in the order in which the groups were first seen:
---the keys (`key`, `key_2`, ... for functions), then the aggregates by name. `{}` is one group.
---Holds the keys and the aggregates of every group, and past `memory` spills.
---@param keys weir.Keys
---@param aggregates? table<string, weir.Aggregate>
---@return weir.Stream
function Stream:group_by(keys, aggregates)
  streams.check("group_by", "self", self)
  return streams.extend(self, groups.stage("group_by", arguments.group_by(keys, aggregates)))
end

---@param stream weir.Stream
---@param kind string
---@param sel weir.Selector?
---@return any
local function aggregate(stream, kind, sel)
  return run.into(stream, {
    name = kind,
    steps = selector.steps { sel ~= nil and selector.check(kind, "the selector", sel) or nil },
    class = core.stages.aggregate,
    names = { kind },
    aggregates = { aggregation.parts(kind, { sel }) },
    of_items = sel == nil and kind ~= "count",
    reads = "only keys",
    memory = math.maxinteger,
  })
end

---The number of items, or of those for which `sel` gives neither nil nor null.
---@param sel? weir.Selector
---@return integer
function Stream:count(sel)
  return aggregate(self, "count", sel)
end

---The sum of the items or of `sel`, without nulls; 0 if there are none. That of integers is an
---integer, and raises if it does not fit. With a float among them it is correctly rounded.
---@param sel? weir.Selector
---@return number
function Stream:sum(sel)
  return aggregate(self, "sum", sel)
end

---The mean of the items or of `sel`, without nulls, as a correctly rounded float; or nil.
---@param sel? weir.Selector
---@return number?
function Stream:mean(sel)
  return aggregate(self, "mean", sel)
end

---The least of the items or of `sel`, without nulls; or nil. Values of different types raise.
---@param sel? weir.Selector
---@return any
function Stream:min(sel)
  return aggregate(self, "min", sel)
end

---The greatest of the items or of `sel`, without nulls; or nil. Values of different types raise.
---@param sel? weir.Selector
---@return any
function Stream:max(sel)
  return aggregate(self, "max", sel)
end

---@param name "distinct"|"dedupe"|"group_adjacent"
---@param keys weir.Selector[]? Without them, an item is its own key.
---@return weir.private.Stage
local function keyed_stage(name, keys)
  return { name = name, steps = selector.steps(keys or {}), class = core.stages[name], key_count = keys and #keys }
end

---@param stream weir.Stream
---@param name "distinct"|"dedupe"
---@param keys weir.Keys?
---@return weir.Stream
local function without_repeats(stream, name, keys)
  local stage = keyed_stage(name, keys ~= nil and selector.check_keys(name, "a key", keys) or nil)
  stage.kind = keys ~= nil and "subset" or "subset_by_content"
  stage.start = name == "distinct" and holding.start or nil
  return streams.extend(stream, stage)
end

---The first item with each of the `keys`, or of each content. Holds every different key; past
---`memory` it spills, and new items then wait for the end of the input.
---@param keys? weir.Keys
---@return weir.Stream
function Stream:distinct(keys)
  return without_repeats(self, "distinct", keys)
end

---Drops an item whose `keys`, or content, are those of the item before. Holds one item's keys.
---@param keys? weir.Keys
---@return weir.Stream
function Stream:dedupe(keys)
  return without_repeats(self, "dedupe", keys)
end

---An array for each run of neighbours with equal keys. Holds one run.
---@param keys weir.Keys
---@return weir.Stream
function Stream:group_adjacent(keys)
  return streams.extend(self, keyed_stage("group_adjacent", selector.check_keys("group_adjacent", "a key", keys)))
end

---A row for each column: its `column`, `type`, `count` of values, `nulls`, `distinct` values, `min`,
---`max` and `mean`. Holds every distinct value.
---@return weir.Stream
function Stream:describe()
  local stage = { name = "describe", class = core.stages.describe, kind = "group", start = holding.start }
  return streams.extend(self, stage)
end

return groups
