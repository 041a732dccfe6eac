-- A value that the code of one call can find, in its own task and in those that it starts.
local scheduler = require "weir.task.scheduler"
local tree = require "weir.task.tree"

---@class weir.private.Scope
---@field key any Nil once the call is over.
---@field value any
---@field task weir.private.Task That made the call.
---@field thread thread That made the call.
---@field outer? weir.private.Scope That the call was made in.
---@field before? weir.private.Scope That the task had before, perhaps in another coroutine.
---@field cancelled? weir.Error The task's cancellation, if that came before the call.
---@field in_callback? boolean
---@field spawned? weir.private.Task[] By that task.

local scopes = {}

local current = scheduler.current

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

---Has the call that a task was spawned in wait for it, and take its failure.
---@param task weir.private.Task
function scopes.adopt(task)
  local scope = task.scope
  if scope.key and scope.task == task.parent then
    scope.spawned = scope.spawned or {}
    scope.spawned[#scope.spawned + 1] = task
    task.on_settled = tree.keep_failure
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

---Coroutines of one task may leave their scopes in any order.
---@param scope weir.private.Scope
local function unlink(scope)
  local holder, field = scope.task --[[@as table]], "scope"
  while holder[field] and holder[field] ~= scope do
    holder, field = holder[field], "before"
  end
  holder[field], scope.key = holder[field] and scope.before, nil
end

---@param scope weir.private.Scope
---@param returned boolean
---@param ... any
---@return boolean
---@return any ...
local function leave(scope, returned, ...)
  local waited, err = true, nil
  if scope.spawned then
    if returned then
      waited, err = pcall(wait_for_spawned, scope)
    end
    cancel_spawned(scope)
  end
  unlink(scope)
  local task = scope.task
  if not waited then
    return false, err
  elseif returned and task.cancelled and not (scope.cancelled or task.shields) then
    return pcall(scheduler.check_cancelled, task)
  end
  return returned, ...
end

---As `pcall`, in a new scope. It ends when the tasks that `f` spawned have, and fails if one does,
---or if the caller is cancelled meanwhile.
---@param key any
---@param value any
---@param f function
---@param ... any
---@return boolean
---@return any ...
function scopes.pcall(key, value, f, ...)
  local task = current()
  local scope = { key = key, value = value, task = task, thread = coroutine.running() }
  if task.scope or task.cancelled then
    scope.before, scope.outer, scope.cancelled = task.scope, tree.scope_of(task), task.cancelled
  end
  if scheduler.is_interrupted(task) then
    scope.in_callback = true
  end
  task.scope = scope
  return leave(scope, pcall(f, ...))
end

return scopes
