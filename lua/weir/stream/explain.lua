-- A stream's plan as text.

local config = require "weir.config"
local core = require "weir.core"
local plan = require "weir.stream.plan"
local streams = require "weir.stream.class"
local tally = require "weir.stream.tally"

---@class weir.Stream
local Stream = streams.methods

---@param step weir.private.StepNode
---@return string
local function verdict_on(step)
  if step.kernel then
    local listing = config.explains_programs and "\n" .. core.listing(step.kernel) or ""
    return "lifted" .. listing:gsub("\n$", ""):gsub("\n", "\n    ")
  end
  local verdict, narrow = ("lua (%s)"):format(step.reason), not step.gets_scalars and step.narrow
  if not narrow or narrow.obstacle == step.reason then
    return verdict
  elseif narrow.obstacle then
    return ("%s on the whole row (%s)"):format(verdict, narrow.obstacle)
  end
  return ("%s on a narrow row (%s)"):format(verdict, narrow.fields[1] and table.concat(narrow.fields, ", ") or "empty")
end

---@param node weir.private.Node
---@return string
local function describe(node)
  local verdicts = {}
  for _, step in ipairs(node.step_nodes) do
    if step.callback then
      verdicts[#verdicts + 1] = verdict_on(step)
    elseif step.runs_lua then
      verdicts[#verdicts + 1] = ("lua (%s)"):format(step.runs_lua)
    end
  end
  for _, fold in ipairs(node.folds or {}) do
    verdicts[#verdicts + 1] = verdict_on(fold)
  end
  if node.call then
    local reason = node.reason or node.name .. " always calls its function"
    verdicts[#verdicts + 1] = node.kernel and "lifted" or ("lua (%s)"):format(reason)
  end
  if tally.last_spilled[node.tally.of] then
    verdicts[#verdicts + 1] = ("spilled %d bytes in its last run"):format(tally.last_spilled[node.tally.of])
  end
  local title = streams.title_of(node)
  return #verdicts > 0 and title .. ": " .. table.concat(verdicts, ", ") or title
end

---@param stream weir.Stream
---@param owner? weir.private.Node
---@param indent string
---@param lines string[]
---@return string[]
local function add_lines(stream, owner, indent, lines)
  for _, node in ipairs(plan.nodes(stream, tally.new(stream), owner)) do
    -- A source with one input, such as recover, reads as the next stage of that input.
    local inputs = node.inputs or {}
    local is_inline = #inputs == 1 and streams.stages(stream)[1] == node.tally.of
    for _, input in ipairs(inputs) do
      add_lines(input, node, is_inline and indent or indent .. "  ", lines)
    end
    lines[#lines + 1] = indent .. describe(node)
  end
  return lines
end

---The plan as text, a line a stage, with each function marked `lifted`, or `lua` with the reason
---and how much of a row it is called on; and what a stage spilled in its last run. It runs nothing.
---@return string
function Stream:explain()
  return table.concat(add_lines(streams.check("explain", "self", self), nil, "", {}), "\n")
end
