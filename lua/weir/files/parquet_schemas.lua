-- The columns of several Parquet files as those of one table.

local columnar = require "weir.files.columnar"
local core = require "weir.core"
local scheduler = require "weir.task.scheduler"

---@class weir.private.Schema
---@field names string[] In the order and the spelling in which they first come.
---@field types table<string, any[]|false> False where no type holds the values of all files.
---@field uneven string[]? Those that some file lacks.
---@field by_folded table<string, string>

local schemas = {}

local FILES_BETWEEN_PAUSES = 50

---The names of a file's columns as the schema spells them.
---@param schema weir.private.Schema
---@param own string[]
---@return string[]
function schemas.respell(schema, own)
  local names, is_own = {}, {}
  for _, name in ipairs(own) do
    is_own[name] = true
  end
  for i, name in ipairs(own) do
    local other = schema.types[name] == nil and schema.by_folded[name:lower()]
    names[i] = other and not is_own[other] and other or name
    is_own[names[i]] = true
  end
  return names
end

---@param rows any[][] The row type of each file.
---@return weir.private.Schema
function schemas.unite(rows)
  local schema, counts = { names = {}, types = {}, by_folded = {} }, {}
  for _, row in ipairs(rows) do
    local own, types = columnar.of_row(row)
    for i, name in ipairs(schemas.respell(schema, own)) do
      if counts[name] then
        schema.types[name] = columnar.widen(schema.types[name], types[own[i]] --[[@as any[] ]])
      else
        schema.names[#schema.names + 1], schema.types[name] = name, types[own[i]]
        schema.by_folded[name:lower()] = schema.by_folded[name:lower()] or name
      end
      counts[name] = (counts[name] or 0) + 1
    end
  end
  for _, name in ipairs(schema.names) do
    if counts[name] < #rows then
      schema.uneven = schema.uneven or {}
      table.insert(schema.uneven, name)
    end
  end
  return schema
end

---@param column string|integer A key of `types`.
---@param names string[]
---@return boolean
local function is_among(column, names)
  for _, name in ipairs(type(column) == "string" and names or {}) do
    if core.is_same_name(column, name) or core.is_same_name(column:sub(1, #name + 1), name .. ".") then
      return true
    end
  end
  return false
end

---Leaves out of a file's `typed` the columns that only other files have.
---@param file table
---@param own string[]
---@param uneven string[]
local function drop_absent_types(file, own, uneven)
  local typed = {}
  for i = 1, #file.typed, 2 do
    if is_among(file.typed[i], own) or not is_among(file.typed[i], uneven) then
      table.move(file.typed, i, i + 1, #typed + 1, typed)
    end
  end
  file.typed = typed
end

---Reads the footers of several files. One that cannot be read is left for the reader to meet in its turn.
---@param files weir.private.File[]
---@param node? weir.private.Node For the files that have `open`.
---@return weir.private.Schema?
function schemas.survey(files, node)
  local rows, sound = {}, {}
  for i, file in ipairs(#files > 1 and files or {}) do
    local stored = node and file.open and setmetatable({ name = file.open(node) }, { __index = file }) or file
    local row = file.size >= 0 and core.parquet_row_type(stored)
    if row then
      rows[#rows + 1], sound[#sound + 1] = row, file
    end
    if i % FILES_BETWEEN_PAUSES == 0 then
      scheduler.pause()
    end
  end
  local schema = rows[1] and schemas.unite(rows)
  for i, file in ipairs(schema and schema.uneven and sound or {}) do
    drop_absent_types(file, (columnar.of_row(rows[i])), schema.uneven)
  end
  return schema
end

return schemas
