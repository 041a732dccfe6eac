-- A value that the code of one call can find, in its own task and in those that it starts.
local scheduler = require "weir.task.scheduler"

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

local current, note, notes = scheduler.current, scheduler.note, scheduler.notes

---The scope that a task's code is in. That of a suspended coroutine is nobody else's, and a callback of
---luv is not in that of the program which it interrupts.
---@param task weir.private.Task
---@return weir.private.Scope?
local function scope_of(task)
  local scope, here, of_resumer = note(task, "scope"), coroutine.running(), nil
  while scope and scope.task == task and scope.thread ~= here do
    of_resumer = of_resumer or coroutine.status(scope.thread) == "normal" and scope
    scope = scope.before
  end
  scope = not (scope and scope.task == task) and of_resumer or scope
  return scope and (scope.in_callback or not scheduler.is_interrupted(task)) and scope or nil
end
scheduler.provide("scope_of", scope_of)

---The value of the innermost call with this key that the caller is in.
---@param key any
---@return any
function scopes.find(key)
  local task = current()
  local scope = note(task, "scope") and scope_of(task)
  while scope and scope.key ~= key do
    scope = scope.outer
  end
  return scope and scope.value
end

---Has the call that a task was spawned in wait for it, and take its failure.
---@param task weir.private.Task
function scopes.adopt(task)
  local scope = note(task, "scope")
  if scope and scope.key and scope.task == current() then
    scope.spawned = scope.spawned or {}
    scope.spawned[#scope.spawned + 1] = task
    scheduler.oversee(task, scheduler.keep_failure)
  end
end

---@param scope weir.private.Scope
local function wait_for_spawned(scope)
  for _, task in ipairs(scope.spawned) do
    scheduler.wait_for(task)
    if scheduler.failure(task) and not scheduler.was_awaited(task) then
      scheduler.results(task)
    end
  end
end

---@param scope weir.private.Scope
local function cancel_spawned(scope)
  for _, task in ipairs(scope.spawned) do
    scheduler.cancel(task, scheduler.new_cause())
  end
  for _, task in ipairs(scope.spawned) do
    pcall(scheduler.insist, scheduler.wait_for, task)
  end
end

---Coroutines of one task may leave their scopes in any order.
---@param scope weir.private.Scope
local function unlink(scope)
  local holder, field = notes(scope.task), "scope"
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
  if not waited then
    return false, err
  elseif returned and not scope.cancelled and scheduler.must_stop() then
    return pcall(scheduler.check_cancelled)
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
  local noted, cancelled = notes(task), scheduler.cancellation(task)
  if noted.scope or cancelled then
    scope.before, scope.outer, scope.cancelled = noted.scope, scope_of(task), cancelled
  end
  if scheduler.is_interrupted(task) then
    scope.in_callback = true
  end
  noted.scope = scope
  return leave(scope, pcall(f, ...))
end

---Calls `f` in no scope, and with a ban on waiting.
---@param why string Completes "cannot wait".
---@param f function
---@param argument any
function scopes.call_apart(why, f, argument)
  local noted = notes()
  local scope = noted.scope
  noted.scope = nil
  local returned, err = scheduler.pcall_banned(why, f, argument)
  noted.scope = scope
  return returned or error(err, 0)
end

return scopes
