-- The parts of a workbook that lead to a sheet, and that give its cells their meaning.
local archive = require "weir.files.archive"
local check = require "weir.check"
local config = require "weir.config"
local core = require "weir.core"
local errors = require "weir.errors"
local scheduler = require "weir.task.scheduler"

---What it takes to read one sheet.
---@class weir.private.Workbook
---@field sheet weir.private.Member
---@field name string The sheet's.
---@field others {name: string}[] The other sheets.
---@field strings? weir.private.Member
---@field styles? weir.private.Member
---@field counts_from_1904 boolean

local workbook = {}

-- Real sheets unpack to some 10 times their size, and the dullest to 30.
local MOST_RATIO, ANY_RATIO_UP_TO = 200, 32 << 20
local LONGEST_OUTLINE, MOST_TAGS = 64 << 20, 500000
local LEAST_STRINGS, MOST_STRINGS = 16 << 20, 1 << 30

---The number format of a row of nulls; see LOOK_KEPT. It shows a cell as if it had none.
workbook.KEPT_FORMAT = "General;\\-General;General;@"

---@param opened weir.private.Archive
---@param code weir.ErrorCode
---@param format string
---@param ... any
local function refuse(opened, code, format, ...)
  error(errors.new(code, format:format(...), { file = opened.path }))
end

---@param opened weir.private.Archive
---@param member weir.private.Member
---@return fun(): string|false
function workbook.read_part(opened, member)
  if member.size > ANY_RATIO_UP_TO and member.size // MOST_RATIO > member.packed_size then
    refuse(opened, "limit", "%s unpacks to more than %d times its size", check.describe(member.name), MOST_RATIO)
  end
  return opened:read(member, opened.path)
end

---@param opened weir.private.Archive
---@param member weir.private.Member
---@param part any From `core.xlsx_part`.
---@param visit? fun(tag: table)
local function parse(opened, member, part, visit)
  local read, count = workbook.read_part(opened, member), 0
  repeat
    local bytes = read()
    local is_fed, tags = pcall(part.feed, part, bytes)
    if not is_fed then
      tags = errors.is(tags) and errors.new(tags.code, tags.message, { file = opened.path }) or tags
      error(tags, 0)
    end
    count = count + #tags
    if count > MOST_TAGS then
      refuse(opened, "limit", "%s has more than %d entries", check.describe(member.name), MOST_TAGS)
    end
    for _, tag in ipairs(visit and tags or {}) do
      visit --[[@as function]](tag)
    end
    scheduler.pause()
  until not bytes
end

---Visits the tags of a small part, as { name, depth, attribute = value }.
---@param opened weir.private.Archive
---@param member weir.private.Member?
---@param visit fun(tag: table)
local function outline(opened, member, visit)
  if member and member.size > LONGEST_OUTLINE then
    refuse(opened, "limit", "%s is longer than %d MiB", check.describe(member.name), LONGEST_OUTLINE >> 20)
  elseif member then
    local part <close> = core.xlsx_part((require "weir.xml_core"))
    parse(opened, member, part, visit)
  end
end

---One spelling for the name of a part.
---@param folder string
---@param target string
---@return string
local function resolve(folder, target)
  local steps = {}
  for step in ((target:find("^[/\\]") and "" or folder) .. target):lower():gmatch("[^/\\]+") do
    if step == ".." then
      steps[#steps] = nil
    elseif step ~= "." then
      steps[#steps + 1] = step
    end
  end
  return table.concat(steps, "/")
end

---The parts that a part refers to, by their ids, and the first of each type.
---@param opened weir.private.Archive
---@param parts table<string, weir.private.Member>
---@param name string
---@return table<string, {type: string, name: string}> by_id
---@return table<string, string> by_type
local function follow_links(opened, parts, name)
  local folder, by_id, by_type = name:match("^.*/") or "", {}, {}
  outline(opened, parts[folder .. "_rels/" .. name:sub(#folder + 1) .. ".rels"], function(tag)
    if tag[1] == "Relationship" and tag.Id and tag.Type and tag.Target and #tag.Target + #folder < 1000 then
      local link = { type = tag.Type:match("^.*/(.*)") or "", name = resolve(folder, tag.Target) }
      by_id[tag.Id], by_type[link.type] = link, by_type[link.type] or link.name
    end
  end)
  return by_id, by_type
end

---By default the first that is not hidden. Digits that name no sheet are a position, as the command gives it.
---@param opened weir.private.Archive
---@param sheets table[]
---@param wanted? string|integer
---@return table
local function pick_sheet(opened, sheets, wanted)
  local near = sheets[not wanted and 1 or tonumber(wanted)]
  for number, sheet in ipairs(sheets) do
    if wanted == number or wanted == sheet.name or not wanted and (sheet.state or "visible") == "visible" then
      return sheet
    end
    near = near or type(wanted) == "string" and sheet.name:lower():match("^.*%S") == wanted:lower() and sheet
  end
  if not sheets[1] then
    refuse(opened, "data", "the workbook has no sheet of cells")
  elseif not near then
    refuse(opened, "usage", "there is no sheet %s; the workbook has %s", check.describe(wanted),
      archive.list_names(sheets))
  end
  return near --[[@as table]]
end

---@param opened weir.private.Archive
---@param wanted? string|integer The option `sheet`.
---@return weir.private.Workbook
function workbook.find(opened, wanted)
  local parts, sheets, counts_from_1904 = {}, {}, false
  for _, member in ipairs(opened.members) do
    parts[resolve("", member.name)] = member
  end
  local main = select(2, follow_links(opened, parts, "")).officeDocument or "xl/workbook.xml"
  if not parts[main] or main:find("%.bin$") then
    refuse(opened, "usage", "this is not an xlsx workbook: it holds %s", archive.list_names(opened.members))
  end
  local by_id, by_type = follow_links(opened, parts, main)
  outline(opened, parts[main], function(tag)
    local link = tag[1] == "sheet" and tag.name and by_id[tag.id]
    sheets[#sheets + 1] = link and link.type == "worksheet" and tag or nil
    counts_from_1904 = counts_from_1904 or tag[1] == "workbookPr" and (tag.date1904 == "1" or tag.date1904 == "true")
  end)
  local function part_named(name)
    if name and not parts[name] then
      refuse(opened, "data", "not a valid workbook: it lacks its part %s", check.describe(name))
    end
    return parts[name]
  end
  local picked, others = pick_sheet(opened, sheets, wanted), {}
  for _, other in ipairs(sheets) do
    others[#others + 1] = other ~= picked and other or nil
  end
  local sheet = part_named(by_id[picked.id].name)
  local strings, styles = parts[by_type.sharedStrings], part_named(by_type.styles)
  return {
    sheet = sheet,
    name = picked.name,
    others = others,
    strings = strings,
    styles = styles,
    counts_from_1904 = counts_from_1904,
  }
end

-- The formats that need no entry, by their numbers; those from 27 on are of East Asia and Thailand.
local BUILT_IN_LOOKS = {}
for look, numbers in pairs {
  d = "14 15 16 17 27 28 29 30 31 34 35 36 50 51 52 53 54 55 56 57 58 71 72 73 74 81",
  c = "18 19 20 21 32 33 45 47 75 76 78 80",
  t = "22 77",
  e = "46 79",
} do
  for number in numbers:gmatch("%d+") do
    BUILT_IN_LOOKS[number] = look
  end
end

---A Look of csrc/format/xlsx/options.h.
---@param format string
---@return string
local function look_of(format)
  if format == workbook.KEPT_FORMAT then
    return "k"
  end
  local codes = format:sub(1, 255):lower():gsub('\\"', ""):gsub('"[^"]*"', ""):gsub("[\\_*].", ""):match("^[^;]*")
  if codes:find("%[[hms]+%]") then
    return "e"
  end
  codes = codes:gsub("%[[^%]]*%]", ""):gsub("am/pm", "h"):gsub("s[.,]0+", "s")
  local has_clock = codes:find("[hs]")
  if codes:find("[0#?@]") or codes:find("general") or codes:find("standard") then
    return "n"
  elseif codes:find("[yd]") or codes:find("mmm") or codes:find("m") and not has_clock then
    return has_clock and "t" or "d"
  end
  return has_clock and "c" or "n"
end

---A byte for each style.
---@param opened weir.private.Archive
---@param book weir.private.Workbook
---@return string
function workbook.read_looks(opened, book)
  local own, styles, section = {}, {}, nil
  outline(opened, book.styles, function(tag)
    section = tag[2] == 2 and tag[1] or section
    if section == "numFmts" and tag.numFmtId and tag.formatCode then
      own[tag.numFmtId] = look_of(tag.formatCode)
    elseif section == "cellXfs" and tag[1] == "xf" then
      styles[#styles + 1] = tag.numFmtId or "0"
    end
  end)
  for i, format in ipairs(styles) do
    styles[i] = own[format] or BUILT_IN_LOOKS[format] or "n"
  end
  return table.concat(styles)
end

---Leaves the shared strings in `reader.strings`, to be closed even if this raises.
---@param opened weir.private.Archive
---@param book weir.private.Workbook
---@param reader table
function workbook.read_strings(opened, book, reader)
  local most = math.floor(math.max(LEAST_STRINGS, math.min(config.memory / 4, MOST_STRINGS)))
  reader.strings = core.xlsx_part(require "weir.xml_core", most)
  if book.strings then
    parse(opened, book.strings, reader.strings)
  end
end

return workbook
