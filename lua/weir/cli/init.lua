-- The command line. Unlike the library, it takes over signals and prints.
local config = require "weir.config"
local core = require "weir.core"
local errors = require "weir.errors"
local files = require "weir.cli.files"
local grid = require "weir.display.grid"
local host = require "weir.task.host"
local interrupts = require "weir.cli.interrupts"
local parser = require "weir.cli.parser"
local results = require "weir.cli.results"
local run = require "weir.stream.run"
local scheduler = require "weir.task.scheduler"
local weir = require "weir"

local cli = {}

local SUCCESS, FAILURE, WRONG_USAGE = 0, 1, 2

---@param chunk function?
---@param message string?
---@param name string
---@param arguments string[]
---@return any ...
local function call_script(chunk, message, name, arguments)
  rawset(_G, "arg", table.move(arguments, 1, #arguments, 1, { [0] = name }))
  return (chunk or error(message, 0))(table.unpack(arguments))
end

---@type table<string, fun(options: table)>
local commands = {
  show = files.show,
  count = files.count,
  describe = files.describe,
  convert = files.convert,
  run = function(options)
    local chunk, message = loadfile(options.job, "t")
    local folder = options.job:match("^.*/") or "./"
    package.path = package.path .. ";" .. folder .. "?.lua"
    call_script(chunk, message, options.job, options.rest)
  end,
  code = function(options)
    local chunk, message = load("return " .. options.code, "=-e", "t")
    if not chunk then
      chunk, message = load(options.code, "=-e", "t")
    end
    results.write(call_script(chunk, message, "-e", options.rest))
  end,
  repl = function()
    require("weir.cli.repl").run()
  end,
  spark = function(options)
    require("weir.spark").run(options)
  end,
}

local function print_stats()
  local rows, template = {}, core.row_template { "stage", "input", "output", "dropped", "failed", "lifted" }
  for i, stage in ipairs(weir.stats()) do
    rows[i] = setmetatable(stage, template)
  end
  io.stderr:write(grid.format(rows, false))
end

---@param options table
local function execute(options)
  commands[options.command](options)
  if options.command ~= "repl" then
    host.wait_for_all()
  end
  local flushed, message, number = io.stdout:flush()
  if not flushed then
    local errno = require("luv").translate_sys_error(number)
    error(errors.new("io", "cannot write: " .. message, { file = "stdout", errno = errno }))
  elseif core.has_stdout_failed() then
    error(errors.new("io", "cannot write all that was printed", { file = "stdout" }))
  end
end

---@param err any
---@return boolean
local function is_output_unwanted(err)
  return errors.is(err, "io") and err.errno == "EPIPE" and err.file == "stdout"
end

---@param options table
---@return integer
local function supervise(options)
  local traceback, traced = "", nil
  errors.on_raise = options.traceback and function(raised)
    if not (rawequal(raised, traced) or errors.is(raised, "callback") or errors.is(raised, "cancelled")) then
      traceback, traced = debug.traceback("", 2), raised
    end
    return raised
  end
  scheduler.provide("trace", errors.on_raise or nil)
  local succeeded, err = pcall(errors.traced(execute), options)
  local signal = interrupts.settle()
  pcall(weir.shutdown)
  if signal then
    return 128 + signal
  elseif succeeded and scheduler.has_lost_failure() and options.command ~= "repl" then
    io.stderr:write((traceback:gsub("^\n(.*)", "%1\n")))
    return FAILURE
  elseif succeeded or is_output_unwanted(err) then
    return SUCCESS
  end
  io.stderr:write("weir: ", errors.line(err), traceback, "\n")
  return FAILURE
end

---A name such as "show" is both a command and a method.
---@param name? string
---@return string? complaint
local function print_help(name)
  local of_command, of_library, complaint = parser.help(name), require("weir.cli.help").text(name)
  io.write(of_command and of_command .. "\n" or "", of_command and of_library and "\n" or "", of_library or "")
  return not of_command and complaint or nil
end

---Runs a command, and ends the process.
---@param arguments string[]
function cli.main(arguments)
  local options, complaint = parser.parse(arguments, core.terminal_width(0) ~= nil)
  if not options then
    io.stderr:write("weir: ", errors.line(complaint), "; see weir --help\n")
    os.exit(WRONG_USAGE)
  elseif options.command == "help" then
    complaint = print_help(options.name)
    io.stderr:write(complaint and "weir: " .. errors.line(complaint) .. "\n" or "")
    os.exit(complaint and WRONG_USAGE or SUCCESS)
  end
  config.shows_progress, run.after_outermost = not options.quiet, options.stats and print_stats or nil
  run.before_outermost = interrupts.look
  interrupts.listen(options.command == "repl")
  rawset(_G, "weir", weir)
  os.exit(supervise(options))
end

return cli
