-- Reading CSV.
local check = require "weir.check"
local errors = require "weir.errors"
local headings = require "weir.files.headings"
local source = require "weir.files.source"
local types = require "weir.files.types"

---@class weir
local weir = require "weir.api"

---@class weir.CsvOptions: weir.ReadRowsOptions, weir.FollowOptions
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

local check_mark = check.that("one ASCII character, and no letter, digit or space", function(value)
  return type(value) == "string" and value:find("^[!-/:-@[-`{-~]$")
end)

---What reading and writing have in common.
csv.dialect_checks = {
  separator = check_separator,
  decimal = types.check_decimal,
  escape = check_mark,
  quote = function(caller, name, value)
    return value ~= false and check_mark(caller, name, value)
  end,
  null = types.check_null,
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

local checks = { infer = check.boolean, trim = check.boolean }

local check_all = check.that('"all" or a list of names', function(value)
  return value == "all"
end)

---The `columns` of a writer.
---@type weir.private.Check
function csv.check_columns(caller, name, value)
  return type(value) == "string" and check_all(caller, name, value) or headings.check_names(caller, name, value)
end

---The same for a writer that takes each row's own columns anyway, and so has no use for "all".
---@type weir.private.Check
function csv.check_fewer_columns(caller, name, value)
  return value ~= "all" and csv.check_columns(caller, name, value) or nil
end

---The rows of a CSV file. Cells are text until `types` says otherwise. Holds one block and the
---longest row.
---@param path weir.Input
---@param options? weir.CsvOptions
---@return weir.Stream
function weir.csv(path, options)
  local stage = source.options("csv", options, checks, csv.dialect_checks, headings.checks, types.reading,
    source.row_checks, source.follow_checks)
  headings.attach(stage)
  stage.finds_trim = stage.has_header and stage.trim == nil and not stage.separator
  stage.doubts_quotes = stage.quote == nil
  csv.settle_dialect("csv", stage)
  return source.new("csv", path, stage)
end

return csv
