-- A hot source: its items come when they come, whether or not anybody has asked.
local channels = require "weir.task.channel"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local streams = require "weir.stream.class"

---@class weir
local weir = require "weir.api"

---@class weir.EventOptions
---@field buffer? integer The items that each consumer holds: 1,024.
---@field overflow? "fail"|"drop_newest"|"drop_oldest" What becomes of one more. By default that consumer fails.

---One call of the user's function, and the consumers that it feeds.
---@class weir.private.Connection: weir.EventOptions
---@field inboxes weir.Channel[] One for each consumer, oldest first.
---@field is_stopped? boolean
---@field disconnect? function
local Connection = {}
Connection.__index = Connection

---@param item any
function Connection:emit(item)
  if item == nil then
    errors.usage("emit", "nil is not an item; use weir.null")
  end
  for _, inbox in ipairs(self.inboxes) do
    if not inbox:offer(item) and self.overflow == "fail" then
      inbox:close(channels.overflowed("events", self.buffer))
    end
  end
end

---@param err any
function Connection:stop(err)
  self.is_stopped = true
  for _, inbox in ipairs(self.inboxes) do
    inbox:close(err)
  end
end

---A failure to connect is that of every consumer which has joined meanwhile.
---@param connect function
function Connection:open(connect)
  local connected, outcome = pcall(connect, function(item)
    self:emit(item)
  end, function(err)
    self:stop(err)
  end)
  loop.note_closing()
  if not connected then
    self:stop(outcome)
    error(outcome, 0)
  end
  self.disconnect = check.is_callable(outcome) and outcome or nil
end

---It can be repeated.
function Connection:close()
  local disconnect = self.disconnect
  self.is_stopped, self.disconnect = true, nil
  if disconnect then
    local closed, err = pcall(disconnect)
    loop.note_closing()
    loop.finish_closing()
    return closed or error(err, 0)
  end
end

---@return weir.Channel inbox
function Connection:join()
  table.insert(self.inboxes, weir.channel(self.buffer, self.overflow))
  return self.inboxes[#self.inboxes]
end

---@param inbox weir.Channel
function Connection:leave(inbox)
  for i, other in ipairs(self.inboxes) do
    if other == inbox then
      table.remove(self.inboxes, i)
    end
  end
  if #self.inboxes == 0 then
    self:close()
  end
end

local checks = { buffer = check.count, overflow = check.one_of("fail", "drop_newest", "drop_oldest") }

---A hot source. `f` connects to something outside, and returns a function that disconnects. `emit` never
---waits, and may be called from any callback; `stop` ends the stream, with an error if it is given one.
---It connects for the first consumer and disconnects after the last. Each sees the items from its start on.
---@param f fun(emit: fun(item: any), stop: fun(err?: any)): function?
---@param options? weir.EventOptions
---@return weir.Stream
function weir.events(f, options)
  check.callable("events", "the first argument", f)
  local given = check.options("events", options, checks)
  local current
  local function join(node)
    if current and current.is_stopped then
      current:close() -- its consumers may still be taking what they hold
    end
    local is_first = not current or current.is_stopped
    if is_first then
      local connection = { inboxes = {}, buffer = given.buffer or 1024, overflow = given.overflow or "fail" }
      current = setmetatable(connection, Connection)
    end
    node.connection, node.inbox = current, current:join()
    return is_first and current:open(f)
  end
  return streams.source {
    name = "events",
    class = core.stages.generator,
    next = function(node)
      if not node.inbox then
        join(node)
      end
      return core.copy_row(node.inbox:receive())
    end,
    close = function(node)
      if node.inbox then
        node.tally.dropped = node.tally.dropped + node.inbox:dropped()
        node.connection:leave(node.inbox)
      end
    end,
  }
end
