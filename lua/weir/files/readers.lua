-- Files as lines, as bytes and by name.

local check = require "weir.check"
local core = require "weir.core"
local packing = require "weir.files.packing"
local source = require "weir.files.source"
local streams = require "weir.stream.class"
---@class weir
local weir = require "weir.api"

---@class weir.LinesOptions: weir.ReadOptions, weir.FollowOptions

---The lines of a file, without their ends (LF, CRLF or CR). Holds one block and the longest line.
---@param path weir.Input
---@param options? weir.LinesOptions
---@return weir.Stream
function weir.lines(path, options)
  local stage = source.options("lines", options, source.follow_checks)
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

---@param earlier string[] Those that a run before a checkpoint has given.
---@param matches string[]
---@return string[]
local function after(earlier, matches)
  local paths, is_given = table.move(earlier, 1, #earlier, 1, {}), {}
  for _, path in ipairs(earlier) do
    is_given[core.real_path(path)] = true
  end
  for _, path in ipairs(matches) do
    paths[#paths + 1] = not (earlier[1] and is_given[core.real_path(path)]) and path or nil
  end
  return paths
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
      node.paths = node.paths or after(node.earlier or {}, source.match("files", glob, node.earlier ~= nil))
      node.given = node.given + 1
      return node.paths[node.given]
    end,
  }
end
