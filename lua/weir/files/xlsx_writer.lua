-- Writing workbooks.
local check = require "weir.check"
local core = require "weir.core"
local csv = require "weir.files.csv"
local destination = require "weir.files.destination"
local encoding = require "weir.files.encoding"
local errors = require "weir.errors"
local features = require "weir.features"
local streams = require "weir.stream.class"
local types = require "weir.files.types"

---@class weir.Stream
local Stream = streams.methods

---@class weir.WriteXlsxOptions: weir.TypeOptions
---@field sheet? string Its name; "Sheet1" by default.
---@field columns? string[]|"all" Those to write, in order; by default the first row's. For "all", rows wait on disk.
---@field header? boolean `false` leaves out the row of names.
---@field sync? boolean Flushes the file to disk before the writer returns.

local MOST_COLUMNS, LONGEST_TEXT = 16384, 32767

local check_sheet = check.that("a name of 1 to 31 characters, with none of \\ / ? * [ ] : and no ' at an end",
  function(value)
    local length = type(value) == "string" and utf8.len(value)
    return length and length > 0 and length + select(2, value:gsub("[\xF0-\xF4]", "")) <= 31
      and not (value:find("[\0-\31\\/?*[%]:]") or value:find("^'") or value:find("'$"))
      and not value:find("\xEF\xBF[\xBE\xBF]")
  end)

local checks = { sheet = check_sheet, columns = csv.check_columns, header = check.boolean, sync = check.boolean }

---Gives the settings of a file their styles, beneath which go the types that columns were read with.
---@param settings table
---@param inherited table<string|integer, string>
local function settle_types(settings, inherited)
  local kept = {}
  for column, type_name in pairs(inherited) do
    kept[column] = type_name:match("^scaled:%d+") or type_name:match("^timestamp:ns") or type_name:match("^timestamp")
      or type_name:match("^date")
  end
  local typed, own = types.as_list(kept), types.as_list(settings.types or {})
  settings.typed = table.move(own, 1, #own, #typed + 1, typed)
  require("weir.files.xlsx_parts")(settings)
  for i, name in ipairs(settings.columns or {}) do
    if i > MOST_COLUMNS or #tostring(name) > LONGEST_TEXT then
      error(errors.new("limit", ("a sheet cannot hold column %d, %s"):format(i, check.describe(name))))
    end
  end
end

---Writes rows as a workbook of one sheet, and returns their count. Text is never a formula. What a
---sheet cannot hold raises.
---@param path string|fun(item: any): string
---@param options? weir.WriteXlsxOptions
---@return integer
function Stream:write_xlsx(path, options)
  local settings = check.options("write_xlsx", options, checks, types.writing)
  streams.check("write_xlsx", "self", self)
  if type(path) == "table" and not check.is_callable(path) then
    errors.usage("write_xlsx", "the path must be a name or a function from item to name, not %s", check.describe(path))
  end
  features.check("write_xlsx", "xlsx")
  encoding.settle_columns(settings, self)
  settings.format, settings.codec, settings.ending = core.encoders.xlsx, core.packings.zip, "xlsx"
  settings.packs_itself, settings.header = "a workbook is packed already", settings.header ~= false
  settings.keeps_types, settings.settle_types = true, settle_types
  return destination.write(self, "write_xlsx", path, settings)
end
