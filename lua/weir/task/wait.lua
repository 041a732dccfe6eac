-- The ways to wait. What has happened wins over a cancellation that comes after it, so that nothing
-- is lost that was handed over; the next wait raises instead.
local core = require "weir.core"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"

---@class weir.private.Waiter
---@field task weir.private.Task
---@field is_done? boolean
---@field value any

local wait = {
  ---@type fun(time: number) By the calling task's clock.
  until_time = scheduler.until_time,
  ---@type fun(): weir.private.Line
  line = scheduler.new_line,
  now = scheduler.now,
}

---@param waiter weir.private.Waiter
local function finish(waiter)
  waiter.is_done = true
  scheduler.wake(waiter.task)
end
wait.finish = finish

---@return weir.private.Waiter
function wait.new()
  local task = scheduler.enter()
  scheduler.check_cancelled()
  return { task = task, is_done = false }
end

---Waits until the waiter is finished; or else calls `withdraw` with it, and raises.
---@param waiter weir.private.Waiter
---@param what string
---@param withdraw? fun(waiter: weir.private.Waiter)
function wait.until_finished(waiter, what, withdraw)
  local deadlock
  while not waiter.is_done do
    if deadlock or scheduler.must_stop() then
      if withdraw then
        withdraw(waiter)
      end
      error(deadlock or scheduler.check_cancelled(), 0)
    end
    deadlock = scheduler.park(what)
  end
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
---@param events "r"|"w"|"rw"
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

return wait
