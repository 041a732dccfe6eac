-- Whether a stream is known to end. Nothing spills behind one that may not, as it would fill the disk.

local streams = require "weir.stream.class"

local ending = {}

---For a stage, the last tally of the stream that it opened last, unless that is one of its `inputs`.
---@type table<weir.private.Stage, weir.private.Tally>
ending.opened = setmetatable({}, { __mode = "kv" })

---@param last? weir.private.Tally
---@return weir.private.Stage[]
local function stages_up_to(last)
  local reversed, stages = {}, {}
  while last do
    reversed[#reversed + 1], last = last.of, last.before
  end
  for i = #reversed, 1, -1 do
    stages[#stages + 1] = reversed[i]
  end
  return stages
end

local stages_end

---@param source weir.private.Stage
---@param verdicts table<weir.private.Stage, boolean>
---@return boolean
local function source_ends(source, verdicts)
  local inputs, ended = source.inputs or source.relayed, 0
  for _, input in ipairs(inputs or {}) do
    ended = ended + (stages_end(streams.stages(input), verdicts) and 1 or 0)
  end
  if not inputs then
    return ending.opened[source] ~= nil or source.kind == "defer"
  end
  return ended == #inputs or source.ends_with_any and ended > 0 or false
end

---@param stages weir.private.Stage[]
---@param verdicts table<weir.private.Stage, boolean> By last stage, so that none is looked into twice.
---@return boolean
function stages_end(stages, verdicts)
  local last = stages[#stages]
  if verdicts[last] ~= nil then
    return verdicts[last]
  end
  verdicts[last] = false
  for i = #stages, 1, -1 do
    local stage, opened = stages[i], ending.opened[stages[i]]
    if stage.ends or stage.holds then
      verdicts[last] = type(stage.ends) ~= "function" or stage.ends(stage)
      break
    elseif opened and not stages_end(stages_up_to(opened), verdicts) then
      break
    elseif i == 1 then
      verdicts[last] = source_ends(stage, verdicts)
    end
  end
  return verdicts[last]
end

---Whether all that a node takes its items from is known to end. Streams that have yet to be made, by `defer` or
---`flat_map`, are taken to end, so a node asks again as its file grows.
---@param node weir.private.Node
---@return boolean
function ending.inputs_end(node)
  local verdicts = {}
  return stages_end(stages_up_to(node.tally.before), verdicts) and (not node.inputs or source_ends(node, verdicts))
end

return ending
