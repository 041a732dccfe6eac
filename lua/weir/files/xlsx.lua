-- Reading workbooks.
local archive = require "weir.files.archive"
local check = require "weir.check"
local config = require "weir.config"
local errors = require "weir.errors"
local features = require "weir.features"
local headings = require "weir.files.headings"
local packing = require "weir.files.packing"
local source = require "weir.files.source"
local streams = require "weir.stream.class"
local types = require "weir.files.types"
local urls = require "weir.url"

---@class weir
local weir = require "weir.api"

---@class weir.XlsxOptions: weir.UrlOptions
---@field sheet? string|integer By name, or by position from 1. The default is the first that is not hidden.
---@field types? table<string|integer, weir.Type> By name or position. Other cells keep their own types.
---@field zone? weir.Zone Of the sheet's times.
---@field header? boolean|string[] For a sheet without one: `false` gives arrays, and a list gives names.
---@field skip? integer Rows to pass over at the top of the sheet.
---@field skip_last? integer Rows to leave out at its end. Blank ones do not count.
---@field title? boolean `false` takes no row for a title.
---@field keep_blank? boolean Blank rows are rows, down to the last that is not.
---@field trim? boolean Drops the white space around text.
---@field null? string|string[] The text or the error, such as "#N/A", of a null cell.
---@field decimal? "."|"," Of numbers that are stored as text, for `types`.
---@field file? string The name of a column to add, with the path of each row's file.
---@field max_row? integer The most text in a row, in bytes: 64 MiB unless set.

local checks = {
  sheet = types.check_column,
  trim = check.boolean,
  null = types.check_null,
  decimal = types.check_decimal,
  max_row = check.positive_count,
}

---@param reader table
local function release(reader)
  local _ <close> = rawget(reader, "strings")
  reader.strings = nil
  archive.release(reader)
end

---A sheet that weir chose and that gave no heading is empty, so the table is likely on another.
---@param reader table
local function hint_at_other_sheets(reader)
  local empty = rawget(reader, "without_heading")
  reader.without_heading = nil
  if empty then
    local message = ("the sheet %s is empty; set `sheet` to read another: %s"):format(check.describe(empty.book.name),
      archive.list_names(empty.book.others))
    config.log_error(errors.new("data", message, { file = empty.name }))
  end
end

---@param reader table
---@param failed? any
local function close(reader, failed)
  if not failed then
    hint_at_other_sheets(reader)
  end
  release(reader)
  source.release(reader)
end

---Says what a file is, if it is no zip archive.
---@param reader table
---@param path string
---@return weir.private.Archive
local function hold(reader, path)
  local is_open, result = pcall(archive.hold, reader, path)
  if errors.is(result, "data") and (not urls.is(path) or reader.copies[path]) then
    local stored = urls.is(path) and require("weir.http.remote").archive(reader, path) or path
    local name, start = urls.name_of(path), weir.bytes(stored):first() or ""
    local message = start:find("^\xD0\xCF\x11\xE0")
        and "this is an old xls workbook, or one that is locked with a password; save it as a plain xlsx"
      or packing.of(name) and "a workbook that is packed must be unpacked first"
      or start:find("^PK") and "not a valid workbook: it is cut off or damaged"
      or "this is not an xlsx workbook"
    error(errors.new("data", message, { file = name }))
  end
  return is_open and result or error(result, 0)
end

---Excel keeps a small file such as `~$sales.xlsx` beside a workbook that it has open.
---@param stage table
---@param path string
---@return weir.private.File[]
local function files_in(stage, path)
  if ("/" .. path):find("/~%$[^/]*$") and not table.concat(stage.paths):find("~$", 1, true) then
    return {}
  end
  local workbook = require "weir.files.workbook"
  local book = workbook.find(hold(stage, path), stage.sheet)
  local function open(reader)
    hint_at_other_sheets(reader)
    release(reader)
    local opened = hold(reader, path)
    reader.looks, reader.counts_from_1904 = workbook.read_looks(opened, book), book.counts_from_1904
    workbook.read_strings(opened, book, reader)
    local read, is_run = workbook.read_part(opened, book.sheet), rawget(reader, "tally") ~= nil
    reader.has_heading = false
    return function()
      local bytes = read()
      if not (bytes or reader.has_heading or stage.sheet) and is_run and book.others[1] then
        reader.without_heading = { book = book, name = urls.name_of(path) }
      end
      return bytes
    end
  end
  return { { name = urls.name_of(path), size = book.sheet.size, open = open } }
end

---The first file decides which columns hold dates or times.
---@param node weir.private.Node
---@param names (string|integer)[]
---@param title string
---@param file string
---@param inferred (string|false)[]
local function take_heading(node, names, title, file, inferred)
  node.has_heading, node.without_heading = true, nil
  if not node.time_columns then
    local times, all = {}, {}
    for i, name in ipairs(names) do
      times[name] = inferred[i] or nil
      all[name] = node.types and (node.types[name] or node.types[i]) or times[name]
    end
    node.time_columns, node.tally.types = types.as_list(times), all
  end
  headings.take(node, type(names[1]) == "string" and names or {}, title, file)
end

---The rows of one sheet of a workbook. Cells keep their types, and dates and times are as in CSV. Holds
---the workbook's shared strings, and at first 1,000 rows.
---@param path string|string[] A name, a glob, a URL or a list of those.
---@param options? weir.XlsxOptions
---@return weir.Stream
function weir.xlsx(path, options)
  local stage = check.options("xlsx", options, checks, headings.checks, types.reading, source.row_checks,
    source.url_checks)
  if streams.is(path) or path == "-" or type(path) == "table" and path[1] == "-" then
    errors.usage("xlsx", "a workbook is read from its end, so it must be a file; save it first, with write_bytes")
  end
  source.check_paths("xlsx", path)
  features.check("xlsx", "xlsx")
  source.settle_max_row(stage)
  headings.attach(stage)
  stage.files_in, stage.take_heading, stage.close = files_in, take_heading, close
  return source.new("xlsx", path, stage)
end
