-- Sinks that write files, and `encode`. Each holds a block of output for every file that it has open.
local by_name = require "weir.files.by_name"
local check = require "weir.check"
local core = require "weir.core"
local csv = require "weir.files.csv"
local destination = require "weir.files.destination"
local encoding = require "weir.files.encoding"
local errors = require "weir.errors"
local streams = require "weir.stream.class"
local types = require "weir.files.types"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

---@class weir.WriteCsvOptions: weir.WriteOptions, weir.TypeOptions
---@field columns? string[]|"all" Those to write, in order; by default the first row's. For "all", rows wait on disk.
---@field header? boolean `false` writes none.
---@field separator? string One byte; a comma by default.
---@field decimal? "."|","
---@field quote? string|false One byte, `"` by default. With `false`, a cell that needs one takes `escape`.
---@field escape? string One byte to write before a quote, which is then not doubled.
---@field null? string|string[] The text of a null cell; empty by default. Of a list, the first is written.
---@field spreadsheet? boolean Writes a byte-order mark, and keeps text that would start a formula as text.

local csv_checks = {
  columns = csv.check_columns,
  header = check.boolean,
  spreadsheet = check.boolean,
}

---@class weir.WriteJsonOptions: weir.WriteOptions, weir.JsonOptions, weir.TypeOptions
---@field columns? string[]|"all" Those to write, in order; by default all that each row has.

---For each name in a file's header, its position among the `columns` that were asked for, or 0.
---@param header string[]
---@param columns string[]
---@param path string
---@return integer[]
local function places_in(header, columns, path)
  local unplaced, last, places = {}, {}, {}
  for position = #columns, 1, -1 do
    local name = columns[position]
    unplaced[name] = unplaced[name] or {}
    table.insert(unplaced[name], position)
  end
  for i, name in ipairs(header) do
    places[i] = table.remove(unplaced[name] or {}) or last[name] or 0
    last[name] = places[i]
  end
  for _, name in ipairs(columns) do
    if unplaced[name][1] then
      errors.usage("write_csv", "cannot append to %s, which has no column %s", path, check.describe(name))
    end
  end
  return places
end

---The header of a file that is appended to decides where the columns go.
---@param settings table
---@param path string
local function continue_file(settings, path)
  if core.file_size(path) <= 0 then
    return
  end
  local function first_row(separator)
    local options = { header = false, separator = separator, quote = settings.quote, escape = settings.escape }
    return weir.csv(path, options):first()
  end
  local first = first_row(settings.separator)
  settings.continues = first ~= nil
  if first and #first == 1 and settings.separator == "," and #first_row(nil) > 1 then
    errors.usage("write_csv", "cannot append to %s, whose cells are not parted by commas; give `separator`", path)
  end
  if not (first and settings.header) then
    return
  end
  local names = {}
  for i, name in ipairs(first) do
    names[i] = (name:match("%S.*") or ""):match("^.*%S") or ""
  end
  settings.places = settings.drops_others and places_in(names, settings.columns, path) or nil
  settings.columns = names
end

---@param caller string
---@param settings table
---@param stream weir.Stream
local function settle_csv(caller, settings, stream)
  encoding.settle_columns(settings, stream)
  settings.separator, settings.header = settings.separator or ",", settings.header ~= false
  settings.continue_file = continue_file
  csv.settle_dialect(caller, settings)
  local null = settings.null and settings.null[1] or ""
  if null:find("[\r\n]") or null:find(settings.separator, 1, true) or null:find(settings.quote or "\n", 1, true) then
    errors.usage(caller, "null cannot hold the separator, a quote or a line end")
  end
end

---@param caller string
---@param settings table
local function settle_json(caller, settings)
  if settings.append then
    errors.usage(caller, "a JSON array cannot be appended to; use write_jsonl")
  end
end

local json_checks = { { nan = check.boolean, columns = csv.check_fewer_columns }, types.writing }

local FORMATS = {
  csv = { "csv", is_lines = true, checks = { csv_checks, csv.dialect_checks, types.writing }, settle = settle_csv },
  jsonl = { "json", is_lines = true, checks = json_checks },
  json = { "json", is_lines = false, checks = json_checks, settle = settle_json },
  lines = { "text", is_lines = true, checks = {} },
  bytes = { "text", is_lines = false, checks = {} },
}

---@param caller string
---@param name string The format's.
---@param stream weir.Stream Is checked here.
---@param options any
---@param more_checks table<string, weir.private.Check>
---@return table
local function settings_of(caller, name, stream, options, more_checks)
  local format = FORMATS[name]
  local settings = check.options(caller, options, more_checks, table.unpack(format.checks))
  settings.format, settings.is_lines = core.encoders[format[1]], format.is_lines
  settings.ending = name == "lines" and "txt" or name
  streams.check(caller, "self", stream)
  if format.settle then
    format.settle(caller, settings, stream)
  end
  return settings
end

---@param stream weir.Stream
---@param format string
---@param path weir.Output
---@param options any
---@return integer
local function write(stream, format, path, options)
  local caller = "write_" .. format
  return destination.write(stream, caller, path, settings_of(caller, format, stream, options, destination.checks))
end

---Writes rows as CSV, quoted only where needed, and returns their count.
---@param path weir.Output
---@param options? weir.WriteCsvOptions
---@return integer
function Stream:write_csv(path, options)
  return write(self, "csv", path, options)
end

---Writes a line of JSON for each item, and returns their count.
---@param path weir.Output
---@param options? weir.WriteJsonOptions
---@return integer
function Stream:write_jsonl(path, options)
  return write(self, "jsonl", path, options)
end

---Writes the items as one JSON array, and returns their count.
---@param path weir.Output
---@param options? weir.WriteJsonOptions An array cannot be appended to.
---@return integer
function Stream:write_json(path, options)
  return write(self, "json", path, options)
end

---Writes a line for each string, number or boolean, and returns their count.
---@param path weir.Output
---@param options? weir.WriteOptions
---@return integer
function Stream:write_lines(path, options)
  return write(self, "lines", path, options)
end

---Writes strings as they are, and returns their count.
---@param path weir.Output
---@param options? weir.WriteOptions
---@return integer
function Stream:write_bytes(path, options)
  return write(self, "bytes", path, options)
end

local check_format = check.one_of("csv", "tsv", "jsonl", "json", "lines", "bytes")

---The bytes that a writer would write, as strings of any length that are never empty. Holds those of
---one batch.
---@param format "csv"|"tsv"|"jsonl"|"json"|"lines"|"bytes"
---@param options? table Those of the format's writer, but for `append` and `sync`.
---@return weir.Stream
function Stream:encode(format, options)
  local stage = { name = "encode", detail = check_format("encode", "the format", format), gives = true }
  if format == "tsv" then
    format, options = "csv", by_name.with_defaults("encode", options, { separator = "\t" })
  end
  return streams.extend(encoding.attach(self, stage, settings_of("encode", format, self, options, {})), stage)
end
