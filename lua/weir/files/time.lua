-- Functions of times and money. They are written in csrc/format/cell/functions.c, for lifting to share.

local core = require "weir.core"
local errors = require "weir.errors"
local zones = require "weir.files.zones"

---@class weir
local weir = require "weir.api"

---@param caller string
---@param err weir.Error
---@param zone? any
---@return any nothing
local function raise(caller, err, zone)
  if zone ~= nil then
    zones.check(caller, "the zone", zone)
  end
  err.stage, err.where = caller, errors.calling_place()
  error(err)
end

---A timestamp as text. The default is ISO 8601, with a fraction only if there is one:
---`2026-12-25T08:30:00Z`, or in a zone `2026-12-25T09:30:00+01:00`.
---@param time number Milliseconds since 1970.
---@param format? string With the directives of `"timestamp:..."`.
---@param zone? weir.Zone
---@return string
function weir.format_time(time, format, zone)
  local text, err = core.format_time(time, format, zone)
  return text or raise("format_time", err, zone)
end

---The timestamp of a text, as a `"timestamp"` cell is read: null if it is empty or null, and
---`nil` and a message if it cannot be read.
---@param text string|lightuserdata
---@param format? string What follows the colon in `"timestamp:..."`.
---@param zone? weir.Zone For a text without an offset.
---@return number|lightuserdata|nil time
---@return string? message
function weir.parse_time(text, format, zone)
  local time, fault = core.parse_time(text, format, zone)
  if time == nil then
    return nil, fault
  end
  return time or raise("parse_time", fault, zone)
end

---The timestamp at which the unit starts that holds this one. A week starts on Monday.
---@param time number Milliseconds since 1970.
---@param unit "minute"|"hour"|"day"|"week"|"month"|"quarter"|"year"
---@param zone? weir.Zone
---@return integer
function weir.truncate_time(time, unit, zone)
  local start, err = core.truncate_time(time, unit, zone)
  return start or raise("truncate_time", err, zone)
end

---Rounds a number as it is written, halves away from zero: `round(2.675, 2)` is 2.68. With no
---decimals left, the result is an integer, unless it is a float past 2^53.
---@param x number
---@param digits? integer The decimals to keep: 0 by default, and -2 for hundreds.
---@return number
function weir.round(x, digits)
  local rounded, err = core.round(x, digits)
  return rounded or raise("round", err)
end

for _, name in ipairs { "format_time", "parse_time", "truncate_time", "round" } do
  core.declare_builtin("weir." .. name, weir[name])
end
