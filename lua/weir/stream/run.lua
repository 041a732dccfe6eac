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
---@field save_with fun(run: weir.private.Run, save: function, ms: number) See csrc/stream/run/saving.h.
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
  local parts = plan.parts(plan.nodes(stream, tally.for_input(owner.tally, stream), owner, pulled))
  if owner.session and owner.inputs then
    owner.session:adopt(parts, owner)
  end
  return parts
end

---@param parts table[]
---@return weir.private.Run
local function start(parts)
  return core.new_run(parts, failure.handle, plan_input, failure.close, pause)
end

---Opens a stream for the caller to pull from. Once it has finished, `weir.stats()` describes it.
---@param stream weir.Stream
---@param session? weir.private.Session
---@return weir.private.Run
function run.open(stream, session)
  if run.before_outermost and open_runs == 0 then
    run.before_outermost()
  end
  local tallies = tally.new(stream)
  local nodes = plan.nodes(stream, tallies, nil, true)
  meters.prepare(stream, nodes[#nodes], open_runs == 0, session and session.is_resumed)
  local parts = plan.parts(nodes)
  if session then
    session:adopt(parts)
  end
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
---@param session? weir.private.Session
---@return any
function run.to_end(stream, session)
  local running <close> = run.open(stream, session)
  if session then
    session:watch(running)
  end
  local _, result = running:next()
  return result
end

---Runs a stream into a sink, and returns the sink's result.
---@param stream weir.Stream
---@param sink weir.private.Stage
---@return any
function run.into(stream, sink)
  sink.holds = true
  local whole = streams.extend(stream, sink)
  local checkpoint = streams.checkpoint_of(whole)
  return (checkpoint and checkpoint.run_whole or run.to_end)(whole)
end

---Calls `f` for runs of weir's own, which show in no statistics and no progress bar.
---@param f function
---@param ... any
---@return any
function run.aside(f, ...)
  local notes = scheduler.notes()
  local tallies = notes.tallies
  local _ <close> = setmetatable({}, {
    __close = function()
      open_runs, notes.tallies = open_runs - 1, tallies
    end,
  })
  open_runs = open_runs + 1
  return (f(...))
end

return run
