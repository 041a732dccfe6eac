-- The Lua side of weir_from_arrow and weir_to_arrow, which load it and pass it pointers to Arrow's structs.

require "weir"
local column_types = require "weir.files.column_types"
local columnar = require "weir.files.columnar"
local core = require "weir.core"
local errors = require "weir.errors"
local header = require "weir.files.header"
local holding = require "weir.relation.holding"
local projection = require "weir.stream.projection"
local run = require "weir.stream.run"
local streams = require "weir.stream.class"

local arrow = {}

---@param pointer lightuserdata
---@return weir.Stream
function arrow.from(pointer)
  if pointer == core.null then
    errors.usage("weir_from_arrow", "the Arrow stream has been released")
  end
  local import, row = core.import_arrow(pointer)
  local names, types = columnar.of_row(row)
  local was_read = false
  local function choose(node)
    if was_read then
      errors.usage("arrow", "an Arrow stream can be read only once; for several results, use fork")
    end
    was_read, node.tally.header, node.tally.types = true, names, types
    local used = projection.used(node, names)
    return projection.positions(used, names), used
  end
  local stage = { name = "arrow", class = core.stages.from_arrow, kind = "table_reader", at_hand = true, ends = true }
  stage.import, stage.choose, stage.start = import, choose, holding.start
  return streams.source(stage)
end

---@param node weir.private.Node
---@return table
local function describe(node)
  return { columns = header.after(node.tally.before), carried = column_types.after(node.tally.before) }
end

---The methods of an ArrowArrayStream. The stream runs from the first of them on, and a failure is that of all later.
---@param stream weir.Stream
---@return table<string, fun(pointer: lightuserdata)>
function arrow.to(stream)
  streams.check("weir_to_arrow", "the value", stream)
  local export, reader = core.export_arrow(), {}
  local stage = { name = "arrow", class = core.stages.to_arrow, export = export, describe = describe }
  local cursor, is_ready, has_schema
  local function advance()
    cursor = cursor or run.open(streams.extend(stream, stage))
    is_ready = is_ready or cursor:next() ~= nil
    has_schema = true
  end
  function reader.write_schema(pointer)
    if not has_schema then
      advance()
    end
    export:write_schema(pointer)
  end
  function reader.take_array(pointer)
    advance()
    if is_ready then
      is_ready = false
      export:take_array(pointer)
    end
  end
  function reader.close()
    if cursor then
      cursor:close()
    end
    export:close()
  end
  return reader
end

return arrow
