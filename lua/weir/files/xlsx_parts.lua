-- All the parts of a written workbook but the sheet, which csrc/format/xlsx/encoder.h makes.
local workbook = require "weir.files.workbook"

local SCHEMAS, SHEET_PART = "http://schemas.openxmlformats.org/", "xl/worksheets/sheet1.xml"
local MAIN, LINKS = SCHEMAS .. "spreadsheetml/2006/main", SCHEMAS .. "officeDocument/2006/relationships"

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

---Gives a writer's settings those parts, and the style of each typed column.
---@param settings table
return function(settings)
  local formats, styles = usual_formats(), {}
  for i = 2, #settings.typed, 2 do
    styles[i // 2] = style_of(settings.typed[i], formats)
  end
  settings.styles, settings.header_style, settings.kept_style = styles, HEADER_STYLE, KEPT_STYLE
  settings.contents = contents(settings.sheet or "Sheet1", formats)
end
