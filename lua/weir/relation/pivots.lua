-- Transforms that turn rows into columns, and columns or lists into rows.

local aggregates = require "weir.relation.aggregates"
local arguments = require "weir.relation.arguments"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local groups = require "weir.relation.groups"
local holding = require "weir.relation.holding"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@class weir.PivotOptions
---@field names weir.Selector Each value that it gives makes a column, named by its text.
---@field value weir.Aggregate What a cell holds. An empty one has its value over nothing.

---A row for each group of items with equal keys, with a column for each value of `names`; both as first seen. Holds
---every cell, and past `memory` spills.
---@param keys weir.Keys
---@param options weir.PivotOptions
---@return weir.Stream
function Stream:pivot(keys, options)
  streams.check("pivot", "self", self)
  local rows = arguments.group_by(keys, nil, "pivot")
  local given = check.options("pivot", options, { names = selector.check, value = aggregates.check })
  if not (given.names and given.value) then
    errors.usage("pivot", 'give both names and value, as in { names = "month", value = weir.sum("total") }')
  end
  local positions = {}
  for i = 1, #rows.keys + 2 do
    positions[i] = i
  end
  rows.keys[#rows.keys + 1] = given.names
  local cells = groups.stage("pivot", { keys = rows.keys, aggregates = { given.value }, names = positions })
  cells.detail = "cells"
  return streams.extend(streams.extend(self, cells), {
    name = "pivot",
    steps = selector.steps(positions),
    class = core.stages.pivot,
    start = holding.start,
    keys = rows.names,
    form = given.value.form,
    blank = given.value.init,
    kind = "group",
  })
end

---A row for each of these columns: the other columns, then its `name` and its `value`. Holds one batch.
---@param columns string|integer|(string|integer)[]
---@param options? {name?: string, value?: string} What to call those two.
---@return weir.Stream
function Stream:unpivot(columns, options)
  streams.check("unpivot", "self", self)
  local removed = arguments.columns("unpivot", columns).columns
  local given = check.options("unpivot", options, { name = check.string, value = check.string })
  local added = { given.name or "name", given.value or "value" }
  if added[1] == added[2] then
    errors.usage("unpivot", "two columns would be named %s", check.describe(added[1]))
  end
  local stage = { name = "unpivot", class = core.stages.unpivot, steps = selector.steps(removed), kind = "widen" }
  stage.sources, stage.added, stage.removed = removed, added, removed
  return streams.extend(self, stage)
end

---A row for each element of the list in this column, with the element in its place. An empty list or a null gives one
---row, with null. A dotted name may reach into nested tables. Holds one batch.
---@param name string|integer
---@return weir.Stream
function Stream:explode(name)
  streams.check("explode", "self", self)
  local column = arguments.columns("explode", { name }).columns
  local stage = { name = "explode", class = core.stages.explode, steps = selector.steps(column), kind = "widen" }
  stage.sources = column
  return streams.extend(self, stage)
end
