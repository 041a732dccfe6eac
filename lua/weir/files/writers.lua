-- Sinks that write files. Each holds a block of output for every file that it has open.
local check = require "weir.check"
local core = require "weir.core"
local csv = require "weir.files.csv"
local destination = require "weir.files.destination"
local errors = require "weir.errors"
local header = require "weir.files.header"
local streams = require "weir.stream.class"
local types = require "weir.files.types"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

---@class weir.WriteCsvOptions: weir.WriteOptions, weir.TypeOptions
---@field columns? string[] The columns to write, in order. By default those of the first row.
---@field header? boolean `false` writes none.
---@field separator? string One byte; a comma by default.
---@field decimal? "."|","
---@field quote? string|false One byte, `"` by default. With `false`, a cell that needs one takes `escape`.
---@field escape? string One byte to write before a quote, which is then not doubled.
---@field null? string|string[] The text of a null cell; empty by default. Of a list, the first is written.
---@field spreadsheet? boolean Writes a byte-order mark, and keeps text that would start a formula as text.

local csv_checks = {
  columns = csv.check_names,
  header = check.boolean,
  spreadsheet = check.boolean,
}

---@class weir.WriteJsonOptions: weir.WriteOptions, weir.JsonOptions, weir.TypeOptions

local json_checks = { nan = check.boolean }

---The header of a file that is appended to decides where the columns go.
---@param settings table
---@param path string
local function continue_file(settings, path)
  if path == "-" or core.file_size(path) <= 0 then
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
  local names, wanted = {}, {}
  for _, name in ipairs(settings.drops_others and settings.columns or {}) do
    wanted[name] = true
  end
  for i, name in ipairs(first) do
    names[i] = (name:match("%S.*") or ""):match("^.*%S") or ""
    wanted[names[i]] = nil
  end
  if next(wanted) then
    errors.usage("write_csv", "cannot append to %s, which has no column %s", path, check.describe((next(wanted))))
  end
  settings.columns = names
end

---Writes rows as CSV, quoted only where needed, and returns their count.
---@param path weir.Output
---@param options? weir.WriteCsvOptions
---@return integer
function Stream:write_csv(path, options)
  local given = destination.options("write_csv", options, csv_checks, csv.dialect_checks, types.writing)
  given.format, given.is_lines = core.encoders.csv, true
  given.separator, given.header, given.drops_others = given.separator or ",", given.header ~= false, given.columns
  given.columns = given.columns or streams.column_names(streams.check("write_csv", "self", self))
  csv.settle_dialect("write_csv", given)
  local null = given.null and given.null[1] or ""
  if null:find("[\r\n]") or null:find(given.separator, 1, true) or null:find(given.quote or "\n", 1, true) then
    errors.usage("write_csv", "null cannot hold the separator, a quote or a line end")
  end
  given.expected, given.for_file = not given.columns and header.uneven(self), given.append and continue_file
  return destination.write(self, "write_csv", path, given)
end

---@param stream weir.Stream
---@param name string
---@param path weir.Output
---@param settings table
---@param format "json"|"text"
---@param is_lines boolean
---@return integer
local function write(stream, name, path, settings, format, is_lines)
  settings.format, settings.is_lines = core.encoders[format], is_lines
  return destination.write(stream, name, path, settings)
end

---Writes a line of JSON for each item, and returns their count.
---@param path weir.Output
---@param options? weir.WriteJsonOptions
---@return integer
function Stream:write_jsonl(path, options)
  local settings = destination.options("write_jsonl", options, json_checks, types.writing)
  return write(self, "write_jsonl", path, settings, "json", true)
end

---Writes the items as one JSON array, and returns their count.
---@param path weir.Output
---@param options? weir.WriteJsonOptions An array cannot be appended to.
---@return integer
function Stream:write_json(path, options)
  local settings = destination.options("write_json", options, json_checks, types.writing)
  if settings.append then
    errors.usage("write_json", "a JSON array cannot be appended to; use write_jsonl")
  end
  return write(self, "write_json", path, settings, "json", false)
end

---Writes a line for each string, number or boolean, and returns their count.
---@param path weir.Output
---@param options? weir.WriteOptions
---@return integer
function Stream:write_lines(path, options)
  return write(self, "write_lines", path, destination.options("write_lines", options), "text", true)
end

---Writes strings as they are, and returns their count.
---@param path weir.Output
---@param options? weir.WriteOptions
---@return integer
function Stream:write_bytes(path, options)
  return write(self, "write_bytes", path, destination.options("write_bytes", options), "text", false)
end
