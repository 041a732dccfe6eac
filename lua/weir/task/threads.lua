-- Runs the bodies of tasks, on coroutines that are used again.
local errors = require "weir.errors"
local resources = require "weir.task.resources"
local scheduler = require "weir.task.scheduler"
local tree = require "weir.task.tree"

local PARKED, settle = scheduler.PARKED, tree.settle
local NOTHING, IDLE, MOST_IDLE_THREADS = { n = 0 }, {}, 256
local pcall, select, resume, yield = pcall, select, coroutine.resume, coroutine.yield
local idle_threads, idle_count = {}, 0

---@param task weir.private.Task
---@param returned boolean
---@param ... any
local function keep_results(task, returned, ...)
  if returned then
    task.results = select("#", ...) > 0 and table.pack(...) or NOTHING
  elseif task.cancelled and errors.is(..., "cancelled") then
    task.was_told = true
  else
    tree.fail(task, (...))
  end
end

---@param task weir.private.Task
local function run_body(task)
  local arguments = task.results
  if task.cancelled then
    task.was_told = true
  elseif arguments then
    keep_results(task, pcall(task.body, table.unpack(arguments, 1, arguments.n)))
  else
    keep_results(task, pcall(task.body))
  end
  if task.resources then
    resources.close_all(task)
  end
  task.has_ended = true
  if task.cancelled and task.children and next(task.children) then
    task.was_told = true
  end
  settle(task)
end

---The body of a thread, which serves one task after another, and keeps none alive in between.
local function serve()
  while true do
    run_body(scheduler.current())
    yield(IDLE)
  end
end

---For a task whose thread has died, or could not be made.
---@param task weir.private.Task
---@param raised any
local function end_abruptly(task, raised)
  task.has_ended = true
  tree.fail(task, errors.from_callback(raised, "task"))
  settle(task)
end

---@param task weir.private.Task
function scheduler.resume(task)
  local thread = task.thread
  if not thread and idle_count > 0 then
    thread, idle_threads[idle_count], idle_count = idle_threads[idle_count], false, idle_count - 1
  end
  if not thread then
    local made_one, new = pcall(coroutine.create, serve)
    if not made_one then
      return end_abruptly(task, new)
    end
    thread = new
  end
  task.thread = thread
  local resumed, signal = resume(thread)
  if signal == PARKED then
    return
  elseif signal == IDLE then
    task.thread = false
    if idle_count < MOST_IDLE_THREADS then
      idle_threads[idle_count + 1] = thread
      idle_count = idle_count + 1
    end
  elseif resumed then
    tree.fail(task, errors.new("usage", "a task called coroutine.yield; to wait, use weir.suspend"))
    scheduler.make_ready(task)
  else
    end_abruptly(task, signal)
  end
end
