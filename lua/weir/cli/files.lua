-- The commands that work on one file.
local by_name = require "weir.files.by_name"
local core = require "weir.core"
local source = require "weir.files.source"

local files = {}

---@param options table
---@param infers boolean
---@return weir.Stream
local function read(options, infers)
  local reading = {}
  for _, name in ipairs { "encoding", "separator", "skip", "decimal", "null" } do
    reading[name] = options[name]
  end
  for _, pair in ipairs(options.types) do
    reading.types = reading.types or {}
    reading.types[pair[1]] = pair[2]
  end
  return by_name.read(options.input, reading, infers, options.from or options.input == "-" and "csv" or nil)
end

---@param options table
function files.show(options)
  read(options, true):show(options.rows)
end

---@param options table
function files.describe(options)
  read(options, true):describe():show(math.maxinteger)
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

---The columns for CSV, where the first row does not tell: any row of JSON may bring a new one, and a file
---of CSV may have a header alone.
---@param rows weir.Stream
---@param options table
---@return string[]?
local function find_columns(rows, options)
  if not can_be_read_twice(options.input) then
    return nil
  elseif by_name.format("convert", options.input, options.from).name ~= "csv" then
    return all_columns(rows)
  elseif rows:first() == nil then
    local header = { header = false, encoding = options.encoding, separator = options.separator, skip = options.skip }
    return by_name.read(options.input, header, false, options.from):first()
  end
end

---No type is inferred, so a cell of CSV stays the text that it is.
---@param options table
function files.convert(options)
  local rows, ending = read(options, false), options.to or options.output == "-" and "jsonl" or nil
  local is_to_csv = by_name.format("convert", options.output, ending).name == "csv"
  by_name.write(rows, options.output, { columns = is_to_csv and find_columns(rows, options) or nil }, ending)
end

return files
