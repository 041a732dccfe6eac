-- Writing rows into an SQLite table.
local Backlog = require "weir.sqlite.backlog"
local Database = require "weir.sqlite.database"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local header = require "weir.files.header"
local run = require "weir.stream.run"
local scheduler = require "weir.task.scheduler"
local source = require "weir.files.source"
local sql = require "weir.sql"
local sqlite_types = require "weir.sqlite.types"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@class weir.private.Insertion: weir.WriteTableOptions
---@field node weir.private.Node
---@field database weir.private.Database
---@field table string Quoted.
---@field key? string[]
---@field exists boolean
---@field stored table<string, true> The columns, in lower case, that the table had.
---@field width integer Their number.
---@field types table<string, string> By names in lower case.
---@field seen table<string, true> The columns, in lower case, that any row has had.
---@field created? table<string, true> The columns, in lower case, of a table that this job made.
---@field statements table<string, weir.private.Storing> By their quoted columns.
---@field names string[] The columns of the last row.
---@field storing weir.private.Storing For those.
---@field backlog? weir.private.Backlog
---@field count integer

---The statements for rows with certain columns, which are their parameters.
---@class weir.private.Storing
---@field insert any
---@field update? any
---@field types table<integer, string>
---@field writers table<integer, fun(value: any): any>

local quote, list = sql.quote, sql.list

---@param self weir.private.Insertion
---@param name string
---@return string
local function declare(self, name)
  local type_name = self.types[name:lower()]
  return quote(name) .. (type_name and " " .. sqlite_types.declared(type_name) or "")
end

---Columns have no type but that of `types`, so SQLite converts nothing that is stored in them.
---@param self weir.private.Insertion
---@param names string[]
local function provide_columns(self, names)
  local is_new = not self.exists
  if is_new then
    local key = self.key and (", PRIMARY KEY (%s)"):format(list(self.key)) or ""
    local columns = {}
    for i, name in ipairs(names) do
      columns[i] = declare(self, name)
    end
    self.database:execute(("CREATE TABLE %s (%s%s)"):format(self.table, table.concat(columns, ", "), key))
    self.exists, self.created = true, {}
  end
  for _, name in ipairs(self.created and names or {}) do
    if not is_new and not self.created[name:lower()] then
      self.database:execute(("ALTER TABLE %s ADD COLUMN %s"):format(self.table, declare(self, name)))
    end
    self.created[name:lower()] = true
  end
end

---@param self weir.private.Insertion
---@param row table
---@return string[]
local function names_of(self, row)
  local names, seen = sql.names_of(row), {}
  for _, name in ipairs(names) do
    if seen[name:lower()] then
      self.database:raise("data", "SQLite cannot tell it from " .. check.describe(seen[name:lower()]), name)
    end
    seen[name:lower()] = name
  end
  return names
end

---@param self weir.private.Insertion
---@param row table
---@return boolean
local function has_last_columns(self, row)
  local count = 0
  for _ in next, row do
    count = count + 1
  end
  for _, name in ipairs(self.names) do
    if rawget(row, name) == nil then
      return false
    end
  end
  return count == #self.names and count > 0
end

---SQLite checks NOT NULL before it looks for the key, so a row that lacks columns tries an update first.
---@param self weir.private.Insertion
---@param names string[]
---@return any
local function prepare_update(self, names)
  local changes, parameters, tests = {}, {}, {}
  for i, name in ipairs(names) do
    changes[i], parameters[name:lower()] = ("%s = ?%d"):format(quote(name), i), i
  end
  for i, name in ipairs(self.key) do
    tests[i] = ("%s = ?%d"):format(quote(name), parameters[name:lower()] or #names + 1)
  end
  local text = "UPDATE %s SET %s WHERE %s"
  return self.database:prepare(text:format(self.table, table.concat(changes, ", "), table.concat(tests, " AND ")))
end

---The table has an alias, since its own name may be "excluded".
---@param self weir.private.Insertion
---@param names string[]
---@return weir.private.Storing
local function prepare_storing(self, names)
  local text = ("INSERT INTO %s AS stored (%s) VALUES (%s)"):format(self.table, list(names), list(names, "?"))
  if self.key then
    text = ("%s ON CONFLICT (%s) DO UPDATE SET %s"):format(text, list(self.key), list(names, "@ = excluded.@"))
  end
  local storing = { insert = self.database:prepare(text), types = {}, writers = {} }
  storing.update = self.key and #names < self.width and prepare_update(self, names) or nil
  for i, name in ipairs(names) do
    storing.types[i], self.seen[name:lower()] = self.types[name:lower()], true
    storing.writers[i] = storing.types[i] and sqlite_types.writer(storing.types[i], self.zone)
  end
  return storing
end

local MOST_STATEMENTS = 100

---@param self weir.private.Insertion
---@param names string[]
local function prepare_for(self, names)
  local columns, open = list(names), self.database.statements
  if not self.statements[columns] then
    for _ = 1, #open > MOST_STATEMENTS and #open or 0 do
      self.statements = {}
      table.remove(open):close()
    end
    provide_columns(self, names)
    self.statements[columns] = prepare_storing(self, names)
  end
  self.names, self.storing = names, self.statements[columns]
end

---@param self weir.private.Insertion
---@param statement any
---@param row table With the columns of `self.names`.
local function bind_row(self, statement, row)
  local database, types, writers = self.database, self.storing.types, self.storing.writers
  for position, name in ipairs(self.names) do
    local value = row[name]
    if writers[position] then
      value = database:convert(writers[position], value, name)
    end
    database:bind(statement, position, value, name, types[position] == "blob")
  end
end

---It is put off until now, so that a query upstream still sees the rows.
---@param self weir.private.Insertion
local function truncate_if_due(self)
  if self.truncate and not self.node.is_resumed and self.exists then
    self.database:execute("DELETE FROM " .. self.table)
  end
  self.truncate = false
end

---@param self weir.private.Insertion
---@param row table With the columns of `self.names`.
local function store(self, row)
  local database, storing = self.database, self.storing
  truncate_if_due(self)
  if storing.update then
    bind_row(self, storing.update, row)
    database:step(storing.update)
  end
  if not storing.update or database.handle:changes() == 0 then
    bind_row(self, storing.insert, row)
    database:step(storing.insert)
  end
end

local ROWS_BETWEEN_PAUSES = 1000

---@param self weir.private.Insertion
local function store_backlog(self)
  local backlog <close>, count = self.backlog, 0
  self.backlog = nil
  ---@cast backlog weir.private.Backlog
  backlog:each(function(names, row)
    if not has_last_columns(self, row) then
      prepare_for(self, names)
    end
    local stored, err = pcall(store, self, row)
    if not stored then
      ---@cast err weir.Error
      error(errors.is(err, "data") and errors.new("data", err.message, { item = row }) or err, 0)
    end
    count = count + 1
    if count % ROWS_BETWEEN_PAUSES == 0 then
      scheduler.pause()
    end
  end)
end

---@param self weir.private.Insertion
local function commit(self)
  if self.backlog then
    store_backlog(self)
  end
  truncate_if_due(self)
  self.database:execute("COMMIT")
end

---While a query of our own is open on the file, SQLite could neither commit nor move changes out of
---memory, so the rows wait in a backlog.
---@param self weir.private.Insertion
---@param row any
local function insert(self, row)
  local database = self.database
  sql.check_row(row)
  for _, name in ipairs(self.key or {}) do
    if core.coalesce(row[name], nil) == nil then
      database:raise("data", "the key is missing or null", name)
    end
  end
  local is_being_read = Database.readers[database.file]
  if self.backlog and not is_being_read then
    store_backlog(self)
  end
  if not has_last_columns(self, row) then
    prepare_for(self, names_of(self, row))
  end
  self.count = self.count + 1
  if is_being_read then
    bind_row(self, self.storing.insert, row) -- so that a bad value is refused with its place
    self.backlog = self.backlog or Backlog.open("write_sqlite")
    return self.backlog:add(self.names, row)
  end
  store(self, row)
  if self.commit_every and self.count % self.commit_every == 0 and not Database.readers[database.file] then
    commit(self)
    database:begin()
  end
end

---@param self weir.private.Insertion
local function finish(self)
  commit(self)
  sql.log_unseen("write_sqlite", self.count > 0 and self.types or {}, self.seen)
end

---@param self weir.private.Insertion
---@param steps weir.private.Step[] Gains the one that inserts.
---@return weir.private.Stage
local function new_sink(self, steps)
  local function build()
    return function(row)
      insert(self, row)
    end
  end
  local function close(node, failed)
    local names = not (failed or self.exists) and header.after(node.tally.before)
    return names and provide_columns(self, names)
  end
  local stage = { name = "write_sqlite", class = core.stages.drain, kind = "calling", close = close }
  steps[#steps + 1] = { role = "tap", build = build }
  stage.steps, stage.table_name = steps, self.table
  stage.database_path, stage.key_columns = self.database.path, self.key
  stage.conversions = { types = self.types, zone = self.zone }
  function stage.start(node)
    self.node = node
  end
  function stage.claim_table(_, was_own)
    self.created = self.created or was_own and self.exists and self.stored or nil
    return self.created ~= nil or not self.exists
  end
  function stage.commit_now()
    if self.count > 0 then
      commit(self)
      self.database:begin()
    end
  end
  return stage
end

---@param database weir.private.Database
---@param name string
---@return table<string, true> names In lower case.
---@return integer width 0 if there is no such table.
local function find_columns(database, name)
  local statement, names, width = database:prepare("SELECT name FROM pragma_table_info(?)"), {}, 0
  database:bind(statement, 1, name, 1)
  local has_row = database:step(statement)
  while has_row do
    names[statement:row(core.row_template { "name" }).name:lower()], width = true, width + 1
    has_row = database:go_on(statement, "step")
  end
  table.remove(database.statements):close()
  return names, width
end

local check_path = check.that("the name of a file", function(value)
  return value ~= ":memory:"
end)

---Inserts the rows into a table, which is created if need be, and returns their count. If the run
---fails, what was not committed is rolled back. Holds one row.
---@param path string
---@param name string The table's.
---@param options? weir.WriteTableOptions
---@return integer
function Stream:write_sqlite(path, name, options)
  streams.check("write_sqlite", "self", self)
  local insertion = check.options("write_sqlite", options, sql.write_checks)
  local known, steps = sql.settle_columns("write_sqlite", self, insertion)
  check_path("write_sqlite", "the path", source.check_one_path("write_sqlite", "the path", path))
  insertion.table = quote(check.string("write_sqlite", "the table's name", name))
  insertion.statements, insertion.names, insertion.count, insertion.types = {}, {}, 0, insertion.types or {}
  insertion.seen = {}

  local database <close> = Database.open("write_sqlite", path, true)
  database:begin()
  insertion.database, insertion.stored, insertion.width = database, find_columns(database, name)
  insertion.exists = insertion.width > 0
  if known and not insertion.exists then
    provide_columns(insertion, known)
  end
  local _ <close> = setmetatable({}, {
    __close = function()
      return insertion.backlog and insertion.backlog:close()
    end,
  })
  run.into(self, new_sink(insertion, steps))
  errors.call_as("write_sqlite", finish, insertion)
  return insertion.count + (insertion.node.written_before or 0)
end
