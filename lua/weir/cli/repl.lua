-- The interactive session. Tasks go on running while it waits for a line.
local errors = require "weir.errors"
local help = require "weir.cli.help"
local interrupts = require "weir.cli.interrupts"
local prompt = require "weir.cli.prompt"
local results = require "weir.cli.results"
local weir = require "weir"

local repl = {}

---Makes globals of its caller's locals, so that later lines see them.
local function keep_locals()
  for i = 1, math.huge do
    local name, value = debug.getlocal(2, i)
    if not name then
      return
    elseif name:find("^[%a_]") and name ~= "_KEEP" then
      rawset(_G, name, value)
    end
  end
end

---@param code string
---@return function?
---@return string? message
local function compile(code)
  local expression, unfinished = load("return " .. code, "=repl", "t")
  local statements, message = load(code, "=repl", "t")
  if expression or not statements then
    return expression, tostring(unfinished):find("<eof>$") and unfinished or message
  end
  local keeping = load("local _KEEP = ...; " .. code .. "\n;_KEEP()", "=repl", "t")
  return not keeping and statements or function()
    assert(keeping)(keep_locals)
  end
end

---Reads and runs one piece of code, of as many lines as it needs.
---@return boolean goes_on
local function take_turn()
  local code, chunk, message
  repeat
    local line = prompt.read(code and "  ... " or "weir> ")
    if not line then
      return code and error(message, 0) or false
    end
    code = code and code .. "\n" .. line or line
    chunk, message = compile(code)
  until chunk or not tostring(message):find("<eof>$")
  results.show((chunk or error(message, 0))())
  return true
end

function repl.run()
  rawset(_G, "help", help.print)
  prompt.open(('weir %s. Try weir.range(5) or help("csv"); Ctrl-D leaves.'):format(weir.version))
  repeat
    local returned, outcome = pcall(take_turn)
    local signal = interrupts.settle()
    io.stdout:flush()
    if signal == interrupts.SIGINT then
      io.stderr:write("\ninterrupted\n")
    elseif not returned then
      io.stderr:write(errors.line(outcome), "\n")
    end
  until returned and not outcome or signal and signal ~= interrupts.SIGINT
  prompt.close()
end

return repl
