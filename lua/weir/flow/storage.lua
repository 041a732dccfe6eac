-- The SQLite file in which a flow keeps its named inlets. csrc/bind/graph_storage.c calls the methods
-- that write, within a commit of the flow, and csrc/flow/row_bytes.h has the form of a row.
local Database = require "weir.sqlite.database"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local flows = require "weir.flow.class"

-- A file is judged by its header before SQLite can touch it. So a version must be set in the file
-- itself, and not in its write-ahead log.
local APPLICATION, VERSION = (">i4"):unpack("weir"), 1
local HEADER = ">c16c44i4i4i4"

-- A row's bytes have their own checksum. That of an inlet shows a row that is missing or miscounted: it
-- is the sum of count * (2 * id + 1), in 62 bits.
local CHECKSUM_MASK = (1 << 62) - 1

local SCHEMA = {
  "BEGIN",
  "PRAGMA application_id = " .. APPLICATION,
  "PRAGMA user_version = " .. VERSION,
  "CREATE TABLE inlets (id INTEGER PRIMARY KEY, name UNIQUE NOT NULL, checksum INTEGER NOT NULL)",
  [[CREATE TABLE rows (inlet INTEGER NOT NULL, id INTEGER NOT NULL, count INTEGER NOT NULL, value BLOB NOT NULL,
    PRIMARY KEY (inlet, id)) WITHOUT ROWID]],
  "COMMIT",
}

local STATEMENTS = {
  start = "BEGIN",
  commit = "COMMIT",
  rollback = "ROLLBACK",
  find_inlet = "SELECT id, checksum FROM inlets WHERE name = ?",
  add_inlet = "INSERT INTO inlets (name, checksum) VALUES (?, 0)",
  seal_inlet = ("UPDATE inlets SET checksum = (checksum + ?2) & %d WHERE id = ?1"):format(CHECKSUM_MASK),
  drop_inlet = "DELETE FROM inlets WHERE id = ?",
  list_rows = "SELECT id, count, value FROM rows WHERE inlet = ? ORDER BY id",
  add_row = "INSERT INTO rows VALUES (?, ?, ?, ?)",
  recount_row = "UPDATE rows SET count = ?3 WHERE inlet = ?1 AND id = ?2",
  drop_row = "DELETE FROM rows WHERE inlet = ? AND id = ?",
  drop_rows = "DELETE FROM rows WHERE inlet = ?",
}

local COLUMNS = { 1, 2, 3 }

---@class weir.private.Storage
---@field path string
---@field lock any See csrc/bind/graph_lock.c.
---@field database weir.private.Database
---@field difference integer What the changes since the last `seal` add to their inlet's checksum.
---@field [string] any The prepared statements.
local Storage = {}
Storage.__index = Storage

---@param statement any
---@param ... integer
---@return boolean has_row
function Storage:run(statement, ...)
  for i = 1, select("#", ...) do
    statement:bind(i, (select(i, ...)))
  end
  return self.database:step(statement)
end

---@param format string
---@param ... any
function Storage:reject(format, ...)
  error(errors.new("data", format:format(...), { file = self.path, stage = "flow" }))
end

---Gives up whatever a failure has left unfinished.
function Storage:reset()
  self.find_inlet:stop()
  self.list_rows:stop()
  self.rollback:step()
end

-- Writing

function Storage:begin()
  self:reset()
  self.difference = 0
  self:run(self.start)
end

---@param inlet weir.private.Part
---@param before integer
---@param after integer
---@param row integer|string Its id; or if it is new, its bytes.
---@return integer id
function Storage:change(inlet, before, after, row)
  local id = row --[[@as integer]]
  if before == 0 then
    id, inlet.last_id = inlet.last_id + 1, inlet.last_id + 1
    self.database:bind(self.add_row, 4, row, "value", true)
    self:run(self.add_row, inlet.stored_as, id, after)
  elseif after == 0 then
    self:run(self.drop_row, inlet.stored_as, id)
  else
    self:run(self.recount_row, inlet.stored_as, id, after)
  end
  self.difference = self.difference + (after - before) * (2 * id + 1)
  return id
end

---Follows the changes of an inlet.
---@param inlet weir.private.Part
function Storage:seal(inlet)
  self:run(self.seal_inlet, inlet.stored_as, self.difference & CHECKSUM_MASK)
  self.difference = 0
end

---@param inlet weir.private.Part
function Storage:drop(inlet)
  self:run(self.drop_rows, inlet.stored_as)
  self:run(self.drop_inlet, inlet.stored_as)
end

---For the results of a commit that failed.
---@param _ nil
---@param message string
---@param code weir.ErrorCode
function Storage:refuse(_, message, code)
  self.database:raise(code, message)
end

-- Reading

---Makes the inlet's entry if it has none.
---@param name string
---@return integer id
---@return integer checksum
function Storage:enter(name)
  self:reset()
  self.database:bind(self.find_inlet, 1, name, "name")
  if not self:run(self.find_inlet) then
    self.database:bind(self.add_inlet, 1, name, "name")
    self:run(self.add_inlet)
    self:run(self.find_inlet)
  end
  local id, checksum = table.unpack(self.find_inlet:row(COLUMNS))
  self.find_inlet:stop()
  return id, checksum
end

---Gives a new inlet the rows that were kept under its name.
---@param inlet weir.private.Part
---@param name string
function Storage:restore(inlet, name)
  local rows, sum, stored_as, checksum = self.list_rows, 0, self:enter(name)
  inlet.last_id, inlet.stored_as = 0, stored_as
  local function next_row()
    if not self.database:go_on(rows, "step") then
      return sum & CHECKSUM_MASK ~= checksum and self:reject("the file is damaged: rows are missing or miscounted")
    end
    local id, count, bytes = table.unpack(rows:row(COLUMNS))
    if math.type(id) ~= "integer" or math.type(count) ~= "integer" or count < 1 or type(bytes) ~= "string" then
      self:reject("the file is damaged: a row cannot be read")
    end
    inlet.last_id, sum = id, sum + count * (2 * id + 1)
    return id, count, bytes
  end
  rows:bind(1, inlet.stored_as)
  local restored, err = flows.try(inlet.flow, "restore", inlet.node, next_row)
  if errors.is(err) and err.code ~= "cancelled" and err.code ~= "quota" then
    err.file, err.message = self.path, ("inlet %s: %s"):format(check.describe(name), err.message)
  end
  return restored or error(err, 0)
end

-- Opening

---@param application integer
---@param version integer
function Storage:check_version(application, version)
  if application ~= APPLICATION or version < 1 then
    self:reject("this is not the file of a flow")
  elseif version > VERSION then
    self:reject("a newer weir wrote this file: it has version %d, and this one reads up to %d", version, VERSION)
  end
end

---@param header string
function Storage:check_header(header)
  local magic, _, version, _, application = HEADER:unpack(header .. ("\0"):rep(HEADER:packsize()))
  self:check_version(magic == "SQLite format 3\0" and application or 0, version)
end

---@param name string
---@return any
function Storage:pragma(name)
  local statement = self.database:prepare("PRAGMA " .. name)
  local value = self:run(statement) and statement:row(COLUMNS)[1]
  self.database:go_on(statement, "stop")
  return value
end

---@param sync? boolean
function Storage:connect(sync)
  local header
  self.lock, header = core.lock_file(self.path, HEADER:packsize())
  if header ~= "" then
    self:check_header(header)
  end
  self.database = Database.open("flow", self.path == ":memory:" and "./:memory:" or self.path, false, true)
  self:pragma("locking_mode = EXCLUSIVE") -- so the log needs no shared memory
  -- SQLite has now undone a first transaction that was cut short.
  for _, sql in ipairs(self:pragma("schema_version") == 0 and SCHEMA or {}) do
    self.database:execute(sql)
  end
  self:check_version(self:pragma("application_id"), self:pragma("user_version"))
  self:pragma("journal_mode = WAL")
  self:pragma("journal_size_limit = 8000000")
  self:pragma("synchronous = " .. (sync and "FULL" or "NORMAL"))
  for name, sql in pairs(STATEMENTS) do
    self[name] = self.database:prepare(sql)
  end
end

function Storage:close()
  if self.database then
    self.database:close()
  end
  if self.lock then
    self.lock:close()
  end
end

---@param path string
---@param sync? boolean
---@return weir.private.Storage
function Storage.open(path, sync)
  local self = setmetatable({ path = path }, Storage)
  local connected, err = pcall(errors.call_as, "flow", self.connect, self, sync)
  if not connected then
    self:close()
    error(err, 0)
  end
  return self
end

return Storage
