-- Other programs as sources and transforms.
local Child = require "weir.system.child"
local Crew = require "weir.concurrent.crew"
local check = require "weir.check"
local core = require "weir.core"
local ducts = require "weir.system.duct"
local errors = require "weir.errors"
local run = require "weir.stream.run"
local streams = require "weir.stream.class"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

local check_list = check.that('a list such as { "sort", "-u" }, as there is no shell', function(value)
  return core.is_sequence(value) and #value > 0
end)

local check_word = check.that("a string without NUL bytes, or a number", function(value)
  return type(value) == "number" or type(value) == "string" and not value:find("\0", 1, true)
end)

---@param caller string
---@param argv any
---@return string[]
local function check_argv(caller, argv)
  local words = {}
  for i, word in ipairs(check_list(caller, "the command", argv)) do
    words[i] = math.type(word) == "float" and weir.to_json(word) or tostring(check_word(caller, "word " .. i, word))
  end
  return words
end

---The output of a program, as strings of bytes. There is no shell, and its input is empty. A failing
---exit raises `command`, with `status` and `stderr`. An early stop ends it. Holds one string.
---@param argv string[] The program and its arguments.
---@return weir.Stream
function weir.command(argv)
  local words = check_argv("command", argv)
  return streams.source {
    name = "command",
    detail = words[1],
    class = core.stages.generator,
    next = function(node)
      node.child = node.child or Child.start(words, false)
      return ducts.read(node.child.stdout) or node.child:finish()
    end,
    close = function(node)
      return node.child and node.child:close()
    end,
  }
end

---A program may stop reading, as `head` does. If upstream fails, the program sees no end of its input,
---which it could take for success.
---@param upstream weir.Stream
---@param node weir.private.Node
---@param stdin weir.private.Duct
local function feed(upstream, node, stdin)
  local running <close> = run.open_input(upstream, node)
  for bytes in running.next, running do
    if type(bytes) ~= "string" then
      errors.usage(node.name, "expected a stream of strings, but an item is %s", check.describe(bytes))
    end
    node.tally.input = node.tally.input + 1
    local written, err = pcall(ducts.write, stdin, bytes)
    if not written and not (errors.is(err, "io") and err --[[@as weir.Error]].errno == "EPIPE") then
      error(err, 0)
    elseif not written then
      break
    end
  end
  stdin:close()
end

---@param crew weir.private.Crew
---@return boolean
local function is_empty(crew)
  return #crew.out == 0
end

---Sends the items, which are strings, to a program's input as they are, and gives its output as
---`weir.command` does. It reads ahead as far as the program and its two pipes take. If upstream fails,
---the program is ended, and the output that it had yet to give is lost with the run.
---@param argv string[]
---@return weir.Stream
function Stream:through_command(argv)
  local words = check_argv("through_command", argv)
  return Crew.transform(self, "through_command", function(crew)
    crew:spawn(function()
      local child <close> = Child.start(words, true)
      crew:spawn(feed, self, crew.node, child.stdin)
      for bytes in ducts.read, child.stdout do
        crew:emit(bytes)
        crew:wait_until(is_empty)
      end
      child:finish()
      crew:finish()
    end)
  end)
end
