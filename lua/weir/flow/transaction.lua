-- Gathering changes, applying them in one step, and telling the subscribers.
local audience = require "weir.flow.audience"
local check = require "weir.check"
local config = require "weir.config"
local flows = require "weir.flow.class"
local scopes = require "weir.task.scope"

---@class weir.Flow
local Flow = flows.Flow

local transactions = {}

local try = flows.try
local call_apart, enter, find, leave = scopes.call_apart, scopes.enter, scopes.find, scopes.leave

-- A transaction that the caller has open is not the subscribers', so they are called apart.
local IN_SUBSCRIBER = "in a subscriber; start a task with weir.spawn, or use view:changes()"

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

---Commits the changes that subscribers have made, whose failures no caller can receive.
---@param flow weir.private.Flow
local function commit_queue(flow)
  local queue = flow.queue
  flow.queue = {}
  for _, staging in ipairs(queue) do
    local news, err = try(flow, "commit", staging)
    give_back(flow, staging)
    if news then
      call_apart(IN_SUBSCRIBER, audience.tell, news)
    else
      config.log_error(err)
    end
  end
end

---@param flow weir.private.Flow
---@param news any[] Subscribers and what each is told, in turn.
function transactions.tell(flow, news)
  local was_telling = flow.is_telling
  flow.is_telling = true
  call_apart(IN_SUBSCRIBER, audience.tell, news)
  while not was_telling and flow.queue[1] do
    commit_queue(flow)
  end
  flow.is_telling = was_telling
end

---@param flow weir.private.Flow
---@param staging any
local function commit(flow, staging)
  if flow.is_telling then
    return table.insert(flow.queue, staging)
  end
  local news, err = try(flow, "commit", staging)
  if not news then
    give_back(flow, staging)
    error(err, 0)
  end
  flow.spare[#flow.spare + 1] = staging -- the commit has cleared it
  if news[1] then
    return transactions.tell(flow, news)
  end
end

---Adds a change to the caller's transaction, or else makes it one by itself.
---@param inlet weir.private.Part
---@param operation integer
---@param value any
---@param count integer|function That of an update.
function transactions.change(inlet, operation, value, count)
  local flow = inlet.flow
  local open = find(flow)
  local staging = open or take_staging(flow)
  flow.graph:stage(staging, inlet.node, operation, value, count)
  if not open then
    return commit(flow, staging)
  end
end

---@param flow weir.private.Flow
---@param scope weir.private.Scope
---@param outer any The staging of the transaction that it began in.
---@param returned boolean
---@param ... any
---@return any ...
local function conclude(flow, scope, outer, returned, ...)
  local staging, has_left, err = scope.value, leave(scope, returned)
  if not (returned and has_left) then
    give_back(flow, staging)
    error(select(returned and 1 or 2, err, ...), 0)
  elseif outer and outer == find(flow) then
    flow.graph:move(staging, outer)
    give_back(flow, staging)
  else
    commit(flow, staging)
  end
  return ...
end

---@param flow weir.private.Flow
---@param f function
---@return any ...
function transactions.run(flow, f)
  local scope, outer = enter(flow, take_staging(flow))
  return conclude(flow, scope, outer, pcall(f))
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
