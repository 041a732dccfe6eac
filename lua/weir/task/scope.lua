-- A value that the code of one call can find, in its own task and in those that it starts.
local scheduler = require "weir.task.scheduler"
local tree = require "weir.task.tree"

---@class weir.private.Scope
---@field key any Nil once the call is over.
---@field value any
---@field task weir.private.Task That made the call.
---@field outer? weir.private.Scope
---@field in_callback? boolean
---@field spawned? weir.private.Task[] By that task.

local scopes = {}

local current, outside = scheduler.current, scheduler.outside

---The value of the innermost call with this key that the caller is in.
---@param key any
---@return any
function scopes.find(key)
  local task = current()
  local scope = task.scope and tree.scope_of(task)
  while scope and scope.key ~= key do
    scope = scope.outer
  end
  return scope and scope.value
end

local function keep_failure() end

---Has the call that a task was spawned in wait for it, and take its failure.
---@param task weir.private.Task
function scopes.adopt(task)
  local scope = task.scope
  if scope.key and scope.task == task.parent then
    scope.spawned = scope.spawned or {}
    scope.spawned[#scope.spawned + 1] = task
    task.on_settled = keep_failure
  end
end

---@param scope weir.private.Scope
local function wait_for_spawned(scope)
  for _, task in ipairs(scope.spawned) do
    tree.wait_for(task)
    if task.has_failed and not task.was_awaited then
      error(task.err, 0)
    end
  end
end

---@param scope weir.private.Scope
local function cancel_spawned(scope)
  for _, task in ipairs(scope.spawned) do
    tree.cancel(task, tree.cancellation())
  end
  for _, task in ipairs(scope.spawned) do
    pcall(scheduler.shield, tree.wait_for, task)
  end
end

---@param scope weir.private.Scope
---@param before? weir.private.Scope
---@param returned boolean
---@param ... any
---@return boolean
---@return any ...
local function leave(scope, before, returned, ...)
  local waited, err = true, nil
  if scope.spawned then
    if returned then
      waited, err = pcall(wait_for_spawned, scope)
    end
    cancel_spawned(scope)
  end
  scope.task.scope, scope.key = before, nil
  if not waited then
    return false, err
  end
  return returned, ...
end

---As `pcall`, in a new scope. It ends when the tasks that `f` spawned have, and fails if one does.
---@param key any
---@param value any
---@param f function
---@param ... any
---@return boolean
---@return any ...
function scopes.pcall(key, value, f, ...)
  local task = current()
  local before = task.scope
  local scope = { key = key, value = value, task = task, outer = before and tree.scope_of(task) }
  if task == outside and (outside.waits_for or outside.is_ready) then
    scope.in_callback = true
  end
  task.scope = scope
  return leave(scope, before, pcall(f, ...))
end

return scopes
