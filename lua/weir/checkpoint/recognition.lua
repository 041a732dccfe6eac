-- Finds the files that an earlier run has read. One may since have been renamed, rotated or packed, or be named from
-- another folder, and must not then be taken for a new one.

local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local packing = require "weir.files.packing"
local run = require "weir.stream.run"
local source = require "weir.files.source"

local recognition = {}

local SECONDS_FOR_A_STAMP = 2

---A file's times are coarse, so those of one that has just been written may stay the same through another write.
---@param path string
---@return string?
function recognition.stamp_of(path)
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

---@param path string
---@param size integer
---@return integer?
function recognition.hash_whole(path, size)
  local whole = { stop = size, found = size == 0 and 0 or nil }
  hash_stretches(source.new("bytes", path, { packing_of = not_packed }), { whole })
  return whole.found
end

---@param stage weir.private.Stage
---@param place weir.private.Place
---@param path string
---@return boolean
local function starts_as(stage, place, path)
  if place.stamp and place.stamp == recognition.stamp_of(path) then
    return true
  elseif place.whole then
    return core.file_size(path) == place.size and recognition.hash_whole(path, place.size) == place.whole
  end
  local options, stretches = { is_text = stage.is_text, encoding = stage.encoding }, {}
  options.packing_of = stage.packing_of or packing.of
  for i, stretch in ipairs(place.stretches) do
    stretches[i] = { stop = stretch.stop, hash = stretch.hash }
  end
  local is_read, err = pcall(hash_stretches, source.new("bytes", path, options), stretches)
  for _, stretch in ipairs(stretches) do
    if stretch.found ~= stretch.hash then
      return not (is_read or errors.is(err, "data") or errors.is(err, "usage")) and error(err, 0) or false
    end
  end
  return true
end

---It outlasts a renaming. The time of birth tells a file from a later one that has its number.
---@param path string
---@return string?
function recognition.identity_of(path)
  local status = loop.get().fs_stat(path)
  return status and ("%d %d %d"):format(status.ino, status.birthtime.sec, status.birthtime.nsec)
end

---What app.log, app.log.1 and app.log-20260101.gz have in common.
---@param path string
---@return string
---@return string suffix
local function family_of(path)
  local plain = select(2, packing.of(core.real_path(path)))
  local family, suffix = plain:match("^(.+%.%a+)[._-](%d[%d._T-]*)$")
  return family or plain, suffix or ""
end

---Rotation adds a suffix, or counts one up. It never changes a date, and two days may well have the same content.
---@param old string
---@param new string Of the same family.
---@return boolean
local function may_have_become(old, new)
  local was, is = select(2, family_of(old)), select(2, family_of(new))
  return was == is or was == "" or (tonumber(was:match("^%d%d?%d?$")) or 1000) < (tonumber(is:match("^%d%d?%d?$")) or 0)
end

-- The marks by which a file may be one that was read, the surest first. Its content then decides.
---@type (fun(path: string, identity?: string): string)[]
local MARKS = {
  function(path, identity) return path .. "\0" .. (identity or "") end,
  function(_, identity) return identity or "" end,
  function(path) return path end,
  function(path) return core.real_path(path) end,
  family_of,
}

---The places of one stored file, of which an archive has several.
---@class weir.private.KnownFile
---@field path string
---@field identity? string
---@field places table<string, weir.private.Place> By what their keys have after the path.
---@field found? string Its path now.
---@field is_not table<string, true>

---@param places table<string, weir.private.Place>
---@return weir.private.KnownFile[]
local function by_file(places)
  local files, by_path = {}, {}
  for key, place in pairs(places) do
    if not by_path[place.path] then
      by_path[place.path] = { path = place.path, identity = place.identity, places = {}, is_not = {} }
      files[#files + 1] = by_path[place.path]
    end
    by_path[place.path].places[key:sub(#place.path + 1)] = place
  end
  table.sort(files, function(a, b) return a.path < b.path end)
  return files
end

---@param stage weir.private.Stage
---@param file weir.private.KnownFile
---@param path string
---@return boolean
local function is_at(stage, file, path)
  for _, place in pairs(file.places) do
    file.is_not[path] = file.is_not[path] or not starts_as(stage, place, path) or nil
  end
  return not file.is_not[path]
end

---@param stage weir.private.Stage
---@param files weir.private.KnownFile[] Gain `found`.
---@param free table<string, string> The identities of the files that are there, by path. It loses those found.
local function find(stage, files, free)
  for _, mark_of in ipairs(MARKS) do
    local marked = {}
    for path, identity in pairs(free) do
      local mark = mark_of(path, identity)
      marked[mark] = marked[mark] or {}
      table.insert(marked[mark], path)
    end
    for _, file in ipairs(files) do
      local paths = not file.found and marked[mark_of(file.path, file.identity)] or {}
      table.sort(paths)
      for _, path in ipairs(paths) do
        local is_likely = not file.found and free[path] and (mark_of ~= family_of or may_have_become(file.path, path))
        if is_likely and is_at(stage, file, path) then
          file.found, file.identity, free[path] = path, free[path], nil
        end
      end
    end
  end
end

---@param place weir.private.Place
---@param file weir.private.KnownFile
local function move(place, file)
  local path = file.found --[[@as string]]
  place.size = (place.whole or packing.of(path) == packing.of(place.path)) and place.size or -1
  place.stamp = place.stamp == recognition.stamp_of(path) and place.stamp or nil
  place.path, place.identity, place.was_gone = path, file.identity, nil
end

---Raises unless what has been read is still the same. A file that has been read to its end may have gone, and once a
---run has seen that, another may take its name.
---@param stage weir.private.Stage
---@param places table<string, weir.private.Place>
---@return table<string, weir.private.Place> places Under the names that they have now.
function recognition.verify(stage, places)
  local files, free, moved = by_file(places), {}, {}
  for _, path in ipairs(source.list(stage, true)) do
    free[path] = recognition.identity_of(path)
  end
  local unclaimed = {}
  find(stage, files, free)
  for _, file in ipairs(files) do
    unclaimed[file.path] = not file.found and recognition.identity_of(file.path) or nil
  end
  for _, file in ipairs(files) do
    unclaimed[file.found or false] = nil
  end
  for _, file in ipairs(files) do
    local is_replaced = unclaimed[file.path] and not is_at(stage, file, file.path)
    for rest, place in pairs(file.places) do
      if file.found then
        move(place, file)
      elseif is_replaced and not place.was_gone then
        disk.refuse_change(file.path, "the part of it that was already read has changed")
      elseif not (place.is_done or unclaimed[file.path]) then
        disk.refuse_change(file.path, "this input was being read, and has gone")
      end
      local is_there = disk.exists(place.path)
      place.was_gone = not is_there or nil
      if file.found or not is_there or unclaimed[file.path] and not is_replaced then
        moved[place.path .. rest] = place
      end
    end
  end
  return moved
end

return recognition
