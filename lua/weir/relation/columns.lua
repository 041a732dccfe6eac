-- Transforms that make a new row of each row, and hold nothing.
local arguments = require "weir.relation.arguments"
local core = require "weir.core"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@param name string
---@param reshaping weir.private.Reshaping
---@return weir.private.Stage
local function reshaping_stage(name, reshaping)
  local function build(columns_known)
    return core.reshape(name, reshaping, columns_known)
  end
  return { name = name, steps = { { role = "map", build = build } } }
end

---Keeps these columns, in this order.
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

---Gives columns a type, as `types` does in `weir.csv`. A value that does not fit fails its row.
---@param types table<string|integer, weir.Type>
---@param options? {zone?: weir.Zone} For times without an offset.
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
