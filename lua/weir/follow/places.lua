-- Followed files in a checkpoint. A later run knows each by its content, since it may have been rotated meanwhile.

local Followed = require "weir.follow.file"
local config = require "weir.config"
local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local errors = require "weir.errors"
local neighbours = require "weir.follow.neighbours"
local packing = require "weir.files.packing"
local run = require "weir.stream.run"
local source = require "weir.files.source"

---A stored format; see lua/weir/checkpoint/file.lua.
---@class weir.private.FollowedPlace
---@field name string
---@field identity string
---@field born? string When the file was made, which tells it from a later one with its identity.
---@field offset integer
---@field head integer A hash of its first bytes.
---@field tail integer And of those before the offset.
---@field line? integer
---@field notes? string
---@field is_padded? boolean
---@field heading? string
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

---Where a file system has no time of birth, libuv gives that of the last change.
---@param file weir.private.Followed
---@return string born
---@return boolean is_sure
local function birth_of(file)
  local status = file:status()
  local born, changed = status.birthtime, status.ctime
  return born.sec .. "." .. born.nsec, born.sec ~= changed.sec or born.nsec ~= changed.nsec
end

---What was rotated before the first start is not to be read.
---@param node weir.private.Node
---@return integer changed_at Of the newest such file.
local function newest_rotated(node)
  local newest, folders = 0, {}
  for _, name in ipairs(node.is_glob and neighbours.names_of(node.detail) or { node.detail }) do
    for _, neighbour in ipairs(neighbours.of(name, folders)) do
      local is_newer = neighbour.changed_at > newest and neighbours.is_rotation_of(neighbour.base, name)
      newest = is_newer and neighbour.changed_at or newest
    end
  end
  return newest
end

---@param node weir.private.Node
---@param record weir.private.Record
function places.save(node, record)
  node.is_unsaved, node.session.is_hurried = false, not (node.files or record.files)
  if not node.is_started then
    return
  end
  record.files, record.newest = {}, math.max(record.newest or newest_rotated(node), node.newest_gone or 0)
  for _, file in ipairs(node.files) do
    local place = { name = file.name, identity = file.identity, line = file.line, notes = file.notes }
    file:note_heading()
    local born, is_sure = birth_of(file)
    place.born, place.offset, place.is_padded = is_sure and born or nil, position_of(file)
    place.head, place.tail = hashes_of(file, place.offset)
    place.heading, place.lent_header = file.heading, place.offset > 0 and file.lent_header or nil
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
  local is_kin = neighbour.path == place.name or neighbours.is_rotation_of(neighbour.base, place.name)
  if packing.of(neighbour.path) then
    return is_kin and place.offset > 0 and 3 or nil
  elseif neighbour.identity == place.identity and (is_kin or place.offset > 0) then
    return 1
  end
  return place.offset > 0 and (is_kin and 2 or 4) or nil
end

---@param file weir.private.Followed
---@param place {offset: integer, head: integer, tail: integer}
---@return boolean
local function starts_as(file, place)
  local head, tail = hashes_of(file, math.min(place.offset, file.size))
  return file.size >= place.offset and head == place.head and tail == place.tail
end

---@param node weir.private.Node
---@param place weir.private.FollowedPlace
---@param beside weir.private.Neighbour[]
---@param rank integer
---@return weir.private.Followed?
local function find(node, place, beside, rank)
  for i = #beside, 1, -1 do
    local neighbour = beside[i]
    local file = not neighbour.is_taken and rank_of(neighbour, place) == rank and open_neighbour(node, neighbour)
    if file and starts_as(file, place) then
      neighbour.is_taken, file.is_rotated = true, neighbour.path ~= place.name
      return file
    elseif file then
      file:close()
    end
  end
end

---@param node weir.private.Node
---@param neighbour weir.private.Neighbour
---@param name string
---@return weir.private.Followed? file If it is one of that name's, and has been written since the save.
local function open_if_missed(node, neighbour, name)
  local is_new = not neighbour.is_taken and neighbour.changed_at > node.record.newest
  return is_new and neighbours.is_rotation_of(neighbour.base, name) and open_neighbour(node, neighbour) or nil
end

---A file that was empty, or had only its header, starts as its successors do. It is then the oldest that has been
---rotated since, unless that is a mere copy of the one that was found under its name.
---@param node weir.private.Node
---@param place weir.private.FollowedPlace
---@param beside weir.private.Neighbour[]
---@param found weir.private.Followed
---@return weir.private.Followed
local function oldest_like(node, place, beside, found)
  for _, neighbour in ipairs(beside) do
    local file = open_if_missed(node, neighbour, place.name)
    if file then
      local head, tail = hashes_of(file, file.size)
      if starts_as(file, place) and not starts_as(found, { offset = file.size, head = head, tail = tail }) then
        found:close()
        neighbour.is_taken, file.is_rotated = true, true
        return file
      end
      file:close()
    end
  end
  return found
end

---@param file weir.private.Followed
---@param place weir.private.FollowedPlace
local function take_up(file, place)
  file.name, file.is_padded, file.heading = place.name, place.is_padded, place.heading
  file.lent_header = place.offset == 0 and place.heading or place.lent_header
  file.line, file.notes = place.offset > 0 and place.line or nil, place.offset > 0 and place.notes or nil
  file:go_to(place.offset)
end

---A name may have been rotated several times. Those of its files that were written since the save are all new.
---@param node weir.private.Node
---@param name string
---@param beside weir.private.Neighbour[]
local function add_missed(node, name, beside)
  for _, neighbour in ipairs(beside) do
    local file = open_if_missed(node, neighbour, name)
    if file then
      neighbour.is_taken, file.name, node.files[#node.files + 1] = true, name, file
    end
  end
end

---A table that was cut in place keeps its header, and so do the copies that have been made of it since.
---@param node weir.private.Node
---@param place weir.private.FollowedPlace
---@param first integer The number of the first of those copies among the node's files.
local function add_if_cut(node, place, first)
  for _, other in ipairs(node.files) do
    if other.identity == place.identity then
      return
    end
  end
  local file = place.heading and Followed.open(node, place.name)
  if file and file.identity == place.identity and (not place.born or birth_of(file) == place.born) then
    node.files[#node.files + 1] = file
    for number = first, #node.files do
      node.files[number]:lend_header(place.heading)
    end
  elseif file then
    file:close()
  end
end

---Adds the files that the node was following, and their rotated successors.
---@param node weir.private.Node
function places.restore(node)
  local saved, found, folders, rotated, is_known = node.record.files, {}, {}, {}, {}
  for rank = 1, 4 do
    for i, place in ipairs(saved) do
      if not found[i] then
        found[i] = find(node, place, neighbours.of(place.name, folders), rank)
        node.files[#node.files + 1] = found[i] -- so that it is closed, whatever happens
      end
    end
  end
  node.files = {}
  for i, place in ipairs(saved) do
    if found[i] and not found[i].is_rotated then
      found[i] = oldest_like(node, place, neighbours.of(place.name, folders), found[i])
    end
    rotated[#rotated + 1] = (not found[i] or found[i].is_rotated) and place or nil
    node.files[#node.files + 1], is_known[place.name] = found[i], true
  end
  for i, place in ipairs(saved) do
    if found[i] then
      take_up(found[i], place)
    elseif place.offset > 0 then
      local message = "the file that was being followed has gone or changed; any lines that were added to it are lost"
      config.log_error(errors.new("io", message, { file = place.name }))
    end
  end
  for _, place in ipairs(rotated) do
    local first = #node.files + 1
    add_missed(node, place.name, neighbours.of(place.name, folders))
    add_if_cut(node, place, first)
  end
  for _, name in ipairs(node.is_glob and neighbours.names_of(node.detail) or {}) do
    add_missed(node, name, is_known[name] and {} or neighbours.of(name, folders))
  end
end

return places
