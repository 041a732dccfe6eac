-- Workbooks made by hand, so that the reader meets what weir's own writer never writes.
local workbooks = {}

local CHECKSUMS = {}
for byte = 0, 255 do
  local sum = byte
  for _ = 1, 8 do
    sum = sum >> 1 ~ (sum & 1) * 0xEDB88320
  end
  CHECKSUMS[byte] = sum
end

local function checksum(text)
  local sum = 0xFFFFFFFF
  for i = 1, #text do
    sum = sum >> 8 ~ CHECKSUMS[(sum ~ text:byte(i)) & 255]
  end
  return sum ~ 0xFFFFFFFF
end

--- The bytes of an archive that stores these texts under their names.
function workbooks.zip(parts)
  local front, directory, count = "", "", 0
  for name, text in pairs(parts) do
    local facts = string.pack("<I2I2I2I2I2I4I4I4I2I2", 20, 0, 0, 0, 33, checksum(text), #text, #text, #name, 0)
    directory = directory .. "PK\1\2\20\0" .. facts .. string.pack("<c10I4", "", #front) .. name
    front, count = front .. "PK\3\4" .. facts .. name .. text, count + 1
  end
  return front .. directory .. string.pack("<c8I2I2I4I4I2", "PK\5\6", count, count, #directory, #front, 0)
end

local function link(id, kind, target)
  return ('<Relationship Id="%s" Type="http://x/%s" Target="%s"/>'):format(id, kind, target)
end

--- The numbers of the usual styles.
workbooks.DATE, workbooks.TIMESTAMP, workbooks.CLOCK, workbooks.DURATION = 1, 2, 3, 4

--- The parts of a workbook. `book` lists sheets as { name, rows, state = ... }, with the rows as XML, and may have
--- `strings` as XML, `formats` for the styles from 5 on, and `properties`.
function workbooks.parts(book)
  local parts, sheets, links, codes, styles = {}, {}, {}, {}, {}
  for i, sheet in ipairs(book) do
    sheets[i] = ('<sheet name="%s" state="%s" r:id="s%d"/>'):format(sheet[1], sheet.state or "visible", i)
    links[i] = link("s" .. i, sheet.kind or "worksheet", ("/xl/worksheets/%d.xml"):format(i))
    parts[("xl/worksheets/%d.xml"):format(i)] = "<worksheet><sheetData>" .. sheet[2] .. "</sheetData></worksheet>"
  end
  for i, format in ipairs { 0, 14, 22, 21, 46, table.unpack(book.formats or {}) } do
    local is_own = type(format) == "string"
    codes[i] = is_own and ("<numFmt numFmtId='%d' formatCode='%s'/>"):format(200 + i, format) or ""
    styles[i] = ('<xf numFmtId="%d"/>'):format(is_own and 200 + i or format)
  end
  parts["_rels/.rels"] = "<Relationships>" .. link("b", "officeDocument", "xl/workbook.xml") .. "</Relationships>"
  parts["xl/workbook.xml"] =
    ("<workbook><workbookPr %s/><sheets>%s</sheets></workbook>"):format(book.properties or "", table.concat(sheets))
  parts["xl/_rels/workbook.xml.rels"] = "<Relationships>" .. table.concat(links) .. link("y", "styles", "styles.xml")
    .. link("t", "sharedStrings", "../xl/sharedStrings.xml") .. "</Relationships>"
  parts["xl/styles.xml"] = ('<styleSheet><numFmts>%s</numFmts><cellStyleXfs><xf numFmtId="14"/></cellStyleXfs>'
    .. "<cellXfs>%s</cellXfs></styleSheet>"):format(table.concat(codes), table.concat(styles))
  parts["xl/sharedStrings.xml"] = "<sst>" .. (book.strings or "") .. "</sst>"
  return parts
end

--- Rows as XML. A cell is text, a number, { number, style }, XML that starts with "<c", or false for none.
function workbooks.rows(rows)
  local lines = {}
  for i, row in ipairs(rows) do
    local cells = {}
    for j, cell in ipairs(row) do
      cells[j] = not cell and '<c s="1"/>'
        or type(cell) == "table" and ('<c s="%d"><v>%.17g</v></c>'):format(cell[2], cell[1])
        or type(cell) == "number" and ("<c><v>%.17g</v></c>"):format(cell)
        or cell:find("^<c") and cell
        or ('<c t="inlineStr"><is><t>%s</t></is></c>'):format(cell)
    end
    lines[i] = "<row>" .. table.concat(cells) .. "</row>"
  end
  return table.concat(lines)
end

return workbooks
