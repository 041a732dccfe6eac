-- Rows that wait on disk, in a database of their own, which SQLite removes when it is closed.
local Database = require "weir.sqlite.database"
local core = require "weir.core"

---@class weir.private.Backlog
---@field database weir.private.Database
---@field adding any
local Backlog = {}
Backlog.__index = Backlog

-- Each value is packed after the format that unpacks it. Those that need no bytes have a letter.
local FORMATS = { integer = "j", float = "n", string = "s" }
local CONSTANTS, LETTERS = { T = true, F = false, N = core.null }, { [true] = "T", [false] = "F", [core.null] = "N" }

---@param stage string
---@return weir.private.Backlog
function Backlog.open(stage)
  local database = Database.open(stage, "", true)
  database.path = "(a temporary database)"
  database:execute("CREATE TABLE backlog (row)")
  database:execute("BEGIN")
  return setmetatable({ database = database, adding = database:prepare("INSERT INTO backlog VALUES (?)") }, Backlog)
end

---@param names string[]
---@param row table Of values that SQLite can hold.
function Backlog:add(names, row)
  local parts = {}
  for i, name in ipairs(names) do
    local value = row[name]
    local format = LETTERS[value] or FORMATS[math.type(value) or "string"]
    parts[i] = string.pack(LETTERS[value] and "s4c1" or "s4c1" .. format, name, format, value)
  end
  self.database:bind(self.adding, 1, table.concat(parts), 1, true)
  self.database:step(self.adding)
end

---@param bytes string
---@return string[] names
---@return table row
local function unpack_row(bytes)
  local names, row, at = {}, {}, 1
  while at <= #bytes do
    local name, format
    name, format, at = string.unpack("s4c1", bytes, at)
    names[#names + 1], row[name] = name, CONSTANTS[format]
    if row[name] == nil then
      row[name], at = string.unpack(format, bytes, at)
    end
  end
  return names, row
end

---Calls `f` with each row in turn.
---@param f fun(names: string[], row: table)
function Backlog:each(f)
  local reading, template = self.database:prepare("SELECT row FROM backlog ORDER BY rowid"), core.row_template { "row" }
  while self.database:step(reading) do
    f(unpack_row(reading:row(template).row))
  end
end

function Backlog:close()
  self.database:close()
end
Backlog.__close = Backlog.close

return Backlog
