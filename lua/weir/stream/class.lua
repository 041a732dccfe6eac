-- A stream is a stage and the stream above it. Neither ever changes; plan.lua makes them run.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local kinds = require "weir.stream.kinds"

---An immutable, lazy description of items. Each sink runs it again from the start.
---@class weir.Stream
---@operator bor(weir.Pipe): weir.Stream
local Stream = {}

---A step treats each item by itself; neighbouring steps run as one chain.
---@class weir.private.Step
---@field role "map"|"filter"|"filter_map"|"flat_map"|"tap"|"key" A key goes, with the item, to the stage's `class`.
---@field callback? function The user's function, which may be lifted.
---@field field? string|integer Or else a field selector.
---@field build? fun(columns_known: boolean, node: table, is_flat?: boolean): function, userdata? Or else weir's own.
---@field reshaping? weir.private.Reshaping The arguments of that, for a stage such as `select`.
---@field runs_lua? string Why that calls a function of the user's.
---@field has_state? boolean It keeps some in its node, from one item to the next.
---@field is_unskippable? boolean Its failure is the run's, whatever `on_error` says.

---What a stage does: its steps, then its class. At each run it gets a node, which inherits these
---fields and those that its class reads.
---@class weir.private.Stage: weir.private.Properties
---@field name string As the user wrote it.
---@field detail? string Follows the name in `explain`.
---@field kind? string One of kinds.lua, if the planner must know more of it than its steps.
---@field steps? weir.private.Step[]
---@field class? lightuserdata One of `core.stages`.
---@field inputs? weir.Stream[] Other streams that it opens, as far as they are known beforehand.
---@field relayed? weir.Stream[] Those whose batches it relays, if they are not its `inputs`.
---@field names? (string|integer)[] The columns of its rows, if it sets them.
---@field handler? weir.private.Handler Gets the failures of items upstream, which are skipped unless it raises.
---@field start? fun(node: weir.private.Node) Prepares the node for one run, but opens nothing.
---@field close? fun(node: weir.private.Node, failed: boolean, err: any): any Called once, however the run ends.
---@field [string] any

---@alias weir.private.Handler
---| fun(err: any, node: weir.private.Node, stage: string, item: any, file?: string, line?: integer)

local streams = {}

streams.methods = Stream
streams.metatable = core.Stream
streams.metatable.__index = Stream

-- Keys that no script can name, so that a stream has no fields to depend on or to change.
local STAGE, UPSTREAM, BATCHES, PROGRESS, CHECKPOINT = {}, {}, {}, {}, {}

---In a metatable, the function by which `weir.from` makes a stream of such a value.
streams.AS_STREAM = {}

---@param value any
---@return boolean
function streams.is(value)
  return getmetatable(value) == streams.metatable
end

streams.check = check.that("a stream", streams.is)

---@param caller string
---@param ... any
---@return weir.Stream[]
function streams.check_all(caller, ...)
  local list = { ... }
  for i = 1, select("#", ...) do
    streams.check(caller, "argument " .. i, list[i])
  end
  return list
end

---@param stage weir.private.Stage
local function add_properties(stage)
  for name, value in pairs(stage.kind and kinds[stage.kind] or {}) do
    stage[name] = value
  end
  if stage.batches == "relays" then
    stage.batches = nil
    for _, input in ipairs(stage.relayed or stage.inputs or {}) do
      stage.batches = stage.batches or input[BATCHES] and "gives" or nil
    end
  end
end

---@param stage weir.private.Stage
---@param upstream? weir.Stream
---@return weir.Stream
local function new(stage, upstream)
  add_properties(stage)
  local passes = upstream and upstream[BATCHES] and (stage.batches == "passes" or not stage.class)
  local batches = stage.batches == "gives" or passes or false
  local stream = { [STAGE] = stage, [UPSTREAM] = upstream, [BATCHES] = batches }
  stream[PROGRESS] = stage.shows_progress or upstream and upstream[PROGRESS]
  stream[CHECKPOINT] = stage.run_whole and stage or upstream and upstream[CHECKPOINT]
  for _, input in ipairs(stage.inputs or {}) do
    stream[PROGRESS] = stream[PROGRESS] or input[PROGRESS]
  end
  return setmetatable(stream, streams.metatable)
end

---Whether it, or an input of it, has a `progress`.
---@param stream weir.Stream
---@return boolean
function streams.shows_progress(stream)
  return stream[PROGRESS] or false
end

---@param stream weir.Stream
---@return weir.private.Stage? checkpoint Its last, which has `run_whole(stream)` to run it with its sink.
function streams.checkpoint_of(stream)
  return stream[CHECKPOINT]
end

---@param stage weir.private.Stage
---@return weir.Stream
function streams.source(stage)
  return new(stage)
end

---@param upstream weir.Stream The `self` of a method, which is checked here.
---@param stage weir.private.Stage
---@return weir.Stream
function streams.extend(upstream, stage)
  if not streams.is(upstream) then
    errors.usage(stage.name, "call it on a stream, with a colon: stream:%s(...)", stage.name)
  end
  return new(stage, upstream)
end

---@param stream weir.Stream
---@return weir.private.Stage[] stages From the source on.
function streams.stages(stream)
  local reversed, stages = {}, {}
  while stream do
    reversed[#reversed + 1], stream = stream[STAGE], stream[UPSTREAM]
  end
  for i = #reversed, 1, -1 do
    stages[#stages + 1] = reversed[i]
  end
  return stages
end

---@param stream weir.Stream
---@return weir.private.Stage? source If nothing follows it.
function streams.only_stage(stream)
  return not stream[UPSTREAM] and stream[STAGE] or nil
end

---@param stage weir.private.Stage
---@return string
function streams.title_of(stage)
  return stage.detail and stage.name .. " " .. stage.detail or stage.name
end

---@param stream weir.Stream
---@return string
function streams.metatable.__tostring(stream)
  local titles = {}
  for i, stage in ipairs(streams.stages(stream)) do
    titles[i] = streams.title_of(stage)
  end
  return ("weir.Stream (%s); run it with show() or another sink"):format(table.concat(titles, " | "))
end

---As a row finds a column: by its very name, or else if it is the only one in any letter case.
---@param names string[]
---@return fun(name: string|integer): string?
local function finder_of(names)
  local exact, folded = {}, {}
  for _, name in ipairs(names) do
    exact[name], folded[name:lower()] = name, folded[name:lower()] == nil and name
  end
  return function(name)
    return exact[name] or folded[tostring(name):lower()] or nil
  end
end

---What a stage that keeps columns makes of them, as in csrc/batch/edit.h.
---@param stage weir.private.Stage
---@param names? string[]
---@return string[]?
function streams.names_after(stage, names)
  if not (names and stage.added) then
    return names
  end
  local find, after, is_taken = finder_of(names), {}, {}
  for _, name in ipairs(stage.removed or stage.added) do
    is_taken[stage.removed and find(name) or name] = true
  end
  for _, name in ipairs(names) do
    after[#after + 1] = not (stage.removed and is_taken[name]) and name or nil
  end
  for _, name in ipairs(stage.added) do
    local replaced = not stage.removed and find(name)
    if replaced and (replaced == name or not is_taken[replaced]) then
      is_taken[replaced] = true
    else
      after[#after + 1] = name
    end
  end
  return after
end

---The columns of a stream's rows, if a stage has set them and no function can have changed them.
---@param stream weir.Stream
---@return string[]?
function streams.column_names(stream)
  local stage = stream[STAGE]
  for _, name in ipairs(stage.names or {}) do
    if type(name) ~= "string" or not utf8.len(name) then
      return nil
    end
  end
  for _, step in ipairs(not stage.names and stage.steps or {}) do
    if not step.field then
      return nil
    end
  end
  local keeps = (stage.columns == "kept" or not stage.class) and not stage.call
  return stage.names or keeps and streams.names_after(stage, streams.column_names(stream[UPSTREAM])) or nil
end

---Whether reading ahead of what is needed can be seen by nobody and waits for nothing.
---@param stream weir.Stream
---@return boolean
function streams.is_harmless(stream)
  local stage = stream[STAGE]
  for _, step in ipairs(stage.steps or {}) do
    if step.role == "tap" then
      return false
    end
  end
  if stage.holds or not stream[UPSTREAM] then
    return stage.holds or stage.at_hand or false
  end
  return not stage.detached and streams.is_harmless(stream[UPSTREAM])
end

return streams
