-- Gathering changes, applying them in one step, and telling the subscribers.
local audience = require "weir.flow.audience"
local check = require "weir.check"
local config = require "weir.config"
local flows = require "weir.flow.class"
local scopes = require "weir.task.scope"

---@class weir.Flow
local Flow = flows.Flow

local transactions = {}

---@param flow weir.private.Flow
---@return any staging See csrc/bind/graph_transactions.c.
local function take_staging(flow)
  local spare = flow.spare
  local count = #spare
  local staging = spare[count] or flow.graph:new_staging()
  spare[count] = nil
  return staging
end

---@param flow weir.private.Flow
---@param staging any
local function give_back(flow, staging)
  staging:clear()
  flow.spare[#flow.spare + 1] = staging
end

---@param flow weir.private.Flow
---@param staging any
---@return any[]? news Subscribers and their batches, in turn.
---@return any err
local function apply(flow, staging)
  local news, err = flows.try(flow, "commit", staging)
  give_back(flow, staging)
  return news, err
end

---A transaction that the caller has open is not the subscribers'.
---@param news any[]
local function call_subscribers(news)
  scopes.call_apart("in a subscriber; start a task with weir.spawn, or use view:changes()", audience.tell, news)
end

---Calls subscribers, and then commits the changes that they made, whose failures no caller can receive.
---@param flow weir.private.Flow
---@param news any[]
function transactions.tell(flow, news)
  local was_telling = flow.is_telling
  flow.is_telling = true
  call_subscribers(news)
  while not was_telling and flow.queue[1] do
    local queue = flow.queue
    flow.queue = {}
    for _, staging in ipairs(queue) do
      local more, err = apply(flow, staging)
      if more then
        call_subscribers(more)
      else
        config.log_error(err)
      end
    end
  end
  flow.is_telling = was_telling
end

---@param flow weir.private.Flow
---@param staging any
local function commit(flow, staging)
  if flow.is_telling then
    return table.insert(flow.queue, staging)
  end
  local news, err = apply(flow, staging)
  if not news then
    error(err, 0)
  elseif news[1] then
    transactions.tell(flow, news)
  end
end

---Adds a change to the caller's transaction, or else makes it one by itself.
---@param inlet weir.private.Part
---@param operation integer
---@param value any
---@param count integer|function That of an update.
function transactions.change(inlet, operation, value, count)
  local flow = inlet.flow
  local open = scopes.find(flow)
  local staging = open or take_staging(flow)
  flow.graph:stage(staging, inlet.node, operation, value, count)
  if not open then
    commit(flow, staging)
  end
end

---@param flow weir.private.Flow
---@param staging any
---@param outer any The staging of the transaction that it began in.
---@param returned boolean
---@param ... any
---@return any ...
local function conclude(flow, staging, outer, returned, ...)
  if not returned then
    give_back(flow, staging)
    error((...), 0)
  elseif outer and outer == scopes.find(flow) then
    flow.graph:move(staging, outer)
    give_back(flow, staging)
  else
    commit(flow, staging)
  end
  return ...
end

---@param flow weir.private.Flow
---@param f function
---@param ... any
---@return any ...
function transactions.run(flow, f, ...)
  local staging = take_staging(flow)
  return conclude(flow, staging, scopes.find(flow), scopes.pcall(flow, staging, f, ...))
end

---Gathers the changes that `f` and its child tasks make, and applies them in one step once those have
---ended. `f` may wait, and holds nobody up; what it reads is the committed state. If `f` or any stage
---raises, nothing has changed. Inside another transaction, its changes become part of that one.
---@param f fun(): any
---@return any ... The results of `f`.
function Flow:transaction(f)
  if type(f) ~= "function" then
    check.callable("transaction", "the argument", f)
  end
  return transactions.run(flows.state_of("transaction", self), f)
end

return transactions
