-- The rows of an SQLite query, as a stream.
local Database = require "weir.sqlite.database"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local source = require "weir.files.source"
local shared = require "weir.sql"
local sqlite_types = require "weir.sqlite.types"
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

---A statement that changes rows and gives them would commit only after its last one, where nothing
---could be tried again. So it gets a transaction, whose commit can wait for a lock.
---@param node weir.private.Node
local function open(node)
  local database = Database.open("sqlite", node.detail, false)
  node.database, Database.readers[database.file] = database, (Database.readers[database.file] or 0) + 1
  node.statement = database:prepare(node.sql)
  bind_all(database, node.statement, node.values)
  if node.statement:is_writing() and shared.has_word(node.sql, "returning") then
    database:begin()
    node.must_commit = true
  end
end

---@param node weir.private.Node
local function find_columns(node)
  node.template = core.row_template(node.statement:columns())
  node.tally.header, node.readers = table.move(node.template, 1, #node.template, 1, {}), {}
  local sample = setmetatable({}, node.template)
  for _, name in ipairs(node.tally.header) do
    sample[name] = name
  end
  for column, type_name in pairs(node.types or {}) do
    local name = sample[column] or check.unknown("sqlite", "column", column, sample)
    local read = sqlite_types.reader(type_name, node.zone)
    node.readers[#node.readers + 1] = read and { name = name, read = read }
  end
end

---@param node weir.private.Node
---@return table?
local function next_row(node)
  local has_row
  if node.database then
    has_row = node.database:go_on(node.statement, "step")
  else
    open(node)
    has_row = node.database:step(node.statement)
    find_columns(node)
  end
  local row = has_row and node.statement:row(node.template) or nil
  for _, reader in ipairs(row and node.readers or {}) do
    ---@cast row table
    row[reader.name] = node.database:convert(reader.read, row[reader.name], reader.name)
  end
  return row
end

---@param node weir.private.Node
---@param failed boolean
local function close(node, failed)
  local database <close> = node.database
  if database then
    local readers = Database.readers
    readers[database.file] = readers[database.file] > 1 and readers[database.file] - 1 or nil
  end
  if node.must_commit and not failed then
    database:go_on(node.statement, "stop")
    database:execute("COMMIT")
  end
end

---The rows of one SQL statement. NULL is `weir.null`, and a blob is a string. Holds one row.
---@param path string A database that exists.
---@param sql string
---@param params? table Values for `?` by position, and for `:name` by name.
---@param options? weir.QueryOptions
---@return weir.Stream
function weir.sqlite(path, sql, params, options)
  local values = shared.check_parameters("sqlite", params)
  if options == nil and type(values.types) == "table" and type(sql) == "string" and not sql:find("[:@$?]") then
    errors.usage("sqlite", "the options come after the parameters: weir.sqlite(path, sql, nil, options)")
  end
  local given = check.options("sqlite", options, shared.query_checks)
  return streams.source {
    name = "sqlite",
    detail = source.check_one_path("sqlite", "the path", path),
    sql = check.string("sqlite", "the SQL", sql),
    values = values,
    types = given.types,
    zone = given.zone,
    class = core.stages.generator,
    kind = "query",
    next = next_row,
    close = close,
  }
end
