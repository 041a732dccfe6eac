-- The first byte says which part of a workbook the rest is, or that it overwrites a stretch of the whole file.
-- It also picks the options, or that the rows are written and read again.
local common = dofile "spec/fuzz/common.lua"
local weir = require "weir"
local workbooks = dofile "spec/files/workbooks.lua"

local path, copy = common.scratch .. ".xlsx", common.scratch .. "-copy.xlsx"
local OPTIONS = {
  { title = false }, { header = false, skip = 1 }, { header = { "a", "b" }, skip_last = 1, null = "#N/A" },
  { types = { "timestamp", "scaled:2" }, zone = "Europe/Berlin" }, { types = { "text", "date" }, keep_blank = true },
}
local ROWS = workbooks.rows { { "a", "b" }, { '<c t="s"><v>0</v></c>', { 46381.5, 5 } } }
local NAMES = { "xl/worksheets/1.xml", "xl/sharedStrings.xml", "xl/styles.xml", "xl/workbook.xml", "_rels/.rels",
  "xl/_rels/workbook.xml.rels" }

local function make(choice, text)
  local book = { { "Data", choice >= 8 and text or ROWS }, strings = "<si><t>s</t></si><si/>", formats = { "d h" } }
  local parts = workbooks.parts(book)
  if NAMES[choice] then
    parts[NAMES[choice]] = text
  end
  local whole = workbooks.zip(parts)
  if choice ~= 7 or #text < 2 then
    return whole
  end
  local at = string.unpack("<I2", text) % #whole
  return whole:sub(1, at) .. text:sub(3) .. whole:sub(at + #text - 1)
end

return function(bytes)
  local first = bytes:byte() or 0
  assert(io.open(path, "wb")):write(make(first % 16, bytes:sub(2))):close()
  local options = OPTIONS[first // 16 % #OPTIONS + 1]
  if first % 16 ~= 15 then
    return common.outcome(weir.xlsx(path, options):on_error("skip"):take(20))
  end
  local rows = weir.xlsx(path, { skip = options.skip })
  local outcome, is_good = common.outcome(rows)
  if is_good and not outcome:find('[{,]"[%d_]*":') and pcall(rows.write_xlsx, rows, copy) then
    common.assert_same("what was written and what is read", outcome, common.outcome(weir.xlsx(copy, { title = false })))
  end
end
