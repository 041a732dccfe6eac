-- Reading a stream item by item, with items that can be put back.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local resources = require "weir.task.resources"
local run = require "weir.stream.run"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---The input of a pipe, or of a stream that was opened.
---@class weir.Reader
local Reader = {}

---A stream that is being read. It is to-be-closed, and at the latest closes with its task.
---@class weir.Cursor: weir.Reader
local Cursor = setmetatable({}, { __index = Reader })

---@class weir.private.Reading
---@field input weir.private.Cursor
---@field send? fun(item: any) Where `yield` goes.
---@field is_over? string Why it can no longer be used.
---@field owner? weir.private.Task

---Items that can be put back, in the core. See csrc/stream/waiting/cursor.h.
---@class weir.private.Cursor
---@field await fun(cursor: weir.private.Cursor): any, any
---@field leftover fun(cursor: weir.private.Cursor, item: any)

local cursors = { Reader = Reader }

-- A key that no script can name.
local STATE = {}
cursors.STATE = STATE

---@param caller string
---@param reader weir.Reader
---@return weir.private.Reading
function cursors.state_of(caller, reader)
  local state = type(reader) == "table" and reader[STATE]
  if not state then
    errors.usage(caller, "call it with a colon, as in p:%s(...)", caller)
  elseif state.is_over then
    errors.usage(caller, "%s", state.is_over)
  end
  return state --[[@as weir.private.Reading]]
end
local state_of = cursors.state_of

---The next item; from the end on, nil and upstream's result. Raises upstream's failure.
---@return any item
---@return any result
function Reader:await()
  return state_of("await", self).input:await()
end

---Puts `x` back for the next `await`: last in, first out.
---@param x any
function Reader:leftover(x)
  local input = state_of("leftover", self).input
  if x == nil then
    errors.usage("leftover", "nil is not an item")
  end
  input:leftover(x)
end

---What `await` would return, without taking it.
---@return any item
---@return any result
function Reader:peek()
  local input = state_of("peek", self).input
  local item, result = input:await()
  if item == nil then
    return nil, result
  end
  input:leftover(item)
  return item
end

---The remaining input as a stream. A sink on it takes only what it needs, and leaves the input open.
---`take_while` and `group_adjacent`, directly on it, put back the item that stopped them, and
---`take_bytes` the end of a string that it cut.
---@return weir.Stream
function Reader:rest()
  local input = state_of("rest", self).input
  return streams.source {
    name = "rest",
    class = core.stages.generator,
    next = function(node)
      local result
      node.last, result = self:await()
      return node.last, result
    end,
    close = function(node)
      local consumer = node.consumer or {}
      if consumer.remainder or consumer.peeked and node.last ~= nil then
        input:leftover(consumer.remainder or node.last)
      end
    end,
  }
end

local metatable = { __index = Cursor, __name = "weir.Cursor" }
local check_cursor = check.instance("a cursor", metatable)

---@param cursor weir.Cursor
---@param err any
local function close(cursor, err)
  local state = cursor[STATE]
  if not state.is_over then
    state.is_over = "the cursor is closed"
    resources.disown(state.owner, state)
    state.running:close(err)
  end
end
metatable.__close = close

---Closes whatever the stream has open. It can be repeated.
function Cursor:close()
  close(check_cursor("close", "self", self))
end

---@param cursor weir.Cursor
---@return string
function metatable.__tostring(cursor)
  return cursor[STATE].is_over and "weir.Cursor (closed)" or "weir.Cursor (open)"
end

---Opens the stream, to be read item by item. Nothing is read before the first `await`.
---@return weir.Cursor
function Stream:open()
  local state = { running = run.open(streams.check("open", "self", self)) }
  local cursor = setmetatable({ [STATE] = state }, metatable)
  state.input = core.new_cursor(state.running, state.running.next)
  function state.close(_, err)
    close(cursor, err)
  end
  state.owner = resources.own(state)
  return cursor
end

---For a generic `for`, which closes the run when the loop is left.
---@return fun(): any
---@return any
---@return nil
---@return any
function Stream:iter()
  local cursor = streams.check("iter", "self", self):open()
  local state = cursor[STATE]
  return function()
    local item = state.running:next()
    if item == nil then
      close(cursor)
    end
    return item
  end, nil, nil, cursor
end

return cursors
