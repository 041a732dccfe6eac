-- A connection to PostgreSQL, which waits as a task does and whose failures raise.
local check = require "weir.check"
local errors = require "weir.errors"
local library = require "weir.postgres_core"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"
local wait = require "weir.task.wait"

---Its elements are rows of text, which lack their nulls.
---@class weir.private.PostgresResult
---@field [integer] table<string, string>
---@field status string As libpq names it, without "PGRES_".
---@field columns {name: string, oid: integer, modifier: integer}[]
---@field parameters integer[] Their types.
---@field message string
---@field sqlstate? string
---@field detail? string
---@field hint? string
---@field context? string

---@class weir.private.PostgresConnection
---@field stage string
---@field handle any See csrc/optional/postgres/connection.c.
---@field types table<integer, table> What types.lua has looked up.
local Connection = {}
Connection.__index = Connection

local CANNOT_CONNECT, CONNECTION_LOST = "08001", "08006"
local FAILURES = { FATAL_ERROR = true, BAD_RESPONSE = true }
local LONGEST_CANCELLING = 1000

-- The server's own settings must not change how values are spelled.
local SETTINGS = "SET DateStyle = ISO; SET extra_float_digits = 3; SET bytea_output = hex"

---libpq would take a part of such a password for the host or the database, and its errors show those.
---@param conninfo string
---@return boolean
local function has_unescaped_password(conninfo)
  local rest = conninfo:match("^postgres%a*://(.*)") or ""
  return rest:gsub("^[^@/]*@", ""):find("^[^?]*@") ~= nil
end

---It may hold a password, so no error shows it.
---@param caller string
---@param conninfo any
---@return string
function Connection.check_conninfo(caller, conninfo)
  check.string(caller, "the connection string", conninfo)
  local is_valid, keyword = library.is_conninfo(conninfo)
  if has_unescaped_password(conninfo) then
    errors.usage(caller, "in the user and the password of a URL, write @ as %%40 and / as %%2F")
  elseif keyword then
    local message = "in the connection string, the value of %s takes in a password; it may be empty, or lack a space"
    errors.usage(caller, message, keyword)
  elseif conninfo:find("\0", 1, true) or not is_valid then
    errors.usage(caller, 'the connection string is not like "host=db dbname=shop" or "postgresql://db/shop"')
  end
  return conninfo
end

---@param message string
---@param sqlstate? string
function Connection:raise(message, sqlstate)
  local fields = { stage = self.stage, sqlstate = sqlstate or CONNECTION_LOST }
  error(errors.new("database", (message:gsub("\n$", "")), fields))
end

---@param result weir.private.PostgresResult
function Connection:raise_for(result)
  local parts = { result.message }
  parts[#parts + 1] = result.detail
  parts[#parts + 1] = result.hint
  self:raise(table.concat(parts, "; "), result.sqlstate)
end

---@param events "r"|"rw"
function Connection:wait(events)
  wait.until_ready(self.handle:descriptor(), events)
end

---Calls a method of the handle that sends, and returns once all has gone.
---@param method string
---@param ... any
function Connection:send(method, ...)
  local handle = self.handle
  local is_sent, message = handle[method](handle, ...)
  if is_sent then
    is_sent, message = handle:flush()
  end
  while is_sent == false do
    self:wait("rw")
    is_sent, message = handle:flush()
  end
  if not is_sent then
    self:raise(message)
  end
end

---Waits until the server has done what was sent, or is ready to copy. Returns its first failure, or else
---its last result.
---@return weir.private.PostgresResult
---@return boolean failed
function Connection:outcome()
  local last, failed = nil, false
  while true do
    local result = self.handle:result()
    if result == true then
      return last --[[@as weir.private.PostgresResult]], failed
    elseif not result then
      self:wait("r")
    elseif result.status:find("^COPY") then
      return failed and last or result, failed
    elseif not failed then
      last, failed = result, FAILURES[result.status] or false
    end
  end
end

---The same, where a failure raises.
---@return weir.private.PostgresResult
function Connection:result()
  local result, failed = self:outcome()
  if failed then
    self:raise_for(result)
  end
  return result
end

---Runs one of weir's own statements.
---@param sql string
---@param ... string Its parameters.
---@return weir.private.PostgresResult
function Connection:execute(sql, ...)
  self:send("query", { ... }, sql)
  return self:result()
end

---@param conninfo string
function Connection:connect(conninfo)
  local is_connected, message = self.handle:connect(conninfo)
  is_connected = is_connected and false
  while is_connected == false do
    self:wait("r")
    is_connected, message = self.handle:is_connected()
  end
  if not is_connected then
    self:raise(message, CANNOT_CONNECT)
  end
  self:execute(SETTINGS)
end

---A process that ended before the request was made would leave the statement running.
---@param descriptor integer
local function await_cancelling(descriptor)
  local timer = loop.get().new_timer()
  loop.get().update_time()
  timer:start(LONGEST_CANCELLING, 0, loop.protect(function()
    loop.close(timer)
    wait.release(descriptor)
  end))
  pcall(wait.until_ready, descriptor, "r")
  loop.close(timer)
  loop.finish_closing()
end

---Cancels a statement that is running. What is not committed is rolled back.
function Connection:close()
  if self.handle:cancel() then
    pcall(scheduler.shield, await_cancelling, self.handle:descriptor())
  end
  self.handle:close()
end
Connection.__close = Connection.close

---One that has yet to connect.
---@param stage string
---@return weir.private.PostgresConnection
function Connection.new(stage)
  return setmetatable({ stage = stage, handle = library.new(), types = {} }, Connection)
end

return Connection
