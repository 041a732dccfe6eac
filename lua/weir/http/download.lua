-- The bytes of a remote file, or of a range of it. Where they are cut short they go on by a range,
-- if the server shows that the file is still the same.
local exchanges = require "weir.http.exchange"
local http = require "weir.http_core"
local requests = require "weir.http.request"

---What tells one state of a file from another.
---@class weir.private.Version
---@field validator? string For If-Range, if the server gave one that is strong enough.
---@field marks string All that must not differ.
---@field size? integer

---It is to-be-closed.
---@class weir.private.Download
---@field request weir.private.Request
---@field exchange weir.private.Exchange
---@field version weir.private.Version
---@field is_range boolean The server gave a part, as it was asked to.
---@field offset integer Of the next byte.
---@field stop? integer The offset after the last byte, if that is known.
---@field asked_at integer The offset at which this exchange began.
local Download = {}
Download.__index = Download

local downloads = {}

---@param digits? string
---@return integer?
local function as_count(digits)
  return digits and #digits <= 18 and math.tointeger(tonumber(digits)) or nil
end

---A weak tag allows other bytes, and so does a date within a second of the answer (RFC 9110, 8.8).
---@param headers table<string, string>
---@return string?
local function validator_of(headers)
  if headers.etag and not headers.etag:find("^W/") then
    return headers.etag
  end
  local changed, now = http.parse_date(headers["last-modified"] or ""), http.parse_date(headers.date or "")
  return not headers.etag and changed and now and now > changed and headers["last-modified"] or nil
end

---@param exchange weir.private.Exchange
---@return weir.private.Version
---@return integer? first The offset of a part.
local function version_of(exchange)
  local headers = exchange.headers
  local marks = (headers.etag or headers["last-modified"] or "") .. "\n" .. (headers["content-encoding"] or "")
  local version = { validator = validator_of(headers), marks = marks }
  if exchange.status == 206 then
    local first, size = (headers["content-range"] or ""):match("^bytes (%d+)%-%d+/(%d*)")
    version.size = as_count(size)
    return version, as_count(first)
  end
  local is_sized = exchange.status ~= 204 and not headers["transfer-encoding"]
  version.size = is_sized and as_count(headers["content-length"]) or nil
  return version
end

function Download:close()
  if self.exchange then
    self.exchange:close()
  end
end

Download.__close = Download.close

---Asks for the bytes that are left.
---@param self weir.private.Download
---@return boolean is_same Whether the server gives just those, of the same file.
local function ask_for_rest(self)
  local range, known = ("bytes=%d-%s"):format(self.offset, self.stop and self.stop - 1 or ""), self.version
  self:close()
  self.exchange = exchanges.open(requests.with_headers(self.request, { Range = range, ["If-Range"] = known.validator }))
  if self.exchange.status >= 300 and self.exchange.status ~= 416 then
    self.exchange:refuse()
  end
  local version, first = version_of(self.exchange)
  self.asked_at, self.stop = self.offset, self.stop or version.size
  return first == self.offset and self.stop ~= nil and version.marks == known.marks
    and (known.size or version.size) == version.size
end

---Each exchange must bring some bytes, so this cannot go on for ever.
---@param self weir.private.Download
---@param errno? string
local function resume(self, errno)
  local why
  if not self.version.validator then
    why = "the server cannot show that the file is unchanged"
  elseif self.offset == self.asked_at then
    why = "the server sends no more"
  else
    local is_same, failure = exchanges.try(ask_for_rest, self)
    why = failure and "asking for the rest failed: " .. failure.message
      or not is_same and "the file has changed, or the server gives no ranges"
  end
  if why then
    self.exchange:raise("io", ("the answer was cut short after %d bytes, and %s"):format(self.offset, why), {
      errno = errno,
    })
  end
end

---The next bytes; nil after the last.
---@return string?
function Download:read()
  while true do
    local bytes, failure = exchanges.try(self.exchange.read, self.exchange)
    if failure and failure.code ~= "io" then
      error(failure)
    elseif bytes then
      self.offset = self.offset + #bytes
      if self.stop and self.offset > self.stop then
        self.exchange:raise("io", "the server sent more bytes than it was asked for")
      end
      return bytes
    elseif self.offset == self.stop or not (failure or self.stop) then
      return nil
    end
    resume(self, failure and failure.errno)
  end
end

---@param self weir.private.Download
---@param length? integer
local function begin(self, length)
  local headers = length and { Range = ("bytes=0-%d"):format(length - 1) } or {}
  self.exchange = exchanges.open(requests.with_headers(self.request, headers))
  local version, first = version_of(self.exchange)
  self.is_range = length ~= nil and self.exchange.status == 206
  local is_usable = first == 0 and version.size and (version.validator or version.size <= (length or 0))
  if length and (self.exchange.status == 416 or self.is_range and not is_usable) then
    self:close()
    return begin(self)
  elseif self.exchange.status >= 300 then
    self.exchange:refuse()
  elseif self.exchange.status == 206 and not length then
    version = self.request.headers.range and { marks = "" } or self.exchange:refuse("though no range was asked for")
  end
  self.version, self.stop = version, self.is_range and math.min(length or 0, version.size) or version.size
end

---@param download table
---@param start fun(download: weir.private.Download, ...: any)
---@param ... any
---@return weir.private.Download
local function open(download, start, ...)
  local is_open, err = pcall(start, setmetatable(download, Download), ...)
  if not is_open then
    download:close()
    error(err, 0)
  end
  return download
end

---Starts on a file. With a `length` it gets only so many bytes, if others can be had by ranges.
---@param request weir.private.Request
---@param length? integer
---@return weir.private.Download
function downloads.open(request, length)
  return open({ request = request, offset = 0, asked_at = 0 }, begin, length)
end

---Starts on a range of a file whose version is known.
---@param request weir.private.Request
---@param version weir.private.Version
---@param offset integer
---@param stop integer
---@return weir.private.Download
function downloads.open_range(request, version, offset, stop)
  return open({ request = request, version = version, offset = offset, stop = stop }, function(self)
    if not ask_for_rest(self) then
      self.exchange:raise("io", "the file changed while it was being read")
    end
  end)
end

return downloads
