-- What writers and `encode` share: from a format's settings to the stages that make its bytes.
local column_types = require "weir.files.column_types"
local core = require "weir.core"
local header = require "weir.files.header"
local holding = require "weir.relation.holding"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"
local types = require "weir.files.types"

local encoding = {}

---Makes the settings of a format with `columns` say which columns are known, and which are wanted.
---@param settings table
---@param stream weir.Stream
function encoding.settle_columns(settings, stream)
  local given, known = settings.columns ~= "all" and settings.columns or nil, streams.column_names(stream)
  settings.wants_all, settings.columns = settings.columns == "all" and not known, given or known
  settings.is_table, settings.drops_others = true, given
end

---@param node weir.private.Node
---@param settings table
---@param are_known boolean The first row has come, or none will.
local function carry_types(node, settings, are_known)
  if settings.settle_types then
    settings:settle_types(are_known and column_types.names_after(node.tally.before) or {})
  elseif settings.keeps_types and are_known then
    settings.carried = column_types.after(node.tally.before)
  end
end

---The settings of one file in one run.
---@param node weir.private.Node
---@param path? string
---@return table
local function settings_for(node, path)
  local settings = setmetatable({ columns = node.all_columns }, { __index = node.settings })
  settings.expected, node.last_settings = node.uneven, settings
  carry_types(node, settings, node.keyed)
  if path or node.keyed then
    node.prepare_file(node, path, settings)
  end
  return settings
end

---@param node weir.private.Node
local function start(node)
  local settings = node.settings
  node.uneven = settings.is_table and not (settings.columns or settings.wants_all) and header.uneven(node.rows) or nil
  node.prepare = function(path)
    return settings_for(node, path)
  end
  node.prepare_late = settings.is_table and not node.keyed and function(is_empty)
    local last = node.last_settings
    last.columns = last.columns or node.all_columns
    local needs_names = is_empty and last.header or node.uneven and last.takes_more_columns
    last.columns = last.columns or needs_names and header.after(node.tally.before) or nil
    carry_types(node, last, true)
    return last
  end or nil
end

---@param node weir.private.Node
---@param names any[]
local function take_columns(node, names)
  node.consumer.all_columns = names[1] ~= nil and names or nil
end

---It comes after the keys, so that a path may be made of a column that is not written.
---@param stage weir.private.Stage
---@param settings table
local function leave_out_others(stage, settings)
  table.insert(stage.steps, require("weir.relation.columns").step_to_write(stage.name, settings.columns))
  for i = 1, #settings.typed, 2 do
    settings.typed[i] = settings.columns[settings.typed[i]] or settings.typed[i]
  end
end

---Sets `typed`, and returns the columns of `types` that rows must have. One in `columns` may name a position.
---@param settings table
---@return (string|integer)[]
local function list_types(settings)
  local by_column, positions, needed = settings.types or {}, {}, {}
  for position, name in ipairs((settings.drops_others or not settings.is_table) and settings.columns or {}) do
    positions[name] = position
  end
  local typed = types.as_list(by_column)
  for i = 1, #typed, 2 do
    local position = positions[typed[i]]
    if not position then
      needed[#needed + 1] = typed[i]
    elseif settings.is_table and not by_column[position] then
      table.move({ position, typed[i + 1] }, 1, 2, #typed + 1, typed)
    end
  end
  settings.typed = typed
  return needed
end

---Completes the stage that encodes, and returns the stream that it must follow.
---@param stream weir.Stream
---@param stage weir.private.Stage Its `prepare_file(node, path, settings)` may add to the settings of a file.
---@param settings table Those of csrc/stream/files/writer.h. With `is_table`, the first row can decide the columns.
---With `keeps_types`, they gain `carried`: the types that its columns were read with; or if they have
---`settle_types`, that is given the names of those. With `takes_more_columns`, the first rows may add to `columns`.
---@param path_of? function For one file a key.
---@return weir.Stream
function encoding.attach(stream, stage, settings, path_of)
  -- Columns in `types` are also read as keys, only so that a wrong name is judged as any other is.
  local keys = { path_of } ---@type weir.Selector[]
  for _, column in ipairs(list_types(settings)) do
    keys[#keys + 1] = column
  end
  stage.class, stage.start, stage.settings, stage.rows = core.stages.writer, start, settings, stream
  stage.keyed, stage.steps = path_of ~= nil, selector.steps(keys)
  if settings.columns and not settings.is_table then
    leave_out_others(stage, settings)
  end
  stage.learns_columns = settings.wants_all or settings.keeps_types
  return settings.wants_all and streams.extend(stream, {
    name = stage.name,
    detail = "all columns",
    class = core.stages.backlog,
    kind = "backlog",
    start = holding.start,
    take_columns = take_columns,
  }) or stream
end

return encoding
