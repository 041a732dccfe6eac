-- The rows of an SQLite query, as a stream.
local Database = require "weir.sqlite.database"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local source = require "weir.files.source"
local streams = require "weir.stream.class"

---@class weir
local weir = require "weir.api"

---@param database weir.private.Database
---@param statement any
---@param values table
local function bind_all(database, statement, values)
  local unused = {}
  for key in pairs(values) do
    unused[key] = math.type(key) == "integer" or nil
  end
  for position, name in ipairs(statement:parameters()) do
    local key = values[name:sub(2)] ~= nil and name:sub(2) or position
    if values[key] == nil then
      local which = name == "?" and position or name
      errors.usage("sqlite", "parameter %s has no value; for NULL, give weir.null", which)
    end
    database:bind(statement, position, values[key], key)
    unused[key] = nil
  end
  if next(unused) then
    errors.usage("sqlite", "the SQL has no parameter %d", next(unused))
  end
end

---@param node weir.private.Node
---@return table?
local function next_row(node)
  if not node.database then
    node.database = Database.open("sqlite", node.detail, false)
    Database.readers[node.database.file] = (Database.readers[node.database.file] or 0) + 1
    node.statement = node.database:prepare(node.sql)
    bind_all(node.database, node.statement, node.values)
  end
  if not node.database:step(node.statement) then
    return nil
  end
  node.template = node.template or core.row_template(node.statement:columns())
  return node.statement:row(node.template)
end

---@param node weir.private.Node
local function close(node)
  if node.database then
    local readers, file = Database.readers, node.database.file
    readers[file] = readers[file] > 1 and readers[file] - 1 or nil
    node.database:close()
  end
end

---The rows of one SQL statement. NULL is `weir.null`, and a blob is a string. Holds one row.
---@param path string A database that exists.
---@param sql string
---@param params? table Values for `?` by position, and for `:name` by name.
---@return weir.Stream
function weir.sqlite(path, sql, params)
  local values = {}
  for key, value in pairs(params == nil and {} or check.table("sqlite", "the parameters", params)) do
    values[key] = value
  end
  return streams.source {
    name = "sqlite",
    detail = source.check_one_path("sqlite", "the path", path),
    sql = check.string("sqlite", "the SQL", sql),
    values = values,
    class = core.stages.generator,
    columns = "known",
    at_hand = true,
    next = next_row,
    close = close,
  }
end
