-- The bytes of a file that grows, is cut short or is replaced by another of the same name.
local appending = require "weir.files.appending"
local config = require "weir.config"
local core = require "weir.core"
local ducts = require "weir.system.duct"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---One of the files that have had the name.
---@class weir.private.Followed
---@field descriptor integer
---@field identity string
---@field offset integer
---@field tail string The last bytes read. If they are no longer there, the file was cut short.
---@field size integer As last seen while the tail was still there.
---@field cut? {offset: integer, tail: string, size: integer} How it was, until a line after the cut has begun.

local BLOCK, TAIL = 65536, 256
local HOLE = ("\0"):rep(BLOCK)

-- Network file systems report no changes.
local MS_BETWEEN_LOOKS = 1000

---@param node weir.private.Node
---@param result any
---@param message? string
---@return any
local function expect(node, result, message)
  return ducts.expect("follow " .. node.detail, result, message)
end

---@param file weir.private.Followed
---@param size integer
local function note_size(file, size)
  if size ~= file.size and loop.get().fs_read(file.descriptor, #file.tail, file.offset - #file.tail) == file.tail then
    file.size = size
  end
end

---Opens the file that has the name now, if it is a new one. That is done at once, so that it is not
---missed if it is rotated away before its turn.
---@param node weir.private.Node
---@return any opened
---@return string? message
local function look(node)
  local uv, files = loop.get(), node.files
  local descriptor, message = uv.fs_open(node.detail, uv.constants.O_RDONLY | uv.constants.O_NONBLOCK, 0)
  if not descriptor then
    return nil, message
  end
  local status = uv.fs_fstat(descriptor)
  local identity = status.dev .. ":" .. status.ino
  if status.type ~= "file" then
    uv.fs_close(descriptor)
    return nil, "EINVAL: it is not a regular file; read a pipe without `follow`"
  elseif files[1] and files[#files].identity == identity then
    note_size(files[#files], status.size)
    return uv.fs_close(descriptor)
  end
  files[#files + 1] = { descriptor = descriptor, identity = identity, offset = 0, tail = "", size = status.size }
  return true
end

---Passes over all but a last line that is not yet whole.
---@param node weir.private.Node
local function go_to_end(node)
  local file = node.files[1]
  local start, whole = loop.get().fs_fstat(file.descriptor).size, ""
  while start > 0 and whole == "" do
    start = math.max(start - BLOCK, 0)
    whole = expect(node, loop.get().fs_read(file.descriptor, BLOCK, start)):match("^.*\n") or ""
  end
  file.offset, file.tail = start + #whole, whole:sub(-TAIL)
end

---@param node weir.private.Node
local function start(node)
  local uv = loop.get()
  node.files, node.handles, node.readers = {}, { uv.new_timer() }, wait.line()
  appending.follow(node, node.detail)
  expect(node, look(node))
  if node.from == "end" then
    go_to_end(node)
  end
  local on_change = loop.protect(function()
    look(node)
    node.readers:serve()
  end)
  node.handles[1]:start(MS_BETWEEN_LOOKS, MS_BETWEEN_LOOKS, on_change)
  for _, path in ipairs { node.detail, uv.fs_realpath(node.detail) } do
    table.insert(node.handles, uv.new_fs_event())
    node.handles[#node.handles]:start(path:match("^.*/") or ".", {}, on_change)
  end
end

---A line end, if the last line of a file had none: the next file must not continue that line.
---@param file weir.private.Followed
---@return string
local function ending_of(file)
  return file.tail:find("[^\n]$") and "\n" or ""
end

---A writer without O_APPEND goes on at its old offset after a cut, which leaves NUL bytes before it.
---@param node weir.private.Node
---@param file weir.private.Followed
---@return boolean has_more
local function pass_hole(node, file)
  local bytes = HOLE
  while bytes == HOLE do
    bytes = expect(node, loop.get().fs_read(file.descriptor, BLOCK, file.offset))
    local text = bytes ~= HOLE and bytes:find(node.may_hold_nul and "." or "[^\0]")
    file.offset = file.offset + (text and text - 1 or #bytes)
    if text then
      return true
    end
    scheduler.pause()
  end
  file.offset = 0 -- the next writer may start anywhere
  return false
end

---@param node weir.private.Node
---@param unread integer
---@param is_torn boolean
local function report_loss(node, unread, is_torn)
  local lost = unread > 0 and ("at least %d bytes that were not yet read are"):format(unread)
    or is_torn and "its unfinished last line is"
  if lost then
    config.log_error(errors.new("io", ("the file was cut short; %s lost"):format(lost), { file = node.detail }))
  end
end

---Whether what follows the hole does not go on from the last byte that was read.
---@param node weir.private.Node
---@param file weir.private.Followed
---@return boolean
local function settle_cut(node, file)
  local cut = file.cut
  file.cut = nil
  if not cut or cut.offset == file.offset then
    return false
  elseif cut.size <= cut.offset then
    report_loss(node, file.offset - cut.offset, cut.tail:find("[^\r\n]$") ~= nil)
  end
  return true
end

---@param node weir.private.Node
---@param file weir.private.Followed
---@return string|false bytes Empty if there is nothing new. False drops the line that has begun.
local function read_on(node, file)
  if file.tail == "" and not pass_hole(node, file) then
    return ""
  elseif settle_cut(node, file) then
    return false
  end
  local bytes = expect(node, loop.get().fs_read(file.descriptor, BLOCK, file.offset - #file.tail))
  if bytes:sub(1, #file.tail) ~= file.tail then
    file.cut = { offset = file.offset, tail = file.tail, size = file.size }
    report_loss(node, file.size - file.offset, false)
    file.offset, file.tail, file.size = 0, "", 0
    return read_on(node, file)
  end
  local new = bytes:sub(#file.tail + 1)
  file.offset, file.tail = file.offset + #new, bytes:sub(-TAIL)
  return new
end

---The writer goes on in the old file until it has opened the new one, which shows by its first byte.
---@param node weir.private.Node
---@return boolean
local function has_moved_on(node)
  for i = 2, #node.files do
    if loop.get().fs_fstat(node.files[i].descriptor).size > 0 then
      return true
    end
  end
  return false
end

---@param node weir.private.Node
---@return string|false
local function next_bytes(node)
  if not node.files then
    start(node)
  end
  while true do
    look(node)
    local is_over = has_moved_on(node)
    local bytes = read_on(node, node.files[1])
    if bytes == "" and is_over then
      local old = table.remove(node.files, 1)
      loop.get().fs_close(old.descriptor)
      old.offset = -1
      bytes = not settle_cut(node, old) and ending_of(old)
    elseif bytes == "" then
      node.readers:wait("more of " .. node.detail)
    end
    if bytes ~= "" then
      return bytes
    end
  end
end

---@param node weir.private.Node
local function close(node)
  for _, handle in ipairs(node.handles or {}) do
    loop.close(handle)
  end
  for _, file in ipairs(node.files or {}) do
    loop.get().fs_close(file.descriptor)
  end
  loop.finish_closing()
end

---@param path string
---@param options weir.LinesOptions
---@return weir.Stream
return function(path, options)
  local stage = { name = "follow", detail = path, from = options.follow, next = next_bytes, close = close }
  stage.class, stage.may_hold_nul = core.stages.generator, (options.encoding or ""):upper():find("^U.*[246]") ~= nil
  return streams.source(stage)
end
