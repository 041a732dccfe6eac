-- The table that write_postgres fills: which of its columns the rows have, and for one that it creates,
-- which columns there are.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local postgres_types = require "weir.postgres.types"
local sql = require "weir.sql"

---@class weir.private.PostgresColumn: weir.private.PostgresType
---@field name string
---@field declared string Its type in SQL.
---@field default? string As SQL.
---@field is_key? boolean
---@field is_undecided? boolean It is new, and has had only nulls.
---@field is_inferred? boolean It is new, and a value chose its type.

---@class weir.private.PostgresTable
---@field connection weir.private.PostgresConnection
---@field name string Quoted.
---@field key string[]
---@field types table<string, string> By names in lower case.
---@field zone? string
---@field exists boolean
---@field is_own boolean This job creates it.
---@field stored table<string, table<string, any>> The catalog's rows for the columns that it had, by name.
---@field columns weir.private.PostgresColumn[] Those that are written.
---@field numbers table<string, integer> Of those, by each name that rows have for them.
local Table = {}
Table.__index = Table

-- The server would cut a longer one short, with only a notice.
local LONGEST_NAME = 63

Table.check_name = check.that(("UTF-8 of 1 to %d bytes, without a NUL"):format(LONGEST_NAME), function(value)
  return type(value) == "string" and #value <= LONGEST_NAME and value:find("^[^\0]+$") and utf8.len(value)
end)

-- A staged row needs no more of a domain than its base type, which takes null.
local COLUMNS = [[
SELECT attname AS name, atttypid AS oid,
  (WITH RECURSIVE chain (depth, type, modifier) AS (SELECT 0, atttypid, atttypmod UNION ALL
    SELECT depth + 1, d.typbasetype, d.typtypmod
    FROM chain JOIN pg_catalog.pg_type d ON d.oid = type AND d.typtype = 'd')
  SELECT format_type(type, modifier) FROM chain ORDER BY depth DESC LIMIT 1) AS declared,
  CASE WHEN attidentity <> '' THEN format('nextval(%L)', pg_get_serial_sequence(attrelid::regclass::text, attname))
    ELSE coalesce(pg_get_expr(adbin, adrelid), pg_get_expr(typdefaultbin, 0)) END AS default
FROM pg_catalog.pg_attribute JOIN pg_catalog.pg_type ON pg_type.oid = atttypid
  LEFT JOIN pg_catalog.pg_attrdef ON (adrelid, adnum) = (attrelid, attnum)
WHERE attrelid = to_regclass($1) AND attnum > 0 AND NOT attisdropped]]

---@param connection weir.private.PostgresConnection
---@param name string
---@param options table As sql.write_checks leaves them.
---@return weir.private.PostgresTable
function Table.find(connection, name, options)
  local self = { connection = connection, name = name, stored = {}, columns = {}, numbers = {} }
  self.key, self.types, self.zone = options.key or {}, options.types or {}, options.zone
  for _, row in ipairs(connection:execute(COLUMNS, name)) do
    self.stored[row.name] = row
  end
  self.exists = next(self.stored) ~= nil
  self.is_own = not self.exists
  return setmetatable(self, Table)
end

---Treats a table that an earlier run of this job created as that run did.
function Table:own()
  local query = "SELECT FROM %s WHERE %s IS NOT NULL LIMIT 1"
  for name, stored in pairs(self.stored) do
    stored.is_inferred = not self.types[name:lower()]
    stored.is_undecided = stored.is_inferred and stored.declared == "text"
      and not self.connection:execute(query:format(self.name, sql.quote(name)))[1]
  end
  self.is_own = true
end

---The table's spelling of a name: the same, or else the one that differs only in letter case.
---@param self weir.private.PostgresTable
---@param name string
---@return string?
local function spelling_of(self, name)
  if self.stored[name] then
    return name
  end
  local found = {}
  for stored in pairs(self.stored) do
    found[#found + 1] = core.is_same_name(stored, name) and stored or nil
  end
  return not found[2] and found[1] or nil
end

---Fills in the column that has this number, from the catalog's row.
---@param self weir.private.PostgresTable
---@param number integer
---@param stored table
local function set_column(self, number, stored)
  local column = postgres_types.find(self.connection, stored.oid) --[[@as weir.private.PostgresColumn]]
  column.name, column.declared, column.default = stored.name, stored.declared, stored.default
  column.is_undecided, column.is_inferred = stored.is_undecided, stored.is_inferred
  postgres_types.aim(column, self.types[stored.name:lower()], self.zone)
  self.columns[number], self.numbers[stored.name] = column, number
end

---What the catalog will say of a new column. While it has no value, it is text.
---@param self weir.private.PostgresTable
---@param name string
---@param value any
---@return table
local function design(self, name, value)
  local type_name = self.types[name:lower()]
  local oid, declared = postgres_types.choose(type_name, value)
  local stored = { name = name, is_undecided = not oid, is_inferred = not type_name }
  stored.oid, stored.declared = oid, declared
  if not oid then
    stored.oid, stored.declared = postgres_types.choose("text")
  end
  self.stored[name] = stored
  return stored
end

---Gives a name its column, and adds to `changes` what the table needs for that.
---@param self weir.private.PostgresTable
---@param name string
---@param value any
---@param changes string[]
local function provide(self, name, value, changes)
  local spelling = spelling_of(self, name)
  if not spelling and not self.is_own then
    check.unknown("write_postgres", "column", name, self.stored)
  elseif not spelling then
    spelling = Table.check_name("write_postgres", "a column's name", name)
    changes[#changes + 1] = ("ADD %s %s"):format(sql.quote(name), design(self, name, value).declared)
  elseif self.stored[spelling].is_undecided and value ~= nil and value ~= core.null then
    local declared = design(self, spelling, value).declared
    changes[#changes + 1] = ("ALTER %s TYPE %s USING NULL"):format(sql.quote(spelling), declared)
  end
  self.numbers[name] = self.numbers[spelling] or #self.columns + 1
  set_column(self, self.numbers[name], self.stored[spelling])
end

---@param self weir.private.PostgresTable
---@param key string[]
---@return string
local function creation(self, key)
  local parts = {}
  for i, column in ipairs(self.columns) do
    parts[i] = sql.quote(column.name) .. " " .. column.declared
  end
  parts[#parts + 1] = key[1] and ("PRIMARY KEY (%s)"):format(sql.list(key))
  return ("CREATE TABLE %s (%s)"):format(self.name, table.concat(parts, ", "))
end

---Makes `columns` include these and the key, and creates or alters the table if need be.
---@param names string[]
---@param row table The values that choose new types.
function Table:provide(names, row)
  local changes, key, owners = {}, {}, {}
  for _, name in ipairs(names) do
    provide(self, name, row[name], changes)
    local number = self.numbers[name]
    if row[name] ~= nil and (owners[number] or name) ~= name then
      error(errors.new("data", "it is the same column as " .. check.describe(owners[number]), { column = name }))
    end
    owners[number] = row[name] ~= nil and name or owners[number]
  end
  for i, name in ipairs(self.key) do
    provide(self, name, nil, changes)
    local column = self.columns[self.numbers[name]]
    key[i], column.is_key = column.name, true
  end
  if not self.exists then
    self.connection:execute(creation(self, key))
  elseif changes[1] then
    self.connection:execute(("ALTER TABLE %s %s"):format(self.name, table.concat(changes, ", ")))
  end
  self.exists = true
end

return Table
