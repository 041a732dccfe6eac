-- Transforms that make a new row of each row and hold nothing, and the names of the columns.
local arguments = require "weir.relation.arguments"
local core = require "weir.core"
local header = require "weir.files.header"
local holding = require "weir.relation.holding"
local run = require "weir.stream.run"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

local columns = {}

---@param name string
---@param reshaping weir.private.Reshaping
---@return weir.private.Stage
local function reshaping_stage(name, reshaping)
  local function build(columns_known, _, is_flat)
    local reshape, kernel = core.reshape(name, reshaping, columns_known, is_flat)
    return name == "select" and selector.with_paths(reshape, reshaping.columns) or reshape, kernel
  end
  return { name = name, steps = { { role = "map", build = build, reshaping = reshaping } } }
end

---The step that leaves a writer only its `columns`, if its format has no header to do that.
---@param caller string
---@param names string[]
---@return weir.private.Step
function columns.step_to_write(caller, names)
  local reshaping = arguments.columns(caller, names)
  reshaping.names_positions = true
  return { role = "map", build = reshaping_stage("select", reshaping).steps[1].build, columns = names }
end

---Keeps these columns, in this order. A dotted name may reach into nested tables.
---@param ... string|integer|(string|integer)[]
---@return weir.Stream
function Stream:select(...)
  streams.check("select", "self", self)
  local reshaping = arguments.columns("select", ...)
  local stage = reshaping_stage("select", reshaping)
  stage.names, stage.kind = reshaping.columns, "select"
  return streams.extend(self, stage)
end

---Leaves these columns out.
---@param ... string|integer|(string|integer)[]
---@return weir.Stream
function Stream:without(...)
  streams.check("without", "self", self)
  return streams.extend(self, reshaping_stage("without", arguments.columns("without", ...)))
end

---Renames columns, as in `rename { old = "new" }`. They keep their places.
---@param names table<string|integer, string>
---@return weir.Stream
function Stream:rename(names)
  streams.check("rename", "self", self)
  return streams.extend(self, reshaping_stage("rename", arguments.rename(names)))
end

---@class weir.CastOptions
---@field zone? weir.Zone Of times without an offset.
---@field decimal? "."|"," Of numbers in text.
---@field null? string|string[] The text of a null, in the columns that are cast.

---Gives columns a type, as `types` does in `weir.csv`. A value that does not fit fails its row. A dotted name may
---reach into nested tables.
---@param types table<string|integer, weir.Type>
---@param options? weir.CastOptions
---@return weir.Stream
function Stream:cast(types, options)
  streams.check("cast", "self", self)
  return streams.extend(self, reshaping_stage("cast", arguments.cast(types, options)))
end

---Turns nested tables into dotted names, such as `user.name` and `tags.1`. An empty table becomes
---the text `{}` or `[]`.
---@return weir.Stream
function Stream:flatten()
  return streams.extend(self, reshaping_stage("flatten", { columns = {} }))
end

---The reverse of `flatten`: dotted names become nested tables, and the text `{}` or `[]` an empty one.
---@return weir.Stream
function Stream:unflatten()
  return streams.extend(self, reshaping_stage("unflatten", { columns = {} }))
end

---The names of all the columns that some row has, as first seen; or without rows, those that they would have had.
---@return (string|integer)[]
function Stream:columns()
  local before
  local function start(node)
    holding.start(node)
    before = node.tally.before
  end
  local names = run.into(self, { name = "columns", class = core.stages.columns, start = start })
  local known = not names[1] and header.after(before) or {}
  return table.move(known, 1, #known, 1, names)
end

return columns
