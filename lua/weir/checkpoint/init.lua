-- Runs that go on where an earlier one stopped. The rest of this folder loads on first use.

local check = require "weir.check"
local errors = require "weir.errors"
local source = require "weir.files.source"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@class weir.CheckpointOptions
---@field every? number The milliseconds between two saves; 5,000 unless given.
---@field keep? boolean The file stays after a run has succeeded, and the next reads only what is new.

---Called only if a sink has not taken the stage over.
local function refuse_place()
  errors.usage("checkpoint", "it must come directly before a sink that runs the stream to its end, such as write_csv")
end

---@param stream weir.Stream
---@return any
local function run_whole(stream)
  return require("weir.checkpoint.session").run(stream)
end

---Saves the run in a file from time to time, and when it fails. The same script then goes on from there.
---It comes directly before the sink. The file goes when the run succeeds.
---@param path string
---@param options? weir.CheckpointOptions
---@return weir.Stream
function Stream:checkpoint(path, options)
  local stage = check.options("checkpoint", options, { every = check.duration, keep = check.boolean })
  stage.name, stage.detail = "checkpoint", source.check_one_path("checkpoint", "the path", path)
  stage.every, stage.start, stage.run_whole = stage.every or 5000, refuse_place, run_whole
  stage.refuse_place = refuse_place
  if path == "-" then
    errors.usage("checkpoint", "the path must be a file's, not standard output")
  end
  return streams.extend(self, stage)
end
