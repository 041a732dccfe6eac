-- Setting bad items aside in a file, within limits.
local check = require "weir.check"
local core = require "weir.core"
local destination = require "weir.files.destination"
local errors = require "weir.errors"
local fiber = require "weir.task.fiber"
local plan = require "weir.stream.plan"
local source = require "weir.files.source"
local streams = require "weir.stream.class"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

---@class weir.RejectsOptions
---@field max? integer One more than this fails the run at once.
---@field max_ratio? number A greater share of the items that were read fails the run at its end.

---What JSON cannot hold is written as text, with its bytes escaped if they are not UTF-8.
---@param value any
---@return string
local function as_json(value)
  local encoded, text = pcall(weir.to_json, core.coalesce(value, weir.null))
  if encoded then
    return text
  elseif core.is_sequence(value) or type(value) ~= "table" then
    return weir.to_json((tostring(value):gsub("[\128-\255]", function(byte)
      return ("\\x%02X"):format(byte:byte())
    end)))
  end
  local fields = {}
  for key, field in pairs(value) do
    fields[#fields + 1] = as_json(tostring(key)) .. ":" .. as_json(type(field) == "table" and tostring(field) or field)
  end
  return "{" .. table.concat(fields, ",") .. "}"
end

---Starts a writer in a fiber, which is resumed with each line and at last with none.
---@param node weir.private.Node
local function open(node)
  local lines = streams.source {
    name = "rejects",
    class = core.stages.generator,
    next = function()
      fiber.yield_from(node.writer)
      return node.line
    end,
  }
  node.writer = fiber.new(destination.write)
  local settings = { format = core.encoders.text, is_lines = true, ending = "jsonl" }
  settings.append, settings.overwrite = node.has_begun, true
  fiber.resume(node.writer, lines, "rejects", node.detail, settings)
end

---@param node weir.private.Node
---@param line? string
local function write(node, line)
  if not node.writer then
    open(node)
  end
  if coroutine.status(node.writer) == "suspended" then
    node.line = line
    fiber.resume(node.writer)
  end
end

---@type weir.private.Handler
local function reject(err, node, stage, item, file, line)
  local own = errors.is(err) and err or { message = type(err) == "table" and err.message or err }
  local column = own.column and ',"column":' .. as_json(own.column) or ""
  file, line = own.file or file, own.line or line ~= 0 and line or nil
  local place = ('"file":%s,"line":%s'):format(as_json(file), as_json(line))
  local cause = ('"stage":%s,"message":%s'):format(as_json(stage), as_json(own.message))
  -- Concurrent stages upstream reject from several tasks, and one may be waiting in the writer.
  node.pending:put(('{%s%s,%s,"item":%s}'):format(place, column, cause, as_json(core.coalesce(own.item, item))))
  node.rejected = node.rejected + 1
  if not node.is_writing then
    node.is_writing = true
    while #node.pending > 0 do
      write(node, node.pending:take())
    end
    node.is_writing = false
  end
  if node.max and node.rejected - (node.record and node.record.settled_rejects or 0) > node.max then
    local message = ("more than %d items were rejected; see %s"):format(node.max, node.detail)
    error(errors.new("limit", message, { stage = "rejects" }))
  end
end

---The items at the widest point upstream: for a file, its rows, whatever was filtered out since.
---@param node weir.private.Node
---@return integer
local function count_read(node)
  local most, failed_later, tally = 0, 0, node.tally.before
  while tally do
    most, failed_later = math.max(most, tally.output - failed_later), failed_later + tally.failed
    tally = tally.before
  end
  return most + node.rejected
end

---@param node weir.private.Node
---@param failed boolean
local function close(node, failed)
  if node.is_writing then
    return fiber.finish(node.writer)
  end
  write(node, nil)
  node.is_closed = true
  local read = count_read(node)
  if not failed and node.max_ratio and node.rejected > 0 and node.rejected / read > node.max_ratio then
    local template = "%d of %d items were rejected, which is more than %.14g%%; see %s"
    error(errors.new("limit", template:format(node.rejected, read, node.max_ratio * 100, node.detail)))
  end
end

---Whether a stage, or one of its inputs, reads or writes the file.
---@param stage weir.private.Stage
---@param resolved string
---@return boolean
local function uses(stage, resolved)
  for _, path in ipairs(stage.paths or {}) do
    for _, file in ipairs(source.files_of(stage.name, path, true)) do
      if core.real_path(file) == resolved then
        return true
      end
    end
  end
  for _, input in ipairs(stage.inputs or {}) do
    for _, upstream in ipairs(streams.stages(input)) do
      if uses(upstream, resolved) then
        return true
      end
    end
  end
  return type(stage.path) == "string" and core.real_path(stage.path) == resolved
end

---The file is written in place, so nothing else in the run may use it.
---@param node weir.private.Node
---@param resolved string
local function claim(node, resolved)
  local sink = plan.last_node(node)
  local is_used, below = uses({ name = node.name, inputs = { node.screened } }, resolved), node.consumer
  while below and not is_used do
    is_used, below = uses(below, resolved), below.consumer
  end
  sink.rejects_files = sink.rejects_files or {}
  if is_used then
    errors.usage("rejects", "%s is also read or written by this run; keep the rejects elsewhere", node.detail)
  elseif sink.rejects_files[resolved] then
    errors.usage("rejects", "%s is written twice in this run; use one `rejects`, further downstream", node.detail)
  end
  sink.rejects_files[resolved] = true
end

-- For a checkpoint, the file is closed at each save, and then added to. `max` counts from the last success.
---@type weir.private.Keeper
local keeper = {
  reopen = function(_, record)
    record.settled_rejects, record.rejects_path = record.rejects, nil
  end,
  verify = function(stage, record)
    if record.rejects_path and record.rejects_path ~= stage.detail then
      errors.usage("checkpoint", "the path of rejects has changed, and the earlier ones are in %s; %s",
        record.rejects_path, require("weir.checkpoint.disk").ADVICE)
    end
  end,
  restore = function(node)
    node.rejected, node.has_begun = node.record.rejects or 0, node.record.has_begun
  end,
  is_torn = function(node)
    return node.is_writing
  end,
  save = function(node, record)
    if node.writer and not node.is_closed then
      write(node, nil)
      node.writer, node.has_begun = nil, true
    end
    if node.rejected > 0 then
      node.session.outputs:keep(node.detail)
      record.has_begun = true
    end
    record.rejects = node.rejected
    record.rejects_path = node.rejected > (record.settled_rejects or 0) and node.detail or nil
  end,
}

---@param node weir.private.Node
local function start(node)
  local resolved = core.real_path(node.detail)
  if resolved ~= "/dev/null" then
    claim(node, resolved)
  end
  node.pending = core.new_queue()
end

---As `on_error`, writing a line of JSON for each item that fails, with `file`, `line`, `stage`,
---`message` and `item`. Past a limit the run fails before its sink commits. The file is kept either way.
---@param path string
---@param options? weir.RejectsOptions
---@return weir.Stream
function Stream:rejects(path, options)
  local stage = check.options("rejects", options, { max = check.count, max_ratio = check.share })
  stage.name = "rejects"
  stage.detail = source.check_one_path("rejects", "the path", path)
  stage.class, stage.kind = core.stages.pass, "subset"
  stage.screened, stage.rejected = self, 0
  stage.start, stage.handler, stage.close, stage.keeper = start, reject, close, keeper
  return streams.extend(self, stage)
end
