-- The scheduler, which is in the core, and what joins it to luv's loop. csrc/task/state.h has its design.
local config = require "weir.config"
local core = require "weir.core"
local errors = require "weir.errors"
local fiber = require "weir.task.fiber"
local loop = require "weir.task.loop"

---@class weir.private.Task: userdata
---@class weir.private.Timer: userdata
---@class weir.private.Quota: userdata

---Is told when a task has settled, and takes its failure. It cannot wait.
---@alias weir.private.Overseer fun(task: weir.private.Task, is_awaited: boolean, parent: weir.private.Task): any

---@class weir.private.Clock
---@field now fun(clock: weir.private.Clock): number
---@field at fun(clock: weir.private.Clock, time: number, fire: function, argument: any): weir.private.Timer
---@field cancel fun(clock: weir.private.Clock, timer?: weir.private.Timer)

---Tasks that wait for one thing, in the order in which they came. Each brings a value, and is given one.
---@class weir.private.Line
---@field wait fun(line: weir.private.Line, what: string, brought?: any): any
---@field first fun(line: weir.private.Line): weir.private.Task? Those that were cancelled do not count.
---@field serve fun(line: weir.private.Line, given?: any): boolean, any Whether one waited, and what it brought.
---@field serve_all fun(line: weir.private.Line, given?: any)

---@class weir.private.Scheduler
---@field outside weir.private.Task Stands for code that is in no task.
---@field real weir.private.Clock
---@field metatable table Of the tasks that a script is given.
---@field current fun(): weir.private.Task
---@field clock fun(): weir.private.Clock The calling task's.
---@field now fun(): number By that clock.
---@field spawn fun(f: function, ...: any): weir.private.Task
---@field start_child fun(overseer: weir.private.Overseer, f: function, ...: any): weir.private.Task
---A task that belongs to no other, and that its maker must see to its end. It has the maker's clock and quota.
---@field start_helper fun(overseer: weir.private.Overseer, f: function, ...: any): weir.private.Task
---@field cancel fun(task: weir.private.Task, cause: weir.Error)
---@field fail fun(task: weir.private.Task, err: any) Makes it end with an error, unless it has one.
---@field wait_for fun(task: weir.private.Task) Until it has settled.
---@field results fun(task: weir.private.Task): ... Of a settled task; or raises its error.
---@field failure fun(task: weir.private.Task): boolean, any
---@field cancellation fun(task: weir.private.Task): weir.Error?, boolean Its cause, and whether a shield is up.
---@field must_stop fun(): boolean Whether the calling task's waits would raise.
---@field check_cancelled fun() Raises if so.
---@field enter fun(): weir.private.Task The calling task, which is about to wait. Raises if it cannot.
---Returns once the calling task has been woken, by whatever; with a deadlock, if that was why.
---@field park fun(what: string): weir.Error?
---@field wake fun(task: weir.private.Task, deadlock?: weir.Error)
---@field yield fun() Lets the other ready tasks run.
---@field yield_to_host fun() The same, but in a poll with a budget it waits for the next poll.
---@field shield fun(f: function, ...: any): ... Calls `f` as cleanup, which may wait though the task is cancelled.
---A shield that holds even once cleanup has been cut short: for one wait, for what has been told to end.
---@field insist fun(wait: function, ...: any)
---@field pcall_banned fun(why: string, f: function, ...: any): boolean, ... Nothing may wait meanwhile.
---A table for Lua's own use. The core reads `scope`, `resources` and `before_settling`.
---@field notes fun(task?: weir.private.Task): table
---@field note fun(task: weir.private.Task, name: string): any Reads it without making it.
---In one call: the running task's notes, that task, the coroutine, `is_interrupted`, and its cancellation.
---@field whereabouts fun(): table, weir.private.Task, thread, boolean, weir.Error?
---@field is_interrupted fun(task: weir.private.Task): boolean Its code is a callback of luv, while it waits.
---@field instant fun(): integer Changes whenever time has passed with every task waiting.
---@field next_delay fun(): number? Until there is something to do; nil for no timer.
---@field [string] any
local scheduler = core.tasks

local provide = scheduler.provide

---@param message? string
---@return weir.Error
function scheduler.new_cause(message)
  return errors.new("cancelled", message or "the task was cancelled")
end

---An overseer by which a failure stays with its task, for its maker to look at.
function scheduler.keep_failure() end

provide("lose", config.log_error)
provide("need_loop", loop.get)
provide("finish_closing", loop.finish_closing)
provide("own_source", scheduler.source():match("^(.*)task.scheduler") or "(stripped)")
provide("failure", scheduler.new_cause("a task failed"))
provide("quota", scheduler.new_cause("the quota is used up"))
provide("interrupt", scheduler.new_cause("the host interrupted the task"))
provide("giving_up", scheduler.new_cause("weir was shut down, and gave up on cleanup"))
provide("stray_yield", errors.new("usage", "a task called coroutine.yield; to wait, use weir.suspend"))

---@param tasks_thread? thread
---@param is_yieldable boolean
---@return string?
local function fault_of_thread(tasks_thread, is_yieldable)
  local here = coroutine.running() --[[@as thread?]]
  while here and is_yieldable and here ~= tasks_thread do
    here = fiber.resumer(here --[[@as thread]])
    is_yieldable = here ~= nil and coroutine.isyieldable(here)
  end
  if not here then
    return "inside a task's own coroutine, which would swallow the wait; use weir.spawn"
  elseif not is_yieldable then
    return "inside a callback of a C function, such as gsub or table.sort"
  end
end

---@param is_yieldable boolean
---@return string?
local function obstacle(is_yieldable)
  local ban, is_driving, is_in_task, thread = scheduler.situation()
  if ban then
    return ban
  elseif is_in_task then
    return fault_of_thread(thread, is_yieldable)
  end
  return (is_driving or loop.is_turning()) and "inside a callback of luv; start a task with weir.spawn" or nil
end

---Why the calling code cannot wait, if so.
---@return string?
function scheduler.obstacle()
  return obstacle(coroutine.isyieldable())
end

provide("check_wait", function(is_yieldable)
  local why = obstacle(is_yieldable)
  return why and errors.usage(nil, "cannot wait %s", why)
end)

provide("turn", function()
  loop.turn("nowait")
end)

local function stop_blocking()
  loop.get().stop()
end
provide("stop_blocking", stop_blocking)

local on_timer, on_wish = loop.protect(stop_blocking), loop.protect(scheduler.advance)

provide("block", function(delay)
  loop.call_after(delay, on_timer)
  -- A turn may have used up that timer, or made an earlier one necessary. The core then asks again.
  if loop.finish_closing() or scheduler.has_ready() then
    return
  elseif delay or loop.loaded() and loop.get().loop_alive() then
    scheduler.sleep_in(loop.turn, "once")
  else
    scheduler.break_deadlock()
  end
end)

-- Leaves what is still to be done to luv's loop, if there is one.
provide("hand_over", function(delay)
  if loop.loaded() then
    loop.call_after(delay, on_wish)
  end
  return loop.loaded()
end)

---Called every few milliseconds of a run. It raises to cancel the run, and gives others a turn if
---the run has not done so itself.
---@return boolean others_ran
function scheduler.pause()
  local before, is_due = scheduler.begin_pause()
  if is_due and scheduler.obstacle() then
    scheduler.fire_due()
  elseif is_due and (scheduler.has_tasks() or scheduler.next_delay() or loop.is_watching()) then
    scheduler.yield()
  end
  local switches = scheduler.end_pause() - before
  return switches > 1 or switches > 0 and loop.loaded() ~= nil and loop.get().loop_alive()
end

return scheduler
