-- The commands that work on one file.
local by_name = require "weir.files.by_name"
local check = require "weir.check"
local core = require "weir.core"
local source = require "weir.files.source"
local streams = require "weir.stream.class"
local types = require "weir.files.types"
local urls = require "weir.url"

local files = {}

---@param options table
---@return string?
local function input_ending(options)
  return options.from or options.input == "-" and "csv" or nil
end

---The options of a reader that say how to get at its bytes.
---@param options table
---@return table
local function access_options(options)
  local headers = {}
  for _, header in ipairs(options.http_header) do
    local name = header[1]:lower()
    headers[name] = headers[name] or {}
    table.insert(headers[name], header[2])
  end
  local given = next(headers) and headers
  return { member = options.member, headers = given, timeout = options.timeout, ca_file = options.ca_file }
end

---@param options table
---@return string
local function input_format(options)
  options.format = options.format
    or by_name.format_to_read(options.input, input_ending(options), access_options(options))
  return options.format.name
end

---@param pairs_given string[][]
---@return table<string, string>?
local function as_types(pairs_given)
  local by_column = {}
  for _, pair in ipairs(pairs_given) do
    by_column[pair[1]] = pair[2]
  end
  return next(by_column) and by_column
end

---@param options table
---@return boolean
local function wants_all_columns(options)
  return #options.columns == 1 and options.columns[1] == "all"
end

---@param options table
---@param infers boolean
---@return weir.Stream
local function read_file(options, infers)
  local reading = access_options(options)
  reading.null = options.null[1] and options.null
  for name in ("encoding separator skip skip_last decimal quote escape trim keep_blank at zone"):gmatch("%S+") do
    reading[name] = options[name]
  end
  for _, name in ipairs { "quote", "title" } do
    if options["no_" .. name] or options[name] == "false" then
      reading[name] = false
    end
  end
  local is_json = input_format(options):find("^json")
  reading.sheet = (input_format(options) == "xlsx" or options.command ~= "convert") and options.sheet or nil
  local given, casts_later = as_types(options.types), is_json and options.flatten
  reading.nan, reading.types = is_json and options.nan, not casts_later and given or nil
  local rows = by_name.read(options.input, reading, infers, input_ending(options))
  streams.stages(rows)[1].spells_out = true
  rows = options.flatten and rows:flatten() or rows
  return casts_later and given and rows:cast(given, { zone = options.zone }) or rows
end

---@param options table
---@param infers boolean
---@return weir.Stream
local function read(options, infers)
  local rows, columns = read_file(options, infers), {}
  for name in table.concat(options.columns, ","):gmatch("[^,]+") do
    columns[#columns + 1] = name:match("^%s*(.-)%s*$")
  end
  return columns[1] and not wants_all_columns(options) and rows:select(columns) or rows
end

---Infers types, but a cell that does not fit the type of those above it is what it can be.
---@param options table
---@return weir.Stream
local function read_tolerantly(options)
  local rows = read(options, true)
  streams.stages(rows)[1].tolerates = true
  return rows
end

---@param options table
function files.show(options)
  local rows = options.tail and read_tolerantly(options):tail(options.rows) or read(options, true)
  rows:show(options.rows, { vertical = options.vertical })
end

---@param options table
function files.count(options)
  print(read(options, false):count())
end

---@param options table
function files.describe(options)
  read_tolerantly(options):describe():show(math.maxinteger)
end

---Names that differ only in letter case are left to the writer, which sees whether a row has both. So are
---positions, as a list of columns would rename them.
---@param rows weir.Stream
---@param names_positions boolean The writer makes columns of an array's positions.
---@return string[]|"all"|nil
local function all_columns(rows, names_positions)
  local columns, seen = {}, {}
  for _, name in ipairs(rows:columns()) do
    if type(name) == "string" and not seen[name:lower()] then
      columns[#columns + 1], seen[name:lower()] = name, true
    elseif type(name) == "string" or names_positions then
      return "all"
    end
  end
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

---The columns for a table, where the first row does not tell: any row of JSON may bring a new one.
---@param rows weir.Stream
---@param options table
---@param target string Its format.
---@return string[]|"all"|nil
local function find_columns(rows, options, target)
  local format = input_format(options)
  if streams.column_names(rows) or format == "csv" or format == "parquet" and not options.flatten then
    return nil
  elseif format == "xlsx" or urls.is(options.input) then -- which are slow to read twice
    return "all"
  end
  local found = can_be_read_twice(options.input) and all_columns(rows, target == "parquet")
  return found or wants_all_columns(options) and "all" or nil
end

---No type is inferred, so a cell of CSV stays the text that it is.
---@param options table
function files.convert(options)
  local rows, ending = read(options, false), options.to or options.output == "-" and "jsonl" or nil
  local format = by_name.format("convert", options.output, ending).name
  local writing = { nan = format:find("^json") and options.nan, types = as_types(options.write_types) }
  writing.zone = (writing.types or format == "xlsx") and options.zone or nil
  check.options("convert", { types = writing.types }, types.writing) -- before the columns are looked for
  writing.sheet = input_format(options) ~= "xlsx" and options.sheet or nil
  local is_table = format == "csv" or format == "xlsx" or format == "parquet"
  writing.columns = is_table and find_columns(rows, options, format) or nil
  rows = options.checkpoint and rows:checkpoint(options.checkpoint) or rows
  by_name.write(rows, options.output, writing, ending)
end

return files
