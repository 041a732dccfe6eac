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
local must_stop, pcall_banned, whereabouts = scheduler.must_stop, scheduler.pcall_banned, scheduler.whereabouts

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

---@param scope? weir.private.Scope
---@param key any
---@return any
local function search(scope, key)
  while scope and scope.key ~= key do
    scope = scope.outer
  end
  return scope and scope.value
end

---The value of the innermost call with this key that the caller is in.
---@param key any
---@return any
function scopes.find(key)
  local noted, task, here, is_interrupted = whereabouts()
  local scope = noted.scope
  if scope and scope.key == key and scope.thread == here and scope.task == task and not is_interrupted then
    return scope.value
  end
  return scope and search(scope_of(task), key)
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

---Starts a scope, which the same coroutine must `leave`.
---@param key any
---@param value any
---@return weir.private.Scope
---@return any outer What `find` gave before.
function scopes.enter(key, value)
  local noted, task, here, is_interrupted, cancelled = whereabouts()
  local scope = { key = key, value = value, task = task, thread = here }
  if noted.scope or cancelled or is_interrupted then
    scope.before, scope.outer = noted.scope, scope_of(task)
    scope.cancelled, scope.in_callback = cancelled, is_interrupted
  end
  noted.scope = scope
  return scope, scope.outer and search(scope.outer, key)
end

---Ends a scope when the tasks that were spawned in it have. It fails if one of them does, or if the
---caller has been cancelled meanwhile.
---@param scope weir.private.Scope
---@param returned boolean Its own code did not fail.
---@return boolean
---@return any err
function scopes.leave(scope, returned)
  local waited, err = true, nil
  if scope.spawned then
    if returned then
      waited, err = pcall(wait_for_spawned, scope)
    end
    cancel_spawned(scope)
  end
  -- Coroutines of one task may leave their scopes in any order.
  local holder, field = notes(scope.task), "scope"
  while holder[field] and holder[field] ~= scope do
    holder, field = holder[field], "before"
  end
  holder[field], scope.key = holder[field] and scope.before, nil
  if waited and returned and not scope.cancelled and must_stop() then
    return pcall(scheduler.check_cancelled)
  end
  return waited, err
end

---Calls `f` in no scope, and with a ban on waiting.
---@param why string Completes "cannot wait".
---@param f function
---@param argument any
function scopes.call_apart(why, f, argument)
  local noted = notes()
  local scope = noted.scope
  noted.scope = nil
  local returned, err = pcall_banned(why, f, argument)
  noted.scope = scope
  return returned or error(err, 0)
end

return scopes
