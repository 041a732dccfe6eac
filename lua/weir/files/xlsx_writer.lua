-- Writing workbooks: all their parts but the sheet, which csrc/format/xlsx/encoder.h makes.
local check = require "weir.check"
local core = require "weir.core"
local csv = require "weir.files.csv"
local destination = require "weir.files.destination"
local encoding = require "weir.files.encoding"
local errors = require "weir.errors"
local features = require "weir.features"
local streams = require "weir.stream.class"
local types = require "weir.files.types"
local workbook = require "weir.files.workbook"

---@class weir.Stream
local Stream = streams.methods

---@class weir.WriteXlsxOptions: weir.TypeOptions
---@field sheet? string Its name; "Sheet1" by default.
---@field columns? string[]|"all" Those to write, in order; by default the first row's. For "all", rows wait on disk.
---@field header? boolean `false` leaves out the row of names.
---@field sync? boolean Flushes the file to disk before the writer returns.

local SCHEMAS, SHEET_PART = "http://schemas.openxmlformats.org/", "xl/worksheets/sheet1.xml"
local MAIN, LINKS = SCHEMAS .. "spreadsheetml/2006/main", SCHEMAS .. "officeDocument/2006/relationships"
local MOST_COLUMNS, LONGEST_TEXT = 16384, 32767

---@param text string
---@return string
local function escape(text)
  return (text:gsub('[&<>"]', { ["&"] = "&amp;", ["<"] = "&lt;", [">"] = "&gt;", ['"'] = "&quot;" }))
end

-- Styles

local HEADER_STYLE, KEPT_STYLE, DATE_STYLE, TIMESTAMP_STYLE, SCALED_STYLE, GREATEST_SCALE = 1, 2, 3, 4, 6, 18

---@param decimals integer|string
---@return string
local function with_decimals(decimals)
  return (("0." .. ("0"):rep(tonumber(decimals) --[[@as integer]])):gsub("%.$", ""))
end

---The number formats of the styles that every workbook has, since a column may bring its type late.
---@return string[]
local function usual_formats()
  local formats = { "General", workbook.KEPT_FORMAT, "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss", "yyyy-mm-dd hh:mm:ss.000" }
  for scale = 0, GREATEST_SCALE do
    formats[SCALED_STYLE + scale] = with_decimals(scale)
  end
  return formats
end

local TIME_CODES = {
  Y = "yyyy", y = "yy", m = "mm", d = "dd", b = "mmm", B = "mmmm", a = "ddd", A = "dddd", F = "yyyy-mm-dd",
  H = "hh", M = "mm", S = "ss", T = "hh:mm:ss",
}

---A format of times as a spreadsheet spells it, if it can.
---@param format string
---@return string?
local function translate(format)
  local is_whole = not format:find("%%[^YymdbBaAFHMST]") and not format:find("[^ -~]")
  local has_lone_minutes = format:find("%%M") and not format:find("%%[HS]")
  return is_whole and not has_lone_minutes and format:gsub("(%%?)(.)", function(mark, byte)
    return mark == "%" and TIME_CODES[byte] or "\\" .. byte
  end):gsub("\\:", ":") or nil
end

---The number of a type's style, for which it may add formats.
---@param type_name string
---@param formats string[]
---@return integer
local function style_of(type_name, formats)
  local kind, detail = type_name:gsub("^timestamp:ns:?", "timestamp:"):match("^(%a+):?(.*)")
  local decimals, notation = detail:match("^%%%.(%d+)([fe])$")
  local format ---@type string?
  if kind == "scaled" then
    return SCALED_STYLE + math.tointeger(tonumber(detail))
  elseif kind == "date" or kind == "timestamp" then
    if detail == "" then
      return kind == "date" and DATE_STYLE or TIMESTAMP_STYLE
    end
    format = translate(detail)
  elseif kind == "number" and decimals then
    format = with_decimals(decimals) .. (notation == "e" and "E+00" or "")
  end
  if not format then
    return 0
  end
  table.move({ format, format }, 1, 2, #formats + 1, formats)
  return #formats - 1
end

---@param formats string[]
---@return string
local function style_sheet(formats)
  local FIRST_OWN_FORMAT, style = 164, '<xf numFmtId="%d" fontId="%d" fillId="0" borderId="0"%s/>'
  local codes, styles = {}, { style:format(0, 0, ' xfId="0"'), style:format(0, 1, ' xfId="0" applyFont="1"') }
  local numbers = {}
  for i = HEADER_STYLE + 1, #formats do
    if not numbers[formats[i]] then
      numbers[formats[i]] = FIRST_OWN_FORMAT + #codes
      codes[#codes + 1] = ('<numFmt numFmtId="%d" formatCode="%s"/>'):format(numbers[formats[i]], escape(formats[i]))
    end
    styles[#styles + 1] = style:format(numbers[formats[i]], 0, ' xfId="0" applyNumberFormat="1"')
  end
  local font = '<font>%s<sz val="11"/><name val="Calibri"/></font>'
  return table.concat {
    ('<styleSheet xmlns="%s"><numFmts count="%d">%s</numFmts>'):format(MAIN, #codes, table.concat(codes)),
    ('<fonts count="2">%s%s</fonts>'):format(font:format(""), font:format("<b/>")),
    '<fills count="2"><fill><patternFill patternType="none"/></fill>',
    '<fill><patternFill patternType="gray125"/></fill></fills>',
    '<borders count="1"><border><left/><right/><top/><bottom/><diagonal/></border></borders>',
    ('<cellStyleXfs count="1">%s</cellStyleXfs>'):format(style:format(0, 0, "")),
    ('<cellXfs count="%d">%s</cellXfs>'):format(#styles, table.concat(styles)),
    '<cellStyles count="1"><cellStyle name="Normal" xfId="0" builtinId="0"/></cellStyles></styleSheet>',
  }
end

-- The other parts

---@param ... string The type and the target of each, in turn.
---@return string
local function links(...)
  local given, made = { ... }, {}
  for i = 1, #given // 2 do
    made[i] = ('<Relationship Id="rId%d" Type="%s/%s" Target="%s"/>'):format(i, LINKS, given[2 * i - 1], given[2 * i])
  end
  return ('<Relationships xmlns="%spackage/2006/relationships">%s</Relationships>'):format(SCHEMAS, table.concat(made))
end

---@return string
local function content_types()
  local vendor = "application/vnd.openxmlformats-"
  local part = '<Override PartName="/%s" ContentType="' .. vendor .. 'officedocument.spreadsheetml.%s+xml"/>'
  return table.concat {
    ('<Types xmlns="%spackage/2006/content-types">'):format(SCHEMAS),
    ('<Default Extension="rels" ContentType="%spackage.relationships+xml"/>'):format(vendor),
    '<Default Extension="xml" ContentType="application/xml"/>',
    part:format("xl/workbook.xml", "sheet.main"),
    part:format("xl/styles.xml", "styles"),
    part:format(SHEET_PART, "worksheet"),
    "</Types>",
  }
end

---As csrc/io/zip_packer.h takes them.
---@param sheet string
---@param formats string[]
---@return string
local function contents(sheet, formats)
  local book = '<workbook xmlns="%s" xmlns:r="%s"><sheets><sheet name="%s" sheetId="1" r:id="rId1"/></sheets>'
  local parts = {
    { "[Content_Types].xml", content_types() },
    { "_rels/.rels", links("officeDocument", "xl/workbook.xml") },
    { "xl/workbook.xml", book:format(MAIN, LINKS, escape(sheet)) .. "</workbook>" },
    { "xl/_rels/workbook.xml.rels", links("worksheet", "worksheets/sheet1.xml", "styles", "styles.xml") },
    { "xl/styles.xml", style_sheet(formats) },
  }
  local texts = {}
  for i, part in ipairs(parts) do
    texts[i] = part[1] .. '\0<?xml version="1.0" encoding="UTF-8" standalone="yes"?>\n' .. part[2] .. "\0"
  end
  return table.concat(texts) .. SHEET_PART .. "\0"
end

-- The writer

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
  local formats, styles = usual_formats(), {}
  table.move(own, 1, #own, #typed + 1, typed)
  for i = 2, #typed, 2 do
    styles[i // 2] = style_of(typed[i] --[[@as string]], formats)
  end
  settings.typed, settings.styles, settings.contents = typed, styles, contents(settings.sheet or "Sheet1", formats)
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
  settings.header_style, settings.kept_style = HEADER_STYLE, KEPT_STYLE
  return destination.write(self, "write_xlsx", path, settings)
end
