-- Reading CSV.
local archive = require "weir.files.archive"
local check = require "weir.check"
local config = require "weir.config"
local core = require "weir.core"
local errors = require "weir.errors"
local scheduler = require "weir.task.scheduler"
local source = require "weir.files.source"
local types = require "weir.files.types"

---@class weir
local weir = require "weir.api"

---@class weir.CsvOptions: weir.ReadRowsOptions
---@field types? table<string|integer, weir.Type> By name or position. Other columns are text.
---@field zone? weir.Zone Of times without an offset.
---@field infer? boolean Picks the other columns' types from the first rows, where no text would be lost.
---@field separator? string One byte. By default `,`, `;`, tab or `|`, as the header has it.
---@field header? boolean|string[] For a file without one: `false` gives arrays, and a list gives names.
---@field skip? integer Lines to pass over at the start of each file.
---@field skip_last? integer Rows to leave out at the end of each file. Blank ones do not count.
---@field title? boolean `false` takes no line for a title.
---@field keep_blank? boolean Rows of empty cells are rows.
---@field quote? string|false One byte, `"` by default; `false` if quotes are plain text.
---@field escape? string One byte that makes text of the quote, separator, line end or escape after it.
---@field trim? boolean Drops the spaces around cells, outside quotes. By default as the header has them.
---@field null? string|string[] The text of a null cell.
---@field decimal? "."|"," By default either, where the cell leaves no doubt.

local csv = {}

local check_separator = check.that("one ASCII character, and no quote or line end", function(value)
  return type(value) == "string" and value:find('^[^\0"\r\n\128-\255]$')
end)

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

local check_mark = check.that("one ASCII character, and no letter, digit or space", function(value)
  return type(value) == "string" and value:find("^[!-/:-@[-`{-~]$")
end)

---What reading and writing have in common.
csv.dialect_checks = {
  separator = check_separator,
  decimal = check.one_of(".", ","),
  escape = check_mark,
  quote = function(caller, name, value)
    return value ~= false and check_mark(caller, name, value)
  end,
  null = function(caller, name, value)
    local texts = {}
    for i, text in ipairs(core.is_sequence(value) and value or { value }) do
      texts[i] = check.string(caller, name, text)
    end
    return texts
  end,
}

---Gives checked options their default quote, and refuses marks that clash.
---@param caller string
---@param options table
function csv.settle_dialect(caller, options)
  options.quote = options.quote == nil and '"' or options.quote
  options.escape = options.escape ~= options.quote and options.escape or nil
  for _, name in ipairs { "quote", "escape" } do
    if options[name] and options[name] == options.separator then
      errors.usage(caller, "%s cannot be the separator", name)
    end
  end
end

local checks = {
  infer = check.boolean,
  skip = check.count,
  skip_last = check.count,
  title = check.boolean,
  keep_blank = check.boolean,
  trim = check.boolean,
  header = function(caller, name, value)
    if type(value) == "boolean" then
      return value
    end
    return csv.check_names(caller, name, value)
  end,
}

for name, own in pairs(csv.dialect_checks) do
  checks[name] = own
end

local FILES_BETWEEN_PAUSES = 50

---Reads the headers of several files. Those of pipes cannot be read twice.
---@param stage weir.private.Stage
---@param files weir.private.File[]
---@return string[]? all Their columns, unless all of them have the same.
---@return string[]? uneven Those that some lack.
local function compare_headers(stage, files)
  local reading <close> = setmetatable({ typed = {}, infer = false }, { __index = stage, __close = archive.release })
  local counts, read, uneven = {}, 0, {}
  for i, file in ipairs(stage.has_header and #files > 1 and files or {}) do
    local names, is_own
    if file.name ~= "-" and file.size >= 0 then
      names, is_own = core.csv_header(reading, file)
    end
    for number = 1, names and #names or 0 do
      counts[number] = (counts[number] or 0) + (is_own[number] and 1 or 0)
    end
    reading.all_names, read = names or reading.all_names, read + (names and 1 or 0)
    if i % FILES_BETWEEN_PAUSES == 0 then
      scheduler.pause()
    end
  end
  for number, count in ipairs(counts) do
    uneven[#uneven + 1] = count < read and reading.all_names[number] or nil
  end
  return uneven[1] and reading.all_names, uneven[1] and uneven
end

---@param node weir.private.Node
---@param files weir.private.File[]
local function survey(node, files)
  node.all_names = compare_headers(node, files)
end

---@param stage weir.private.Stage
---@return weir.private.File[]
local function list_files(stage)
  local listing <close> = setmetatable({}, { __index = stage, __close = archive.release })
  local files = {}
  for _, path in ipairs(source.list(stage)) do
    local found = source.files_in(listing, path)
    table.move(found, 1, #found, #files + 1, files)
  end
  return files
end

---A glob that matches nothing is left for the run to report.
---@param stage weir.private.Stage
---@return string[]?
local function find_uneven(stage)
  local is_listed, files = pcall(list_files, stage)
  return (select(2, compare_headers(stage, is_listed and files or {})))
end

---@param node weir.private.Node
---@param names string[]
---@param title string
---@param file? string
local function take_heading(node, names, title, file)
  names[#names + 1] = names[1] and node.file_column
  node.tally.header = node.tally.header or names
  if title ~= "" and config.log.debug then
    local text = errors.line(title:sub(1, 1000):match("^.*%S"))
    pcall(config.log.debug, ("%s: passed over a title: %s"):format(file or "csv", text))
  end
end

local check_all = check.that('"all" or a list of names', function(value)
  return value == "all"
end)

---The `columns` of a writer.
---@type weir.private.Check
function csv.check_columns(caller, name, value)
  return type(value) == "string" and check_all(caller, name, value) or csv.check_names(caller, name, value)
end

---The rows of a CSV file. Cells are text until `types` says otherwise. Holds one block and the
---longest row.
---@param path weir.Input
---@param options? weir.CsvOptions
---@return weir.Stream
function weir.csv(path, options)
  local stage = source.options("csv", options, checks, types.reading, source.row_checks)
  stage.typed = types.as_list(stage.types or {})
  stage.has_header = stage.header == nil or stage.header == true
  stage.given_names = type(stage.header) == "table" and stage.header or nil
  stage.finds_title = stage.has_header and stage.title ~= false
  stage.finds_trim = stage.has_header and stage.trim == nil and not stage.separator
  stage.doubts_quotes = stage.quote == nil
  csv.settle_dialect("csv", stage)
  stage.kind = "table_reader"
  stage.survey, stage.find_uneven, stage.take_heading = survey, find_uneven, take_heading
  return source.new("csv", path, stage)
end

return csv
