-- The columns of a stream, for a writer that has no row to take them from.
local core = require "weir.core"
local streams = require "weir.stream.class"

---@class weir
local weir = require "weir.api"

local header = {}

local keeps_columns = { filter = true, key = true, tap = true }

---@param names any[]
---@return string[]?
local function if_text(names)
  for _, name in ipairs(names) do
    if type(name) ~= "string" or not utf8.len(name) then
      return nil
    end
  end
  return names[1] and names
end

---What a stage such as `rename` makes of columns shows in a row of nulls.
---@param stage weir.private.Stage
---@param names string[]
---@return string[]?
local function reshaped(stage, names)
  local row, made = setmetatable({}, core.row_template(names)), {}
  for _, name in ipairs(names) do
    row[name] = core.null
  end
  for name in pairs(streams.extend(weir.of(row), stage):first()) do
    made[#made + 1] = name
  end
  return if_text(made)
end

---The columns that the rows out of a stage would have had, once its run has read all its input. A
---source that learns them leaves them in its tally, as `header`.
---@param tally weir.private.Tally
---@return string[]?
function header.after(tally)
  local stage = tally.of
  local own = tally.header or stage.names
  if own then
    return if_text(own)
  end
  local relayed = stage.hands_on and stage.inputs and tally.inputs[stage.inputs[1]]
  if relayed then
    return header.after(relayed[#relayed])
  end
  local keeps = (stage.columns == "kept" or not stage.class) and not stage.call
  local names = keeps and tally.before and header.after(tally.before) or nil
  for _, step in ipairs(names and stage.steps or {}) do
    if not keeps_columns[step.role] and stage.columns ~= "kept" then
      return step.build and reshaped(stage, names --[[@as string[] ]]) or nil
    end
  end
  return streams.names_after(stage, names)
end

---The columns that only some of a stream's files have.
---@param stream weir.Stream
---@return string[]?
function header.uneven(stream)
  local source = streams.stages(stream)[1]
  return source.find_uneven and source.find_uneven(source)
end

return header
