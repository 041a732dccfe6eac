-- A pipe is a function that awaits items and yields items. In a run its body is a fiber, and its
-- input a run of its own, which is opened at the first `await` and closed as the body returns.
local Crew = require "weir.concurrent.crew"
local check = require "weir.check"
local core = require "weir.core"
local cursors = require "weir.pipe.cursor"
local errors = require "weir.errors"
local failure = require "weir.stream.failure"
local fiber = require "weir.task.fiber"
local run = require "weir.stream.run"
local streams = require "weir.stream.class"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

---A source, a transformer or a sink, by what its function does. `a | b` fuses two.
---@class weir.Pipe
---@operator bor(weir.Pipe): weir.Pipe

---What a pipe's function is given.
---@class weir.PipeEnds: weir.Reader
local Ends = setmetatable({}, { __index = cursors.Reader })
local ends_metatable = { __index = Ends, __name = "weir.PipeEnds" }

local STATE, PARTS = cursors.STATE, {}
local metatable = { __name = "weir.Pipe" }
local check_pipe = check.instance("a pipe", metatable)

-- Each pipe that pulls from another nests calls of C, which Lua bounds. A task starts afresh.
local MOST_NESTED = 12

function ends_metatable.__tostring()
  return "weir.PipeEnds"
end

---Sends `x` on. If downstream has finished it does not return: the body unwinds.
---@param x any
function Ends:yield(x)
  local send = cursors.state_of("yield", self).send
  if x == nil then
    errors.usage("yield", "nil is not an item; use weir.null")
  elseif not send then
    errors.usage("yield", "nothing is downstream of a pipe that a cursor runs")
  else
    send(x)
  end
end

---@param body function
---@param input weir.private.Cursor
---@param send? fun(item: any)
---@return any result
local function call_body(body, input, send)
  local state = { input = input, send = send }
  local returned, result = pcall(body, setmetatable({ [STATE] = state }, ends_metatable))
  state.is_over = "the pipe has ended"
  if not returned then
    error(result, 0)
  end
  return result
end

---@param node weir.private.Node
---@return any
---@return any
local function next_input(node)
  if not node.upstream and node.inputs[1] then
    node.depth = node.depth + 1
    if node.depth % MOST_NESTED == 0 then
      local crew = Crew.new(node)
      crew:pump(node.inputs[1], crew.is_awaited, function(item)
        crew:emit(item)
      end)
      node.upstream = crew
    else
      node.upstream = run.open_input(node.inputs[1], node)
    end
  end
  if not node.upstream then
    return nil
  end
  local item, result = node.upstream:next()
  node.tally.input = node.tally.input + ((item == nil or node.depth % MOST_NESTED == 0) and 0 or 1)
  return item, result
end

---@param node weir.private.Node
---@param failed? boolean
---@param err any
local function close_input(node, failed, err)
  local upstream = node.upstream
  if getmetatable(upstream) == Crew then
    upstream:stop(failed, err)
  elseif upstream then
    upstream:close(err)
  end
end

---@param node weir.private.Node
---@return any result
local function run_body(node)
  return call_body(node.body, core.new_cursor(node, next_input), function(item)
    if not node.unwinding then
      fiber.yield_from(node.fiber, item)
    end
    if node.unwinding then
      error(node.unwinding, 0)
    end
  end)
end

---@param node weir.private.Node
---@return any
---@return any
local function next_output(node)
  node.fiber = node.fiber or fiber.new(run_body)
  local event, value = fiber.resume(node.fiber, node)
  if event == "yielded" then
    return value
  end
  return nil, value
end

---Closes the input, and then lets a body that is still at a `yield` unwind.
---@param node weir.private.Node
---@param failed boolean
---@param err any
local function close(node, failed, err)
  local closed, raised = pcall(close_input, node, failed, err)
  node.unwinding = failed and err or errors.new("cancelled", "downstream has finished")
  if node.fiber then
    local unwound, other = pcall(fiber.finish, node.fiber)
    if not unwound and not rawequal(other, node.unwinding) then
      failure.in_cleanup(other, node, failed or not closed)
    end
  end
  return closed or error(raised, 0)
end

---@param upstream? weir.Stream
---@param pipe weir.Pipe
---@return weir.Stream
local function attach(upstream, pipe)
  for _, body in ipairs(pipe[PARTS]) do
    upstream = streams.source {
      name = "pipe",
      class = core.stages.generator,
      inputs = { upstream },
      kind = "concurrent",
      body = body,
      next = next_output,
      close = close,
    }
  end
  return upstream --[[@as weir.Stream]]
end

---@class weir.Reader
local Reader = cursors.Reader

---Runs another pipe on the same input and output, which stay open, and returns its result. Its
---leftovers are kept.
---@param pipe weir.Pipe
---@return any
function Reader:run(pipe)
  local state = cursors.state_of("run", self)
  local parts = check_pipe("run", "the argument", pipe)[PARTS]
  if #parts == 1 then
    return call_body(parts[1], state.input, state.send)
  end
  -- Only the first of fused pipes reads this input, and so only its leftovers belong there.
  local first = weir.pipe(function(p)
    return call_body(parts[1], state.input, p[STATE].send)
  end)
  local others = setmetatable({ [PARTS] = table.move(parts, 2, #parts, 1, {}) }, metatable)
  local running <close> = run.open(attach(nil, first | others))
  local item, result = running:next()
  while item ~= nil do
    Ends.yield(self --[[@as weir.PipeEnds]], item)
    item, result = running:next()
  end
  return result
end

---A pipe. `f` is called once in each run, and its result is the pipe's.
---@param f fun(p: weir.PipeEnds): any
---@return weir.Pipe
function weir.pipe(f)
  return setmetatable({ [PARTS] = { check.callable("pipe", "the argument", f) } }, metatable)
end

---@param a weir.Pipe
---@param b weir.Pipe
---@return weir.Pipe
function metatable.__bor(a, b)
  local front, back = check_pipe("|", "the left side", a)[PARTS], check_pipe("|", "the right side", b)[PARTS]
  local parts = table.move(back, 1, #back, #front + 1, table.move(front, 1, #front, 1, {}))
  return setmetatable({ [PARTS] = parts }, metatable)
end

---@param pipe weir.Pipe
---@return string
function metatable.__tostring(pipe)
  return #pipe[PARTS] == 1 and "weir.Pipe" or ("weir.Pipe (%d fused)"):format(#pipe[PARTS])
end

---How `weir.from` makes a stream of it.
---@param pipe weir.Pipe
---@return weir.Stream
metatable[streams.AS_STREAM] = function(pipe)
  return attach(nil, pipe)
end

---Applies a pipe, or a function from stream to stream, by which a series of stages can be named.
---@param x weir.Pipe|fun(stream: weir.Stream): weir.Stream
---@return weir.Stream
function Stream:through(x)
  streams.check("through", "self", self)
  if getmetatable(x) == metatable then
    return attach(self, x --[[@as weir.Pipe]])
  elseif not check.is_callable(x) then
    errors.usage("through", "the argument must be a pipe or a function, not %s", check.describe(x))
  end
  return streams.check("through", "the function's result", x(self))
end

---@param stream weir.Stream
---@param x weir.Pipe|fun(stream: weir.Stream): weir.Stream
---@return weir.Stream
function streams.metatable.__bor(stream, x)
  return streams.check("|", "the left side", stream):through(x)
end

---Runs the stream into a pipe, and returns the pipe's result. What the pipe yields has nowhere to go,
---and raises.
---@param pipe weir.Pipe
---@return any
function Stream:into(pipe)
  streams.check("into", "self", self)
  local running <close> = run.open(attach(self, check_pipe("into", "the argument", pipe)))
  local item, result = running:next()
  if item ~= nil then
    errors.usage("into", "the pipe yielded an item, which would be lost; use through(pipe), and then a sink")
  end
  return result
end
