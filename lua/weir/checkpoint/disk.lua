-- The few things that a checkpoint does to files. Each failure is an `io` error that names its file.

local core = require "weir.core"
local ducts = require "weir.system.duct"
local errors = require "weir.errors"
local loop = require "weir.task.loop"

local disk = {}

disk.ADVICE = "to start again, remove the checkpoint"

---Calls one of luv's functions on files.
---@param action string Completes "cannot".
---@param path string
---@param name string
---@param ... any
---@return any
function disk.call(action, path, name, ...)
  local is_done, result = pcall(ducts.expect, action, loop.get()[name](...))
  if not is_done then
    result.file, result.stage = path, "checkpoint"
    error(result, 0)
  end
  return result
end

---@param path string
---@param flags string
---@return {descriptor: integer} file It is to-be-closed.
function disk.open(path, flags)
  local descriptor = disk.call("open", path, "fs_open", path, flags, tonumber("600", 8))
  return setmetatable({ descriptor = descriptor }, {
    __close = function()
      loop.get().fs_close(descriptor)
    end,
  })
end

---Flushes a file or a folder to disk.
---@param path string
function disk.sync(path)
  local file <close> = disk.open(path, "r")
  disk.call("flush to disk", path, "fs_fsync", file.descriptor)
end

---@param path string
---@return string
function disk.folder_of(path)
  return path:match("^.*/") or "./"
end

---@param path string
---@param size integer
function disk.cut(path, size)
  if core.file_size(path) > size then
    local file <close> = disk.open(path, "r+")
    disk.call("cut back", path, "fs_ftruncate", file.descriptor, size)
    disk.call("flush to disk", path, "fs_fsync", file.descriptor)
  end
end

---@param path string
---@return boolean
function disk.exists(path)
  return loop.get().fs_stat(path) ~= nil
end

---It need not exist.
---@param path string
function disk.remove(path)
  if loop.get().fs_lstat(path) then
    disk.call("remove", path, "fs_unlink", path)
  end
end

---The names in a folder; none if it cannot be read.
---@param folder string
---@return string[]
function disk.names_in(folder)
  local uv, names = loop.get(), {}
  local listing = uv.fs_scandir(folder)
  for name in listing and uv.fs_scandir_next or next, listing or {} do
    names[#names + 1] = name
  end
  return names
end

---A hash of the bytes just before an offset, by which to know the file again.
---@param descriptor integer
---@param offset integer
---@return integer
function disk.hash_before(descriptor, offset)
  local length = math.min(offset, 256)
  return core.hash(length > 0 and loop.get().fs_read(descriptor, length, offset - length) or "")
end

---Raises for a file that is no longer as the checkpoint has it.
---@param path string
---@param what string
function disk.refuse_change(path, what)
  local message = what .. " since the checkpoint was saved; " .. disk.ADVICE
  error(errors.new("usage", message, { file = path, stage = "checkpoint" }))
end

return disk
