-- One followed file: its bytes as it grows, and as it is cut short.

local config = require "weir.config"
local ducts = require "weir.system.duct"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"

---The fields from `seeks` on are shared with csrc/stream/files/follower.c.
---@class weir.private.Followed
---@field node weir.private.Node
---@field name string The one that it had when it was found.
---@field descriptor integer
---@field identity string
---@field offset integer
---@field tail string The last bytes read. If they are no longer there, the file was cut short.
---@field size integer As last seen while the tail was still there.
---@field cut? {offset: integer, tail: string, size: integer} How it was, until a line after the cut has begun.
---@field top? string The first bytes of a table, until its `heading` is known.
---@field heading? string Its header, with the lines above that.
---@field lent_header? string The heading, if a cut has taken it from the file.
---@field owes_header? boolean
---@field is_padded? boolean The last thing that it gave was a line end that the file does not have.
---@field head? integer While it `seeks`: how much of its top has been given.
---@field is_rotated? boolean It had another name when a later run found it.
---@field is_named? boolean A followed name is still its own.
---@field may_have_more? boolean
---@field leaves_at? number Once it has been rotated: when it is given up, unless it grows.
---@field seeks? boolean
---@field dropped? integer
---@field unread? integer|true
---@field line? integer
---@field notes? string
---@field heading_lines? integer
---@field is_over? boolean
local Followed = {}
Followed.__index = Followed

local BLOCK, TAIL = 65536, 256
local HOLE = ("\0"):rep(BLOCK)

---@param status table What luv says of a file.
---@return string
function Followed.identity_of(status)
  return status.dev .. ":" .. status.ino
end

---@param status table
---@return integer nanoseconds
function Followed.changed_at(status)
  return status.mtime.sec * 1000000000 + status.mtime.nsec
end

---@param node weir.private.Node
---@param path string
---@return weir.private.Followed?
---@return string? message
function Followed.open(node, path)
  local uv = loop.get()
  local descriptor, message = uv.fs_open(path, uv.constants.O_RDONLY | uv.constants.O_NONBLOCK, 0)
  local status = descriptor and uv.fs_fstat(descriptor)
  if not status then
    return nil, message
  elseif status.type ~= "file" then
    uv.fs_close(descriptor)
    return nil, "EINVAL: it is not a regular file; read a pipe without `follow`"
  end
  local file = { node = node, name = path, descriptor = descriptor, identity = Followed.identity_of(status) }
  file.offset, file.tail, file.size = 0, "", status.size
  return setmetatable(file, Followed), nil
end

function Followed:close()
  loop.get().fs_close(self.descriptor)
end

---@return table
function Followed:status()
  return loop.get().fs_fstat(self.descriptor)
end

---@param offset integer
---@param length integer
---@return string
function Followed:bytes_at(offset, length)
  return length > 0 and ducts.expect("follow " .. self.name, loop.get().fs_read(self.descriptor, length, offset)) or ""
end

---Whether what it has read last is still there.
---@return boolean
function Followed:has_tail()
  return self.tail == "" or loop.get().fs_read(self.descriptor, #self.tail, self.offset - #self.tail) == self.tail
end

---@param size integer
function Followed:note_size(size)
  self.size = size ~= self.size and self:has_tail() and size or self.size
end

---Goes on from an offset, once the decoder has had the top of the file.
---@param offset integer
function Followed:go_to(offset)
  self.offset, self.tail = offset, self:bytes_at(math.max(offset - TAIL, 0), math.min(offset, TAIL))
  self.seeks = offset > 0 and not self.lent_header
  self.head, self.owes_header = self.seeks and 0 or nil, self.lent_header ~= nil
end

---Passes over all but a last line that is not yet whole.
function Followed:go_to_end()
  local start, whole = self:status().size, ""
  while start > 0 and whole == "" do
    start = math.max(start - BLOCK, 0)
    whole = self:bytes_at(start, BLOCK):match("^.*\n") or ""
  end
  self:go_to(start + #whole)
end

---A writer without O_APPEND goes on at its old offset after a cut, which leaves NUL bytes before it.
---@return boolean has_more
function Followed:pass_hole()
  local bytes = HOLE
  while bytes == HOLE do
    bytes = self:bytes_at(self.offset, BLOCK)
    local text = bytes ~= HOLE and bytes:find(self.node.may_hold_nul and "." or "[^\0]")
    self.offset = self.offset + (text and text - 1 or #bytes)
    if text then
      return true
    end
    scheduler.pause()
  end
  self.offset = 0 -- the next writer may start anywhere
  return false
end

---@param message string
function Followed:report(message)
  config.log_error(errors.new("io", message, { file = self.name }))
end

---@param unread integer
---@param is_torn boolean
function Followed:report_loss(unread, is_torn)
  local lost = unread > 0 and ("at least %d bytes that were not yet read are"):format(unread)
    or is_torn and "its unfinished last line is"
  if lost then
    self:report(("the file was cut short; %s lost"):format(lost))
  end
end

---Whether what follows the hole does not go on from the last byte that was read.
---@return boolean
function Followed:settle_cut()
  local cut = self.cut
  self.cut = nil
  if not cut or cut.offset == self.offset then
    return false
  elseif cut.size <= cut.offset then
    self:report_loss(self.offset - cut.offset, cut.tail:find("[^\r\n]$") ~= nil)
  end
  self.is_padded = false
  self:lend_header(self.heading)
  return true
end

---Keeps the top of a table, for the day that a cut takes it.
function Followed:note_heading()
  if self.node.has_header and not self.heading then
    self.top = not self.cut and self:has_tail() and self:bytes_at(0, BLOCK) or self.top or ""
    local stop = self.heading_lines and 0
    for _ = 1, self.heading_lines or 0 do
      stop = stop and self.top:find("\n", stop + 1, true)
    end
    if stop and stop > 0 then
      self.heading, self.top = self.top:sub(1, self.node.may_hold_nul and stop + stop % 2 or stop), nil
    end
  end
end

---For a file that is to be read from its top, which may have no header.
---@param heading? string
function Followed:lend_header(heading)
  self.heading, self.lent_header, self.owes_header = heading, heading, heading ~= nil
end

---@param text string
---@return string
local function without_mark(text)
  return (text:gsub("^\xEF\xBB\xBF", ""):gsub("\r", ""))
end

---A program whose table is cut seldom writes the header again.
---@return string? header Empty while it is too early to tell.
function Followed:take_lent_header()
  local heading = without_mark(self.lent_header --[[@as string]])
  local header, lines = heading:match("([^\n]*\n)\0?$"), select(2, heading:gsub("\n", ""))
  local start = self.tail == "" and without_mark(self:bytes_at(self.offset, BLOCK)) or nil
  local at = start and ("\n" .. start):find("\n" .. header, 1, true)
  local has_own = start and at and select(2, start:sub(1, at - 1):gsub("\n", "")) < lines
  if start and not has_own and (start == heading:sub(1, #start) or start == header:sub(1, #start)) then
    return ""
  end
  self.owes_header, self.lent_header = false, not has_own and self.lent_header or nil
  return self.lent_header
end

---With an encoding, the decoder cannot tell how many bytes it has left, so it gets none past the offset.
---@return string? bytes Nil once the decoder has had enough.
function Followed:read_head()
  local head = self.head --[[@as integer]]
  if self.seeks then
    local is_capped = self.node.encoding and head < self.offset
    local bytes = self:bytes_at(head, is_capped and math.min(BLOCK, self.offset - head) or BLOCK)
    self.head = head + #bytes
    return bytes
  elseif not self.node.encoding and head - self.dropped > self.offset then
    self:go_to(head - self.dropped)
  end
  self.head, self.seeks = nil, false
end

---@param new string
---@return string
function Followed:after_padding(new)
  local was_padded = self.is_padded and new ~= ""
  self.is_padded = self.is_padded and not was_padded
  if was_padded and not new:find("^\r?\n") then
    self:report("a line was finished after the file had been rotated, and comes in two parts")
  end
  return was_padded and new:gsub("^\r?\n", "", 1) or new
end

---@return string|false bytes Empty if there is nothing new. False drops the line that has begun.
function Followed:read()
  self:note_heading()
  local head = self.head and self:has_tail() and self:read_head()
  if head then
    return head
  elseif self.tail == "" and not self:pass_hole() then
    return ""
  elseif self:settle_cut() then
    return false
  end
  local header = self.owes_header and self:take_lent_header()
  if header then
    return header
  end
  local bytes = self:bytes_at(self.offset - #self.tail, BLOCK)
  if bytes:sub(1, #self.tail) ~= self.tail then
    self.cut = { offset = self.offset, tail = self.tail, size = self.size }
    self:report_loss(self.size - self.offset, false)
    self.offset, self.tail, self.size, self.head, self.seeks = 0, "", 0, nil, false
    return self:read()
  end
  local new = bytes:sub(#self.tail + 1)
  self.offset, self.tail = self.offset + #new, bytes:sub(-TAIL)
  return self:after_padding(new)
end

---Once its writer has moved on: a line end, if its last line has none.
---@return string
function Followed:pad()
  local must_pad = not (self.is_padded or self.head) and self.tail:find("[^\n]$") ~= nil
  self.is_padded = self.is_padded or must_pad
  return must_pad and "\n" or ""
end

return Followed
