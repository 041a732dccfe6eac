-- URLs as the files of readers. What a reader has open stays in its node, until `remote.release`.
local copies = require "weir.http.copy"
local downloads = require "weir.http.download"
local packing = require "weir.files.packing"
local requests = require "weir.http.request"
local urls = require "weir.url"

local remote = {}

local TAIL, ZIP_TAIL, WIDEST_GAP = 64 << 10, 1 << 20, 32 << 10

---Takes the options of `weir.UrlOptions` out of a reader's, and checks them and its URLs.
---@param stage table Gains `requests`, by URL.
---@param paths string[]
function remote.attach(stage, paths)
  local given = { headers = stage.headers, timeout = stage.timeout, ca_file = stage.ca_file }
  given, stage.requests = requests.check_url_options(stage.name, given), {}
  stage.headers, stage.timeout, stage.ca_file = nil, nil, nil
  for _, path in ipairs(paths) do
    stage.requests[path] = urls.is(path) and requests.new(stage.name, path, given) or nil
  end
end

---@param reader table
local function close_current(reader)
  local _ <close> = rawget(reader, "download")
  reader.download = nil
end

---@param reader table
function remote.release(reader)
  close_current(reader)
  for _, copy in pairs(rawget(reader, "copies") or {}) do
    copy:close()
  end
  reader.copies = nil
end

---A file that is read from its start. Object stores name the packing of `a.csv.gz` in a header as well.
---@param stage table
---@param url string
---@param packed? string What its name says.
---@return weir.private.File
function remote.streamed(stage, url, packed)
  local request = stage.requests[url]
  local file = { name = request.name, size = -1, codec = packing.codec(stage.name, packed) }
  function file.open(node)
    close_current(node)
    local download = downloads.open(request)
    node.download = download
    local sent_as, codec = download.exchange:packing()
    if sent_as and packed and sent_as ~= packed then
      download.exchange:raise("data", ("the server packed this %s file again, as %s"):format(packed, sent_as))
    end
    file.codec = codec or file.codec
    node.bytes_total = #node.paths == 1 and download.stop or nil
    return function()
      return download:read() or false
    end
  end
  return file
end

---An archive's list of files is at its end, and seldom longer than that tail.
---@param copy weir.private.Copy
local function fetch_listing(copy)
  copy:fetch(copy.size - ZIP_TAIL, copy.size)
  local opened <close> = require("weir.zip_core").open(copy.path)
  if not opened then
    copy:fetch(0, copy.size - ZIP_TAIL)
  end
end

---The path of a copy, which is whole unless the reader `only_lists`. A reader lists its archives before
---it reads them, so it keeps them all.
---@param reader table
---@param url string
---@return string
function remote.archive(reader, url)
  if not reader.copies then -- which may be those of the node that it stands for
    reader.copies = {}
  end
  reader.copies[url] = reader.copies[url] or copies.open(reader.requests[url], reader.only_lists)
  local copy = reader.copies[url]
  if copy.version then
    fetch_listing(copy)
  end
  return copy.path
end

---@param copy weir.private.Copy
local function fetch_footer(copy)
  local length, magic = ("<I4c4"):unpack(copy:fetch(copy.size - TAIL, copy.size))
  if magic == "PAR1" and length + 8 <= copy.size then
    copy:fetch(copy.size - 8 - length, copy.size - TAIL)
  end
end

---Ranges that are near each other cost less as one request.
---@param copy weir.private.Copy
---@param ranges integer[][] Each an offset, and the one after its end.
local function fetch_only(copy, ranges)
  table.sort(ranges, function(a, b)
    return a[1] < b[1]
  end)
  copy:clear()
  local offset, stop
  for i, range in ipairs(ranges) do
    offset, stop = offset or range[1], math.max(stop or 0, range[2])
    if i == #ranges or ranges[i + 1][1] - stop > WIDEST_GAP then
      copy:fetch(offset, stop)
      offset, stop = nil, nil
    end
  end
end

---Gives a Parquet file its `open`, as csrc/stream/files/parquet_reader.h has it.
---@param stage table
---@param url string
---@param file table
function remote.open_by_ranges(stage, url, file)
  function file.open(node)
    close_current(node)
    local copy = copies.open(stage.requests[url], true)
    node.download = copy
    node.bytes_total = (node.bytes_total or 0) + copy.size - math.max(file.size, 0)
    file.size = copy.size
    if not copy.version then
      return copy.path
    end
    fetch_footer(copy)
    return copy.path, function(ranges)
      fetch_only(copy, ranges)
    end
  end
end

return remote
