-- Keeps a reader from feeding on what a writer of the same Lua state adds to its file.
local core = require "weir.core"
local errors = require "weir.errors"
local plan = require "weir.stream.plan"

local appending = {}

---The writers that are running, each with the sizes that its files had before, by their real paths.
---@type table<weir.private.Node, table<string, integer>>
local writers = setmetatable({}, { __mode = "k" })

---@param caller string
---@param path string
local function refuse(caller, path)
  errors.usage(caller, "cannot append to %s, which the same run follows: it would never end", path)
end

---To be called before a writer adds to a file.
---@param writer weir.private.Node
---@param path string
---@return boolean is_known Whether it has the file under another name already.
function appending.begin(writer, path)
  local real = core.real_path(path)
  if writer.followed and writer.followed[real] then
    refuse(writer.name, path)
  end
  writers[writer] = writers[writer] or {}
  local before = writers[writer][real]
  writers[writer][real] = before or math.max(core.file_size(path), 0)
  return before ~= nil
end

---@param writer weir.private.Node
function appending.finish(writer)
  writers[writer] = nil
end

---To be called before a file is followed.
---@param node weir.private.Node
---@param path string
function appending.follow(node, path)
  local sink, real = plan.last_node(node), core.real_path(path)
  if writers[sink] and writers[sink][real] then
    refuse(sink.name, path)
  end
  sink.followed = sink.followed or {}
  sink.followed[real] = true
end

---Where a reader must stop in a file, if that is not at its end.
---@param reader weir.private.Node
---@param path string
---@return integer?
function appending.limit(reader, path)
  local sink = plan.last_node(reader)
  local size = (sink.appends or next(writers)) and core.file_size(path) or -1
  if size < 0 then
    return nil
  end
  local real = core.real_path(path == "-" and "/dev/stdin" or path)
  local limit = sink.appends and not real:find("^/proc/") and size or nil -- those claim to be empty
  for _, sizes in pairs(writers) do
    limit = sizes[real] and size or limit
  end
  return writers[sink] and writers[sink][real] or limit
end

return appending
