-- What all readers share: from a path and a format to a stream.

local appending = require "weir.files.appending"
local check = require "weir.check"
local config = require "weir.config"
local core = require "weir.core"
local wait = require "weir.task.wait"
local errors = require "weir.errors"
local meters = require "weir.stream.meter"
local streams = require "weir.stream.class"

---What a reader reads: a file's name, "-" for standard input, a glob, a list of those, or a stream
---of byte strings. A name that ends in `.gz` is read as gzip.
---@alias weir.Input string|string[]|weir.Stream

---@class weir.ReadOptions
---@field encoding? string An iconv name, such as "CP1252" or "UTF-16". The default is UTF-8.
---@field max_row? integer The longest row, in bytes: 64 MiB unless set, and at most 1 GiB.

---@class weir.ReadRowsOptions: weir.ReadOptions
---@field file? string The name of a column to add, with the path of each row's file.

local source = {}

local DEFAULT_MAX_ROW, GREATEST_MAX_ROW = 64 << 20, 1 << 30

local check_name = check.that("a path, a list of paths or a stream of strings", function(value)
  return type(value) == "string" and value ~= ""
end)

---@type weir.private.Check
function source.check_path(caller, name, path)
  if check_name(caller, name, path):find("\0", 1, true) then
    errors.usage(caller, "%s cannot hold a NUL byte: %s", name, check.describe(path))
  end
  return path
end

---For where a list or a stream will not do.
---@type weir.private.Check
function source.check_one_path(caller, name, path)
  return source.check_path(caller, name, check.string(caller, name, path))
end

---@param caller string
---@param path any
---@return string[] paths A new list.
function source.check_paths(caller, path)
  if not core.is_sequence(path) then
    return { source.check_path(caller, "the path", path) }
  end
  local paths = {}
  for i, name in ipairs(path) do
    paths[i] = source.check_path(caller, "path " .. i, name)
  end
  return paths
end

-- A suffix such as //IGNORE would lose text, and an empty name means the locale's encoding.
local check_encoding = check.that('an encoding that iconv knows, such as "CP1252"', function(value)
  return type(value) == "string" and value:find("^[0-9A-Za-z][0-9A-Za-z_.: -]*$") and core.is_encoding(value)
end)

---The checks that `weir.ReadRowsOptions` adds.
source.row_checks = {
  file = check.that("the name of a column", function(value)
    return type(value) == "string" and value ~= "" and utf8.len(value) and not value:find("\0", 1, true)
  end),
}

---Checks the options of a text format: `encoding`, `max_row` and its own.
---@param caller string
---@param options any
---@param ... table<string, weir.private.Check>
---@return table options A new table.
function source.options(caller, options, ...)
  local checks = { encoding = check_encoding, max_row = check.positive_count }
  local checked = check.options(caller, options, checks, ...)
  checked.max_row = math.min(checked.max_row or DEFAULT_MAX_ROW, GREATEST_MAX_ROW)
  checked.is_text, checked.refuses_binary = true, caller ~= "lines"
  return checked
end

---The files that a glob matches now.
---@param caller string
---@param glob string
---@return string[]
function source.match(caller, glob)
  if glob:find("**", 1, true) then
    errors.usage(caller, 'a glob cannot hold "**"; give one for each depth, as in { "*.csv", "*/*.csv" }')
  end
  return core.glob(glob)
end

---@param caller string
---@param path string A name or a glob.
---@return string[]
function source.files_of(caller, path)
  return path:find("[*?[]") and source.match(caller, path) or { path }
end

---The files of a reader, as they are now.
---@param stage weir.private.Stage
---@return string[]
function source.list(stage)
  local files = {}
  for _, path in ipairs(stage.paths) do
    local matches = source.files_of(stage.name, path)
    table.move(matches, 1, #matches, #files + 1, files)
  end
  return files
end

---@return fun(node: weir.private.Node): string[]
local function new_file_lister()
  local has_read_stdin = false
  return function(node)
    local files = {}
    node.limits = {}
    for _, path in ipairs(source.list(node)) do
      if path == "-" and has_read_stdin then
        errors.usage(node.name, "standard input can be read only once; to read on from it, use weir.defer")
      end
      has_read_stdin = has_read_stdin or path == "-"
      local limit = appending.limit(node, path)
      if limit ~= 0 then
        files[#files + 1] = path
        node.limits[#files] = limit
      end
    end
    if node.survey then
      node.survey(node, files)
    end
    return files
  end
end

---@param node weir.private.Node
local function take_settings(node)
  node.threads, node.block_size = config.usable_threads(), config.block_size
  meters.add_reader(node)
end

---@param stage weir.private.Stage
---@return boolean
local function has_only_regular_files(stage)
  for _, path in ipairs(source.list(stage)) do
    if core.file_size(path) < 0 then
      return false
    end
  end
  return true
end

---@param descriptor integer
local function wait_for_bytes(descriptor)
  wait.until_ready(descriptor, "r")
end

---The stream of a format's items.
---@param name string The reader's, which is also that of its decoder in `core.formats`.
---@param path weir.Input Is checked here.
---@param stage table What `source.options` returned, with any other fields of the stage. Its
---`survey(node, files)` is called before the first of them is read.
---@return weir.Stream
function source.new(name, path, stage)
  stage.name, stage.format, stage.class = name, core.formats[name], core.stages.reader
  stage.kind, stage.file_column, stage.file = stage.kind or "reader", stage.file, nil
  if streams.is(path) then
    return streams.extend(path --[[@as weir.Stream]], stage)
  end
  local paths = source.check_paths(name, path)
  stage.detail = #paths == 1 and paths[1] or #paths .. " paths"
  stage.paths, stage.at_hand, stage.ends = paths, paths[1] ~= "-", has_only_regular_files
  stage.list_files, stage.start, stage.wait = new_file_lister(), take_settings, wait_for_bytes
  return streams.source(stage)
end

return source
