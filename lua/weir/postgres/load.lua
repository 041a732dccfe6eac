-- Writing rows into a PostgreSQL table. The stage in C makes the lines of COPY, and this sends them.
local Connection = require "weir.postgres.connection"
local Table = require "weir.postgres.table"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local header = require "weir.files.header"
local run = require "weir.stream.run"
local sql = require "weir.sql"
local staging = require "weir.postgres.staging"
local streams = require "weir.stream.class"

---@class weir.private.Load: weir.private.Node
---@field connection weir.private.PostgresConnection
---@field target weir.private.PostgresTable
---@field copy? any Has the lines that are yet to be sent; see csrc/bind/postgres.c.
---@field is_staged? boolean
---@field is_in_transaction? boolean
---@field is_unsound? boolean Something that was sent has failed, or was not waited for.
---@field copied? integer The bytes of the COPY that is under way.
---@field count integer The rows that have been sent.
---@field settled integer Those that are in the table.
---@field earlier integer Those that were sent before `copy` was made.

-- The server reports a bad row only at the end of a COPY, and holds staged rows until then.
local LONGEST_COPY = 16 << 20

---Starts a transaction, unless there is one. TRUNCATE would wait for ever on a query upstream that reads
---the table.
---@param self weir.private.Load
local function begin(self)
  if not self.is_in_transaction then
    self.connection:execute("BEGIN")
    self.is_in_transaction = true
  end
  if self.truncate and not self.is_resumed and self.target.exists then
    self.connection:execute("DELETE FROM " .. self.target.name)
  end
  self.truncate = false
end

---@param self weir.private.Load
local function start_copy(self)
  local names = {}
  for i, column in ipairs(self.target.columns) do
    names[i] = column.name
  end
  begin(self)
  local into = self.is_staged and staging.NAME or ("%s (%s)"):format(self.target.name, sql.list(names))
  self.connection:execute(("COPY %s FROM STDIN"):format(into))
  self.copied = 0
end

---The server's context gives the line of this COPY, and perhaps a column.
---@param self weir.private.Load
---@param result weir.private.PostgresResult
local function raise_for_row(self, result)
  local line, rest = (result.context or ""):match("COPY .-, line (%d+)(.*)")
  local name = line and rest:match("^, column (.-): ")
  if line then
    local column = name and self.is_staged and self.target.columns[staging.number_of(name)]
    local place = name and ", column " .. (column and column.name or name) or ""
    result.message = ("row %d%s: %s"):format(self.settled + tonumber(line), place, result.message)
  end
  self.connection:raise_for(result)
end

---@param self weir.private.Load
local function end_copy(self)
  self.connection:send("put", nil)
  local result, failed = self.connection:outcome()
  if failed then
    raise_for_row(self, result)
  elseif self.is_staged then
    local is_optional = {}
    for i in ipairs(self.target.columns) do
      is_optional[i] = self.copy:was_absent(i)
    end
    staging.merge(self.target, is_optional)
  end
  self.copied, self.settled = nil, self.count
end

---@param self weir.private.Load
local function send(self)
  local lines, count = self.copy:take()
  if lines ~= "" then
    if not self.copied then
      start_copy(self)
    end
    self.connection:send("put", lines)
    self.copied, self.count = self.copied + #lines, self.earlier + count
  end
  if self.copied and self.copied >= LONGEST_COPY then
    end_copy(self)
  end
end

---Puts all rows so far in the table.
---@param self weir.private.Load
local function settle(self)
  if self.copy then
    send(self)
  end
  if self.copied then
    end_copy(self)
  end
end

---@param self weir.private.Load
local function commit(self)
  settle(self)
  if self.is_in_transaction then
    self.connection:execute("COMMIT")
  end
  self.is_in_transaction = false
end

---Its own fields alone, as the stage in C reads them.
---@param row any
---@return table
local function plain(row)
  sql.check_row(row)
  if type(getmetatable(row)) ~= "table" then
    return row
  end
  local fields = {}
  for name, value in next, row do
    fields[name] = value
  end
  return fields
end

---@param self weir.private.Load
---@param item any
---@return userdata copy
---@return table<string, integer> numbers
local function adapt(self, item)
  local row, target, present = plain(item), self.target, {}
  local names = sql.names_of(row)
  settle(self)
  begin(self)
  if self.is_staged then
    self.connection:execute("DROP TABLE " .. staging.NAME)
  end
  local known = not target.exists and self.known or {}
  target:provide(table.move(names, 1, #names, #known + 1, table.move(known, 1, #known, 1, {})), row)
  for _, name in ipairs(names) do
    present[target.numbers[name]], self.seen[name:lower()] = true, true
  end
  for i, column in ipairs(target.columns) do
    self.is_staged = self.is_staged or column.is_key or column.default and not present[i]
  end
  if self.is_staged then
    self.connection:execute(staging.creation(target.columns))
  end
  if self.copy then
    self.copy:close()
  end
  self.copy, self.earlier = core.postgres_copy(target.columns, self.is_staged), self.count
  return self.copy, target.numbers
end

---@param self weir.private.Load
local function finish(self)
  local names = not self.target.exists and (self.known or header.after(self.tally.before))
  settle(self)
  begin(self)
  if names then
    self.target:provide(names, {})
  end
  commit(self)
  sql.log_unseen("write_postgres", self.count > 0 and self.target.types or {}, self.seen)
end

---After a failure the server would answer COMMIT by rolling back, with no error.
---@param f function
---@return function
local function guarded(f)
  return function(self, ...)
    if self.is_unsound then
      self.connection:raise("the transaction has failed, and cannot be committed", "25P02")
    end
    self.is_unsound = true
    local first, second = f(self, ...)
    self.is_unsound = false
    return first, second
  end
end

---@param name any
---@return string
local function quote_table(name)
  if type(name) ~= "table" then
    return sql.quote(Table.check_name("write_postgres", "the table's name", name))
  elseif #name ~= 2 then
    errors.usage("write_postgres", "the table must be a name or { schema, name }")
  end
  return sql.quote(Table.check_name("write_postgres", "the schema", name[1])) .. "." .. quote_table(name[2])
end

---@param stream any
---@param conninfo any
---@param name any
---@param options any
---@return integer
return function(stream, conninfo, name, options)
  streams.check("write_postgres", "self", stream)
  local given = check.options("write_postgres", options, sql.write_checks)
  local known, steps = sql.settle_columns("write_postgres", stream, given)
  Connection.check_conninfo("write_postgres", conninfo)
  name = quote_table(name)
  local connection <close> = Connection.new("write_postgres")
  connection:connect(conninfo)
  local load ---@type weir.private.Load
  local _ <close> = setmetatable({}, {
    __close = function()
      return load and load.copy and load.copy:close()
    end,
  })
  run.into(stream, {
    name = "write_postgres",
    detail = name,
    table_name = name,
    key_columns = given.key,
    conversions = { types = given.types, zone = given.zone },
    class = core.stages.to_postgres,
    steps = steps[1] and steps,
    connection = connection,
    target = Table.find(connection, name, given),
    known = known,
    truncate = given.truncate,
    commit_every = given.commit_every,
    adapt = guarded(adapt),
    send = guarded(send),
    commit = guarded(commit),
    commit_now = guarded(commit),
    claim_table = function(node, was_own)
      if was_own then
        node.target:own()
      end
      return node.target.is_own
    end,
    start = function(node)
      load = node --[[@as weir.private.Load]]
      load.count, load.settled, load.seen = 0, 0, {}
    end,
  })
  errors.call_as("write_postgres", guarded(finish), load)
  return load.count + (load.written_before or 0)
end
