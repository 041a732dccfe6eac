-- Reading and writing in the format that a name's ending gives.
local archive = require "weir.files.archive"
local check = require "weir.check"
local errors = require "weir.errors"
local packing = require "weir.files.packing"
local source = require "weir.files.source"
local streams = require "weir.stream.class"
local urls = require "weir.url"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

local by_name = {}

local FORMATS = {
  csv = { name = "csv" },
  tsv = { name = "csv", separator = "\t" },
  jsonl = { name = "jsonl" },
  ndjson = { name = "jsonl" },
  json = { name = "json" },
  parquet = { name = "parquet" },
  xlsx = { name = "xlsx" },
  xlsm = { name = "xlsx" },
  txt = { name = "lines" },
  log = { name = "lines" },
}

local SQLITE = "; for SQLite, use weir.sqlite or write_sqlite"
local SAVE_AS = "; save it as xlsx"
local ADVICE = { db = SQLITE, sqlite = SQLITE, sqlite3 = SQLITE, xls = SAVE_AS, xlsb = SAVE_AS, ods = SAVE_AS }

---@param caller string
---@param path string
---@param ending? string Counts in place of the path's own.
---@return {name: string, separator?: string}
function by_name.format(caller, path, ending)
  ending = ending or packing.inner_ending(urls.name_of(path))
  local format = FORMATS[ending]
  if not format then
    local known = ".csv, .tsv, .jsonl, .ndjson, .json, .parquet, .xlsx, .txt or .log"
    errors.usage(caller, "cannot tell the format of %s, which does not end in %s%s", check.describe(path), known,
      ADVICE[ending] or "")
  end
  return format
end

---@param path string
---@param other string
local function refuse_mixture(path, other)
  errors.usage("read", "%s and %s differ in format; use weir.concat", check.describe(path), check.describe(other))
end

---The name of the first member that is read. Others must not be of another format.
---@param glob string
---@param wanted? string
---@param options table
---@return string
local function look_into(glob, wanted, options)
  local first, format
  local reader <close> = setmetatable({ name = "read", only_lists = true }, { __close = source.release })
  for name in pairs(source.url_checks) do
    reader[name] = urls.is(glob) and options[name] or nil
  end
  source.attach_urls(reader, { glob })
  for _, path in ipairs(source.files_of("read", glob)) do
    for _, member in ipairs(archive.hold(reader, path):pick(wanted)) do
      local name = urls.name_of(path) .. "/" .. member.name
      local own = FORMATS[packing.inner_ending(name)]
      first, format = first or name, format or own
      if own and own.name ~= format.name then
        refuse_mixture(first, name)
      end
    end
  end
  return first
end

---As `by_name.format`, for a file to be read. An archive whose name does not tell is looked into.
---@param path string
---@param ending? string
---@param options? any
---@return {name: string, separator?: string}
function by_name.format_to_read(path, ending, options)
  local name, member = urls.name_of(path), type(options) == "table" and options.member
  local is_archive, wanted = not ending and packing.of(name) == "zip", type(member) == "string" and member or nil
  if is_archive and wanted and FORMATS[packing.inner_ending(wanted)] then
    path = wanted
  elseif is_archive and not FORMATS[packing.inner_ending(name)] then
    path = look_into(path, wanted, type(options) == "table" and options or {})
  end
  return by_name.format("read", path, ending)
end

---A copy of the options, over the defaults of a format.
---@param caller string
---@param options any
---@param defaults table
---@return table
function by_name.with_defaults(caller, options, defaults)
  for name, value in pairs(options == nil and {} or check.table(caller, "the options", options)) do
    defaults[name] = value
  end
  return defaults
end

---@param path string|string[]
---@param options table?
---@param infers boolean Whether CSV has its types inferred, unless the options say.
---@param ending? string
---@return weir.Stream
function by_name.read(path, options, infers, ending)
  local paths = source.check_paths("read", path)
  local format = by_name.format_to_read(paths[1] or "", ending, options)
  for i = 2, #paths do
    if by_name.format_to_read(paths[i], ending, options).name ~= format.name then
      refuse_mixture(paths[1], paths[i])
    end
  end
  local follows = type(options) == "table" and options.follow
  local defaults = format.name == "csv" and { infer = infers and not follows, separator = format.separator } or {}
  local items = weir[format.name](follows and path or paths, by_name.with_defaults("read", options, defaults))
  local reader = streams.stages(items)[1]
  reader.doubts_separator = format.separator and reader.has_header and not (options and options.separator)
  return items
end

---@param stream weir.Stream
---@param path string
---@param options table?
---@param ending? string
---@return integer
function by_name.write(stream, path, options, ending)
  local format = by_name.format("write", path, ending)
  local settings = by_name.with_defaults("write", options, { separator = format.separator })
  return stream["write_" .. format.name](stream, path, settings)
end

---The items of a file, in the format of its ending: `.csv`, `.tsv`, `.jsonl`, `.ndjson`, `.json`,
---`.parquet`, `.xlsx`, `.txt` or `.log`, before any ending that says how it is packed. CSV has its types inferred.
---@param path string|string[]
---@param options? table Those of the format's reader.
---@return weir.Stream
function weir.read(path, options)
  return by_name.read(path, options, true)
end

---Writes a file in the format of its ending, as `weir.read` has them, and returns the count.
---@param path string
---@param options? table Those of the format's writer.
---@return integer
function Stream:write(path, options)
  streams.check("write", "self", self)
  return by_name.write(self, check.string("write", "the path", path), options)
end

return by_name
