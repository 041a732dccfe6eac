-- Starts runs.

local core = require "weir.core"
local scheduler = require "weir.task.scheduler"
local failure = require "weir.stream.failure"
local meters = require "weir.stream.meter"
local plan = require "weir.stream.plan"
local streams = require "weir.stream.class"
local tally = require "weir.stream.tally"

---A run in the core. It is to-be-closed.
---@class weir.private.Run
---@field next fun(run: weir.private.Run): any, any The next item; from the end on, nil and the result.
---@field place fun(run: weir.private.Run): string?, integer The file and the line of the last item.
---@field close fun(run: weir.private.Run, err?: any)

local run = {}

---For the command line: called around a run that no other is around.
---@type function?, function?
run.before_outermost, run.after_outermost = nil, nil

local open_runs = 0

---@param rows integer
---@return boolean
local function pause(rows)
  meters.tick(rows)
  return scheduler.pause()
end

---@param stream weir.Stream
---@param owner weir.private.Node
---@param pulled? boolean
---@return table[]
local function plan_input(stream, owner, pulled)
  return plan.parts(plan.nodes(stream, tally.for_input(owner.tally, stream), owner, pulled))
end

---@param parts table[]
---@return weir.private.Run
local function start(parts)
  return core.new_run(parts, failure.handle, plan_input, failure.close, pause)
end

---Opens a stream for the caller to pull from. Once it has finished, `weir.stats()` describes it.
---@param stream weir.Stream
---@return weir.private.Run
function run.open(stream)
  if run.before_outermost and open_runs == 0 then
    run.before_outermost()
  end
  local tallies = tally.new(stream)
  local nodes = plan.nodes(stream, tallies, nil, true)
  meters.prepare(stream, nodes[#nodes], open_runs == 0)
  local parts = plan.parts(nodes)
  parts[#parts + 1] = {
    class = core.stages.pass,
    tally = tallies[#tallies],
    close = function()
      open_runs = open_runs - 1
      meters.stop(nodes[#nodes].meter)
      tally.publish(tallies)
      return open_runs == 0 and run.after_outermost and run.after_outermost()
    end,
  }
  open_runs = open_runs + 1
  meters.start(nodes[#nodes].meter)
  return start(parts)
end

---Opens one of a stage's inputs as a run of its own, which an `on_error` below the stage still reaches.
---@param stream weir.Stream
---@param owner weir.private.Node
---@return weir.private.Run
function run.open_input(stream, owner)
  return start(plan_input(stream, owner, true))
end

---The first half of `open_input`, for a stage that takes its input's items in C.
---@param stream weir.Stream
---@param owner weir.private.Node
---@param lua_follows boolean
---@return weir.private.Node[]
function run.plan_input(stream, owner, lua_follows)
  return plan.nodes(stream, tally.for_input(owner.tally, stream), owner, true, lua_follows)
end

---The second half.
---@param nodes weir.private.Node[]
---@param owner weir.private.Node
---@param last table The `class` and the fields of a stage to end with, which counts the owner's input.
---@return weir.private.Run
function run.open_planned(nodes, owner, last)
  local parts = plan.parts(nodes)
  parts[#parts + 1], last.name, last.tally, last.counts_input = last, owner.name, owner.tally, true
  return start(parts)
end

---Runs a stream that gives no item, and returns its result.
---@param stream weir.Stream
---@return any
function run.to_end(stream)
  local running <close> = run.open(stream)
  local _, result = running:next()
  return result
end

---Runs a stream into a sink, and returns the sink's result.
---@param stream weir.Stream
---@param sink weir.private.Stage
---@return any
function run.into(stream, sink)
  sink.holds = true
  return run.to_end(streams.extend(stream, sink))
end

return run
