-- Items from task to task.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

---What happens to an item for which there is no room.
---@alias weir.Overflow "wait"|"drop_newest"|"drop_oldest"|"fail"

---A first-in, first-out queue in the core. See csrc/task/queue.h.
---@class weir.private.Queue
---@field put fun(queue: weir.private.Queue, item: any, is_awaited?: boolean): boolean, integer
---@field take fun(queue: weir.private.Queue): any
---@field peek fun(queue: weir.private.Queue): any
---@field seal fun(queue: weir.private.Queue)
---@field is_full fun(queue: weir.private.Queue, is_awaited?: boolean): boolean
---@operator len: integer

---A queue between tasks. Each item goes to one receiver.
---@class weir.Channel
local Channel = {}
local metatable = { __index = Channel, __name = "weir.Channel" }

local STATE, REFUSED = {}, {}

---@class weir.private.Channel
---@field queue weir.private.Queue
---@field size integer
---@field overflow weir.Overflow
---@field senders weir.private.Line
---@field receivers weir.private.Line
---@field dropped integer
---@field is_closed? boolean
---@field err any

local channels = {}

local check_channel = check.instance("a channel", metatable)
local check_overflow = check.one_of("wait", "drop_newest", "drop_oldest", "fail")

---@param caller string
---@param overflow any
---@return weir.Overflow
function channels.check_overflow(caller, overflow)
  return overflow == nil and "wait" or check_overflow(caller, "overflow", overflow)
end

---@param caller string
---@param size integer
---@return weir.Error
function channels.overflowed(caller, size)
  return errors.new("overflow", ("no room for more than %d items"):format(size), { stage = caller })
end

---@param channel weir.Channel
---@return string
function metatable.__tostring(channel)
  local state = channel[STATE]
  return ("weir.Channel (%d held%s)"):format(#state.queue, state.is_closed and ", closed" or "")
end

---@param caller string
---@param channel weir.Channel
---@param x any
---@return weir.private.Channel
---@return boolean taken
local function put(caller, channel, x)
  local state = check_channel(caller, "self", channel)[STATE]
  if x == nil then
    errors.usage(caller, "nil is not an item; use weir.null")
  elseif state.is_closed or state.receivers:serve(x) then
    return state, not state.is_closed
  end
  local taken, dropped = state.queue:put(x)
  state.dropped = state.dropped + dropped
  return state, taken
end

---Adds an item. When there is no room it waits, drops an item or raises, as the channel was made to.
---Raises if the channel is closed.
---@param x any
function Channel:send(x)
  local state, taken = put("send", self, x)
  if taken then
    return
  elseif state.is_closed or state.overflow == "wait" and state.senders:wait("room in a channel", x) == REFUSED then
    errors.usage("send", "the channel is closed")
  elseif state.overflow == "fail" then
    error(channels.overflowed("send", state.size))
  end
end

---Adds an item if that takes no waiting, and returns whether it was taken.
---@param x any
---@return boolean
function Channel:offer(x)
  return (select(2, put("offer", self, x)))
end

---Waits for the next item. After the last of a closed channel it returns nil, or raises its error.
---@return any
function Channel:receive()
  local state = check_channel("receive", "self", self)[STATE]
  local item = state.queue:take()
  local has_sender, brought = state.senders:serve()
  if has_sender and item == nil then
    return brought
  elseif has_sender then
    state.queue:put(brought)
  elseif item == nil and not state.is_closed then
    item = state.receivers:wait("an item from a channel")
  end
  if item == nil and state.err ~= nil then
    error(state.err, 0)
  end
  return item
end

---Takes no more items. Those that it holds can still be received. Only the first call counts.
---@param err? any For receivers to raise after the last item.
function Channel:close(err)
  local state = check_channel("close", "self", self)[STATE]
  if not state.is_closed then
    state.is_closed, state.err = true, err
    state.receivers:serve_all(nil)
    state.senders:serve_all(REFUSED)
  end
end

---How many items the overflow policy has dropped.
---@return integer
function Channel:dropped()
  return check_channel("dropped", "self", self)[STATE].dropped
end

---The items that are received from now on. A run that stops early leaves the channel open.
---@return weir.Stream
function Channel:stream()
  local state = check_channel("stream", "self", self)[STATE]
  return streams.source {
    name = "channel",
    class = core.stages.generator,
    next = function()
      return self:receive()
    end,
    close = function(node)
      node.tally.dropped = state.dropped
    end,
  }
end

---A channel that holds `n` items.
---@param n? integer 64 unless given; with 0 a sender waits for a receiver.
---@param overflow? weir.Overflow
---@return weir.Channel
function weir.channel(n, overflow)
  local state = { senders = wait.line(), receivers = wait.line(), dropped = 0 }
  state.size = n == nil and 64 or check.count("channel", "the size", n)
  state.overflow = channels.check_overflow("channel", overflow)
  state.queue = core.new_queue(state.size, state.overflow)
  return setmetatable({ [STATE] = state }, metatable)
end

return channels
