-- What the readers of CSV and of sheets share: the options for a header, and the headers of several files.
local check = require "weir.check"
local config = require "weir.config"
local core = require "weir.core"
local errors = require "weir.errors"
local scheduler = require "weir.task.scheduler"
local source = require "weir.files.source"
local types = require "weir.files.types"

local headings = {}

local check_list = check.that("a list of one or more names", function(value)
  return core.is_sequence(value) and #value > 0
end)

local check_name = check.that("a name in UTF-8", function(value)
  return type(value) == "string" and utf8.len(value)
end)

---Returns a copy of a list of names.
---@type weir.private.Check
function headings.check_names(caller, name, value)
  local names = {}
  for i, column in ipairs(check_list(caller, name, value)) do
    names[i] = check_name(caller, ("%s[%d]"):format(name, i), column)
  end
  return names
end

headings.checks = {
  skip = check.count,
  skip_last = check.count,
  title = check.boolean,
  keep_blank = check.boolean,
  header = function(caller, name, value)
    if type(value) == "boolean" then
      return value
    end
    return headings.check_names(caller, name, value)
  end,
}

local FILES_BETWEEN_PAUSES = 50

---Reads the headers of several files. Those of pipes cannot be read twice.
---@param stage weir.private.Stage
---@param files weir.private.File[]
---@return string[]? all Their columns, unless all of them have the same.
---@return string[]? uneven Those that some lack.
local function compare_headers(stage, files)
  local reading <close> = setmetatable({ typed = {}, infer = false }, { __index = stage, __close = stage.close })
  local counts, read, uneven = {}, 0, {}
  for i, file in ipairs(stage.has_header and #files > 1 and files or {}) do
    local names, is_own
    if file.name ~= "-" and file.size >= 0 then
      names, is_own = core.read_heading(reading, file, file.open and file.open(reading))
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
  local listing <close> = setmetatable({}, { __index = stage, __close = stage.close })
  local files = {}
  for _, path in ipairs(source.list(stage)) do
    local found = source.files_in(listing, path)
    table.move(found, 1, #found, #files + 1, files)
  end
  return files
end

---A glob that matches nothing is left for the run to report. A URL is not fetched for this.
---@param stage weir.private.Stage
---@return string[]?
local function find_uneven(stage)
  if stage.requests then
    return nil
  end
  local is_listed, files = pcall(list_files, stage)
  return (select(2, compare_headers(stage, is_listed and files or {})))
end

---@param node weir.private.Node
---@param names string[]
---@param title string
---@param file? string
function headings.take(node, names, title, file)
  names[#names + 1] = names[1] and node.file_column
  node.tally.header = node.tally.header or names
  if title ~= "" and config.log.debug then
    local text = errors.line(title:sub(1, 1000):match("^.*%S"))
    pcall(config.log.debug, ("%s: passed over a title: %s"):format(file or node.name, text))
  end
end

---Completes the stage of a reader whose options have been checked.
---@param stage table
function headings.attach(stage)
  stage.typed = types.as_list(stage.types or {})
  stage.has_header = stage.header == nil or stage.header == true
  stage.given_names = type(stage.header) == "table" and stage.header or nil
  stage.finds_title = stage.has_header and stage.title ~= false
  stage.kind = "flat_reader"
  stage.survey, stage.find_uneven, stage.take_heading = survey, find_uneven, headings.take
end

return headings
