-- Lines from standard input: on a terminal through lua-readline, if that is installed.
local core = require "weir.core"
local ducts = require "weir.system.duct"
local loop = require "weir.task.loop"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

local prompt = {}

local STDIN = 0

local is_terminal = core.terminal_width(STDIN) ~= nil
local has_readline, is_in_mid_line = false, false
---@type any
local readline
local unread = ""

---The value of a dotted name; of any other expression, it is taken to be a stream.
---@param expression string
---@return any
local function guess_value(expression)
  local names = expression:match("[%a_][%w_.]*$")
  if not names or expression:sub(1, -#names - 1):find("[:.]$") then
    return expression == "" and _G or streams.methods
  end
  local value = _G --[[@as any]]
  for name in names:gmatch("[^.]+") do
    value = type(value) == "table" and rawget(value, name) or nil
  end
  return value
end

---@param line string
---@param first integer Of the word that readline will replace.
---@param last integer
---@return string[]
local function complete(line, first, last)
  local head, start = line:sub(1, last):match("^(.-)([%w_]*)$")
  local owner, mark = head:match("^(.*)([.:])$")
  local value, matches = guess_value(owner or ""), {}
  while value ~= nil do
    for name, field in next, type(value) == "table" and value or {} do
      if type(name) == "string" and name:sub(1, #start) == start and (mark ~= ":" or type(field) == "function") then
        matches[#matches + 1] = head:sub(first) .. name
      end
    end
    local metatable = getmetatable(value)
    value = type(metatable) == "table" and rawget(metatable, "__index") or nil
  end
  readline.set_completion_append_character("")
  return matches
end

---@param greeting string
function prompt.open(greeting)
  if is_terminal then
    print(greeting)
    has_readline, readline = pcall(require, "readline")
  end
  if has_readline then
    readline.set_options { histfile = "~/.weir_history", keeplines = 1000 }
    readline.set_complete_function(complete)
  end
end

function prompt.close()
  if has_readline then
    pcall(readline.save_history)
  end
  if is_in_mid_line then
    os.execute("stty icanon echo icrnl")
  end
  io.write(is_terminal and "\n" or "")
end

---lua-readline 3.2 uses freed memory if its handler is removed in mid-line. So one that is interrupted
---stays, with the terminal in its mode, until the next takes its place.
---@param text string
---@return string?
local function read_with_readline(text)
  local line
  is_in_mid_line = true
  readline.handler_install(text, function(entered)
    readline.handler_remove()
    is_in_mid_line, line = false, entered
  end)
  while is_in_mid_line do
    wait.until_ready(STDIN, "r")
    readline.read_char()
  end
  if line and line:find("%S") then
    readline.add_history(line)
  end
  return line
end

---@return string?
local function read_plainly()
  while not unread:find("\n") do
    wait.until_ready(STDIN, "r")
    local bytes = ducts.expect("read standard input", loop.get().fs_read(STDIN, 65536, -1))
    if bytes == "" and unread == "" then
      return nil
    end
    unread = unread .. (bytes == "" and "\n" or bytes)
  end
  local line
  line, unread = unread:match("^(.-)\n(.*)$")
  return line
end

---Waits for the next line; nil at the end.
---@param text string Is shown first, on a terminal.
---@return string?
function prompt.read(text)
  if has_readline then
    return read_with_readline(text)
  end
  io.stdout:write(is_terminal and text or ""):flush()
  return read_plainly()
end

return prompt
