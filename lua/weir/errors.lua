-- weir's errors, and their one line of text.

local core = require "weir.core"

---@alias weir.ErrorCode
---| "usage"
---| "data"
---| "callback"
---| "io"
---| "http"
---| "database"
---| "late"
---| "command"
---| "limit"
---| "overflow"
---| "timeout"
---| "quota"
---| "cancelled"
---| "deadlock"

---What a failure raises. `tostring` and `..` give it as one line.
---@class weir.Error
---@field code weir.ErrorCode
---@field message string The cause, without the place.
---@field stage? string The stage or function that failed.
---@field item? any The item that failed, or the raw text of a row that could not be parsed.
---@field file? string The data's file.
---@field line? integer The line on which the row starts.
---@field column? string|integer The column's name, or for JSON the byte in the line.
---@field errno? string The system's name for a failure of I/O, such as "ENOENT", or "EPIPE" for a closed pipe.
---@field status? integer An answer's HTTP status, or a command's exit status: 128 and the number for a signal.
---@field headers? table<string, string> Those of an answer over HTTP.
---@field body? string That answer's.
---@field retry_after? number The milliseconds that its `Retry-After` asks for.
---@field sqlstate? string PostgreSQL's code for a `database` error, such as "23505".
---@field signal? integer The signal that killed a command.
---@field stderr? string The last 16 KiB of a command's standard error.
---@field where? string For wrong usage, the script's own file and line.
local Error = core.Error

local errors = {}

---@param spaces string
---@return string?
local function join_lines(spaces)
  return spaces:find("\n", 1, true) and " "
end

---@param control string
---@return string
local function escape(control)
  return ("\\x%02X"):rep(#control):format(control:byte(1, -1))
end

---@param text string
---@return string
local function on_one_line(text)
  return (text:gsub("%s+", join_lines):gsub("[\0-\31\127]", escape):gsub("\xC2[\x80-\x9F]", escape))
end

---@param err weir.Error
---@return string
function Error.__tostring(err)
  local place = err.file and err.line and err.file .. ":" .. err.line or err.file or err.line and "line " .. err.line
  local cause = err.column and ("column %s: %s"):format(err.column, err.message) or err.message
  if place and err.code ~= "callback" then
    return on_one_line(place .. ": " .. cause)
  end
  place = place or err.where
  return on_one_line((err.stage and err.stage .. ": " or "") .. cause .. (place and " (at " .. place .. ")" or ""))
end

---Any error as one line that is safe on a terminal.
---@param err any
---@return string
function errors.line(err)
  local is_bare_table = type(err) == "table" and not getmetatable(err) and err.message
  return on_one_line(tostring(is_bare_table or err))
end

---@param left any
---@param right any
---@return string
function Error.__concat(left, right)
  return tostring(left) .. tostring(right)
end

---@param code weir.ErrorCode
---@param message string
---@param fields? table Becomes the error.
---@return weir.Error
function errors.new(code, message, fields)
  fields = fields or {}
  fields.code, fields.message = code, message
  return setmetatable(fields, Error)
end

---@param value any
---@param code? weir.ErrorCode
---@return boolean
function errors.is(value, code)
  return getmetatable(value) == Error and (code == nil or value.code == code)
end

-- A sandbox may have no `debug`, and errors then have no `where`.
local getinfo = debug and debug.getinfo or function() end
local own_folder = (getinfo(1, "S") or { source = "" }).source:match("^(.*)errors") or "="

---The innermost place on a stack that is the user's.
---@param thread? thread
---@return string?
function errors.calling_place(thread)
  for level = 1, math.huge do
    local frame = getinfo(thread or coroutine.running(), level, "Sl")
    if not frame then
      return nil
    elseif frame.currentline > 0 and frame.source:sub(1, #own_folder) ~= own_folder then
      return frame.short_src .. ":" .. frame.currentline
    end
  end
end

---Raises a `usage` error.
---@param stage string? The function that was misused.
---@param format string
---@param ... any
function errors.usage(stage, format, ...)
  error(errors.new("usage", format:format(...), { stage = stage, where = errors.calling_place() }))
end

---For the command line: a message handler, for errors at the place where they are raised.
---@type (fun(raised: any): any)?
errors.on_raise = nil

---@param returned boolean
---@param ... any
---@return any ...
local function raise_again(returned, ...)
  if not returned then
    error((...), 0)
  end
  return ...
end

---`f`, under `errors.on_raise` if that is set.
---@param f function
---@return function
function errors.traced(f)
  local on_raise = errors.on_raise
  return on_raise and function(...)
    return raise_again(xpcall(f, on_raise, ...))
  end or f
end

---Adds the likely cause to Lua's complaint that text was compared with a number.
---@param raised any
---@param item any
---@return any
function errors.explain_comparison(raised, item)
  local types = type(raised) == "string" and raised:match("attempt to compare (%a+ with %a+)$")
  local columns = (types == "string with number" or types == "number with string") and core.untyped_numbers(item)
  if not (columns and columns[1]) then
    return raised
  end
  local named = table.concat(columns, ", ", 1, math.min(#columns, 8))
  return ("%s; a CSV column is text until `types` names it, and these still are: %s"):format(raised, named)
end

---Lua calls `weir.null` a userdata.
---@param message string
---@return string
local function explain_null(message)
  local is_about_null = message:find("attempt to %a[%a ]* userdata") or message:find("got light userdata)", 1, true)
  if not is_about_null or message:find("weir.coalesce", 1, true) then
    return message
  end
  return message .. "; the value may be null, for which weir.coalesce gives a default"
end

---What the caller gets for something that a callback raised: a string is wrapped, the rest is not.
---@param raised any
---@param stage string
---@return any
function errors.from_callback(raised, stage)
  if raised == "not enough memory" then
    return errors.new("limit", raised, { stage = stage })
  end
  return type(raised) == "string" and errors.new("callback", explain_null(raised), { stage = stage }) or raised
end

---Calls a function of the core for one result. Its error names the function that the user called.
---@param stage string
---@param f function
---@param ... any
---@return any
function errors.call_as(stage, f, ...)
  local returned, result = pcall(f, ...)
  if not returned then
    result = errors.from_callback(result, stage)
    if errors.is(result) and result.code ~= "cancelled" then
      result.stage = stage
    end
    error(result)
  end
  return result
end

return errors
