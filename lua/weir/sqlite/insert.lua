-- Writing rows into an SQLite table.
local Database = require "weir.sqlite.database"
local check = require "weir.check"
local core = require "weir.core"
local csv = require "weir.files.csv"
local run = require "weir.stream.run"
local source = require "weir.files.source"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@class weir.WriteSqliteOptions
---@field key? string|string[] A row with the same values in these columns is updated.
---@field truncate? boolean Empties the table first, in the same transaction.
---@field commit_every? integer Commits after so many rows. By default there is one transaction.

---@class weir.private.Insertion: weir.WriteSqliteOptions
---@field database weir.private.Database
---@field table string Quoted.
---@field key? string[]
---@field exists boolean
---@field created? table<string, true> The columns, in lower case, of a table that this run made.
---@field statements table<string, any> By their quoted columns.
---@field names string[] The columns of the last row.
---@field statement any For those.
---@field count integer

---@param name string
---@return string
local function quote(name)
  return '"' .. name:gsub('"', '""') .. '"'
end

---@param names string[]
---@param template? string Has `@` for the name.
---@return string
local function list(names, template)
  local parts = {}
  for i, name in ipairs(names) do
    parts[i] = (template or "@"):gsub("@", { ["@"] = quote(name) })
  end
  return table.concat(parts, ", ")
end

---Columns are given no type, so SQLite converts nothing that is stored in them.
---@param self weir.private.Insertion
---@param names string[]
local function provide_columns(self, names)
  local is_new = not self.exists
  if is_new then
    local key = self.key and (", PRIMARY KEY (%s)"):format(list(self.key)) or ""
    self.database:execute(("CREATE TABLE %s (%s%s)"):format(self.table, list(names), key))
    self.exists, self.created = true, {}
  end
  for _, name in ipairs(self.created and names or {}) do
    if not is_new and not self.created[name:lower()] then
      self.database:execute(("ALTER TABLE %s ADD COLUMN %s"):format(self.table, quote(name)))
    end
    self.created[name:lower()] = true
  end
end

---@param self weir.private.Insertion
---@param row table
---@return string[]
local function names_of(self, row)
  local names, seen = {}, {}
  for name in pairs(row) do
    if type(name) ~= "string" then
      self.database:raise("data", "a row's columns need names, but one is " .. check.describe(name))
    elseif seen[name:lower()] then
      self.database:raise("data", "SQLite cannot tell it from " .. check.describe(seen[name:lower()]), name)
    end
    names[#names + 1], seen[name:lower()] = name, name
  end
  if #names == 0 then
    self.database:raise("data", "a row has no columns")
  elseif not getmetatable(row) then
    table.sort(names)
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
    local sql = ("INSERT INTO %s (%s) VALUES (%s)"):format(self.table, columns, list(names, "?"))
    if self.key then
      sql = ("%s ON CONFLICT (%s) DO UPDATE SET %s"):format(sql, list(self.key), list(names, "@ = excluded.@"))
    end
    self.statements[columns] = self.database:prepare(sql)
  end
  self.names, self.statement = names, self.statements[columns]
end

---A commit would wait for ever for a query of our own on the same file, so it is put off.
---@param self weir.private.Insertion
local function commit_so_far(self)
  if not Database.readers[self.database.file] then
    self.database:execute("COMMIT")
    self.database:begin()
  end
end

---@param self weir.private.Insertion
---@param row any
local function insert(self, row)
  local database = self.database
  if type(row) ~= "table" then
    database:raise("data", check.describe(row) .. " is not a row")
  end
  for _, name in ipairs(self.key or {}) do
    if core.coalesce(row[name], nil) == nil then
      database:raise("data", "the key is missing or null", name)
    end
  end
  if not has_last_columns(self, row) then
    prepare_for(self, names_of(self, row))
  end
  for position, name in ipairs(self.names) do
    database:bind(self.statement, position, row[name], name)
  end
  database:step(self.statement)
  self.count = self.count + 1
  if self.commit_every and self.count % self.commit_every == 0 then
    commit_so_far(self)
  end
end

---@param database weir.private.Database
---@param name string
---@return boolean
local function has_table(database, name)
  local statement = database:prepare("SELECT 1 FROM pragma_table_info(?)")
  database:bind(statement, 1, name, 1)
  local found = database:step(statement)
  table.remove(database.statements):close()
  return found
end

local checks = {
  key = function(caller, name, value)
    return csv.check_names(caller, name, type(value) == "string" and { value } or value)
  end,
  truncate = check.boolean,
  commit_every = check.positive_count,
}

---Inserts the rows into a table, which is created if need be, and returns their count. If the run
---fails, what was not committed is rolled back. Holds one row.
---@param path string
---@param name string The table's.
---@param options? weir.WriteSqliteOptions
---@return integer
function Stream:write_sqlite(path, name, options)
  local known = streams.column_names(streams.check("write_sqlite", "self", self))
  local insertion = check.options("write_sqlite", options, checks)
  source.check_one_path("write_sqlite", "the path", path)
  insertion.table = quote(check.string("write_sqlite", "the table's name", name))
  insertion.statements, insertion.names, insertion.count = {}, {}, 0

  local database <close> = Database.open("write_sqlite", path, true)
  database:begin()
  insertion.database, insertion.exists = database, has_table(database, name)
  if insertion.exists and insertion.truncate then
    database:execute("DELETE FROM " .. insertion.table)
  elseif known and not insertion.exists then
    provide_columns(insertion, known)
  end
  local function build()
    return function(row)
      insert(insertion, row)
    end
  end
  local step = { role = "tap", build = build }
  run.into(self, { name = "write_sqlite", class = core.stages.drain, steps = { step }, calls_lua = true })
  database:execute("COMMIT")
  return insertion.count
end
