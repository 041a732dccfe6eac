-- The files of a reader: how far each has been read, and whether that part is still the same.

local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local packing = require "weir.files.packing"
local run = require "weir.stream.run"
local source = require "weir.files.source"

---One file of a reader. csrc/stream/files/bookmark.c fills in the fields from `is_begun` on.
---@class weir.private.Place
---@field path string
---@field archive? true It is a member of that file, or a sheet.
---@field size integer Of the stored file, before it was read.
---@field stamp? string Of the same, if a change would show in it.
---@field whole? integer The hash of the stored file, if it can be read only from its start.
---@field stretches? {stop: integer, hash: integer}[] Or else of the text that each earlier run read.
---@field is_begun? boolean
---@field is_done? boolean
---@field offset? integer
---@field hashed? integer
---@field hash? integer Of the text from the last stretch up to `hashed`.

local inputs = {}

local SECONDS_FOR_A_STAMP = 2

---A file's times are coarse, so those of one that has just been written may stay the same through another write.
---@param path string
---@return string?
local function stamp_of(path)
  local status = loop.get().fs_stat(path)
  local changed = status and status.ctime
  return changed and os.time() - changed.sec > SECONDS_FOR_A_STAMP
    and ("%d %d %d %d"):format(status.ino, status.size, changed.sec, changed.nsec) or nil
end

---@param pieces weir.Stream
---@param stretches {stop: integer, hash?: integer}[] Gain their hashes as `found`, as far as the pieces go.
local function hash_stretches(pieces, stretches)
  local hasher, offset, number = core.new_hasher(), 0, 1
  run.aside(pieces.any, pieces, function(piece)
    while stretches[number] and piece ~= "" do
      local stretch = stretches[number] --[[@as table]]
      local length = math.min(#piece, stretch.stop - offset)
      local hash = hasher:add(length < #piece and piece:sub(1, length) or piece)
      offset, piece = offset + length, piece:sub(length + 1)
      if offset == stretch.stop then
        stretch.found, hasher, number = hash, core.new_hasher(), number + 1
      end
    end
    return not stretches[number]
  end)
end

---@return nil
local function not_packed() end

---@param place weir.private.Place
---@return integer?
local function hash_whole(place)
  local whole = { stop = place.size, found = place.size == 0 and 0 or nil }
  hash_stretches(source.new("bytes", place.path, { packing_of = not_packed }), { whole })
  return whole.found
end

---@param stage weir.private.Stage
---@param place weir.private.Place
---@return boolean
local function is_unchanged(stage, place)
  if place.stamp and place.stamp == stamp_of(place.path) then
    return true
  elseif place.whole then
    return core.file_size(place.path) == place.size and hash_whole(place) == place.whole
  end
  local options, stretches = { is_text = stage.is_text, encoding = stage.encoding }, {}
  options.packing_of = stage.packing_of or packing.of
  for i, stretch in ipairs(place.stretches) do
    stretches[i] = { stop = stretch.stop, hash = stretch.hash }
  end
  local is_read, err = pcall(hash_stretches, source.new("bytes", place.path, options), stretches)
  for _, stretch in ipairs(stretches) do
    if stretch.found ~= stretch.hash then
      return not (is_read or errors.is(err, "data") or errors.is(err, "usage")) and error(err, 0) or false
    end
  end
  return true
end

---Raises unless what has been read is still the same. A file that has been read to its end may have gone.
---@param stage weir.private.Stage
---@param record weir.private.Record
function inputs.verify(stage, record)
  for _, place in pairs(record.places or {}) do
    local stretches = place.stretches or {}
    if place.hash and place.hashed > (stretches[#stretches] or { stop = 0 }).stop then
      stretches[#stretches + 1] = { stop = place.hashed, hash = place.hash }
    end
    place.stretches, place.hash = stretches, nil
    local is_there = core.file_size(place.path) >= 0
    if is_there and not is_unchanged(stage, place) then
      disk.refuse_change(place.path, "the part of it that was already read has changed")
    elseif not (is_there or place.is_done) then
      disk.refuse_change(place.path, "this input was being read, and has gone")
    end
  end
end

---@param file weir.private.File
---@return weir.private.File
local function header_of(file)
  local copy = { for_header = true }
  for name, value in pairs(file) do
    copy[name] = name ~= "place" and value or nil
  end
  copy.size = 0
  return copy
end

---Of a reader's files, those that are left to read: first the one that an earlier run was in. The file that
---settles the types of a table's columns comes before that, for its header alone.
---@param node weir.private.Node
---@param files weir.private.File[]
---@return weir.private.File[]
function inputs.choose(node, files)
  local left, places, times_named = {}, node.record.places or {}, {}
  node.places = {}
  for _, file in ipairs(files) do
    times_named[file.name] = (times_named[file.name] or 0) + 1
    local key, size = file.name .. "\0" .. times_named[file.name], core.file_size(file.path)
    local place = places[key] or { path = file.path, archive = file.open and true }
    if size < 0 and disk.exists(file.path) then
      errors.usage("checkpoint", "%s cannot be saved: %s is not a regular file", node.name, file.path)
    elseif file.limit and file.limit ~= size then
      errors.usage("checkpoint", "%s cannot be saved: the same run appends to %s", node.name, file.path)
    elseif not place.is_done or node.session.keeps and size ~= place.size then
      table.insert(left, place.is_begun and not place.is_done and 1 or #left + 1, file)
      file.place, node.places[key] = place, { place = place, size = size, stamp = stamp_of(file.path) }
    elseif not place.stamp then
      place.stamp = size == place.size and stamp_of(file.path) or nil
    end
  end
  if node.take_heading and left[1] and left[1] ~= files[1] then
    table.insert(left, 1, header_of(files[1]))
  end
  return left
end

---A file that has grown keeps its old size until the reader has come to it again.
---@param node weir.private.Node
---@param record weir.private.Record
function inputs.save(node, record)
  record.places = record.places or {}
  for key, listed in pairs(node.places or {}) do
    local place = listed.place
    if place.is_begun and (not place.is_done or place.hash or not record.places[key] or place.whole) then
      record.places[key], place.size, place.stamp = place, listed.size, listed.stamp
      place.whole = place.whole or not place.hashed and hash_whole(place) or nil
    end
  end
  record.header, record.types = node.tally.header, node.tally.types
end

---@param node weir.private.Node
---@param record weir.private.Record
function inputs.restore(node, record)
  node.tally.header, node.tally.types = record.header, record.types
end

return inputs
