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

local outside, select = scheduler.outside, select
local made = 0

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

---Gives a task its outcome, if it has ended and so have its children.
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
tree.settle = settle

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
  return scope and (scope.in_callback or not scheduler.is_interrupted(task)) and scope or nil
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

---An `on_settled` by which a failure stays with its task, for its maker to look at.
function tree.keep_failure() end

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
