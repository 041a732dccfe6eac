-- The bytes of a file that grows, is cut short or is replaced by another of the same name.
local core = require "weir.core"
local ducts = require "weir.system.duct"
local loop = require "weir.task.loop"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---One of the files that have had the name.
---@class weir.private.Followed
---@field descriptor integer
---@field identity string
---@field offset integer
---@field tail string The last bytes read. If they are no longer there, the file was cut short.

local BLOCK, TAIL = 65536, 256

-- Network file systems report no changes.
local MS_BETWEEN_LOOKS = 1000

---@param node weir.private.Node
---@param result any
---@param message? string
---@return any
local function expect(node, result, message)
  return ducts.expect("follow " .. node.detail, result, message)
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
    return uv.fs_close(descriptor)
  end
  files[#files + 1] = { descriptor = descriptor, identity = identity, offset = 0, tail = "" }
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

---@param node weir.private.Node
---@param file weir.private.Followed
---@return string bytes Empty if there is nothing new.
local function read_on(node, file)
  local bytes = expect(node, loop.get().fs_read(file.descriptor, BLOCK, file.offset - #file.tail))
  if bytes:sub(1, #file.tail) ~= file.tail then
    local ending = ending_of(file)
    file.offset, file.tail = 0, ""
    return ending .. read_on(node, file)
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
---@return string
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
      bytes = ending_of(old)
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
---@param from "start"|"end"
---@return weir.Stream
return function(path, from)
  local stage = { name = "follow", detail = path, from = from, next = next_bytes, close = close }
  stage.class = core.stages.generator
  return streams.source(stage)
end
