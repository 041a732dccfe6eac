-- Sinks that write files. Each holds a block of output for every file that it has open.
local check = require "weir.check"
local core = require "weir.core"
local csv = require "weir.files.csv"
local destination = require "weir.files.destination"
local errors = require "weir.errors"
local streams = require "weir.stream.class"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

---@class weir.WriteCsvOptions: weir.WriteOptions
---@field columns? string[] The columns to write, in order. By default those of the first row.
---@field header? boolean `false` writes none.
---@field separator? string One byte; a comma by default.
---@field decimal? "."|","
---@field null? string The text of a null cell; empty by default.
---@field spreadsheet? boolean Writes a byte-order mark, and keeps text that would start a formula as text.

local csv_checks = {
  columns = csv.check_names,
  header = check.boolean,
  separator = csv.check_separator,
  decimal = csv.check_decimal,
  null = check.string,
  spreadsheet = check.boolean,
}

---The header of a file that is appended to decides where the columns go.
---@param path string
---@param settings table
local function continue_file(path, settings)
  local first = weir.csv(path, { header = false, separator = settings.separator }):first()
  settings.continues = first ~= nil
  if first and #first == 1 and settings.separator == "," and #weir.csv(path, { header = false }):first() > 1 then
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
  local given = destination.options("write_csv", options, csv_checks)
  given.format, given.is_lines = core.encoders.csv, true
  given.separator, given.header, given.drops_others = given.separator or ",", given.header ~= false, given.columns
  given.columns = given.columns or streams.column_names(streams.check("write_csv", "self", self))
  if given.null and (given.null:find('["\r\n]') or given.null:find(given.separator, 1, true)) then
    errors.usage("write_csv", "null cannot hold the separator, a quote or a line end")
  end
  return destination.write(self, "write_csv", path, function(name)
    local settings = setmetatable({}, { __index = given })
    if given.append and name and name ~= "-" and core.file_size(name) > 0 then
      continue_file(name, settings)
    end
    return settings
  end)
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
  return destination.write(stream, name, path, function()
    return settings
  end)
end

---Writes a line of JSON for each item, and returns their count.
---@param path weir.Output
---@param options? weir.WriteOptions
---@return integer
function Stream:write_jsonl(path, options)
  return write(self, "write_jsonl", path, destination.options("write_jsonl", options), "json", true)
end

---Writes the items as one JSON array, and returns their count.
---@param path weir.Output
---@param options? weir.WriteOptions An array cannot be appended to.
---@return integer
function Stream:write_json(path, options)
  local settings = destination.options("write_json", options)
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
