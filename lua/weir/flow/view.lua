-- Reading a collection: once, or for as long as it changes.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local flows = require "weir.flow.class"
local running = require "weir.flow.running"
local streams = require "weir.stream.class"
local transactions = require "weir.flow.transaction"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

---@class weir.Collection
local Collection = flows.Collection

---A collection's rows, kept up to date until it is closed. It is to-be-closed.
---@class weir.View
local View = {}
local metatable = { __index = View, __name = "weir.View" }

---What a transaction did to one row.
---@class weir.Change
---@field row any
---@field delta integer

-- A key that no script can name.
local STATE = {}

local check_view = check.instance("a view", metatable)

---@param caller string
---@param view weir.View
---@return weir.private.Part
local function open_part(caller, view)
  local part = check_view(caller, "self", view)[STATE]
  if not part.node then
    errors.usage(caller, "the view is closed")
  end
  return part
end

---@param caller string
---@param collection weir.Collection
---@return weir.View
local function attach(caller, collection)
  local input = flows.part_of(caller, collection)
  if next(input.loops) then
    errors.usage(caller, "a collection inside iterate's function cannot be read; read the result of iterate")
  end
  local part = flows.new_part(input.flow, { name = "view", class = "view", inputs = { input }, subscribers = {} })
  part.gone = 0
  running.attach(part)
  return setmetatable({ [STATE] = part }, metatable)
end

---Starts the stages that this collection needs, and holds its rows.
---@return weir.View
function Collection:view()
  return attach("view", self)
end

---The rows now, each as often as its count. It leaves nothing attached.
---@return any[]
function Collection:collect()
  local view <close> = attach("collect", self)
  return view:rows()
end

---The rows, each as often as its count. Those of `top` and `bottom` are in order, by `per` and rank.
---@return any[]
function View:rows()
  local part = open_part("rows", self)
  return part.flow.graph:list(part.node, false)
end

---How often it holds this row; or without one, how many rows it holds.
---@param row? any
---@return integer
function View:count(row)
  local part = open_part("count", self)
  return part.flow.graph:count(part.node, row)
end

---Stops the stages that only it needed, and frees what they held. It can be repeated.
function View:close()
  local part = check_view("close", "self", self)[STATE]
  if part.node then
    running.detach(part)
    for _, subscriber in ipairs(part.subscribers) do
      if subscriber.tell then
        subscriber.tell = nil
        subscriber.on_close()
      end
    end
    part.subscribers = {}
  end
end
metatable.__close = View.close

local function ignore() end

---Subscribers that have gone stay in the list until they are half of it.
---@param part weir.private.Part
local function count_gone(part)
  part.gone = part.gone + 1
  if 2 * part.gone >= #part.subscribers then
    local left = {}
    for _, subscriber in ipairs(part.subscribers) do
      left[#left + 1] = subscriber.tell and subscriber or nil
    end
    part.subscribers, part.gone = left, 0
  end
end

---@param part weir.private.Part
---@param tell fun(changes: weir.Change[])
---@param on_close fun()
---@return fun() unsubscribe
local function subscribe(part, tell, on_close)
  local subscriber, rows = { tell = tell, on_close = on_close }, part.flow.graph:list(part.node, true)
  part.subscribers[#part.subscribers + 1] = subscriber
  if rows[1] then
    transactions.tell(part.flow, { subscriber, rows })
  end
  return function()
    if subscriber.tell then
      subscriber.tell = nil
      count_gone(part)
    end
  end
end

---Calls `f` with the current rows, if there are any, and then once for each transaction that changes
---the view: after every view is up to date, consolidated, removals first. `f` cannot wait. A change
---that it makes is the next transaction, and an error that it raises goes to the `log`.
---@param f fun(changes: weir.Change[])
---@return fun() unsubscribe
function View:subscribe(f)
  return subscribe(open_part("subscribe", self), check.callable("subscribe", "the argument", f), ignore)
end

---Unlike a key, a row of a flow tells 1 from 1.0, and an empty array from an empty object.
---@param value any
---@return string
local function identity_of(value)
  if type(value) ~= "table" then
    return core.key_bytes(value) .. (math.type(value) == "float" and ("%a;"):format(value) or ";")
  end
  local fields = {}
  for key, field in next, value do
    fields[#fields + 1] = core.key_bytes(key) .. identity_of(field)
  end
  table.sort(fields)
  return fields[1] and "{" .. table.concat(fields) .. "}" or weir.to_json(value)
end

---Folds a batch into those that the consumer has yet to take.
---@param node weir.private.Node
---@param changes table[]
local function hold(node, changes)
  for _, change in ipairs(changes) do
    local key = identity_of(change.row)
    local held = node.held[key]
    node.made = node.made + 1
    change.delta, change.order = change.delta + (held and held.delta or 0), held and held.order or node.made
    node.held[key] = change.delta ~= 0 and change or nil
  end
  node.takers:serve()
end

---@param node weir.private.Node
---@return weir.Change[]?
local function next_batch(node)
  if not node.held then
    node.held, node.made, node.takers = {}, 0, wait.line()
    node.unsubscribe = node.part.node and subscribe(node.part, function(changes)
      hold(node, changes)
    end, function()
      node.takers:serve()
    end)
  end
  while node.part.node and not next(node.held) do
    node.takers:wait("a change of a view")
  end
  local batch = {}
  for _, change in pairs(node.held) do
    batch[#batch + 1] = change
  end
  table.sort(batch, function(a, b)
    return a.delta < 0 and b.delta > 0 or (a.delta < 0) == (b.delta < 0) and a.order < b.order
  end)
  for _, change in ipairs(batch) do
    change.order = nil
  end
  node.held = {}
  return batch[1] and batch
end

---What a subscriber would be told, as a stream that ends when the view is closed. For a slow consumer
---the batches are consolidated, so it holds at most the difference from what that has seen.
---@return weir.Stream
function View:changes()
  return streams.source {
    name = "changes",
    part = open_part("changes", self),
    class = core.stages.generator,
    next = next_batch,
    close = function(node)
      return node.unsubscribe and node.unsubscribe()
    end,
  }
end

---@param view weir.View
---@return string
function metatable.__tostring(view)
  return view[STATE].node and ("weir.View (%d rows)"):format(view:count()) or "weir.View (closed)"
end
