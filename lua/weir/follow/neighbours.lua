-- The files beside a followed one, among which rotation puts it away.

local Followed = require "weir.follow.file"
local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local loop = require "weir.task.loop"
local packing = require "weir.files.packing"

local neighbours = {}

---@class weir.private.Neighbour
---@field path string
---@field base string Its name in its folder.
---@field identity string
---@field changed_at integer
---@field is_taken? boolean

---The regular files in the folder of a name, as they were last written.
---@param name string
---@param folders table<string, weir.private.Neighbour[]> Those that have been listed.
---@return weir.private.Neighbour[]
function neighbours.of(name, folders)
  local folder = name:match("^.*/") or ""
  if not folders[folder] then
    local list = {}
    for _, base in ipairs(disk.names_in(folder .. ".")) do
      local status = loop.get().fs_stat(folder .. base)
      list[#list + 1] = status and status.type == "file" and {
        path = folder .. base,
        base = base,
        identity = Followed.identity_of(status),
        changed_at = Followed.changed_at(status),
      } or nil
    end
    table.sort(list, function(a, b)
      return a.changed_at < b.changed_at or a.changed_at == b.changed_at and a.base > b.base
    end)
    folders[folder] = list
  end
  return folders[folder]
end

---Whether rotation could have made one name of the other: app.log.1, app.log.gz or app-2.log of app.log.
---@param base string
---@param name string
---@return boolean
function neighbours.is_rotation_of(base, name)
  local own = name:match("[^/]*$")
  local stem, ending = own:match("^(.+)(%.[^.]*)$")
  local packed, plain = packing.of(base)
  base = plain
  return packed ~= nil and base == own or base:sub(1, #own) == own and base:find("^[._-]%d[%d._T-]*$", #own + 1) ~= nil
    or stem ~= nil and base:sub(1, #stem) == stem and base:match("^[._-]%d[%d._T-]-(%.[^.]*)$", #stem + 1) == ending
end

---The names that a glob stands for now: its matches, and what would match had it not been packed.
---@param glob string
---@return string[]
function neighbours.names_of(glob)
  local names = {}
  for _, pattern in ipairs { glob, glob .. ".*" } do
    local is_matched, matches = pcall(core.glob, pattern)
    for _, path in ipairs(is_matched and matches or {}) do
      local packed, plain = packing.of(path)
      local is_ours = pattern == glob or packed and plain:match("%.[^./]*$") == glob:match("%.[^./]*$")
      names[#names + 1] = is_ours and plain or nil
    end
  end
  return names
end

return neighbours
