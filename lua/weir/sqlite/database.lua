-- A connection to SQLite whose failures raise, and which waits while the database is busy.
local core = require "weir.core"
local errors = require "weir.errors"
local scheduler = require "weir.task.scheduler"
local wait = require "weir.task.wait"

---@class weir.private.Database
---@field path string
---@field stage string
---@field handle any See csrc/sqlite/sqlite.c.
---@field statements any[]
---@field file? string As SQLite names it.
---@field task? weir.private.Task That writes.
---@field waiters? weir.private.Line For the end of that.
local Database = {}
Database.__index = Database

-- Nothing tells of the end of another process's lock, so it is tried again, ever less often.
local PATIENCE, LONGEST_NAP = 60000, 100

---How many queries of this Lua state are open on each file.
---@type table<string, integer>
Database.readers = {}

---The connection of this Lua state that is writing each file.
---@type table<string, weir.private.Database>
local writers = setmetatable({}, { __mode = "v" })

---@param code weir.ErrorCode
---@param message string
---@param column? string|integer
function Database:raise(code, message, column)
  local is_of_item = code == "data" and self.stage == "write_sqlite"
  error(errors.new(code, message, is_of_item and { column = column } or { file = self.path, column = column }))
end

---Waits for a lock of our own state with no timer, so that a deadlock is seen to be one.
---@return boolean was_ours
function Database:wait_for_own_writer()
  local writer = writers[self.file]
  if not writer or writer == self then
    return false
  elseif writer.task == scheduler.current() then
    self:raise("deadlock", "the database is locked by the write_sqlite that this runs in; read it first, or join")
  end
  writer.waiters:wait("another write_sqlite to " .. self.path)
  return true
end

---Calls a function of the C module until the database is no longer busy.
---@param f function
---@param ... any
---@return any
function Database:try(f, ...)
  local result, message, code = f(...)
  local waited = 0
  while code == "busy" and waited < PATIENCE do
    if not self:wait_for_own_writer() then
      local nap = math.min(waited + 1, LONGEST_NAP)
      wait.until_time(wait.now() + nap)
      waited = waited + nap
    end
    result, message, code = f(...)
  end
  if code == "busy" then
    self:raise("io", ("%s, and has been for %d seconds"):format(message, PATIENCE // 1000))
  elseif code then
    self:raise(code, message)
  end
  return result
end

---A statement that lasts until the database is closed.
---@param sql string
---@return any
function Database:prepare(sql)
  if sql:find("\0", 1, true) then
    self:raise("usage", "SQL and names cannot hold a NUL byte")
  end
  local statement = self:try(self.handle.prepare, self.handle, sql)
  self.statements[#self.statements + 1] = statement
  return statement
end

---Calls a function of types.lua. Its error gets the column.
---@param convert fun(value: any): any
---@param value any
---@param name string
---@return any
function Database:convert(convert, value, name)
  if value == core.null then
    return value
  end
  local fits, result = pcall(convert, value)
  if not fits and (errors.is(result, "data") or errors.is(result, "usage")) then
    self:raise(result.code, result.message, name)
  elseif not fits then
    error(result, 0)
  end
  return result
end

---A string that is not UTF-8 becomes a blob.
---@param statement any
---@param position integer
---@param value any
---@param name string|integer For errors.
---@param is_blob? boolean Any other string does too.
function Database:bind(statement, position, value, name, is_blob)
  local _, message, code = statement:bind(position, value, is_blob or type(value) == "string" and not utf8.len(value))
  if code then
    self:raise(code, message, name)
  end
end

---@param statement any
---@return boolean has_row
function Database:step(statement)
  return self:try(statement.step, statement)
end

---For a statement that has given a row. To try that again would be to start it again.
---@param statement any
---@param method "step"|"stop"
---@return boolean has_row
function Database:go_on(statement, method)
  local result, message, code = statement[method](statement)
  if code then
    self:raise(code == "busy" and "io" or code, message)
  end
  return result
end

---Runs a statement once.
---@param sql string
function Database:execute(sql)
  self:step(self:prepare(sql))
  table.remove(self.statements):close()
end

---Starts a transaction that writes.
function Database:begin()
  self:execute("BEGIN IMMEDIATE")
  writers[self.file], self.task, self.waiters = self, scheduler.current(), self.waiters or wait.line()
end

---What is not committed is rolled back.
function Database:close()
  for _, statement in ipairs(self.statements) do
    statement:close()
  end
  self.handle:close()
  if self.waiters then
    writers[self.file] = writers[self.file] ~= self and writers[self.file] or nil
    self.waiters:serve_all()
  end
end
Database.__close = Database.close

---@param stage string
---@param path string
---@param may_create boolean
---@param is_locked? boolean The caller keeps all others from the file.
---@return weir.private.Database
function Database.open(stage, path, may_create, is_locked)
  local self = setmetatable({ stage = stage, path = path, statements = {} }, Database)
  local file = path:gsub("^file:", "./%0") -- a name, never a URI
  self.handle = self:try(require("weir.sqlite_core").open, file, may_create, is_locked)
  self.file = self.handle:file()
  return self
end

return Database
