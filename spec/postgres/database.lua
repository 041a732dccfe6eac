-- What the specs of PostgreSQL share.

local cluster = require "spec.postgres.cluster"
local support = require "spec.support"
local weir = require "weir"

local database = {}

function database.conninfo()
  return cluster.shared().conninfo
end

function database.query(sql, params, options)
  return weir.postgres(database.conninfo(), sql, params, options)
end

function database.run(...)
  for _, sql in ipairs { ... } do
    database.query(sql):count()
  end
end

--- The rows of a query as JSON, a line each.
function database.json(...)
  return support.as_json(database.query(...))
end

--- The first cell of a query.
function database.value(...)
  local _, value = next(database.query(...):first())
  return value
end

function database.empty()
  database.run("drop schema public cascade", "create schema public")
end

--- Waits until so many other sessions fit a condition.
function database.await_sessions(count, condition)
  local sql = "select count(*) from pg_stat_activity where application_name = 'weir' and pid <> pg_backend_pid() and "
  for _ = 1, 2000 do
    if database.value(sql .. (condition or "true")) == count then
      return
    end
    weir.sleep(5)
  end
  error("the sessions never came to " .. count)
end

function database.end_other_sessions()
  database.run([[select pg_terminate_backend(pid) from pg_stat_activity
    where application_name = 'weir' and pid <> pg_backend_pid()]])
  database.await_sessions(0)
end

return database
