-- Starting tasks, and waiting in them.
local Clock = require "weir.task.clock"
local check = require "weir.check"
local config = require "weir.config"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local resources = require "weir.task.resources"
local scheduler = require "weir.task.scheduler"
local scopes = require "weir.task.scope"
local tree = require "weir.task.tree"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

local tasks = {}

---A function that runs by turns with others.
---@class weir.Task
local Task = {}
tasks.metatable = { __index = Task, __name = "weir.Task" }

local check_task = check.instance("a task", tasks.metatable)

---@param task weir.Task
---@return string
function tasks.metatable.__tostring(task)
  return ("weir.Task %d (%s)"):format(task --[[@as weir.private.Task]].id, task:status())
end

---Waits for the task to end, and returns its results or raises its error.
---@return any ...
function Task:await()
  local task = check_task("await", "self", self) --[[@as weir.private.Task]]
  if task == scheduler.current() then
    error(errors.new("deadlock", ("task %d waits for itself"):format(task.id)))
  end
  tree.wait_for(task)
  task.was_awaited = true
  return tree.results(task)
end

---Cancels the task and its children. It does not wait for their cleanup; `await` does.
function Task:cancel()
  tree.cancel(check_task("cancel", "self", self), tree.cancellation())
end

---Where the task stands. It is "pending" until it has had its first turn.
---@return "pending"|"running"|"done"|"failed"|"cancelled"
function Task:status()
  local task = check_task("status", "self", self) --[[@as weir.private.Task]]
  return task.outcome or (task.thread or task.has_ended) and "running" or "pending"
end

---Starts a child task when the caller next waits. Outside any task it runs on luv's loop, whoever
---turns it. A failure that nobody is awaiting fails the parent, or without one goes to the `log`.
---@param f function
---@param ... any Its arguments.
---@return weir.Task
function weir.spawn(f, ...)
  check.callable("spawn", "the first argument", f)
  local parent = scheduler.current()
  if parent == scheduler.outside then
    loop.get()
  end
  local task = tree.new(parent, f, ...)
  if task.scope then
    scopes.adopt(task)
  end
  return setmetatable(tree.start(task), tasks.metatable) --[[@as weir.Task]]
end

---A child for `tasks.join`, not yet started.
---@param f function
---@param ... any
---@return weir.private.Task
function tasks.new_joined(f, ...)
  local parent = scheduler.enter()
  scheduler.check_cancelled(parent)
  local task = tree.new(parent, f, ...)
  task.on_settled = tree.keep_failure
  return task
end

---Runs a child to its end, which it is brought to however the caller's wait ends.
---@param task weir.private.Task
function tasks.join(task)
  local waited, err = pcall(tree.wait_for, tree.start(task))
  if not waited then
    tree.cancel(task, errors.is(err, "cancelled") and err or tree.cancellation())
    pcall(scheduler.shield, tree.wait_for, task)
    if task.has_failed and not errors.is(task.err, "deadlock") then
      config.log_error(task.err)
    end
    error(err, 0)
  end
  task.parent.tallies = task.tallies or task.parent.tallies
end

---@param clock weir.private.Clock
local function forget_clock(clock)
  for i, other in ipairs(scheduler.virtual_clocks) do
    if other == clock then
      table.remove(scheduler.virtual_clocks, i)
    end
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
  local task = tasks.new_joined(f)
  task.clock = kind == "real" and scheduler.real or task.clock
  if kind == "virtual" then
    task.clock = Clock.new(true)
    table.insert(scheduler.virtual_clocks, task.clock)
    function task.on_settled()
      if not task.clock.timers[1] then
        forget_clock(task.clock)
      end
    end
  end
  tasks.join(task)
  return tree.results(task)
end

---Waits. `sleep(0)` lets the other ready tasks run.
---@param ms number
function weir.sleep(ms)
  if ms == 0 or check.number("sleep", "the time", ms) < 0 then
    return scheduler.yield()
  end
  wait.until_time(wait.now() + ms)
end

---The time in milliseconds, by a clock that never goes back.
---@return number
function weir.now()
  return wait.now()
end

---@param task weir.private.Task
local function expire(task)
  task.has_expired = not task.cancelled
  tree.cancel(task, tree.cancellation("the time is up"))
end

---Calls `f` as a task, and returns its results. After `ms` it cancels it, waits for its cleanup and
---raises `timeout`.
---@param ms number
---@param f function
---@param ... any Its arguments.
---@return any ...
function weir.timeout(ms, f, ...)
  check.duration("timeout", "the time", ms)
  local task = tasks.new_joined(check.callable("timeout", "the second argument", f), ...)
  local timer = task.clock:at(task.clock:now() + ms, expire, task)
  function task.on_settled()
    task.clock:cancel(timer)
  end
  tasks.join(task)
  if task.has_expired and task.outcome ~= "done" then
    if task.has_failed then
      config.log_error(task.err)
    end
    error(errors.new("timeout", ("no result within %.14g ms"):format(ms), { stage = "timeout" }))
  end
  return tree.results(task)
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

---@param caller string
local function check_outside(caller)
  if scheduler.enter() ~= scheduler.outside then
    errors.usage(caller, "it is for hosts, and cannot be called inside a task")
  end
end

---For a host with its own loop: one turn that never blocks.
---@return boolean tasks_remain
---@return number? delay Milliseconds to the next timer: 0 if a task is ready, and nil for none.
function weir.poll()
  check_outside("poll")
  scheduler.poll()
  return scheduler.has_tasks(), scheduler.next_delay()
end

---For a host: cancels every task, and waits for their cleanup.
function weir.shutdown()
  check_outside("shutdown")
  if scheduler.outside.resources then
    resources.close_all(scheduler.outside)
  end
  tree.cancel_children(scheduler.outside, tree.cancellation("weir was shut down"), true)
  scheduler.shield(tree.wait_for_all)
end

return tasks
