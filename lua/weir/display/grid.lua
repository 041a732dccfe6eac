-- Items as an aligned table, or a field a line.
local core = require "weir.core"
local text = require "weir.display.text"

local grid = {}

local WIDEST_CELL, NARROWEST_CELL, GAP = 40, 8, "  "

---@class weir.private.GridColumn
---@field key any
---@field cells string[] The name, then a cell for each item.
---@field width integer
---@field is_numeric boolean

---@param a any
---@param b any
---@return boolean
local function key_order(a, b)
  if type(a) == "number" and type(b) == "number" then
    return a < b
  end
  return type(a) == "number" or type(b) ~= "number" and tostring(a) < tostring(b)
end

---@param item any
---@return table
local function as_row(item)
  return type(item) == "table" and not text.has_own(item) and item or { value = item }
end

---@param rows table[]
---@return any[] keys In first-seen order.
local function keys_of(rows)
  local keys, seen = {}, {}
  for _, row in ipairs(rows) do
    local fresh = {}
    for key in pairs(row) do
      fresh[#fresh + 1] = not seen[key] and key or nil
      seen[key] = true
    end
    if getmetatable(row) ~= "weir.row" then
      table.sort(fresh, key_order)
    end
    table.move(fresh, 1, #fresh, #keys + 1, keys)
  end
  return keys
end

---@param rows table[]
---@param key any
---@return weir.private.GridColumn
local function make_column(rows, key)
  local column = { key = key, cells = { text.of(key) }, width = 1, is_numeric = true }
  for i, row in ipairs(rows) do
    local value = rawget(row, key)
    column.cells[i + 1] = text.of(value)
    column.is_numeric = column.is_numeric and (value == nil or value == core.null or type(value) == "number")
  end
  for _, cell in ipairs(column.cells) do
    column.width = math.max(column.width, text.width(text.escape(cell, WIDEST_CELL)))
  end
  return column
end

---Narrows columns of text, and then leaves out the last, until they fit.
---@param columns weir.private.GridColumn[]
---@param room number
---@return weir.private.GridColumn[] left_out
local function fit(columns, room)
  local left_out = {}
  while true do
    local total, widest = -#GAP, nil
    for _, column in ipairs(columns) do
      total = total + column.width + #GAP
      if not column.is_numeric and column.width > (widest and widest.width or NARROWEST_CELL) then
        widest = column
      end
    end
    if total <= room or #columns == 1 and not widest then
      return left_out
    elseif widest and #columns * #GAP < room then
      widest.width = widest.width - 1
    else
      table.insert(left_out, 1, table.remove(columns))
    end
  end
end

---@param left_out weir.private.GridColumn[]
---@param room number
---@return string
local function name_hidden(left_out, room)
  local MOST_NAMED, names = 100, {}
  for i = 1, math.min(#left_out, MOST_NAMED + 1) do
    names[i] = i > MOST_NAMED and "…" or text.escape(left_out[i].cells[1], WIDEST_CELL)
  end
  names[1] = ("(%d more %s: %s"):format(#left_out, #left_out == 1 and "column" or "columns", names[1])
  names[#names] = names[#names] .. ")"
  return table.concat(text.wrap(names, room), "\n")
end

---@param columns weir.private.GridColumn[]
---@return string[]
local function as_table(columns)
  local lines = {}
  for line = 1, columns[1] and #columns[1].cells + 1 or 0 do
    local cells = {}
    for i, column in ipairs(columns) do
      local cell = line == 2 and ("-"):rep(column.width) or column.cells[math.max(line - 1, 1)]
      cells[i] = text.pad(text.escape(cell, column.width), column.width, column.is_numeric)
    end
    lines[line] = table.concat(cells, GAP):match("^(.*%S)") or ""
  end
  return lines
end

---A field a line, with an empty line between rows.
---@param rows table[]
---@param keys any[]
---@param room number
---@return string[]
local function as_fields(rows, keys, room)
  local names, width, lines = {}, 0, {}
  for i, key in ipairs(keys) do
    names[i] = text.escape(text.of(key), WIDEST_CELL)
    width = math.max(width, text.width(names[i]))
  end
  for _, row in ipairs(rows) do
    lines[#lines + 1] = lines[1] and "" or nil
    for i, key in ipairs(keys) do
      local value = rawget(row, key)
      local cell = text.escape(text.of(value), math.max(room - width - #GAP, NARROWEST_CELL))
      local line = cell == "" and names[i] or text.pad(names[i], width) .. GAP .. cell
      lines[#lines + 1] = value ~= nil and line or nil
    end
  end
  return lines
end

---The lines of a table of the items, each with its end. Columns that do not fit are named below it; but
---one item that does not fit is shown a field a line.
---@param items any[]
---@param has_more boolean Whether the items are only the first.
---@param room? number The columns of the screen.
---@param is_vertical? boolean Every item is shown a field a line.
---@return string
function grid.format(items, has_more, room, is_vertical)
  local rows, columns = {}, {}
  for i, item in ipairs(items) do
    rows[i] = as_row(item)
  end
  local keys = keys_of(rows)
  for i, key in ipairs(keys) do
    columns[i] = make_column(rows, key)
  end
  room = room or math.huge
  local left_out = fit(columns, room)
  is_vertical = is_vertical or #rows == 1 and left_out[1] ~= nil
  local lines = is_vertical and as_fields(rows, keys, room) or as_table(columns)
  lines[#lines + 1] = not is_vertical and left_out[1] and name_hidden(left_out, room) or nil
  if has_more or #keys == 0 then
    lines[#lines + 1] = has_more and "(more rows follow)" or #rows == 0 and "(no rows)" or "(no columns)"
  end
  return table.concat(lines, "\n") .. "\n"
end

---Prints the items to fit the terminal, if standard output is one.
---@param items any[]
---@param has_more boolean
---@param is_vertical? boolean
function grid.print(items, has_more, is_vertical)
  io.write(grid.format(items, has_more, io.output() == io.stdout and core.terminal_width(1) or nil, is_vertical))
end

return grid
