-- For a program that keeps control: one with a loop of its own, or one that is about to end.
local check = require "weir.check"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local resources = require "weir.task.resources"
local scheduler = require "weir.task.scheduler"

---@class weir
local weir = require "weir.api"

local host = {}

local outside, real = scheduler.outside, scheduler.real

---@param caller string
local function check_outside(caller)
  if scheduler.enter() ~= outside then
    errors.usage(caller, "it is for hosts, and cannot be called inside a task")
  end
end

---For a host with its own loop: one turn that never blocks. With a `budget` it goes on until nothing
---is ready, or for that many milliseconds; a task that calls `sleep(0)` then waits for the next poll.
---@param options? {budget?: number}
---@return boolean tasks_remain
---@return number? delay Milliseconds to the next timer: 0 if a task is ready, and nil for none.
function weir.poll(options)
  local budget = options ~= nil and check.options("poll", options, { budget = check.duration }).budget or nil
  check_outside("poll")
  scheduler.poll(budget)
  return scheduler.has_tasks(), scheduler.next_delay()
end

-- For weir_poll. libuv watches a descriptor only from its next turn on, and its timers count too.
scheduler.provide("poll", function(budget)
  check_outside("weir_poll")
  scheduler.poll(budget)
  scheduler.turn_idly()
  local delay, uv = scheduler.next_delay(), loop.loaded()
  local timeout = uv and uv.loop_alive() and uv.backend_timeout() or -1
  return timeout >= 0 and math.min(timeout, delay or timeout) or delay
end)

scheduler.provide("descriptor", function()
  return loop.get().backend_fd()
end)

---Waits until no task is left.
function host.wait_for_all()
  scheduler.wait_for_all()
  local before_settling = scheduler.note(outside, "before_settling")
  if before_settling then
    before_settling(outside)
  end
end

---@param close fun(task: weir.private.Task)
local function shut_down(close)
  if scheduler.note(outside, "resources") then
    close(outside)
  end
  scheduler.cancel_all(scheduler.new_cause("weir was shut down"))
  scheduler.shield(host.wait_for_all)
end

---Only a task can be given up on.
local function close_in_task()
  scheduler.shield(scheduler.wait_for, scheduler.start_helper(scheduler.keep_failure, resources.close_all, outside))
end

---For a host: cancels every task, and waits for their cleanup. After `timeout` milliseconds it stops
---the cleanup that is left, whether that is waiting or computing.
---@param options? {timeout?: number}
---@return boolean whole Whether all of the cleanup ran.
function weir.shutdown(options)
  local timeout = check.options("shutdown", options, { timeout = check.duration }).timeout
  check_outside("shutdown")
  if not timeout then
    shut_down(resources.close_all)
    return true
  end
  local deadline = real:now() + timeout
  local timer = real:at(deadline, scheduler.give_up)
  scheduler.give_up_at(deadline)
  local ended, err = pcall(shut_down, close_in_task)
  local has_given_up = scheduler.give_up_at(math.huge)
  real:cancel(timer)
  scheduler.tell_loop()
  if not ended then
    error(err, 0)
  end
  return not has_given_up
end

return host
