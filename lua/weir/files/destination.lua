-- What all writers share: from a path and a format to a sink.
local check = require "weir.check"
local core = require "weir.core"
local wait = require "weir.task.wait"
local errors = require "weir.errors"
local run = require "weir.stream.run"
local source = require "weir.files.source"
local streams = require "weir.stream.class"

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
---@param own_checks? table<string, weir.private.Check>
---@return table options A new table.
function destination.options(caller, options, own_checks)
  return check.options(caller, options, own_checks or {}, { append = check.boolean, sync = check.boolean })
end

local check_output = check.that("a path, a connection or a function from item to path", function(value)
  return type(value) == "string" and value ~= ""
end)

---@param value any
---@return boolean
local function is_connection(value)
  return type(value) == "table" and type(value.send) == "function"
end

---Runs a stream into a writer, and returns the count.
---@param stream weir.Stream
---@param name string The writer's.
---@param path weir.Output Is checked here.
---@param settings_for fun(path?: string): table The settings of csrc/stream/files/writer.h, for each file.
---@return integer
function destination.write(stream, name, path, settings_for)
  streams.check(name, "self", stream)
  local sink = { name = name, class = core.stages.writer, wait = wait_for_room, prepare = settings_for }
  if is_connection(path) then
    sink.calls_lua = true
    sink.send = function(bytes)
      path --[[@as weir.Connection]]:send(bytes)
    end
  elseif check.is_callable(path) then
    sink.keyed, sink.steps = true, { { role = "key", callback = path } }
    sink.prepare = function(own)
      if type(own) ~= "string" or own == "" or own == "-" then
        errors.usage(name, "the function must return a file's name, not %s", check.describe(own))
      end
      return settings_for(source.check_path(name, "the function's result", own))
    end
  else
    sink.path = source.check_path(name, "the path", check_output(name, "the path", path))
  end
  return run.into(stream, sink)
end

return destination
