-- The files of a reader: how far each has been read, and which are left.

local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local errors = require "weir.errors"
local recognition = require "weir.checkpoint.recognition"

---One file of a reader. csrc/stream/files/bookmark.c fills in the fields from `is_begun` on.
---@class weir.private.Place
---@field path string
---@field archive? true It is a member of that file, or a sheet.
---@field size integer Of the stored file, before it was read.
---@field stamp? string Of the same, if a change would show in it.
---@field identity? string
---@field was_gone? true
---@field whole? integer The hash of the stored file, if it can be read only from its start.
---@field stretches? {stop: integer, hash: integer}[] Or else of the text that each earlier run read.
---@field is_begun? boolean
---@field is_done? boolean
---@field offset? integer
---@field hashed? integer
---@field hash? integer Of the text from the last stretch up to `hashed`.

local inputs = {}

---@param stage weir.private.Stage
---@param record weir.private.Record
function inputs.verify(stage, record)
  for _, place in pairs(record.places or {}) do
    local stretches = place.stretches or {}
    if place.hash and place.hashed > (stretches[#stretches] or { stop = 0 }).stop then
      stretches[#stretches + 1] = { stop = place.hashed, hash = place.hash }
    end
    place.stretches, place.hash = stretches, nil
  end
  record.places = record.places and recognition.verify(stage, record.places)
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
      file.place, place.identity = place, recognition.identity_of(file.path)
      node.places[key] = { place = place, size = size, stamp = recognition.stamp_of(file.path) }
    elseif not place.stamp then
      place.stamp = size == place.size and recognition.stamp_of(file.path) or nil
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
      place.whole = place.whole or not place.hashed and recognition.hash_whole(place.path, place.size) or nil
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
