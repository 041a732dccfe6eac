-- The commands that work on one file.
local by_name = require "weir.files.by_name"
local core = require "weir.core"
local source = require "weir.files.source"
local streams = require "weir.stream.class"

local files = {}

---@param options table
---@return string?
local function input_ending(options)
  return options.from or options.input == "-" and "csv" or nil
end

---@param options table
---@param infers boolean
---@return weir.Stream
local function read(options, infers)
  local reading = { null = options.null[1] and options.null }
  for name in ("encoding separator skip skip_last decimal quote escape trim keep_blank"):gmatch("%S+") do
    reading[name] = options[name]
  end
  for _, name in ipairs { "quote", "title" } do
    if options["no_" .. name] or options[name] == "false" then
      reading[name] = false
    end
  end
  for _, pair in ipairs(options.types) do
    reading.types = reading.types or {}
    reading.types[pair[1]] = pair[2]
  end
  reading.nan = by_name.format("read", options.input, input_ending(options)).name:find("^json") and options.nan
  return by_name.read(options.input, reading, infers, input_ending(options))
end

---@param options table
function files.show(options)
  read(options, true):show(options.rows)
end

---A cell that does not fit the type of those above it is what the summary is there to show.
---@param options table
function files.describe(options)
  local rows = read(options, true)
  streams.stages(rows)[1].tolerates = true
  rows:describe():show(math.maxinteger)
end

---@param rows weir.Stream
---@return string[]?
local function all_columns(rows)
  local columns, seen = {}, {}
  rows:each(function(row)
    for name in pairs(type(row) == "table" and row or {}) do
      columns[#columns + 1] = type(name) == "string" and not seen[name] and name or nil
      seen[name] = true
    end
  end)
  return columns[1] and columns
end

---@param input string
---@return boolean
local function can_be_read_twice(input)
  for _, file in ipairs(source.files_of("convert", input)) do
    if file == "-" or core.file_size(file) < 0 then
      return false
    end
  end
  return true
end

---The columns for CSV, where the first row does not tell: any row of JSON may bring a new one.
---@param rows weir.Stream
---@param options table
---@return string[]?
local function find_columns(rows, options)
  local is_from_csv = by_name.format("convert", options.input, input_ending(options)).name == "csv"
  return not is_from_csv and can_be_read_twice(options.input) and all_columns(rows) or nil
end

---No type is inferred, so a cell of CSV stays the text that it is.
---@param options table
function files.convert(options)
  local rows, ending = read(options, false), options.to or options.output == "-" and "jsonl" or nil
  local format = by_name.format("convert", options.output, ending).name
  local columns = format == "csv" and find_columns(rows, options) or nil
  by_name.write(rows, options.output, { columns = columns, nan = format:find("^json") and options.nan }, ending)
end

return files
