-- Values as text that is safe to print on a terminal, and the columns that it takes there.
local core = require "weir.core"

---@class weir
local weir = require "weir.api"

local text = {}

-- First and last code points, and their width.
local RANGES = {
  { 0x0300, 0x036F, 0 },
  { 0x0483, 0x0489, 0 },
  { 0x0591, 0x05BD, 0 },
  { 0x064B, 0x065F, 0 },
  { 0x0E34, 0x0E3A, 0 },
  { 0x0E47, 0x0E4E, 0 },
  { 0x1100, 0x115F, 2 },
  { 0x1160, 0x11FF, 0 },
  { 0x1AB0, 0x1AFF, 0 },
  { 0x1DC0, 0x1DFF, 0 },
  { 0x200B, 0x200D, 0 },
  { 0x20D0, 0x20FF, 0 },
  { 0x231A, 0x231B, 2 },
  { 0x2614, 0x2615, 2 },
  { 0x2705, 0x2705, 2 },
  { 0x2728, 0x2728, 2 },
  { 0x274C, 0x274C, 2 },
  { 0x2B50, 0x2B50, 2 },
  { 0x2E80, 0x303E, 2 },
  { 0x3041, 0x3098, 2 },
  { 0x3099, 0x309A, 0 },
  { 0x309B, 0xA4CF, 2 },
  { 0xAC00, 0xD7A3, 2 },
  { 0xF900, 0xFAFF, 2 },
  { 0xFE00, 0xFE0F, 0 },
  { 0xFE20, 0xFE2F, 0 },
  { 0xFE30, 0xFE6F, 2 },
  { 0xFF01, 0xFF60, 2 },
  { 0xFFE0, 0xFFE6, 2 },
  { 0x1F300, 0x1F64F, 2 },
  { 0x1F680, 0x1F6FF, 2 },
  { 0x1F7E0, 0x1F7EB, 2 },
  { 0x1F900, 0x1FAFF, 2 },
  { 0x20000, 0x3FFFD, 2 },
}

---@param point integer
---@return integer
local function width_of(point)
  for _, range in ipairs(RANGES) do
    if point <= range[2] then
      return point >= range[1] and range[3] or 1
    end
  end
  return 1
end

---The columns that escaped text takes.
---@param escaped string
---@return integer
function text.width(escaped)
  local width = 0
  for _, point in utf8.codes(escaped) do
    width = width + width_of(point)
  end
  return width
end

local NAMED = { [9] = "\\t", [10] = "\\n", [13] = "\\r" }

---Controls, and the marks that break a line or turn its direction.
---@param point integer
---@return boolean
local function is_unsafe(point)
  return point < 0x20
    or point >= 0x7F and point < 0xA0
    or point == 0x200E
    or point == 0x200F
    or point >= 0x2028 and point <= 0x202E
    or point >= 0x2066 and point <= 0x2069
end

---Escapes what a terminal would act on or could not show, and cuts the rest to `most` columns.
---@param raw string
---@param most number
---@return string
function text.escape(raw, most)
  local pieces, width, fitting, at = {}, 0, 0, 1
  while at <= #raw and width <= most do
    local point = utf8.len(raw, at, at) and utf8.codepoint(raw, at)
    local piece = point and utf8.char(point) or raw:sub(at, at)
    at = at + #piece
    if not point or is_unsafe(point) then
      piece = NAMED[point] or #piece == 1 and ("\\x%02X"):format(piece:byte()) or ("\\u{%X}"):format(point)
    end
    pieces[#pieces + 1], width = piece, width + text.width(piece)
    fitting = width < most and #pieces or fitting
  end
  return width <= most and table.concat(pieces) or table.concat(pieces, "", 1, fitting) .. "…"
end

---A value as a cell shows it, before escaping. Floats have every digit, and tables are JSON.
---@param value any
---@return string
function text.of(value)
  if value == nil or value == core.null then
    return value and "null" or ""
  elseif type(value) == "number" or type(value) == "table" and not text.has_own(value) then
    local encoded, json = pcall(weir.to_json, value)
    return encoded and json or tostring(value)
  end
  return tostring(value)
end

---Whether a table says itself how it is shown.
---@param value table
---@return boolean
function text.has_own(value)
  local metatable = getmetatable(value)
  return type(metatable) == "table" and rawget(metatable, "__tostring") ~= nil
end

---@param escaped string
---@param width integer
---@param to_right? boolean
---@return string
function text.pad(escaped, width, to_right)
  local padding = (" "):rep(width - text.width(escaped))
  return to_right and padding .. escaped or escaped .. padding
end

---Escaped words, parted by commas, in lines that fit where they can.
---@param words string[]
---@param room number
---@return string[]
function text.wrap(words, room)
  local lines = {}
  for i, word in ipairs(words) do
    word = i < #words and word .. "," or word
    if lines[1] and text.width(lines[#lines]) + 1 + text.width(word) <= room then
      lines[#lines] = lines[#lines] .. " " .. word
    else
      lines[#lines + 1] = word
    end
  end
  return lines
end

return text
