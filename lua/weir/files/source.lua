-- What all readers share: from a path and a format to a stream.

local appending = require "weir.files.appending"
local archive = require "weir.files.archive"
local check = require "weir.check"
local config = require "weir.config"
local core = require "weir.core"
local wait = require "weir.task.wait"
local errors = require "weir.errors"
local features = require "weir.features"
local meters = require "weir.stream.meter"
local packing = require "weir.files.packing"
local streams = require "weir.stream.class"
local urls = require "weir.url"

---What a reader reads: a file's name, "-" for standard input, a glob, a URL, a list of those, or a
---stream of byte strings. A name that ends in `.gz`, `.zst`, `.xz`, `.bz2` or `.zip` is unpacked.
---@alias weir.Input string|string[]|weir.Stream

---@class weir.ReadOptions: weir.UrlOptions
---@field encoding? string An iconv name, such as "CP1252" or "UTF-16". The default is UTF-8.
---@field max_row? integer The longest row, in bytes: 64 MiB unless set, and at most 1 GiB.
---@field member? string A name or a glob: the files to read of a `.zip` that holds several.

---@class weir.ReadRowsOptions: weir.ReadOptions
---@field file? string The name of a column to add, with the path of each row's file.

---@class weir.FollowOptions
---@field follow? "start"|"end" Where to begin in a file or a glob that is then read as it grows or is rotated.
---@field grace? number For how many milliseconds a rotated file is still read; 5,000 unless given.

---One file of a run, as csrc/stream/files/reader.h has it.
---@class weir.private.File
---@field name string
---@field path string As the reader was given it, or as a glob matched it.
---@field size integer
---@field place? weir.private.Place
---@field limit? integer
---@field codec? lightuserdata
---@field open? fun(node: table): fun(): string|false

local source = {}

local DEFAULT_MAX_ROW, GREATEST_MAX_ROW = 64 << 20, 1 << 30

local check_name = check.that("a path, a list of paths or a stream of strings", function(value)
  return type(value) == "string" and value ~= ""
end)

---@type weir.private.Check
local function check_path_or_url(caller, name, path)
  if check_name(caller, name, path):find("\0", 1, true) then
    errors.usage(caller, "%s cannot hold a NUL byte: %s", name, check.describe(path))
  elseif urls.is_foreign(path) then
    errors.usage(caller, "%s is neither a file nor an http or https URL: %s", name, check.describe(path))
  end
  return path
end

---@type weir.private.Check
function source.check_path(caller, name, path)
  if urls.is(path) then
    errors.usage(caller, "%s cannot be a URL: %s", name, check.describe(path))
  end
  return check_path_or_url(caller, name, path)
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
    return { check_path_or_url(caller, "the path", path) }
  end
  local paths = {}
  for i, name in ipairs(path) do
    paths[i] = check_path_or_url(caller, "path " .. i, name)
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

---@type weir.private.Check
local function check_later(_, _, value)
  return value
end

---Those of `weir.UrlOptions`, which `source.new` checks.
source.url_checks = { headers = check_later, timeout = check_later, ca_file = check_later }

---The checks of `weir.FollowOptions`.
source.follow_checks = { follow = check.one_of("start", "end"), grace = check.duration }

---@param options table
function source.settle_max_row(options)
  options.max_row = math.min(options.max_row or DEFAULT_MAX_ROW, GREATEST_MAX_ROW)
end

---Checks the options of a text format: those of `weir.ReadOptions`, and its own.
---@param caller string
---@param options any
---@param ... table<string, weir.private.Check>
---@return table options A new table.
function source.options(caller, options, ...)
  local checks = { encoding = check_encoding, max_row = check.positive_count, member = source.check_one_path }
  local checked = check.options(caller, options, checks, source.url_checks, ...)
  source.settle_max_row(checked)
  checked.is_text, checked.refuses_binary = true, caller ~= "lines"
  return checked
end

---@param caller string
---@param glob string
---@return string
function source.check_glob(caller, glob)
  if glob:find("**", 1, true) then
    errors.usage(caller, 'a glob cannot hold "**"; give one for each depth, as in { "*.csv", "*/*.csv" }')
  end
  return glob
end

---The files that a glob matches now.
---@param caller string
---@param glob string
---@param may_be_none? boolean
---@return string[]
function source.match(caller, glob, may_be_none)
  local is_matched, matches = pcall(core.glob, source.check_glob(caller, glob))
  return is_matched and matches or may_be_none and matches.message == "no file matches" and {} or error(matches, 0)
end

---@param caller string
---@param path string A name, a glob or a URL.
---@param may_be_none? boolean
---@return string[]
function source.files_of(caller, path, may_be_none)
  return path:find("[*?[]") and not urls.is(path) and source.match(caller, path, may_be_none) or { path }
end

---The files of a reader, as they are now. Those that a checkpoint has read may all have gone.
---@param stage weir.private.Stage
---@param may_be_none? boolean
---@return string[]
function source.list(stage, may_be_none)
  may_be_none = may_be_none or stage.record and next(stage.record.places or {}) ~= nil
  local files = {}
  for _, path in ipairs(stage.paths) do
    local matches = source.files_of(stage.name, path, may_be_none)
    table.move(matches, 1, #matches, #files + 1, files)
  end
  return files
end

---@param stage table
---@param path string
---@return weir.private.File[]
local function list_members(stage, path)
  local files, own = {}, urls.name_of(path)
  for i, member in ipairs(archive.hold(stage, path):pick(stage.member)) do
    local name, inner = stage.member and own .. "/" .. member.name or own, packing.of(member.name)
    files[i] = { name = name, size = member.size, codec = inner ~= "zip" and packing.codec(stage.name, inner) or nil }
    files[i].open = function(node)
      return archive.hold(node, path):read(member, name)
    end
  end
  return files
end

---What a reader finds under one name. It may leave an archive open in the stage; see `archive.hold`.
---@param stage table Its `packing_of(path)` and `files_in(stage, path)` stand for the usual ones.
---@param path string
---@return weir.private.File[]
function source.files_in(stage, path)
  local packed = (stage.packing_of or packing.of)(urls.name_of(path))
  if stage.files_in or packed == "zip" then
    return (stage.files_in or list_members)(stage, path)
  elseif stage.member then
    errors.usage(stage.name, "`member` is for a .zip, and not for %s", check.describe(path))
  elseif urls.is(path) then
    return { require("weir.http.remote").streamed(stage, path, packed) }
  end
  return { { name = path, size = core.file_size(path), codec = packing.codec(stage.name, packed) } }
end

---@return fun(node: weir.private.Node): weir.private.File[]
local function new_file_lister()
  local has_read_stdin = false
  return function(node)
    local files = {}
    for _, path in ipairs(source.list(node)) do
      if path == "-" and has_read_stdin then
        errors.usage(node.name, "standard input can be read only once; to read on from it, use weir.defer")
      end
      has_read_stdin = has_read_stdin or path == "-"
      local limit = appending.limit(node, path)
      for _, file in ipairs(limit ~= 0 and source.files_in(node, path) or {}) do
        files[#files + 1], file.path, file.limit = file, path, not file.open and limit or nil
      end
    end
    if node.survey then
      node.survey(node, files)
    end
    return node.session and require("weir.checkpoint.inputs").choose(node, files) or files
  end
end

---@param node weir.private.Node
local function take_settings(node)
  node.threads, node.block_size = config.usable_threads(), config.block_size
  meters.add_reader(node)
end

---A URL counts as one.
---@param stage weir.private.Stage
---@return boolean
local function has_only_regular_files(stage)
  for _, path in ipairs(source.list(stage)) do
    if core.file_size(path) < 0 and not urls.is(path) then
      return false
    end
  end
  return true
end

---@param descriptor integer
local function wait_for_bytes(descriptor)
  wait.until_ready(descriptor, "r")
end

---Closes what a reader has open in Lua.
---@param reader table
function source.release(reader)
  archive.release(reader)
  if reader.requests then
    require("weir.http.remote").release(reader)
  end
end

---Readies a reader for the URLs among its paths. Only then does it have `requests`.
---@param stage table
---@param paths string[]
function source.attach_urls(stage, paths)
  for _, path in ipairs(paths) do
    if urls.is(path) then
      features.check(stage.name, "http")
      return require("weir.http.remote").attach(stage, paths)
    end
  end
  for name in pairs(source.url_checks) do
    if stage[name] ~= nil then
      local hint = name == "headers" and stage.take_heading and '; did you mean "header"?' or ""
      errors.usage(stage.name, "`%s` is for a URL%s", name, hint)
    end
  end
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
  if stage.follow then
    return require("weir.follow").new(path, stage)
  elseif stage.grace then
    errors.usage(name, "`grace` is for a file that is followed; give `follow` too")
  end
  local paths = streams.is(path) and {} or source.check_paths(name, path)
  source.attach_urls(stage, paths)
  if streams.is(path) then
    return streams.extend(path --[[@as weir.Stream]], stage)
  end
  stage.detail = #paths == 1 and urls.name_of(paths[1]) or #paths .. " paths"
  stage.paths, stage.at_hand, stage.ends = paths, paths[1] ~= "-", has_only_regular_files
  stage.list_files, stage.start, stage.wait = new_file_lister(), take_settings, wait_for_bytes
  stage.close = stage.close or source.release
  return streams.source(stage)
end

return source
