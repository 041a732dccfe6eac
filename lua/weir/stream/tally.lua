-- What each stage did in a run.

local ending = require "weir.stream.ending"
local scheduler = require "weir.task.scheduler"
local streams = require "weir.stream.class"
---@class weir
local weir = require "weir.api"

---@class weir.StageStats
---@field stage string
---@field input integer
---@field output integer
---@field dropped integer Items that the stage let go, as the script asked.
---@field failed integer Items that failed in it, skipped or not.
---@field lifted boolean Whether its functions ran in C.
---@field spilled? integer The bytes that it wrote to disk, if any.

---@class weir.private.Tally: weir.StageStats
---@field of weir.private.Stage
---@field before? weir.private.Tally That of the stage upstream.
---@field header? string[] The columns that a source has found.
---@field types? weir.private.ColumnTypes And their types.
---@field stated? table<weir.Stream, true>
---@field inputs table<weir.Stream, weir.private.Tally[]> For those of the stage's `inputs` that were opened.

local tally = {}

---The bytes that a stage spilled in its last run, if any.
---@type table<weir.private.Stage, integer>
tally.last_spilled = setmetatable({}, { __mode = "k" })

---@param stream weir.Stream
---@return weir.private.Tally[]
function tally.new(stream)
  local tallies = {}
  for i, stage in ipairs(streams.stages(stream)) do
    tallies[i] =
      { of = stage, stage = stage.name, input = 0, output = 0, dropped = 0, failed = 0, lifted = false, inputs = {} }
    tallies[i].before = tallies[i - 1]
  end
  return tallies
end

---The tallies for a stream that a stage opens. Only its stated inputs are kept, and they add up.
---@param owner weir.private.Tally
---@param stream weir.Stream
---@return weir.private.Tally[]
function tally.for_input(owner, stream)
  if not owner.stated then
    owner.stated = {}
    for _, input in ipairs(owner.of.inputs or {}) do
      owner.stated[input] = true
    end
  end
  local tallies = owner.inputs[stream] or tally.new(stream)
  owner.inputs[stream] = owner.stated[stream] and tallies or nil
  ending.opened[owner.of] = not owner.stated[stream] and tallies[#tallies] or nil
  return tallies
end

---@param tallies weir.private.Tally[]
---@param stats weir.StageStats[]
---@return weir.StageStats[]
local function flatten(tallies, stats)
  for _, counts in ipairs(tallies) do
    local listed = {}
    for _, input in ipairs(counts.of.inputs or {}) do
      flatten(not listed[input] and counts.inputs[input] or {}, stats)
      listed[input] = true
    end
    -- A stage with neither steps nor class, such as on_error, lets through what it gets.
    local passed = not (counts.of.class or counts.of.steps) and stats[#stats].output or nil
    stats[#stats + 1] = {
      stage = counts.stage,
      input = passed or counts.input,
      output = passed or counts.output,
      dropped = counts.dropped,
      failed = counts.failed,
      lifted = counts.lifted,
      spilled = counts.spilled,
    }
  end
  return stats
end

---@param tallies weir.private.Tally[]
local function note_spills(tallies)
  for _, counts in ipairs(tallies) do
    tally.last_spilled[counts.of] = counts.spilled
    for _, input in pairs(counts.inputs) do
      note_spills(input)
    end
  end
end

---What the sink refers to, such as a flow that it loaded, is not kept alive for the sake of its counts.
---@param tallies weir.private.Tally[]
function tally.publish(tallies)
  note_spills(tallies)
  local sink = tallies[#tallies]
  sink.of = { name = sink.stage, class = sink.of.class, steps = sink.of.steps, inputs = sink.of.inputs }
  scheduler.notes().tallies = tallies
end

---Describes the calling task's last finished run, stage by stage from the source on.
---@return weir.StageStats[]
function weir.stats()
  return flatten(scheduler.notes().tallies or {}, {})
end

return tally
