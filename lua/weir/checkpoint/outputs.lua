-- The files that a run with a checkpoint writes. The checkpoint has the size of each, and a later run cuts off what
-- came after. A file that is to be replaced has a draft that outlasts the process.

local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local errors = require "weir.errors"

---@class weir.private.SavedOutput
---@field is_appended boolean
---@field starts_anew? boolean It is written again from its start in each run.
---@field size integer Of the file or its draft.
---@field tail? integer A hash of the last of those bytes.
---@field left? {size: integer, tail: integer} The same for the file as a run that succeeded left it.

---@class weir.private.Outputs
---@field file weir.private.CheckpointFile
---@field all table<string, weir.private.SavedOutput>
---@field opened table<string, string> The names that this process has opened, by real path.
local Outputs = {}
Outputs.__index = Outputs

---In the checkpoint's folder: each file that was opened for appending, with its size before. It covers those
---that the last save knew nothing of. An entry is the size, a space, the name and a NUL byte.
local LOG = "appended"

---@param file weir.private.CheckpointFile
---@param all table<string, weir.private.SavedOutput>
---@return weir.private.Outputs
function Outputs.new(file, all)
  return setmetatable({ file = file, all = all, opened = {} }, Outputs)
end

---@param name string
---@return string
function Outputs:draft_of(name)
  local real = core.real_path(name)
  local hash = core.hash(real:match("[^/]*$"), core.hash(self.file.path:match("[^/]*$")))
  return ("%s.weir-%016x.part"):format(disk.folder_of(real), hash)
end

---Where its bytes are while the run lasts.
---@param name string
---@return string
function Outputs:path_of(name)
  return self.all[name].is_appended and name or self:draft_of(name)
end

---@param path string
---@param state {size: integer, tail?: integer}
---@return boolean
local function starts_as(path, state)
  if state.size == 0 or core.file_size(path) < state.size then
    return state.size == 0
  end
  local file <close> = disk.open(path, "r")
  return disk.hash_before(file.descriptor, state.size) == state.tail
end

---@param name string
---@param output weir.private.SavedOutput
---@return boolean
local function is_as_left(name, output)
  return core.file_size(name) == output.left.size and starts_as(name, output.left)
end

---Raises unless each file has what the checkpoint says. After a success, others may add to one or take it away.
function Outputs:verify()
  for name, output in pairs(self.all) do
    if not output.left and not starts_as(self:path_of(name), output) then
      disk.refuse_change(name, output.is_appended and "this output has changed" or "its draft has changed or gone")
    elseif output.left and not output.is_appended and output.size > 0 and not is_as_left(name, output) then
      disk.refuse_change(name, "this output, which has the earlier rows, has changed or gone")
    end
  end
end

---After a success, lets go of a file. What is known of it holds for the new name, if that is the same file.
---@param old string
---@param new string
---@return boolean is_same
function Outputs:rename(old, new)
  local output = self.all[old]
  local is_same = output ~= nil and is_as_left(new, output)
  self.all[old], self.all[new] = nil, is_same and output or nil
  return is_same
end

function Outputs:take_back_logged()
  local log <close>, is_settled = io.open(self.file.folder .. "/" .. LOG, "rb"), {}
  for size, name in (log and log:read("a") or ""):gmatch("(-?%d+) ([^\0]*)\0") do
    if not (self.all[name] or is_settled[name]) and size == "-1" then
      disk.remove(name)
    elseif not (self.all[name] or is_settled[name]) then
      disk.cut(name, tonumber(size) --[[@as integer]])
    end
    is_settled[name] = true
  end
end

---Brings each file back to where the checkpoint has it. After a success, that takes back the rows that came only
---because the input had ended; and a draft starts as a copy of its file.
function Outputs:rewind()
  self:take_back_logged()
  for name, output in pairs(self.all) do
    local path, is_copied = self:path_of(name), output.left and not output.is_appended and output.size > 0
    if is_copied then
      disk.call("copy", name, "fs_copyfile", name, path)
    end
    if not (output.left and output.is_appended) or is_as_left(name, output) then
      disk.cut(path, output.size)
    end
    if is_copied then
      disk.sync(path)
      disk.sync(disk.folder_of(path))
    end
    self.all[name], output.left = (not output.left or is_copied) and output or nil, nil
  end
end

---@param name string
function Outputs:log_size(name)
  local path = self.file.folder .. "/" .. LOG
  local log <close> = disk.open(path, "a")
  disk.call("write", path, "fs_write", log.descriptor, ("%d %s\0"):format(core.file_size(name), name), -1)
  disk.call("flush to disk", path, "fs_fsync", log.descriptor)
  disk.sync(self.file.folder)
end

---Whether what is written under a name cannot be taken back.
---@param name string
---@return boolean
local function is_device(name)
  local is_descriptor = name == "-" or name:find("^/dev/std") or name:find("^/dev/fd/") or name:find("^/proc/")
  return is_descriptor and true or core.file_size(name) < 0 and disk.exists(name)
end

---To be called before a file is opened.
---@param caller string
---@param name string
---@param is_appended boolean
---@param starts_anew? boolean
---@return string? draft
---@return boolean is_resumed
function Outputs:claim(caller, name, is_appended, starts_anew)
  local real = core.real_path(name)
  if is_device(name) then
    errors.usage("checkpoint", "%s cannot be saved: %s is not a regular file", caller, name)
  elseif real == core.real_path(self.file.path) then
    errors.usage("checkpoint", "%s is also written by %s; keep the checkpoint elsewhere", name, caller)
  end
  name = self.opened[real] or name
  local is_resumed = self.all[name] ~= nil
  if not self.opened[real] and (starts_anew or not is_resumed) then
    self.all[name] = { is_appended = is_appended, size = 0, starts_anew = starts_anew }
    if is_appended then
      self:log_size(name)
    else
      disk.remove(self:draft_of(name))
    end
  end
  self.opened[real] = name
  return not is_appended and self:draft_of(name) or nil, is_resumed
end

---For a file that is written in place, and from its start unless the checkpoint has it.
---@param name string
function Outputs:keep(name)
  if not is_device(name) then
    self.all[name], self.opened[core.real_path(name)] = self.all[name] or { is_appended = true, size = 0 }, name
  end
end

---Flushes a file to disk, if it has grown, and notes how it is.
---@param path string
---@param state {size: integer, tail?: integer}
local function settle(path, state)
  local size = core.file_size(path)
  if size >= 0 and (size ~= state.size or not state.tail) then
    local file <close> = disk.open(path, "r")
    disk.call("flush to disk", path, "fs_fsync", file.descriptor)
    if not state.tail then
      disk.sync(disk.folder_of(core.real_path(path)))
    end
    state.size, state.tail = size, disk.hash_before(file.descriptor, size)
  end
end

---Once the writers have written all that they had.
function Outputs:save()
  for _, name in pairs(self.opened) do
    if not self.all[name].starts_anew then
      settle(self:path_of(name), self.all[name])
    end
  end
end

---After a success: flushes all to disk, and tells an earlier save how the files were left.
---@param saved weir.private.Saved
function Outputs:conclude(saved)
  saved.renames = {}
  for name, output in pairs(self.all) do
    local left, earlier = { size = 0 }, saved.outputs[name] or { is_appended = output.is_appended, size = 0 }
    settle(self:path_of(name), left)
    saved.outputs[name], earlier.left = (saved.outputs[name] or not output.is_appended) and earlier or nil, left
    saved.renames[#saved.renames + 1] = not output.is_appended and name or nil
  end
end

---Puts drafts in their places, unless that has been done.
---@param names string[]
function Outputs:commit(names)
  local folders = {}
  for _, name in ipairs(names) do
    local draft = self:draft_of(name)
    if core.file_size(draft) >= 0 then
      disk.call("replace", name, "fs_rename", draft, core.real_path(name))
    end
    folders[disk.folder_of(draft)] = true
  end
  for folder in pairs(folders) do
    disk.sync(folder)
  end
end

---For a run that leaves no checkpoint.
function Outputs:discard()
  for name, output in pairs(self.all) do
    if not output.is_appended then
      disk.remove(self:draft_of(name))
    end
  end
end

return Outputs
