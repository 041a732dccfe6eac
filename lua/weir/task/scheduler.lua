-- Runs the tasks that are ready, and waits for the next thing to happen when none is.
--
-- A task parks, and whatever it waits for wakes it. A wake may be for no reason, so the task looks
-- again. Code outside any task is the task `outside`, which parks by running the scheduler itself.
-- While it does not, luv's loop runs the scheduler, whoever turns that.
local Clock = require "weir.task.clock"
local core = require "weir.core"
local errors = require "weir.errors"
local fiber = require "weir.task.fiber"
local loop = require "weir.task.loop"

---@class weir.private.Task
---@field id integer
---@field clock weir.private.Clock
---@field thread? thread|false
---@field waits_for? string While it is parked.
---@field is_ready? boolean It is in the queue.
---@field cancelled? weir.Error What its waits raise.
---@field was_told? boolean One has.
---@field shields? integer
---@field [string] any

local scheduler = {}

local real = Clock.new(false)

---@type weir.private.Task
local outside = { id = 0, clock = real }

scheduler.outside, scheduler.real = outside, real

---Those that have tasks, oldest first.
---@type weir.private.Clock[]
scheduler.virtual_clocks = {}

---Why nothing may wait just now, if so.
---@type string?
scheduler.ban = nil

-- Set by threads.lua and deadlock.lua, which know how tasks begin and end.
---@type fun(task: weir.private.Task)
scheduler.resume = nil
---@type fun()
scheduler.break_deadlock = nil

local PARKED = {}
scheduler.PARKED = PARKED

local MS_BETWEEN_TURNS = 1

local running_thread, is_yieldable, yield = coroutine.running, coroutine.isyieldable, coroutine.yield

---@type weir.private.Task?
local running
local is_driving, is_blocking = false, false
local switches, switches_at_pause, turned_at, rests = 0, -1, 0, 0

-- The queue: the round in hand, and the next.
local round, done, count, next_round, next_count = {}, 0, 0, {}, 0

---@return weir.private.Task
function scheduler.current()
  return running or outside
end

---Whether code that runs as this task is a callback of luv, while the main program waits.
---@param task weir.private.Task
---@return any
function scheduler.is_interrupted(task)
  return task == outside and (outside.waits_for or outside.is_ready)
end

---@return boolean
function scheduler.has_ready()
  return done < count or next_count > 0
end

---Changes whenever time has passed with every task waiting.
---@return integer
function scheduler.instant()
  return rests
end

---Runs the tasks of one round, or up to `outside`.
local function run_round()
  if done == count then
    round, next_round, done, count, next_count = next_round, round, 0, next_count, 0
  end
  local resume = scheduler.resume
  while done < count do
    done = done + 1
    local task = round[done]
    round[done], task.is_ready, switches = false, false, switches + 1
    if task == outside then
      return
    end
    running = task
    resume(task)
    running = nil
  end
end

---@return weir.private.Clock?
local function virtual_clock_with_timer()
  local clocks = scheduler.virtual_clocks
  for i = #clocks, 1, -1 do
    if clocks[i].timers[1] then
      return clocks[i]
    end
  end
end

---@return number? delay Until there is something to do; nil for no timer.
function scheduler.next_delay()
  if scheduler.has_ready() or virtual_clock_with_timer() then
    return 0
  end
  return real.timers[1] and math.max(real.timers[1].at - core.now(), 0)
end

---Does what can be done without blocking, and says whether there was anything.
---@return boolean
local function advance()
  real:fire_due()
  if core.now() - turned_at >= MS_BETWEEN_TURNS then
    loop.turn("nowait")
    turned_at = core.now()
  end
  local virtual = not scheduler.has_ready() and virtual_clock_with_timer()
  if virtual then
    rests = rests + (virtual.timers[1].at > virtual.time and 1 or 0)
    virtual:fire_first()
  elseif not scheduler.has_ready() then
    return false
  end
  run_round()
  return true
end

local function stop_blocking()
  loop.get().stop()
end

local function block()
  local delay = scheduler.next_delay()
  loop.call_after(delay, stop_blocking)
  loop.finish_closing()
  if scheduler.has_ready() then
    return
  elseif delay or loop.loaded() and loop.get().loop_alive() then
    rests, is_blocking = rests + 1, true
    loop.turn("once")
    is_blocking = false
  else
    scheduler.break_deadlock()
  end
end

local on_wish

---Leaves what is still to be done to luv's loop.
local function hand_over()
  if loop.loaded() then
    loop.call_after(scheduler.next_delay(), on_wish)
    loop.finish_closing()
  end
end

---@param steps function
local function drive(steps)
  is_driving = true
  local returned, err = pcall(steps)
  is_driving, is_blocking, running = false, false, nil
  hand_over()
  if not returned then
    outside.waits_for = nil
    error(err, 0)
  end
end

on_wish = loop.protect(function()
  if not is_driving then
    drive(advance)
  end
end)

local function until_outside_runs()
  while outside.waits_for or outside.is_ready do
    if not advance() then
      block()
    end
  end
end

---For a timer that was set outside any task, where the loop may be waiting for a later one.
function scheduler.note_timer()
  if is_blocking then
    stop_blocking()
  elseif not is_driving then
    hand_over()
  end
end

---Queues a task that is new, or has just been woken.
---@param task weir.private.Task
local function make_ready(task)
  next_round[next_count + 1], task.is_ready = task, true
  next_count = next_count + 1 -- last, since the line above can run out of memory
  if is_blocking then
    stop_blocking()
  elseif not is_driving and next_count == 1 and loop.loaded() then
    loop.call_after(0, on_wish)
  end
end
scheduler.make_ready = make_ready

---@param task weir.private.Task
function scheduler.wake(task)
  if task.waits_for then
    make_ready(task)
    task.waits_for = nil
  end
end

---@param thread thread
---@return string?
local function fault_of_thread(thread)
  local task = running --[[@as weir.private.Task]]
  local here = thread --[[@as thread?]]
  while here and coroutine.isyieldable(here) and here ~= task.thread do
    here = fiber.resumer(here)
  end
  if not here then
    return "inside a task's own coroutine, which would swallow the wait; use weir.spawn"
  elseif not coroutine.isyieldable(here) then
    return "inside a callback of a C function, such as gsub or table.sort"
  end
end

---Why the calling code cannot wait, if so.
---@return string?
function scheduler.obstacle()
  if scheduler.ban then
    return scheduler.ban
  elseif running then
    local thread = coroutine.running()
    return not (thread == running.thread and coroutine.isyieldable()) and fault_of_thread(thread) or nil
  end
  return (is_driving or loop.is_turning()) and "inside a callback of luv; start a task with weir.spawn" or nil
end

---Raises if the task has been cancelled, and is not shielded.
---@param task weir.private.Task
function scheduler.check_cancelled(task)
  if task.cancelled and not task.shields then
    task.was_told = true
    error(task.cancelled, 0)
  end
end
local check_cancelled = scheduler.check_cancelled

---The calling task, which is about to wait. Raises if it cannot.
---@return weir.private.Task
function scheduler.enter()
  local obstacle = scheduler.obstacle()
  if obstacle then
    errors.usage(nil, "cannot wait %s", obstacle)
  end
  return running or outside
end

---Returns once the calling task has been woken, by whatever.
---@param task weir.private.Task From `enter`.
---@param what string Completes "waits for".
---@return weir.Error? deadlock If it was woken because nothing else could.
function scheduler.park(task, what)
  task.waits_for = what
  if task == outside then
    drive(until_outside_runs)
  else
    yield(PARKED)
  end
  local deadlock = task.deadlock
  if deadlock then
    task.deadlock = nil
    return deadlock
  end
end

---Lets the other ready tasks run.
function scheduler.yield()
  local task = running
  if not (task and task.thread == running_thread() and is_yieldable() and not scheduler.ban) then
    task = scheduler.enter()
  end
  if task.cancelled then
    check_cancelled(task)
  end
  make_ready(task)
  if task == outside then
    drive(until_outside_runs)
  else
    yield(PARKED)
  end
  if task.cancelled then
    check_cancelled(task)
  end
end

---One turn that never blocks.
function scheduler.poll()
  turned_at = -math.huge
  drive(advance)
end

---Called every few milliseconds of a run. It raises to cancel the run, and gives others a turn if
---the run has not done so itself.
---@return boolean others_ran
function scheduler.pause()
  local before, task = switches, running or outside
  local has_waited = switches ~= switches_at_pause
  if not has_waited and scheduler.obstacle() then
    real:fire_due()
  elseif not has_waited and (running or scheduler.next_delay() or scheduler.has_tasks() or loop.is_watching()) then
    scheduler.yield()
  end
  switches_at_pause = switches
  check_cancelled(task)
  return switches > before + 1 or switches > before and loop.loaded() ~= nil and loop.get().loop_alive()
end

---@param task weir.private.Task
---@param returned boolean
---@param ... any
---@return any ...
local function unshield(task, returned, ...)
  task.shields = task.shields > 1 and task.shields - 1 or nil
  if not returned then
    error((...), 0)
  end
  return ...
end

---Calls `f` as cleanup, which may wait even though the task is cancelled.
---@param f function
---@param ... any
---@return any ...
function scheduler.shield(f, ...)
  local task = running or outside
  task.shields = (task.shields or 0) + 1
  return unshield(task, pcall(f, ...))
end

---@return boolean
function scheduler.has_tasks()
  return outside.children ~= nil and next(outside.children) ~= nil
end

return scheduler
