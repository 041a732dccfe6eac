-- The ways to wait. What has happened wins over a cancellation that comes after it, so that nothing
-- is lost that was handed over; the next wait raises instead.
local core = require "weir.core"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"

---@class weir.private.Waiter
---@field task weir.private.Task
---@field is_done? boolean
---@field value any What it brings, or is given.
---@field before? weir.private.Waiter|weir.private.Line
---@field after? weir.private.Waiter|weir.private.Line

local wait = {}

---@param waiter weir.private.Waiter
local function finish(waiter)
  waiter.is_done = true
  scheduler.wake(waiter.task)
end
wait.finish = finish

---@param value? any
---@return weir.private.Waiter
function wait.new(value)
  local task = scheduler.enter()
  scheduler.check_cancelled(task)
  return { task = task, value = value, is_done = false }
end

---Waits until the waiter is finished; or else calls `withdraw` with it, and raises.
---@param waiter weir.private.Waiter
---@param what string
---@param withdraw? fun(waiter: weir.private.Waiter)
function wait.until_finished(waiter, what, withdraw)
  local task, deadlock = waiter.task, nil
  while not waiter.is_done do
    if deadlock or task.cancelled and not task.shields then
      if withdraw then
        withdraw(waiter)
      end
      task.was_told = true
      error(deadlock or task.cancelled, 0)
    end
    deadlock = scheduler.park(task, what)
  end
end

---@param waiter weir.private.Waiter
local function cancel_timer(waiter)
  waiter.task.clock:cancel(waiter.value)
end

---@param time number By the calling task's clock.
function wait.until_time(time)
  local waiter = wait.new()
  waiter.value = waiter.task.clock:at(time, finish, waiter)
  wait.until_finished(waiter, "the end of a sleep", cancel_timer)
end

---@return number
function wait.now()
  return scheduler.current().clock:now()
end

---What ends each wait for a descriptor.
---@type table<integer, table<weir.private.Waiter, function>>
local watching = {}

---To be called when a descriptor is closed, which its waiters would not notice.
---@param descriptor integer
function wait.release(descriptor)
  for _, stop in pairs(watching[descriptor] or {}) do
    stop()
  end
end

---Returns when a descriptor may be ready. Where no other task could run, it simply blocks.
---@param descriptor integer
---@param events "r"|"w"
function wait.until_ready(descriptor, events)
  if scheduler.obstacle() or not (scheduler.has_tasks() or loop.is_needed()) then
    return core.block_on(descriptor, events)
  end
  local uv, waiter = loop.get(), wait.new()
  -- libuv watches a descriptor only once and makes it non-blocking, and luv prints when one fails.
  local own = core.watch(descriptor, events)
  if not own then
    return
  end
  local poll, stops = uv.new_poll(own), watching[descriptor] or {}
  local function stop()
    if own then
      loop.close(poll)
      uv.fs_close(own)
      own, stops[waiter] = nil, nil
      watching[descriptor] = next(stops) and stops or nil
      finish(waiter)
    end
  end
  watching[descriptor], stops[waiter] = stops, stop
  if not (poll and poll:start("r", loop.protect(stop))) then
    stop()
  end
  wait.until_finished(waiter, events == "r" and "input" or "room to write", stop)
end

---Waiters in the order in which they came: a ring through the line itself.
---@class weir.private.Line
---@field before weir.private.Waiter|weir.private.Line
---@field after weir.private.Waiter|weir.private.Line
local Line = {}
Line.__index = Line

---@return weir.private.Line
function wait.line()
  local line = setmetatable({}, Line)
  line.before, line.after = line, line
  return line
end

---It can be repeated.
---@param waiter weir.private.Waiter
local function unlink(waiter)
  waiter.before.after, waiter.after.before = waiter.after, waiter.before
  waiter.before, waiter.after = waiter, waiter
end

---Waits to be served, and returns what it is given.
---@param what string
---@param value? any
---@return any
function Line:wait(what, value)
  local waiter = wait.new(value)
  waiter.before, waiter.after = self.before, self
  self.before.after, self.before = waiter, waiter
  wait.until_finished(waiter, what, unlink)
  return waiter.value
end

---The first waiter that has not been cancelled. Those before it leave the line.
---@return weir.private.Waiter?
function Line:first()
  local waiter = self.after --[[@as weir.private.Waiter]]
  while waiter ~= self and waiter.task.cancelled and not waiter.task.shields do
    unlink(waiter)
    waiter = self.after --[[@as weir.private.Waiter]]
  end
  return waiter ~= self and waiter or nil
end

---Gives the first waiter a value, and returns whether there was one, and what it brought.
---@param value? any
---@return boolean
---@return any
function Line:serve(value)
  local waiter = self.after ~= self and self:first()
  if not waiter then
    return false
  end
  local brought = waiter.value
  waiter.value = value
  unlink(waiter)
  finish(waiter)
  return true, brought
end

---@param value? any
function Line:serve_all(value)
  while self.after ~= self and self:serve(value) do -- luacheck: ignore 542 563
  end
end

return wait
