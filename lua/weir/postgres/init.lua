-- PostgreSQL. All else of it, in Lua and in C, is loaded on first use.
local features = require "weir.features"
local streams = require "weir.stream.class"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

---The rows of one SQL statement, on a connection of their own. NULL is `weir.null`, and JSON and
---arrays are tables. An early stop cancels the query. Holds one batch.
---@param conninfo string As libpq takes it: `"host=db dbname=shop"` or `"postgresql://db/shop"`.
---@param sql string
---@param params? any[] The values of `$1`, `$2` and so on.
---@param options? weir.QueryOptions
---@return weir.Stream
function weir.postgres(conninfo, sql, params, options)
  features.check("postgres", "postgres")
  return require("weir.postgres.query")(conninfo, sql, params, options)
end

---Copies the rows into a table, which is created if need be, and returns their count. If the run
---fails, what was not committed is rolled back. Holds a block of output.
---@param conninfo string
---@param name string|string[] The table's, or `{ schema, name }`.
---@param options? weir.WriteTableOptions
---@return integer
function Stream:write_postgres(conninfo, name, options)
  features.check("write_postgres", "postgres")
  return require("weir.postgres.load")(self, conninfo, name, options)
end
