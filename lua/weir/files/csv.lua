-- Reading CSV, and the text of its timestamps.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local source = require "weir.files.source"
local types = require "weir.files.types"

---@class weir
local weir = require "weir.api"

---@class weir.CsvOptions: weir.ReadOptions
---@field types? table<string|integer, weir.Type> By name or position. Other columns are text.
---@field infer? boolean Picks the other columns' types from the first rows, where no text would be lost.
---@field separator? string One byte. By default `,`, `;`, tab or `|`, as the header has it.
---@field header? boolean|string[] For a file without one: `false` gives arrays, and a list gives names.
---@field skip? integer Lines to pass over at the start of each file.
---@field null? string The text of a null cell.
---@field decimal? "."|"," By default either, where the cell leaves no doubt.

local csv = {}

csv.check_separator = check.that("one ASCII character, and no quote or line end", function(value)
  return type(value) == "string" and value:find('^[^\0"\r\n\128-\255]$')
end)

csv.check_decimal = check.one_of(".", ",")

local check_list = check.that("a list of one or more names", function(value)
  return core.is_sequence(value) and #value > 0
end)

local check_name = check.that("a name in UTF-8", function(value)
  return type(value) == "string" and utf8.len(value)
end)

---Returns a copy of a list of names.
---@type weir.private.Check
function csv.check_names(caller, name, value)
  local names = {}
  for i, column in ipairs(check_list(caller, name, value)) do
    names[i] = check_name(caller, ("%s[%d]"):format(name, i), column)
  end
  return names
end

local checks = {
  types = types.check_all,
  infer = check.boolean,
  separator = csv.check_separator,
  skip = check.count,
  null = check.string,
  decimal = csv.check_decimal,
  header = function(caller, name, value)
    if type(value) == "boolean" then
      return value
    end
    return csv.check_names(caller, name, value)
  end,
}

---The rows of a CSV file. Cells are text until `types` says otherwise. Holds one block and the
---longest row.
---@param path weir.Input
---@param options? weir.CsvOptions
---@return weir.Stream
function weir.csv(path, options)
  local stage = source.options("csv", options, checks)
  stage.typed = types.as_list(stage.types or {})
  stage.has_header = stage.header == nil or stage.header == true
  stage.given_names = type(stage.header) == "table" and stage.header or nil
  stage.columns = "known"
  return source.new("csv", path, stage)
end

local check_time = check.that("a whole number of milliseconds", function(value)
  return type(value) == "number" and math.tointeger(value)
end)

---A timestamp as text, in UTC. The default is ISO 8601, with milliseconds only if there are any:
---`2026-12-25T08:30:00Z`.
---@param time integer Milliseconds since 1970.
---@param format? string With the directives of `"timestamp:..."`.
---@return string
function weir.format_time(time, format)
  check_time("format_time", "the time", time)
  format = format == nil and (time % 1000 == 0 and "%FT%TZ" or "%FT%T.%fZ") or format
  local text, fault = core.format_time(time, check.string("format_time", "the format", format))
  if fault == "time" then
    errors.usage("format_time", "%d is outside the years 0 to 9999", time)
  elseif fault then
    errors.usage("format_time", "the format %s has an unknown directive", check.describe(format))
  end
  return text
end

return csv
