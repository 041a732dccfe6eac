-- The commands that work on one file.
local by_name = require "weir.files.by_name"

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

---No type is inferred, so a cell of CSV stays the text that it is. JSON is read twice for CSV, since any
---row may bring a new column.
---@param options table
function files.convert(options)
  local rows, ending = read(options, false), options.to or options.output == "-" and "jsonl" or nil
  local needs_columns = by_name.format("convert", options.output, ending).name == "csv"
    and options.input ~= "-"
    and by_name.format("convert", options.input, options.from).name ~= "csv"
  by_name.write(rows, options.output, { columns = needs_columns and all_columns(rows) or nil }, ending)
end

return files
