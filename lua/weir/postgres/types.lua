-- PostgreSQL's types, in the terms of csrc/bind/postgres.c.
local core = require "weir.core"

---@class weir.private.PostgresType
---@field kind string Of its scalars. A type that weir does not know is "text".
---@field is_array? boolean
---@field is_local? boolean A timestamp has no zone.
---@field keeps_empty? boolean Empty text is a value of it.
---@field needs_text? boolean The server would give a number a unit of its own.
---@field size? integer As in csrc/format/columnar/type.h.
---@field scale? integer
---@field name? string The column's.
---@field cell? string The name in `types` as which values are written.
---@field zone? string

local postgres_types = {}

-- By their numbers in pg_type, which never change.
local BUILT_IN = {
  [16] = { kind = "boolean" },
  [17] = { kind = "blob", keeps_empty = true },
  [20] = { kind = "integer", size = 64 },
  [21] = { kind = "integer", size = 16 },
  [23] = { kind = "integer", size = 32 },
  [25] = { kind = "text", keeps_empty = true },
  [26] = { kind = "integer", size = 64 },
  [114] = { kind = "json" },
  [700] = { kind = "float", size = 64 },
  [701] = { kind = "float", size = 64 },
  [1043] = { kind = "text", keeps_empty = true },
  [1082] = { kind = "date" },
  [1083] = { kind = "time", scale = 6, needs_text = true },
  [1114] = { kind = "timestamp", scale = 6, is_local = true },
  [1184] = { kind = "timestamp", scale = 6 },
  [1186] = { kind = "text", needs_text = true },
  [1266] = { kind = "text", needs_text = true },
  [1700] = { kind = "decimal" },
  [2950] = { kind = "uuid" },
  [3802] = { kind = "json" },
}

local DESCRIPTION = [[
SELECT nullif(typbasetype, 0) AS base, typcategory AS category,
  CASE WHEN typoutput = 'pg_catalog.array_out'::regproc AND typdelim = ',' THEN typelem END AS element
FROM pg_catalog.pg_type WHERE oid = $1]]

local HOLDS_ANY_TEXT = { S = true, E = true, Z = true }

---A new table. A domain is its base type.
---@param connection weir.private.PostgresConnection
---@param oid integer|string
---@return weir.private.PostgresType
function postgres_types.find(connection, oid)
  oid = math.tointeger(tonumber(oid)) --[[@as integer]]
  local known = BUILT_IN[oid] or connection.types[oid]
  if not known then
    local row = connection:execute(DESCRIPTION, tostring(oid))[1] or {}
    local inner = row.base or row.element
    known = inner and postgres_types.find(connection, inner)
      or { kind = "text", keeps_empty = HOLDS_ANY_TEXT[row.category] }
    if known.is_array and not row.base then -- Elements that are arrays, by a domain, stay text.
      known = { kind = "text" }
    end
    known.is_array = known.is_array or not row.base and row.element ~= nil
    connection.types[oid] = known
  end
  local copy = {}
  for name, value in pairs(known) do
    copy[name] = value
  end
  return copy
end

local MOST_DIGITS = 38

---The type of a query's column.
---@param connection weir.private.PostgresConnection
---@param column {name: string, oid: integer, modifier: integer}
---@return weir.private.PostgresType
function postgres_types.of_column(connection, column)
  local found = postgres_types.find(connection, column.oid)
  local digits, scale = (column.modifier - 4) >> 16, (column.modifier - 4) & 0xFFFF
  if found.kind == "decimal" and digits <= MOST_DIGITS and scale <= digits then
    found.size, found.scale = digits, scale
  end
  found.name = column.name
  return found
end

local IS_TIME = { date = true, timestamp = true }

---Says how values are written to a type. Dates and times go to the server as ISO 8601, in which it cannot
---mistake the day or the zone.
---@param target weir.private.PostgresType
---@param type_name? string From `types`.
---@param zone? string
---@return weir.private.PostgresType target
function postgres_types.aim(target, type_name, zone)
  local cell = type_name ~= "blob" and type_name or nil
  if IS_TIME[target.kind] and cell ~= "timestamp:ns" then
    local kind = cell and cell:match("^%a+") or target.kind
    cell = kind == "date" and target.kind or IS_TIME[kind] and kind or cell
  end
  target.cell, target.zone = cell, zone
  return target
end

local BY_NAME = {
  text = { 25, "text" },
  integer = { 20, "bigint" },
  number = { 701, "double precision" },
  boolean = { 16, "boolean" },
  blob = { 17, "bytea" },
  date = { 1082, "date" },
  timestamp = { 1184, "timestamptz" },
  scaled = { 1700, "numeric(19, %s)" },
  json = { 3802, "jsonb" },
}

local BY_VALUE = { string = "text", integer = "integer", float = "number", boolean = "boolean", table = "json" }

---The type for a new column, by its name in `types` or else by a value. Null and nil give none.
---@param type_name? string
---@param value any
---@return integer? oid
---@return string? declared
function postgres_types.choose(type_name, value)
  type_name = type_name or value ~= core.null and BY_VALUE[math.type(value) or type(value)] or ""
  local kind, detail = type_name:match("^(%a*):?(.*)")
  local chosen = BY_NAME[kind] or {}
  return chosen[1], chosen[2] and chosen[2]:format(detail)
end

return postgres_types
