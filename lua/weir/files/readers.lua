-- Files as lines, as bytes and by name.

local check = require "weir.check"
local core = require "weir.core"
local source = require "weir.files.source"
local streams = require "weir.stream.class"
---@class weir
local weir = require "weir.api"

---The lines of a file, without their ends (LF, CRLF or CR). Holds one block and the longest line.
---@param path weir.Input
---@param options? weir.ReadOptions
---@return weir.Stream
function weir.lines(path, options)
  return source.new("lines", path, source.options("lines", options))
end

---The bytes of a file, as strings of any length that are never empty. Holds one block.
---@param path weir.Input
---@param options? table There are none.
---@return weir.Stream
function weir.bytes(path, options)
  return source.new("bytes", path, check.options("bytes", options, {}))
end

---The paths of the files that match a glob when the run starts, in name order. No match raises.
---Holds the paths.
---@param glob string
---@return weir.Stream
function weir.files(glob)
  source.check_path("files", "the glob", check.string("files", "the glob", glob))
  return streams.source {
    name = "files",
    detail = glob,
    class = core.stages.generator,
    given = 0,
    next = function(node)
      node.paths = node.paths or source.match("files", glob)
      node.given = node.given + 1
      return node.paths[node.given]
    end,
  }
end
