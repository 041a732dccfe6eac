-- A checkpoint on disk: its file, and beside it a folder with the lock and the journals.
--
-- The file is a stored format. It has a line with MAGIC and its version, the XXH3 hash of the rest in 8 bytes, and a
-- weir.private.Saved, as csrc/value/stowage.h writes it. The format also takes in what each stage's `save` writes,
-- the journals, and how signature.lua describes a stage. A change to any of those needs a new version, whose reader
-- still takes the files in spec/fixtures. Only a field that a reader can do without may be added within a version.

local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local run = require "weir.stream.run"
---@class weir
local weir = require "weir.api"

---What a stage's part of a run has saved. csrc/stream/run/resumption.c has the counts.
---@class weir.private.Record
---@field stage integer Its number in the signature.
---@field is_class boolean Or else it is that of a chain.
---@field input? integer
---@field output? integer
---@field taken? integer
---@field reported? integer
---@field has_ended? boolean
---@field state? string What its class has saved.
---@field journal_size? integer Of the journal of its output; see csrc/stream/run/journal.h.
---@field [string] any What stages.lua saves for it.

---@class weir.private.Saved
---@field signature weir.private.Signature
---@field keeps boolean
---@field records table<string, weir.private.Record> Under "3" for a run's third part; "3.1.2" is in its first input.
---@field outputs table<string, weir.private.SavedOutput> By name.
---@field sink? string The key of its record.
---@field path? string The file that it writes.
---@field has_succeeded? boolean
---@field renames? string[] Then the outputs whose drafts may have yet to take their places.
---@field result? integer And what the writer returned.

---@class weir.private.CheckpointFile
---@field path string
---@field folder string
---@field descriptor integer The folder's, which has the lock.
---@field bytes? string What the file holds after its checksum.
local File = {}
File.__index = File

local MAGIC, VERSION = "weir checkpoint ", 1

---@param code weir.ErrorCode
---@param message string
function File:refuse(code, message)
  error(errors.new(code, message, { file = self.path, stage = "checkpoint" }))
end

---A run that ends removes its folder, so the one that was locked may no longer be the one with that name.
---@return boolean
function File:try_to_lock()
  local uv = loop.get()
  if not uv.fs_mkdir(self.folder, tonumber("700", 8)) and not uv.fs_stat(self.folder) then
    disk.call("make a folder beside it", self.path, "fs_mkdir", self.folder, tonumber("700", 8))
  end
  self.descriptor = disk.call("open", self.folder, "fs_open", self.folder, "r", 0)
  local is_done, is_locked = pcall(core.try_lock, self.descriptor)
  if is_done and is_locked and uv.fs_fstat(self.descriptor).ino == (uv.fs_stat(self.folder) or {}).ino then
    return true
  end
  uv.fs_close(self.descriptor)
  return not is_done and error(is_locked, 0) or not is_locked and self:refuse("io", "another run has this checkpoint")
    or false
end

---Takes the checkpoint for one run. It is to-be-closed.
---@param path string
---@return weir.private.CheckpointFile
function File.open(path)
  local file = setmetatable({ path = path, folder = core.real_path(path) .. ".held" }, File)
  repeat until file:try_to_lock()
  return file
end

function File:__close()
  loop.get().fs_rmdir(self.folder) -- unless it has anything
  loop.get().fs_close(self.descriptor)
end

---@return weir.private.Saved? saved Unless there is no file.
function File:read()
  if not disk.exists(self.path) then
    return nil
  end
  local file <close> = core.opens_as_regular(self.path) and io.open(self.path, "rb") or nil
  if not file or file:read(#MAGIC) ~= MAGIC then
    return self:refuse("data", "this is not a checkpoint, or it is damaged; remove it or choose another path")
  end
  local version, hash, rest = (file:read("a") or ""):match("^(%d+)\n(........)(.*)")
  if version and tonumber(version) > VERSION then
    self:refuse("data", ("the checkpoint has version %s, and is from a newer weir"):format(version))
  end
  local is_sound, saved = pcall(core.unstow, rest, 0)
  if not (is_sound and tonumber(version) == VERSION and string.unpack("<i8", hash) == core.hash(rest)
    and type(saved) == "table" and type(saved.records) == "table") then
    self:refuse("data", "the checkpoint is damaged; remove it to start again")
  end
  self.bytes = rest
  return saved
end

---What was last read or written, as a new table.
---@return weir.private.Saved
function File:last()
  return core.unstow(self.bytes, 0)
end

---Replaces the file in one step, and returns once that is on disk.
---@param saved weir.private.Saved
function File:write(saved)
  local is_data, bytes = pcall(core.stow, saved)
  if not is_data then
    self:refuse(errors.is(bytes, "limit") and "limit" or "usage", "cannot save the run: " .. errors.line(bytes))
  elseif bytes ~= self.bytes then
    local parts = weir.of(("%s%d\n"):format(MAGIC, VERSION), string.pack("<i8", core.hash(bytes)), bytes)
    local draft, real = self.folder .. "/next", core.real_path(self.path)
    errors.call_as("checkpoint", run.aside, parts.write_bytes, parts, draft)
    disk.sync(draft)
    disk.call("replace", self.path, "fs_rename", draft, real)
    disk.sync(disk.folder_of(real))
    self.bytes = bytes
  end
end

---Empties the folder.
---@param kept? table<string, true> But for these names.
function File:clear_folder(kept)
  for _, name in ipairs(disk.names_in(self.folder)) do
    if not (kept and kept[name]) then
      disk.remove(self.folder .. "/" .. name)
    end
  end
end

function File:remove()
  disk.remove(core.real_path(self.path))
  self:clear_folder()
end

return File
