-- The columns of several Parquet files as those of one table.

local column_types = require "weir.files.column_types"
local core = require "weir.core"
local scheduler = require "weir.task.scheduler"

---@class weir.private.Schema
---@field names string[] In the order and the spelling in which they first come.
---@field types table<string, any[]|false> False where no type holds the values of all files.
---@field uneven string[]? Those that some file lacks.
---@field by_folded table<string, string>

local schemas = {}

-- The parts of a type and its kinds, as csrc/format/columnar/type.h has them.
local NEAREST, NAME, KIND, SIZE, SCALE, FLAGS, FIRST_CHILD = 1, 2, 3, 4, 5, 6, 7
local NULL, INTEGER, FLOAT, BINARY, DECIMAL, STRUCT = 0, 2, 3, 5, 10, 13

local MOST_DIGITS, FILES_BETWEEN_PAUSES = 38, 50

---The type that holds the values of both, if there is one. It may be one of them, changed.
---@param a any[]|false
---@param b any[]
---@return any[]|false
local function widen(a, b)
  if not a or a[KIND] == NULL or b[KIND] == NULL then
    return a and (a[KIND] == NULL and b or a)
  elseif a[KIND] == INTEGER and b[KIND] == FLOAT or a[KIND] == FLOAT and b[KIND] == INTEGER then
    a[KIND], a[SIZE], a[FLAGS], a[NEAREST] = FLOAT, 64, 0, false
    return a
  elseif a[KIND] ~= b[KIND] or a[FLAGS] ~= b[FLAGS] or a[NEAREST] ~= b[NEAREST] or #a ~= #b then
    return false
  end
  local scale, size = math.max(a[SCALE], b[SCALE]), math.max(a[SIZE], b[SIZE])
  if a[KIND] == DECIMAL then
    size = math.min(math.max(a[SIZE] - a[SCALE], b[SIZE] - b[SCALE]) + scale, MOST_DIGITS)
  elseif a[KIND] == BINARY and a[SIZE] ~= b[SIZE] then
    size = 0
  end
  a[SIZE], a[SCALE] = size, scale
  for i = FIRST_CHILD, #a do
    a[i] = (a[KIND] ~= STRUCT or a[i][NAME] == b[i][NAME]) and widen(a[i], b[i])
    if not a[i] then
      return false
    end
  end
  return a
end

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
    local own, types = column_types.of_row(row)
    for i, name in ipairs(schemas.respell(schema, own)) do
      if counts[name] then
        schema.types[name] = widen(schema.types[name], types[own[i]] --[[@as any[] ]])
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
    drop_absent_types(file, (column_types.of_row(rows[i])), schema.uneven)
  end
  return schema
end

return schemas
