-- A temporary copy of a remote file, for the formats that are not read from their start. It has
-- either all of the file, or holes in place of the ranges that have not been fetched.
local config = require "weir.config"
local core = require "weir.core"
local downloads = require "weir.http.download"
local errors = require "weir.errors"
local streams = require "weir.stream.class"

---It is to-be-closed.
---@class weir.private.Copy
---@field request weir.private.Request
---@field file any See csrc/bind/downloads.c.
---@field path string By which it can be opened.
---@field size integer
---@field version? weir.private.Version Unless it is whole.
local Copy = {}
Copy.__index = Copy

local copies = {}

local DISK_BY_FREE_SPACE, FIRST_RANGE = -1, 64 << 10

function Copy:close()
  self.file:close()
end

Copy.__close = Copy.close

---@param self weir.private.Copy
---@param offset integer
---@param bytes string
---@return integer offset After them.
local function write(self, offset, bytes)
  local is_written, err = pcall(self.file.write, self.file, offset, bytes)
  if not is_written then
    local fields = errors.is(err) and { file = self.request.name, errno = err.errno }
    error(fields and errors.new(err.code, err.message, fields) or err, 0)
  end
  return offset + #bytes
end

---Fetches a range of a copy that is not whole.
---@param offset integer
---@param stop integer
---@return string last Its last 8 bytes.
function Copy:fetch(offset, stop)
  offset, stop = math.max(offset, 0), math.min(stop, self.size)
  local last = ""
  if offset < stop then
    local download <close> = downloads.open_range(self.request, self.version, offset, stop)
    for bytes in download.read, download do
      offset, last = write(self, offset, bytes), (last .. bytes:sub(-8)):sub(-8)
    end
  end
  return last
end

---Drops all that has been fetched.
function Copy:clear()
  self.file:clear(self.size)
end

---For a server that packs even what it was asked not to.
---@param download weir.private.Download
---@param codec lightuserdata
---@return weir.Stream
local function unpacked(download, codec)
  local file = { name = download.request.name, size = -1, codec = codec }
  function file.open()
    return function()
      return download:read() or false
    end
  end
  local stage = { name = download.request.caller, class = core.stages.reader, kind = "reader", threads = 1 }
  stage.format = core.formats.bytes
  function stage.list_files()
    return { file }
  end
  return streams.source(stage)
end

---@param self weir.private.Copy
---@param by_ranges? boolean
local function fill(self, by_ranges)
  local download <close> = downloads.open(self.request, by_ranges and FIRST_RANGE or nil)
  local _, codec = download.exchange:packing()
  local is_partial, offset = download.is_range and download.stop < download.version.size, 0
  if codec and is_partial then
    download:close()
    return fill(self)
  elseif codec then
    unpacked(download, codec):each(function(bytes)
      offset = write(self, offset, bytes)
    end)
  else
    for bytes in download.read, download do
      offset = write(self, offset, bytes)
    end
  end
  self.size, self.version = is_partial and download.version.size or offset, is_partial and download.version or nil
end

---@param request weir.private.Request
---@param by_ranges? boolean Fetches only the file's start, if the server allows that.
---@return weir.private.Copy
function copies.open(request, by_ranges)
  local copy = setmetatable({ request = request, file = core.new_copy(config.disk or DISK_BY_FREE_SPACE) }, Copy)
  local is_open, err = pcall(fill, copy, by_ranges)
  if not is_open then
    copy:close()
    error(err, 0)
  end
  copy.path = copy.file:path()
  return copy
end

return copies
