-- What all writers share: from a path and a format to a sink.
local appending = require "weir.files.appending"
local check = require "weir.check"
local core = require "weir.core"
local wait = require "weir.task.wait"
local encoding = require "weir.files.encoding"
local errors = require "weir.errors"
local packing = require "weir.files.packing"
local run = require "weir.stream.run"
local source = require "weir.files.source"

---@class weir
local weir = require "weir.api"

---Where a writer writes: a file's name, "-" for standard output, a connection, or a function from
---item to name, for one file a key, whose folders are made. A name that ends in `.gz`, `.zst`,
---`.xz`, `.bz2` or `.zip` is packed.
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

---The checks of `weir.WriteOptions`.
destination.checks = { append = check.boolean, sync = check.boolean }

local check_output = check.that("a path, a connection or a function from item to path", function(value)
  return type(value) == "string" and value ~= ""
end)

---@param value any
---@return boolean
local function is_connection(value)
  return type(value) == "table" and type(value.send) == "function"
end

local FOREIGN_ENDINGS = {}
for ending in ("zst xz bz2 lz4 br zip 7z xlsx xlsm xls ods parquet arrow feather orc avro sqlite"):gmatch("%S+") do
  FOREIGN_ENDINGS[ending] = true
end

---@param caller string
---@param path string
local function check_ending(caller, path)
  local ending = packing.inner_ending(path)
  if FOREIGN_ENDINGS[ending] and caller ~= "write_bytes" and caller ~= "write_" .. ending then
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

---Only unpacking tells whether a file is whole, and how it ends. Nothing after a cut could be read.
---@param path string
---@return boolean
local function packed_file_owes_line_end(path)
  local bytes = source.new("bytes", path, {})
  local is_whole, last = pcall(bytes.last, bytes)
  if errors.is(last, "data") then
    last.message, last.stage = "cannot append: " .. last.message, nil
  end
  return (is_whole or error(last, 0)) and last ~= nil and last:find("^[^\r\n]", -1) ~= nil
end

---The one file of an archive is named as the archive is, with the ending of its format.
---@param caller string
---@param path string
---@param settings table
local function choose_packing(caller, path, settings)
  local packed = (caller == "write_bytes" and packing.of_bytes or packing.of)(path)
  if packed and settings.packs_itself then
    errors.usage(caller, "the name %s promises a packed file; %s", check.describe(path), settings.packs_itself)
  end
  settings.codec = packing.codec(caller, packed) or settings.codec
  if packed == "zip" and settings.append then
    errors.usage(caller, "a zip archive cannot be appended to; use a name that ends in .gz or .zst")
  elseif packed == "zip" then
    local name = select(2, packing.of(path)):match("[^/]*$")
    settings.contents = name .. (name:find("%.%a%w*$") and "" or "." .. settings.ending) .. "\0"
  end
end

---Tells the checkpoint of a file.
---@param node weir.private.Node
---@param path string
---@param settings table
---@return boolean is_resumed
local function claim(node, path, settings)
  if settings.codec == core.packings.zip and not node.starts_anew then
    errors.usage("checkpoint", "%s cannot be saved: a zip archive cannot be added to; use .gz or .zst", node.name)
  end
  local draft, is_resumed = node.session.outputs:claim(node.name, path, settings.append or false, node.starts_anew)
  settings.draft = draft
  return is_resumed
end

---@param node weir.private.Node
---@param path any
---@param settings table
local function prepare_file(node, path, settings)
  if node.keyed and (type(path) ~= "string" or path == "" or path == "-") then
    errors.usage(node.name, "the function must return a file's name, not %s", check.describe(path))
  elseif path == "-" then
    return
  end
  check_ending(node.name, path)
  choose_packing(node.name, path, settings)
  if node.keyed then
    core.make_folders(source.check_path(node.name, "the function's result", path))
  end
  local is_resumed = node.session and claim(node, path, settings)
  if not settings.append then
    node.swept = node.swept or {}
    return sweep_drafts(path, node.swept)
  end
  local is_known = appending.begin(node, path)
  local is_packed = not (is_known or is_resumed) and settings.codec and core.file_size(path) > 0
  settings.owes_line_end = is_packed and packed_file_owes_line_end(path)
  if settings.continue_file then
    settings.continue_file(settings, path)
  end
end

---Runs a stream into a writer, and returns the count.
---@param stream weir.Stream
---@param name string The writer's.
---@param path weir.Output Is checked here.
---@param settings table As for `encoding.attach`. `ending` is the format's usual one, and `packs_itself` the advice
---for a name that is packed, if the format takes none. To append, `continue_file(settings, path)` may add to them.
---@return integer
function destination.write(stream, name, path, settings)
  local sink = { name = name, wait = wait_for_room, close = appending.finish, prepare_file = prepare_file }
  local path_of
  sink.appends = settings.append or path == "-" and core.file_size("/dev/stdout") >= 0
  if is_connection(path) then
    sink.kind = "calling"
    sink.send = function(bytes)
      path --[[@as weir.Connection]]:send(bytes)
    end
  elseif check.is_callable(path) then
    path_of = path --[[@as function]]
  else
    sink.path = source.check_path(name, "the path", check_output(name, "the path", path))
  end
  sink.starts_anew = settings.packs_itself ~= nil or sink.path ~= nil and packing.of(sink.path) == "zip"
  return run.into(encoding.attach(stream, sink, settings, path_of), sink)
end

return destination
