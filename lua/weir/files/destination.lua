-- What all writers share: from a path and a format to a sink.
local appending = require "weir.files.appending"
local check = require "weir.check"
local core = require "weir.core"
local wait = require "weir.task.wait"
local errors = require "weir.errors"
local header = require "weir.files.header"
local run = require "weir.stream.run"
local selector = require "weir.stream.selector"
local source = require "weir.files.source"
local streams = require "weir.stream.class"
local types = require "weir.files.types"

---@class weir
local weir = require "weir.api"

---Where a writer writes: a file's name, "-" for standard output, a connection, or a function from
---item to name, for one file a key. A name that ends in `.gz` is written as gzip.
---@alias weir.Output string|weir.Connection|fun(item: any): string

---@class weir.WriteOptions
---@field append? boolean Adds to the file as items come, instead of replacing it at the end.
---@field sync? boolean Flushes the file to disk before the writer returns.

local destination = {}

local NO_READER_YET, READER_PATIENCE = -1, 20

---A named pipe that has no reader cannot be opened without blocking, nor waited for.
---@param descriptor integer
local function wait_for_room(descriptor)
  if descriptor == NO_READER_YET then
    weir.sleep(READER_PATIENCE)
  else
    wait.until_ready(descriptor, "w")
  end
end

---Checks the options of a writer: `append`, `sync` and its own.
---@param caller string
---@param options any
---@param ... table<string, weir.private.Check>
---@return table options A new table.
function destination.options(caller, options, ...)
  return check.options(caller, options, { append = check.boolean, sync = check.boolean }, ...)
end

local check_output = check.that("a path, a connection or a function from item to path", function(value)
  return type(value) == "string" and value ~= ""
end)

---@param value any
---@return boolean
local function is_connection(value)
  return type(value) == "table" and type(value.send) == "function"
end

local FOREIGN_ENDINGS = {}
for ending in ("zst xz bz2 lz4 br zip 7z xlsx xls ods parquet arrow feather orc avro sqlite"):gmatch("%S+") do
  FOREIGN_ENDINGS[ending] = true
end

---@param caller string
---@param path string
local function check_ending(caller, path)
  local ending = path:lower():gsub("%.gz$", ""):match("%.(%w+)$")
  if FOREIGN_ENDINGS[ending] and caller ~= "write_bytes" then
    errors.usage(caller, "the name %s promises a .%s file, which this would not be", check.describe(path), ending)
  end
end

-- A sweep reads its whole folder, so a large one is swept only at every so many runs.
local NAMES_A_RUN = 500
local runs_until_sweep = {}

---@param path string
---@param swept table<string, true> The folders of this run so far.
local function sweep_drafts(path, swept)
  local real = core.real_path(path)
  local folder = real:match("^.*/")
  if folder and not swept[folder] then
    local runs = runs_until_sweep[folder] or core.sweep_drafts(real) // NAMES_A_RUN + 1
    swept[folder], runs_until_sweep[folder] = true, runs > 1 and runs - 1 or nil
  end
end

---Only unpacking tells whether gzip is whole, and how it ends. Nothing after a cut could be read.
---@param path string
---@return boolean
local function packed_file_owes_line_end(path)
  local is_whole, last = pcall(weir.bytes(path).last, weir.bytes(path))
  if errors.is(last, "data") then
    last.message, last.stage = "cannot append: " .. last.message, nil
  end
  return (is_whole or error(last, 0)) and last ~= nil and last:find("^[^\r\n]", -1) ~= nil
end

---@param node weir.private.Node
---@param path string
---@param settings table
---@return table
local function prepare_file(node, path, settings)
  if path == "-" then
    return settings
  end
  check_ending(node.name, path)
  if not settings.append then
    sweep_drafts(path, node.swept)
    return settings
  end
  local is_known = appending.begin(node, path)
  local is_packed = not is_known and path:lower():find(".%.gz$") and core.file_size(path) > 0
  return setmetatable({ owes_line_end = is_packed and packed_file_owes_line_end(path) }, { __index = settings })
end

---Each column in `types` is also read as a key, only so that a wrong name is judged as any other is.
---@param keys weir.Selector[]
---@param settings table
---@return weir.private.Step[]?
local function steps_for(keys, settings)
  settings.typed = types.as_list(settings.types or {})
  for i = 1, #settings.typed, 2 do
    keys[#keys + 1] = settings.typed[i]
  end
  return keys[1] and selector.steps(keys)
end

---Runs a stream into a writer, and returns the count.
---@param stream weir.Stream
---@param name string The writer's.
---@param path weir.Output Is checked here.
---@param settings table Those of csrc/stream/files/writer.h. Its `for_file(settings, path)` may add to them.
---@return integer
function destination.write(stream, name, path, settings)
  streams.check(name, "self", stream)
  local sink = { name = name, class = core.stages.writer, wait = wait_for_room, close = appending.finish }
  local node, last_settings
  sink.appends = settings.append or path == "-" and core.file_size("/dev/stdout") >= 0
  sink.start = function(own)
    node, own.swept = own, {}
  end
  local function settings_for(file)
    last_settings = setmetatable({}, { __index = file and prepare_file(node, file, settings) or settings })
    if file and settings.for_file then
      settings.for_file(last_settings, file)
    end
    return last_settings
  end
  sink.prepare = settings_for
  sink.prepare_empty = settings.header and not check.is_callable(path) and function()
    last_settings.columns = last_settings.columns or header.after(node.tally.before)
    return last_settings
  end or nil
  if is_connection(path) then
    sink.kind = "calling"
    sink.send = function(bytes)
      path --[[@as weir.Connection]]:send(bytes)
    end
  elseif check.is_callable(path) then
    sink.keyed = true
    sink.prepare = function(own)
      if type(own) ~= "string" or own == "" or own == "-" then
        errors.usage(name, "the function must return a file's name, not %s", check.describe(own))
      end
      return settings_for(source.check_path(name, "the function's result", own))
    end
  else
    sink.path = source.check_path(name, "the path", check_output(name, "the path", path))
  end
  sink.steps = steps_for({ sink.keyed and path --[[@as function]] or nil }, settings)
  return run.into(stream, sink)
end

return destination
