-- Followed files in a checkpoint. A later run knows each by its content, since it may have been rotated meanwhile.

local Followed = require "weir.follow.file"
local config = require "weir.config"
local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local packing = require "weir.files.packing"
local run = require "weir.stream.run"
local source = require "weir.files.source"

---A stored format; see lua/weir/checkpoint/file.lua.
---@class weir.private.FollowedPlace
---@field name string
---@field identity string
---@field offset integer
---@field head integer A hash of its first bytes.
---@field tail integer And of those before the offset.
---@field line? integer
---@field notes? string
---@field is_padded? boolean
---@field first_line? string
---@field lent_header? string

local places = {}

local HEAD = 1024

---@param file weir.private.Followed
---@return integer offset Of the first byte that is no part of an item that was given.
---@return boolean? is_padded
local function position_of(file)
  local unread = file.unread or 0
  if file.cut or not file:has_tail() then
    return 0
  elseif file.head or file.owes_header then
    return file.offset
  elseif unread == true then
    return file.lent_header and file.offset or 0
  end
  return math.max(file.offset - unread + (file.is_padded and unread > 0 and 1 or 0), 0), file.is_padded and unread == 0
end

---@param file weir.private.Followed
---@param offset integer
---@return integer
---@return integer
local function hashes_of(file, offset)
  return core.hash(file:bytes_at(0, math.min(offset, HEAD))), disk.hash_before(file.descriptor, offset)
end

---@param node weir.private.Node
---@param record weir.private.Record
function places.save(node, record)
  node.is_unsaved, node.session.is_hurried = false, not (node.files or record.files)
  if not node.is_started then
    return
  end
  record.files, record.newest = {}, math.max(record.newest or 0, node.newest_gone or 0)
  for _, file in ipairs(node.files) do
    local place = { name = file.name, identity = file.identity, line = file.line, notes = file.notes }
    place.offset, place.is_padded = position_of(file)
    place.head, place.tail = hashes_of(file, place.offset)
    place.first_line, place.lent_header = file.first_line, place.offset > 0 and file.lent_header or nil
    record.files[#record.files + 1] = not file.is_over and place or nil
    record.newest = math.max(record.newest, Followed.changed_at(file:status()))
  end
end

---A packed file, as a temporary one that is not.
---@param node weir.private.Node
---@param path string
---@return weir.private.Followed?
local function open_unpacked(node, path)
  local copy = node.session.file.folder .. "/unpacked"
  local bytes = source.new("bytes", path, {})
  local is_whole, err = pcall(run.aside, bytes.write_bytes, bytes, copy)
  if not (is_whole or errors.is(err, "data") or errors.is(err, "usage")) then
    error(err, 0)
  end
  local file = is_whole and Followed.open(node, copy) or nil
  disk.remove(copy)
  return file
end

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
local function neighbours_of(name, folders)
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

---Whether rotation could have made one name of the other: app.log.1, app.log-20260101.gz or app-2.log of app.log.
---@param base string
---@param name string
---@return boolean
local function is_rotation_of(base, name)
  local own = name:match("[^/]*$")
  local stem, ending = own:match("^(.+)(%.[^.]*)$")
  base = select(2, packing.of(base)) or base
  return base:sub(1, #own) == own and base:find("^[._-]%d[%d._T-]*$", #own + 1) ~= nil
    or stem ~= nil and base:sub(1, #stem) == stem and base:match("^[._-]%d[%d._T-]-(%.[^.]*)$", #stem + 1) == ending
end

---@param node weir.private.Node
---@param neighbour weir.private.Neighbour
---@return weir.private.Followed?
local function open_neighbour(node, neighbour)
  local file = (packing.of(neighbour.path) and open_unpacked or Followed.open)(node, neighbour.path)
  if file then
    file.identity = neighbour.identity
  end
  return file
end

---How likely a neighbour is to be the file, from 1 on; or nil if it cannot be.
---@param neighbour weir.private.Neighbour
---@param place weir.private.FollowedPlace
---@return integer?
local function rank_of(neighbour, place)
  local is_kin = neighbour.path == place.name or is_rotation_of(neighbour.base, place.name)
  if packing.of(neighbour.path) then
    return is_kin and place.offset > 0 and 3 or nil
  elseif neighbour.identity == place.identity and (is_kin or place.offset > 0) then
    return 1
  end
  return place.offset > 0 and (is_kin and 2 or 4) or nil
end

---@param node weir.private.Node
---@param place weir.private.FollowedPlace
---@param neighbours weir.private.Neighbour[]
---@param rank integer
---@return weir.private.Followed?
local function find(node, place, neighbours, rank)
  for i = #neighbours, 1, -1 do
    local neighbour = neighbours[i]
    local file = not neighbour.is_taken and rank_of(neighbour, place) == rank and open_neighbour(node, neighbour)
    if file then
      local head, tail = hashes_of(file, math.min(place.offset, file.size))
      if file.size >= place.offset and head == place.head and tail == place.tail then
        neighbour.is_taken, file.is_rotated = true, neighbour.path ~= place.name
        return file
      end
      file:close()
    end
  end
end

---@param file weir.private.Followed
---@param place weir.private.FollowedPlace
local function take_up(file, place)
  file.name, file.is_padded, file.first_line, file.lent_header = place.name, place.is_padded, place.first_line,
    place.lent_header
  file.line, file.notes = place.offset > 0 and place.line or nil, place.offset > 0 and place.notes or nil
  file:go_to(place.offset)
end

---A name may have been rotated several times. Those of its files that were written since the save are all new.
---@param node weir.private.Node
---@param name string
---@param neighbours weir.private.Neighbour[]
local function add_missed(node, name, neighbours)
  for _, neighbour in ipairs(neighbours) do
    local is_new = not neighbour.is_taken and neighbour.changed_at > node.record.newest
    local file = is_new and is_rotation_of(neighbour.base, name) and open_neighbour(node, neighbour)
    if file then
      neighbour.is_taken, file.name, node.files[#node.files + 1] = true, name, file
    end
  end
end

---Adds the files that the node was following, and their rotated successors.
---@param node weir.private.Node
function places.restore(node)
  local saved, found, folders, rotated = node.record.files, {}, {}, {}
  for rank = 1, 4 do
    for i, place in ipairs(saved) do
      if not found[i] then
        found[i] = find(node, place, neighbours_of(place.name, folders), rank)
        node.files[#node.files + 1] = found[i] -- so that it is closed, whatever happens
      end
    end
  end
  node.files = {}
  for i, place in ipairs(saved) do
    rotated[#rotated + 1] = (not found[i] or found[i].is_rotated) and place.name or nil
    node.files[#node.files + 1] = found[i]
  end
  for i, place in ipairs(saved) do
    if found[i] then
      take_up(found[i], place)
    elseif place.offset > 0 then
      local message = "the file that was being followed has gone or changed; any lines that were added to it are lost"
      config.log_error(errors.new("io", message, { file = place.name }))
    end
  end
  for _, name in ipairs(rotated) do
    add_missed(node, name, neighbours_of(name, folders))
  end
end

return places
