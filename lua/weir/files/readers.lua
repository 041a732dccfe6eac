-- Files as lines, as bytes and by name.

local check = require "weir.check"
local core = require "weir.core"
local follow = require "weir.files.follow"
local packing = require "weir.files.packing"
local source = require "weir.files.source"
local streams = require "weir.stream.class"
---@class weir
local weir = require "weir.api"

---@class weir.LinesOptions: weir.ReadOptions
---@field follow? "start"|"end" Where to begin in a file that is then read as it grows or is rotated.

local check_followed = check.that("the name of one plain file to be followed", function(value)
  return type(value) == "string" and value ~= "-" and not packing.of(value)
end)

---The lines of a file, without their ends (LF, CRLF or CR). Holds one block and the longest line.
---@param path weir.Input
---@param options? weir.LinesOptions
---@return weir.Stream
function weir.lines(path, options)
  local stage = source.options("lines", options, { follow = check.one_of("start", "end") })
  if stage.follow then
    path = follow(source.check_path("lines", "the path", check_followed("lines", "the path", path)), stage)
  end
  stage.kind = "line_reader"
  return source.new("lines", path, stage)
end

---The bytes of a file, as strings of any length that are never empty. Only a `.gz` is unpacked.
---Holds one block.
---@param path weir.Input
---@param options? weir.UrlOptions
---@return weir.Stream
function weir.bytes(path, options)
  local stage = check.options("bytes", options, source.url_checks)
  stage.packing_of = packing.of_bytes
  return source.new("bytes", path, stage)
end

---The paths of the files that match a glob when the run starts, in name order. No match raises.
---Holds the paths.
---@param glob string
---@return weir.Stream
function weir.files(glob)
  source.check_one_path("files", "the glob", glob)
  return streams.source {
    name = "files",
    detail = glob,
    class = core.stages.generator,
    ends = true,
    given = 0,
    next = function(node)
      node.paths = node.paths or source.match("files", glob)
      node.given = node.given + 1
      return node.paths[node.given]
    end,
  }
end
