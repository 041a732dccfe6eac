-- Reading the files in a zip archive.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local features = require "weir.features"
local urls = require "weir.url"

---@class weir.private.Member
---@field name string
---@field index integer
---@field size integer As it claims, and no read goes past that.
---@field packed_size integer

---@class weir.private.Archive
---@field path string For errors.
---@field stored string Where its bytes are.
---@field handle any
---@field members weir.private.Member[] The files, without folders and what macOS adds.
local Archive = {}
Archive.__index = Archive

local archive = {}

---Raises the failure of a call to `weir.zip_core`, or returns its result.
---@param file string
---@param result any
---@param code? weir.ErrorCode
---@param message? string
---@return any
local function expect(file, result, code, message)
  if code then
    error(errors.new(code, message or code, { file = file }))
  end
  return result
end

function Archive:close()
  self.handle:close()
end

Archive.__close = Archive.close

---@param name string
---@return boolean
local function is_clutter(name)
  return (name:find("[/\\]$") or name:find("^__MACOSX/") or ("/" .. name):find("/%.DS_Store$")) ~= nil
end

---Members that share their bytes would unpack to any size.
---@param self weir.private.Archive
local function list_members(self)
  local room = core.file_size(self.stored)
  for _, member in ipairs(expect(self.path, self.handle:list())) do
    room = room - member.packed_size
    if room < 0 then
      expect(self.path, nil, "data", "not valid zip data: its files claim more bytes than it has")
    end
    self.members[#self.members + 1] = not is_clutter(member.name) and member or nil
  end
end

---@param reader table
---@param given string A path or a URL.
---@return weir.private.Archive
local function open(reader, given)
  features.check(reader.name, "zip")
  local path = urls.name_of(given)
  local stored = urls.is(given) and require("weir.http.remote").archive(reader, given) or given
  if not core.opens_as_regular(stored) then
    expect(path, nil, "usage", "a zip archive is read from its end, so it must be a regular file")
  end
  local handle = expect(path, require("weir.zip_core").open(stored))
  local opened = setmetatable({ path = path, stored = stored, handle = handle, members = {} }, Archive)
  local is_listed, err = pcall(list_members, opened)
  if not is_listed then
    opened:close()
    error(err, 0)
  end
  return opened
end

---Starts on a member, in place of any other.
---@param member weir.private.Member
---@param name string For errors.
---@return fun(): string|false read Gives its next bytes.
function Archive:read(member, name)
  expect(name, self.handle:start(member.index))
  return function()
    return expect(name, self.handle:read())
  end
end

---Some names, for a message.
---@param items {name: string}[]
---@return string
function archive.list_names(items)
  local names = {}
  for i = 1, math.min(#items, 8) do
    names[i] = check.describe(items[i].name)
  end
  return table.concat(names, ", ") .. (#items > #names and (" and %d more"):format(#items - #names) or "")
end

---@param members weir.private.Member[]
---@param is_wanted fun(name: string): boolean
---@return weir.private.Member[]?
local function filter(members, is_wanted)
  local found = {}
  for _, member in ipairs(members) do
    found[#found + 1] = is_wanted(member.name) and member or nil
  end
  return found[1] and found
end

---The members that the option `member` means, in name order. It need not give their folders.
---@param glob? string
---@return weir.private.Member[]
function Archive:pick(glob)
  local members, zip = self.members, require "weir.zip_core"
  if not members[1] then
    expect(self.path, nil, "data", "the archive holds no file")
  elseif not glob then
    local message = "the archive holds %s; pick with `member`, a name or a glob"
    return expect(self.path, members, members[2] and "usage", message:format(archive.list_names(members)))
  end
  local found = filter(members, function(name) return name == glob end)
    or filter(members, function(name) return zip.matches(glob, name) end)
    or filter(members, function(name) return zip.matches("*[/\\\\]" .. glob, name) end)
  local message = ("no member is %s; the archive holds %s"):format(check.describe(glob), archive.list_names(members))
  table.sort(expect(self.path, found, not found and "usage" or nil, message), function(a, b)
    return zip.precedes(a.name, b.name)
  end)
  return found --[[@as weir.private.Member[] ]]
end

---Opens an archive for a reader, which keeps the last one open until `archive.release`.
---@param reader table
---@param path string
---@return weir.private.Archive
function archive.hold(reader, path)
  if not rawget(reader, "archive") or reader.archive_path ~= path then
    archive.release(reader)
    reader.archive, reader.archive_path = open(reader, path), path
  end
  return reader.archive
end

---@param reader table
function archive.release(reader)
  local _ <close> = rawget(reader, "archive")
  reader.archive = nil
end

return archive
