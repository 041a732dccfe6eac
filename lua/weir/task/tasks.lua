-- Starting tasks, and waiting in them.
local check = require "weir.check"
local config = require "weir.config"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"
local scopes = require "weir.task.scope"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

---A function that runs by turns with others.
---@class weir.Task
local Task = {}
local metatable = scheduler.metatable
metatable.__index = Task

local await, is_another, yield_to_host = scheduler.await, scheduler.is_another, scheduler.yield_to_host

local check_task = check.that("a task", function(value)
  return type(value) == "userdata" and getmetatable(value) == metatable
end)

---@param task weir.Task
---@return string
function metatable.__tostring(task)
  return ("weir.Task %d (%s)"):format(scheduler.id(task), task:status())
end

---Waits for the task to end, and returns its results or raises its error.
---@return any ...
function Task:await()
  if not is_another(self) then
    check_task("await", "self", self)
    error(errors.new("deadlock", ("task %d waits for itself"):format(scheduler.id(self))))
  end
  return await(self)
end

---Cancels the task and its children. It does not wait for their cleanup; `await` does.
function Task:cancel()
  scheduler.cancel(check_task("cancel", "self", self), scheduler.new_cause())
end

---Where the task stands. It is "pending" until it has had its first turn.
---@return "pending"|"running"|"done"|"failed"|"cancelled"
function Task:status()
  return scheduler.status(check_task("status", "self", self))
end

---Starts a child task when the caller next waits. Outside any task it runs on luv's loop, whoever
---turns it. A failure that nobody is awaiting fails the parent, or without one goes to the `log`.
---@param f function
---@param ... any Its arguments.
---@return weir.Task
function weir.spawn(f, ...)
  local task = scheduler.spawn(check.callable("spawn", "the first argument", f), ...)
  scopes.adopt(task)
  return task --[[@as weir.Task]]
end

---A child for `join`.
---@param f function
---@param ... any
---@return weir.private.Task
local function start_joined(f, ...)
  scheduler.enter()
  scheduler.check_cancelled()
  return scheduler.start_child(scheduler.keep_failure, f, ...)
end

---Waits for a child's end, which it is brought to however the caller's wait ends.
---@param task weir.private.Task
local function join(task)
  local waited, err = pcall(scheduler.wait_for, task)
  if not waited then
    scheduler.cancel(task, errors.is(err, "cancelled") and err or scheduler.new_cause())
    pcall(scheduler.insist, scheduler.wait_for, task)
    local has_failed, failure = scheduler.failure(task)
    if has_failed and not errors.is(failure, "deadlock") then
      config.log_error(failure)
    end
    error(err, 0)
  end
  local tallies = scheduler.note(task, "tallies")
  if tallies then
    scheduler.notes().tallies = tallies
  end
end

---Runs `f` as a task, and returns its results once it and its children are done. A virtual clock
---starts at 0, stands still while a task computes, and jumps to the next timer when all wait.
---@param f function
---@param options? {clock?: "real"|"virtual"} By default the caller's clock.
---@return any ...
function weir.run(f, options)
  check.callable("run", "the first argument", f)
  local kind = check.options("run", options, { clock = check.one_of("real", "virtual") }).clock
  local clock = kind == "virtual" and scheduler.new_clock() or kind == "real" and scheduler.real
  local task = start_joined(f)
  if clock then
    scheduler.set_clock(task, clock)
  end
  join(task)
  return scheduler.results(task)
end

---Waits. `sleep(0)` lets the other ready tasks run.
---@param ms number
function weir.sleep(ms)
  if ms == 0 or check.number("sleep", "the time", ms) < 0 then
    return yield_to_host()
  end
  wait.until_time(wait.now() + ms)
end

---The time in milliseconds, by a clock that never goes back.
---@return number
function weir.now()
  return wait.now()
end

---Raises for a task that went past a bound, unless it got done all the same.
---@param task weir.private.Task
---@param code "timeout"|"quota"
---@param message string
local function check_done(task, code, message)
  if scheduler.status(task) ~= "done" then
    local has_failed, failure = scheduler.failure(task)
    if has_failed then
      config.log_error(failure)
    end
    error(errors.new(code, message, { stage = code }))
  end
end

---Calls `f` as a task, and returns its results. After `ms` it cancels it, waits for its cleanup and
---raises `timeout`.
---@param ms number
---@param f function
---@param ... any Its arguments.
---@return any ...
function weir.timeout(ms, f, ...)
  check.duration("timeout", "the time", ms)
  local task, has_expired = start_joined(check.callable("timeout", "the second argument", f), ...), false
  local clock = scheduler.clock()
  local timer = clock:at(clock:now() + ms, function()
    has_expired = not scheduler.cancellation(task)
    scheduler.cancel(task, scheduler.new_cause("the time is up"))
  end)
  scheduler.oversee(task, function()
    clock:cancel(timer)
  end)
  join(task)
  if has_expired then
    check_done(task, "timeout", ("no result within %.14g ms"):format(ms))
  end
  return scheduler.results(task)
end

---As `timeout`, but counts the processor time of `f` and its children, and also stops code that never
---waits. Raises `quota`. Nothing inside can swallow the stop, and cleanup gets 5 ms more.
---@param ms number
---@param f function
---@param ... any Its arguments.
---@return any ...
function weir.quota(ms, f, ...)
  local quota = scheduler.new_quota(check.duration("quota", "the time", ms))
  local task = start_joined(check.callable("quota", "the second argument", f), ...)
  scheduler.set_quota(task, quota)
  join(task)
  if scheduler.has_expired(quota) then
    check_done(task, "quota", ("no result within %.14g ms of processor time"):format(ms))
  end
  return scheduler.results(task)
end

---Waits until `resume` is called, from any task or luv callback, and returns its arguments. Only the
---first call counts. `f` may return a function, which is called if the wait is cancelled.
---@param f fun(resume: fun(...: any)): function?
---@return any ...
function weir.suspend(f)
  check.callable("suspend", "the argument", f)
  local waiter = wait.new()
  local on_cancel = f(function(...)
    if not waiter.is_done then
      waiter.value = table.pack(...)
      wait.finish(waiter)
    end
  end)
  wait.until_finished(waiter, "a call of resume", function()
    waiter.is_done = true
    if check.is_callable(on_cancel) then
      loop.protect(on_cancel --[[@as function]])()
    end
    loop.note_closing()
  end)
  loop.note_closing()
  return table.unpack(waiter.value, 1, waiter.value.n)
end

---Calls `f` as cleanup: its waits go on even though the task is cancelled.
---@param f function
---@param ... any Its arguments.
---@return any ...
function weir.shield(f, ...)
  return scheduler.shield(check.callable("shield", "the argument", f), ...)
end
