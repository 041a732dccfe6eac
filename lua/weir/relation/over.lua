-- Columns that depend on other rows: `over`, and what it can work out besides aggregates.

local aggregates = require "weir.relation.aggregates"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local folds = require "weir.relation.folds"
local holding = require "weir.relation.holding"
local projection = require "weir.stream.projection"
local selector = require "weir.stream.selector"
local sort_keys = require "weir.relation.sort_keys"
local streams = require "weir.stream.class"
---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

---A column that only `over` can work out, from the rows before or after each row.
---@class weir.Window

---A column of `over`, as csrc/relation/window.h has it.
---@class weir.private.Window: weir.private.Aggregate
---@field way "frame"|"lag"|"lead"|"whole"|"rank"|"dense_rank"
---@field key integer How many of the stage's keys come before its own.
---@field reach? integer
---@field is_wrapped? boolean

local RUNNING, MOST_COLUMNS = math.maxinteger, 1000

-- A key that no script can name, so that a window has no fields to depend on or to change.
local PARTS = {}

local metatable = { __name = "weir.Window" }

---@param window weir.Window
---@return string
function metatable.__tostring(window)
  return ("weir.%s(%s)"):format(window[PARTS].title, check.describe(window[PARTS].selectors[1]))
end

---@param title string
---@param way string
---@param selectors weir.Selector[]
---@param reach? integer
---@param descending? integer
---@return weir.Window
local function new(title, way, selectors, reach, descending)
  local parts = aggregates.parts("last", selectors, nil, descending) --[[@as table]]
  parts.title, parts.way, parts.reach = title, way, reach
  return setmetatable({ [PARTS] = parts }, metatable)
end

---@param way "lag"|"lead"
---@param sel weir.Selector
---@param n? integer
---@return weir.Window
local function neighbour(way, sel, n)
  local reach = n == nil and 1 or check.count(way, "the distance", n)
  return new(way, reach == 0 and "lag" or way, { selector.check(way, "the selector", sel) }, reach)
end

---For `over`: the value in the row `n` before this one in its group, or null.
---@param sel weir.Selector
---@param n? integer 1 unless given.
---@return weir.Window
function weir.lag(sel, n)
  return neighbour("lag", sel, n)
end

---For `over`: the value in the row `n` after this one in its group, or null.
---@param sel weir.Selector
---@param n? integer 1 unless given.
---@return weir.Window
function weir.lead(sel, n)
  return neighbour("lead", sel, n)
end

---@param way "rank"|"dense_rank"
---@param key weir.Order
---@return weir.Window
local function ranking(way, key)
  local orders = sort_keys.check(way, { key, n = 1 }, false)
  if not orders[#orders].selector then
    errors.usage(way, 'name the column to rank by, as in weir.%s(weir.desc("total"))', way)
  end
  local selectors = {}
  local descending = sort_keys.add_selectors(way, orders, selectors)
  return new(way, way, selectors, nil, descending)
end

---For `over`: 1 more than the number of rows in the group that sort before this one. Ties leave gaps.
---@param key weir.Order
---@return weir.Window
function weir.rank(key)
  return ranking("rank", key)
end

---For `over`: as `weir.rank`, but ties leave no gaps.
---@param key weir.Order
---@return weir.Window
function weir.dense_rank(key)
  return ranking("dense_rank", key)
end

local check_frame = check.that('"running", "all" or a number of rows above 0', function(value)
  return value == "running" or value == "all" or type(value) == "number" and (math.tointeger(value) or 0) > 0
end)

---@param name string
---@param column any
---@param frame "running"|"all"|integer
---@return weir.private.Window
local function check_column(name, column, frame)
  if getmetatable(column) == metatable then
    return setmetatable({ name = name }, { __index = column[PARTS] })
  elseif not aggregates.is(column) then
    errors.usage("over", "%s must be an aggregate, weir.lag, weir.lead, weir.rank or weir.dense_rank, not %s", name,
      check.describe(column))
  end
  local window = aggregates.check("over", name, column) --[[@as weir.private.Window]]
  window.way, window.reach = frame == "all" and "whole" or "frame", math.tointeger(frame) or RUNNING
  return window
end

---A fold runs as a key, which the stage only has to hand on: at once, or the last of its group.
---@param window weir.private.Window
---@return weir.private.Step
local function fold_as_key(window)
  local step = folds.framed_step(window, window.reach ~= RUNNING and window.reach or nil, window.way == "whole")
  window.selectors = { window.callback }
  window.form = aggregates.parts("last", window.selectors).form
  window.way, window.reach, window.is_wrapped = window.way == "whole" and "whole" or "lag", 0, window.way == "whole"
  return step
end

---The steps that give the stage's keys. Folds come last, so that they never see a row that another step fails.
---@param per weir.Selector[]
---@param windows weir.private.Window[]
---@return weir.private.Step[]
---@return integer per How many of them make a group.
local function key_steps(per, windows)
  local folding = {}
  for _, window in ipairs(windows) do
    folding[#folding + 1] = window.callback and window or nil
  end
  local steps = folding[1] and { folds.group_step(per) } or selector.steps(per)
  local count = #steps
  for _, window in ipairs(windows) do
    window.key = #steps
    if not window.callback then
      table.move(selector.steps(window.selectors), 1, #window.selectors, #steps + 1, steps)
    end
  end
  for i, window in ipairs(folding) do
    window.key, steps[#steps + 1] = #steps, fold_as_key(window)
    steps[#steps].is_unskippable = i > 1 -- the folds before it have taken the row
  end
  return steps, count
end

---@param node weir.private.Node
local function start(node)
  holding.start(node)
  node.projection = projection.of_rows(node)
end

---@class weir.OverOptions
---@field per? weir.Keys Rows with equal keys make a group. Without it, all rows make one.
---@field frame? "running"|"all"|integer The rows of its group that an aggregate sees; `running` unless given.

---Adds or replaces columns, and keeps the rows and their order. An aggregate is taken over the `frame`: the group's
---rows up to this one, the last n of those, or all. Holds the frames of every group, and each row until the later
---ones that it needs have come; past `memory` it spills.
---@param options weir.OverOptions
---@param columns table<string, weir.Aggregate|weir.Window>
---@return weir.Stream
function Stream:over(options, columns)
  streams.check("over", "self", self)
  if columns == nil then
    errors.usage("over", 'give the options and then the columns, as in over({}, { total = weir.sum("amount") })')
  end
  local given = check.options("over", options, { per = selector.check_keys, frame = check_frame })
  local windows = aggregates.check_named("over", columns, function(_, name, column)
    return check_column(name, column, given.frame or "running")
  end) --[[@as weir.private.Window[] ]]
  if #windows == 0 or #windows > MOST_COLUMNS then
    errors.usage("over", "give from 1 to %d columns, not %d", MOST_COLUMNS, #windows)
  end
  local steps, per = key_steps(given.per or {}, windows)
  local added, holds = {}, false
  for i, window in ipairs(windows) do
    added[i], holds = window.name, holds or window.way == "whole" or window.way:find("rank") ~= nil
  end
  return streams.extend(self, {
    name = "over",
    detail = given.frame and tostring(given.frame),
    per = per,
    steps = steps,
    class = core.stages.over,
    start = start,
    windows = windows,
    added = added,
    kind = "widen",
    holds = holds,
  })
end
