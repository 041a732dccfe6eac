-- How tasks begin, fail, are cancelled and end.
--
--   1. Every task has a parent, up to `outside`, and settles only after its children have.
--   2. Cancelling a task cancels its children, but for those that a shield started.
--   3. A failure goes to those who await the task; or else to its `on_settled`; or else to its parent,
--      which is cancelled and ends with that failure. Later ones go to the log.
local config = require "weir.config"
local errors = require "weir.errors"
local scheduler = require "weir.task.scheduler"
local wait = require "weir.task.wait"

local tree = {}

local outside, PARKED = scheduler.outside, scheduler.PARKED
local NOTHING, IDLE, MOST_IDLE_THREADS = { n = 0 }, {}, 256

local pcall, select, resume, yield = pcall, select, coroutine.resume, coroutine.yield

local made = 0
local idle_threads, idle_count = {}, 0

---@generic T: {id: integer}
---@param set? table<T, true>
---@return T[]
function tree.oldest_first(set)
  local list = {}
  for task in pairs(set or {}) do
    list[#list + 1] = task
  end
  table.sort(list, function(a, b)
    return a.id < b.id
  end)
  return list
end

---@param message? string
---@return weir.Error
function tree.cancellation(message)
  return errors.new("cancelled", message or "the task was cancelled")
end

local settle

---@param task weir.private.Task
---@param cause weir.Error
function tree.cancel(task, cause)
  if task.cancelled or task.outcome then
    return
  end
  task.cancelled, task.was_told = cause, task.has_ended
  if task.is_held then
    task.has_ended, task.was_told = true, true
    return settle(task)
  elseif not task.shields then
    scheduler.wake(task)
  end
  tree.cancel_children(task, cause)
end

---@param task weir.private.Task
---@param cause weir.Error
---@param all? boolean Also those that a shield started.
function tree.cancel_children(task, cause, all)
  for _, child in ipairs(tree.oldest_first(task.children)) do
    if all or not child.is_shielded then
      tree.cancel(child, cause)
    end
  end
end

---Makes a task end with an error, unless it has one.
---@param task weir.private.Task
---@param err any
function tree.fail(task, err)
  if task == outside or task.has_failed then
    task.has_lost_failure = true
    return not rawequal(err, task.err) and config.log_error(err)
  end
  task.has_failed, task.err = true, err
  tree.cancel(task, tree.cancellation("a task failed"))
end

---@param task weir.private.Task
local function report(task)
  local is_awaited = task.awaiting and task.awaiting:first() ~= nil
  if task.on_settled then
    task.on_settled(task, is_awaited)
  elseif task.has_failed and not is_awaited then
    tree.fail(task.parent, task.err)
  end
  if task.awaiting then
    task.awaiting:serve_all()
  end
  if outside.watching and not scheduler.has_tasks() then
    outside.watching:serve_all()
  end
end

---@param task weir.private.Task
function settle(task)
  if not task.has_ended or task.outcome or task.children and next(task.children) then
    return
  end
  if task.before_settling then
    task.before_settling(task)
  end
  task.outcome = task.has_failed and "failed" or task.was_told and "cancelled" or "done"
  task.body = false
  local parent = task.parent
  parent.children[task] = nil
  report(task)
  if parent.has_ended then
    return settle(parent)
  end
end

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

---Closes, newest first, what the task has left open.
---@param task weir.private.Task
local function close_resources(task)
  local open = {}
  for resource in pairs(task.resources) do
    open[#open + 1] = resource
  end
  table.sort(open, function(a, b)
    return task.resources[a] > task.resources[b]
  end)
  for _, resource in ipairs(open) do
    local closed, err = pcall(scheduler.shield, resource.close, resource, task.err or task.cancelled)
    if not closed then
      tree.fail(task, err)
    end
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
    close_resources(task)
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

---The scope that a task's code is in; see scope.lua. That of a suspended coroutine is nobody else's, and
---a callback of luv is not in that of the program which it interrupts.
---@param task weir.private.Task
---@return weir.private.Scope?
function tree.scope_of(task)
  local scope, here, of_resumer = task.scope, coroutine.running(), nil
  while scope and scope.task == task and scope.thread ~= here do
    of_resumer = of_resumer or coroutine.status(scope.thread) == "normal" and scope
    scope = scope.before
  end
  scope = not (scope and scope.task == task) and of_resumer or scope
  local is_interrupted = task == outside and (outside.waits_for or outside.is_ready)
  return scope and (scope.in_callback or not is_interrupted) and scope or nil
end

---A task that does not run until `tree.start`. Until it has ended, `results` holds its arguments.
---@param parent weir.private.Task
---@param body function
---@param ... any
---@return weir.private.Task
function tree.new(parent, body, ...)
  made = made + 1
  local task = {
    id = made,
    parent = parent,
    clock = parent.clock,
    body = errors.on_raise and errors.traced(body) or body,
    results = select("#", ...) > 0 and table.pack(...),
    is_held = true,
    -- These only make room, which is cheaper now than later.
    is_ready = nil,
    thread = nil,
    has_ended = nil,
    outcome = nil,
    on_settled = nil,
  }
  local siblings = parent.children or {}
  parent.children, siblings[task] = siblings, true
  local maker = scheduler.current()
  if maker.scope then
    task.scope = tree.scope_of(maker)
  end
  if parent.shields and parent == maker then
    task.is_shielded = true
  elseif parent.cancelled then
    task.cancelled = parent.cancelled
  end
  return task
end

---@param task weir.private.Task
---@return weir.private.Task
function tree.start(task)
  scheduler.make_ready(task)
  task.is_held = false
  return task
end

---A task that belongs to no other, and that its maker must see to its end. It shares the maker's
---clock, and `maker` tells whose work it does.
---@param on_settled fun(task: weir.private.Task)
---@param body function
---@param ... any
---@return weir.private.Task
function tree.start_helper(on_settled, body, ...)
  local task, maker = tree.new(outside, body, ...), scheduler.current()
  task.clock, task.maker, task.on_settled = maker.clock, maker.maker or maker, on_settled
  return tree.start(task)
end

---@param task weir.private.Task
function tree.wait_for(task)
  if not task.outcome then
    task.awaiting = task.awaiting or wait.line()
    task.awaiting:wait(("task %d"):format(task.id))
  end
end

---Returns the results of a settled task, or raises its error.
---@param task weir.private.Task
---@return any ...
function tree.results(task)
  if task.outcome == "failed" then
    error(task.err, 0)
  elseif task.outcome == "cancelled" then
    error(task.cancelled, 0)
  end
  return table.unpack(task.results, 1, task.results.n)
end

local opened = 0

---Has a task close something at its end, unless `tree.disown` is called first.
---@param resource {close: fun(resource: any, err: any)}
---@return weir.private.Task owner
function tree.own(resource)
  local task = scheduler.current()
  opened = opened + 1
  task.resources = task.resources or task == outside and setmetatable({}, { __mode = "k" }) or {}
  task.resources[resource] = opened
  return task
end

---@param owner weir.private.Task
---@param resource any
function tree.disown(owner, resource)
  owner.resources[resource] = nil
end

---@param task weir.private.Task
---@param waiting weir.private.Task[]
---@return weir.private.Task[]
local function list_waiting(task, waiting)
  waiting[#waiting + 1] = task.waits_for and task or nil
  for _, child in ipairs(tree.oldest_first(task.children)) do
    list_waiting(child, waiting)
  end
  return waiting
end

---@param waiting weir.private.Task[]
---@return weir.Error
local function describe_deadlock(waiting)
  local MOST_NAMED, parts = 8, {}
  for i = 1, math.min(#waiting, MOST_NAMED) do
    local task = waiting[i]
    local place = task.thread and errors.calling_place(task.thread)
    local name = task == outside and "the main program" or ("task %d"):format(task.id)
    parts[i] = ("%s%s waits for %s"):format(name, place and " (" .. place .. ")" or "", task.waits_for)
  end
  parts[#parts + 1] = #waiting > MOST_NAMED and ("%d more wait too"):format(#waiting - MOST_NAMED) or nil
  return errors.new("deadlock", "nothing can wake the tasks: " .. table.concat(parts, "; "))
end

---The main program's wait raises. If that is cleanup already, so does every other.
function scheduler.break_deadlock()
  local waiting = list_waiting(outside, {})
  local err, is_stuck_in_cleanup = describe_deadlock(waiting), outside.shields and #waiting > 1
  for _, task in ipairs(waiting) do
    if (task == outside) == not is_stuck_in_cleanup then
      task.deadlock = err
      scheduler.wake(task)
    end
  end
end

---Cancels every task, and closes what was opened outside any.
function tree.cancel_all()
  if outside.resources then
    close_resources(outside)
  end
  tree.cancel_children(outside, tree.cancellation("weir was shut down"), true)
end

---Waits until no task is left.
function tree.wait_for_all()
  outside.watching = outside.watching or wait.line()
  while scheduler.has_tasks() do
    outside.watching:wait("all tasks to end")
  end
  if outside.before_settling then
    outside.before_settling(outside)
  end
end

return tree
