-- Printing what a user's code returned.
local core = require "weir.core"
local grid = require "weir.display.grid"
local streams = require "weir.stream.class"
local text = require "weir.display.text"
local weir = require "weir"

local results = {}

local FIRST_ROWS, LONGEST_VALUE = 20, 2000

---@param rows any[]
local function print_rows(rows)
  grid.print(table.move(rows, 1, FIRST_ROWS, 1, {}), #rows > FIRST_ROWS)
end

---Whether it only reads what is there, and so may be run to be looked at.
---@param stream weir.Stream
---@return boolean
local function is_at_hand(stream)
  local stages = streams.stages(stream)
  for i, stage in ipairs(stages) do
    for _, input in ipairs(stage.inputs or {}) do
      if not is_at_hand(input) then
        return false
      end
    end
    if i == 1 and not (stage.at_hand or stage.inputs and stage.inputs[1]) or stage.name == "rejects" then
      return false
    end
  end
  return true
end

---@param value any
---@return string
local function kind_of(value)
  local metatable = getmetatable(value)
  return type(metatable) == "table" and rawget(metatable, "__name") or type(value)
end

---For a person at the REPL.
---@param ... any
function results.show(...)
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    if streams.is(value) and is_at_hand(value) then
      value:show(FIRST_ROWS)
    elseif kind_of(value) == "weir.View" and not tostring(value):find("closed") then
      print_rows(value:rows())
    elseif core.is_sequence(value) and type(value[1]) == "table" then
      print_rows(value)
    else
      for line in (value == nil and "nil" or text.of(value)):gsub("\n$", ""):gmatch("[^\n]*") do
        print(text.escape(line, LONGEST_VALUE))
      end
    end
  end
end

---Unlike what is shown to a person, a table that JSON cannot hold raises.
---@param value any
---@return string
local function as_line(value)
  if type(value) == "table" and not text.has_own(value) then
    return weir.to_json(value)
  end
  return value == nil and "nil" or text.of(value)
end

---For `-e`. A stream is a table on a terminal, and otherwise a line for each of all its items.
---@param ... any
function results.write(...)
  for i = 1, select("#", ...) do
    local value = select(i, ...)
    if streams.is(value) and core.terminal_width(1) then
      value:show(FIRST_ROWS)
    elseif core.terminal_width(1) then
      results.show(value)
    elseif streams.is(value) then
      value:map(as_line):write_lines("-")
    else
      print(as_line(value))
    end
  end
end

return results
