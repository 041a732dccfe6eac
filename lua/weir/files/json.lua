-- Reading JSON, and single values of it.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local source = require "weir.files.source"
local types = require "weir.files.types"
---@class weir
local weir = require "weir.api"

---@class weir.JsonOptions
---@field nan? boolean Takes `NaN`, `Infinity` and `-Infinity`, as Python writes them.

---@class weir.ReadJsonOptions: weir.ReadRowsOptions, weir.JsonOptions, weir.TypeOptions
---@field decimal? "."|"," Of numbers in strings, for `types`.

---@class weir.ReadJsonLinesOptions: weir.ReadJsonOptions, weir.FollowOptions

---@class weir.ReadDocumentOptions: weir.ReadJsonOptions
---@field at? string A dotted path, such as "data.items", to read in place of the whole document.

local checks = { nan = check.boolean }

---@param name string
---@param path weir.Input
---@param options any
---@param own_checks table<string, weir.private.Check>
---@return weir.Stream
local function read(name, path, options, own_checks)
  local stage = source.options(name, options, checks, own_checks, types.reading, source.row_checks,
    { decimal = types.check_decimal })
  local items = source.new(name, path, stage)
  return stage.types and items:cast(stage.types, { zone = stage.zone, decimal = stage.decimal }) or items
end

---The values of a JSON Lines file, one a line. Blank lines are passed over, and a broken line is a
---bad row. Holds one block and the longest line.
---@param path weir.Input
---@param options? weir.ReadJsonLinesOptions
---@return weir.Stream
function weir.jsonl(path, options)
  return read("jsonl", path, options, source.follow_checks)
end

local check_at = check.that('a dotted path, such as "data.items"', function(value)
  return type(value) == "string" and value ~= ""
end)

---The elements of a JSON file's top-level array, as they are read; any other document is one item.
---Holds one block and the longest item.
---@param path weir.Input
---@param options? weir.ReadDocumentOptions
---@return weir.Stream
function weir.json(path, options)
  return read("json", path, options, { at = check_at })
end

---The value of a JSON text. `null` is `weir.null`, objects keep the order of their keys, and arrays
---are marked as by `weir.array`. Broken text raises a `data` error with its line and column.
---@param text string
---@param options? weir.JsonOptions
---@return any
function weir.from_json(text, options)
  local nan = type(options) == "table" and check.options("from_json", options, checks).nan
  return errors.call_as("from_json", core.from_json, check.string("from_json", "the text", text), nan)
end

---A value as JSON, with no spaces. What would not read back the same raises a `data` error: NaN, a
---function, a key that is not text.
---@param value any
---@param options? weir.JsonOptions
---@return string
function weir.to_json(value, options)
  if value == nil then
    errors.usage("to_json", "the value is nil; for null, use weir.null")
  end
  local nan = type(options) == "table" and check.options("to_json", options, checks).nan
  return errors.call_as("to_json", core.to_json, value, nan)
end

---Marks a table as an array, so that it is written as `[]` when it is empty, and returns it.
---@generic T: table
---@param items? T A table with the keys 1 to n and no metatable; the default is a new one.
---@return T
function weir.array(items)
  items = items == nil and {} or check.array("array", "the table", items)
  local metatable = getmetatable(items)
  if metatable ~= nil and metatable ~= core.Array then
    errors.usage("array", "the table already has a metatable; mark a copy of it")
  end
  return setmetatable(items, core.Array)
end
