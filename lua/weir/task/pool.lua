-- A bound on the tasks that run at once.
local check = require "weir.check"
local config = require "weir.config"
local retry = require "weir.task.retry"
local scheduler = require "weir.task.scheduler"

---@class weir
local weir = require "weir.api"

---@class weir.QueueOptions
---@field retry? weir.RetryPolicy For each task, which keeps its place meanwhile.
---@field timeout? number For each attempt.
---@field log? weir.Log `error` is told of each failure, and `debug` of each retry.
---@field on_error? "skip"|fun(err: any) Gets each failure that nobody is awaiting, in place of `wait`.

---@class weir.PoolOptions: weir.QueueOptions
---@field limit? integer The most tasks that run: 8.
---@field backlog? integer The most that are queued before `submit` waits: `limit`.

---Runs tasks in the order of submission, a limited number at once.
---@class weir.Pool
local Pool = {}
local metatable = { __index = Pool, __name = "weir.Pool" }

---@type table<weir.Pool, weir.private.Pool>
local states = setmetatable({}, { __mode = "k" })

local type, was_awaited = type, scheduler.was_awaited

---Admission, which is in the core.
---@class weir.private.Admission
---@field submit fun(core: weir.private.Admission, f: function, ...: any): weir.Task
---For a task that has just failed: another, which starts at once in its place.
---@field take_over fun(core: weir.private.Admission, parent: weir.private.Task, f: function, ...: any): any
---The tasks that are queued, running and finished; and the limit.
---@field counts fun(core: weir.private.Admission): integer, integer, integer, integer
---@field wait_for_change fun(core: weir.private.Admission) Until a task has finished.
---@field set_paused fun(core: weir.private.Admission, is_paused: boolean)
---@field set_limit fun(core: weir.private.Admission, limit: integer)
---@field cancel fun(core: weir.private.Admission, cause: weir.Error)

---@class weir.private.Pool: weir.PoolOptions
---@field core weir.private.Admission
---@field failures weir.private.Task[]

local check_pool = check.instance("a pool", metatable)

---@param caller string
---@param pool weir.Pool
---@return weir.private.Pool
local function state_of(caller, pool)
  return states[check_pool(caller, "self", pool)]
end

---@param pool weir.Pool
---@return string
function metatable.__tostring(pool)
  local queued, running, _, limit = states[pool].core:counts()
  return ("weir.Pool (%d of %d running, %d queued)"):format(running, limit, queued)
end

---@param task weir.private.Task
---@return any
local function error_of(task)
  return (select(2, scheduler.failure(task)))
end

---The failures that nobody has awaited are forgotten: the first is returned, and the others logged.
---@param pool weir.private.Pool
---@return weir.private.Task?
local function take_failures(pool)
  local first
  for _, task in ipairs(pool.failures) do
    if first and not was_awaited(task) and not pool.log then
      config.log_error(error_of(task))
    end
    first = first or not was_awaited(task) and task or nil
  end
  pool.failures = {}
  return first
end

---@param owner weir.private.Task
local function raise_in_owner(owner)
  local notes = scheduler.notes(owner)
  local pools = notes.failed_pools
  notes.failed_pools, notes.before_settling = nil, nil
  for _, pool in ipairs(pools) do
    local failed = take_failures(pool)
    if failed then
      scheduler.fail(owner, error_of(failed))
    end
  end
end

---@param pool weir.private.Pool
---@param task weir.private.Task
---@param owner weir.private.Task
local function keep_failure(pool, task, owner)
  local failures, notes = pool.failures, scheduler.notes(owner)
  while failures[1] and was_awaited(failures[#failures]) do
    failures[#failures] = nil
  end
  failures[#failures + 1] = task
  notes.failed_pools, notes.before_settling = notes.failed_pools or {}, raise_in_owner
  if not notes.failed_pools[pool] then
    notes.failed_pools[pool], notes.failed_pools[#notes.failed_pools + 1] = true, pool
  end
end

---`on_error` runs as a task in the place of the one that failed, so it may wait, and `wait` waits for it.
---@param pool weir.private.Pool
---@param task weir.private.Task One that has failed, or a call of `on_error` that was cancelled.
---@param is_awaited boolean
---@param parent weir.private.Task
local function on_failure(pool, task, is_awaited, parent)
  local handled = scheduler.note(task, "handles")
  if not scheduler.failure(task) then
    return config.log_error(error_of(handled))
  elseif pool.log and pool.log.error then
    config.log_error(error_of(task), pool.log)
  end
  if is_awaited or pool.on_error == "skip" then
    return
  elseif handled or not pool.on_error then
    return keep_failure(pool, task, parent)
  end
  scheduler.notes(pool.core:take_over(parent, pool.on_error --[[@as function]], error_of(task))).handles = task
end

---@param pool weir.private.Pool
---@param f function
---@param ... any
---@return any ...
local function attempt(pool, f, ...)
  local arguments = table.pack(...)
  local function once()
    if pool.timeout then
      return weir.timeout(pool.timeout, f, table.unpack(arguments, 1, arguments.n))
    end
    return f(table.unpack(arguments, 1, arguments.n))
  end
  if pool.retry then
    return retry.call(pool.retry, once, pool.log)
  end
  return once()
end

---Queues `f`, after waiting while the backlog is full. The pool's own tasks never wait here.
---@param f function
---@param ... any Its arguments.
---@return weir.Task
function Pool:submit(f, ...)
  local pool = states[self] or state_of("submit", self)
  if type(f) ~= "function" then
    check.callable("submit", "the first argument", f)
  end
  if pool.retry or pool.timeout then
    return pool.core:submit(attempt, pool, f, ...)
  end
  return pool.core:submit(f, ...)
end

---@param pool weir.private.Pool
---@return integer unfinished
---@return integer finished
local function count(pool)
  local queued, running, finished = pool.core:counts()
  return queued + running, finished
end

---Waits until at most `n` tasks are unfinished. Once all have finished, it raises the first failure
---that nobody awaited.
---@param n? integer 0 unless given.
function Pool:wait(n)
  local pool = state_of("wait", self)
  n = n == nil and 0 or check.count("wait", "the count", n)
  while count(pool) > n do
    pool.core:wait_for_change()
  end
  local failed = n == 0 and take_failures(pool)
  if failed then
    error(error_of(failed), 0)
  end
end

---Waits until `n` more tasks have finished, or none is left.
---@param n integer
function Pool:wait_some(n)
  local pool = state_of("wait_some", self)
  n = check.count("wait_some", "the count", n)
  local unfinished, before = count(pool)
  local finished = before
  while finished - before < n and unfinished > 0 do
    pool.core:wait_for_change()
    unfinished, finished = count(pool)
  end
end

---The tasks that are queued or running.
---@return integer
function Pool:pending()
  return (count(state_of("pending", self)))
end

---The tasks that are running.
---@return integer
function Pool:running()
  return (select(2, state_of("running", self).core:counts()))
end

---Starts no more tasks until `resume`. Those that run go on.
function Pool:pause()
  state_of("pause", self).core:set_paused(true)
end

---Starts tasks again.
function Pool:resume()
  state_of("resume", self).core:set_paused(false)
end

---Sets the limit. Tasks that run go on.
---@param n integer
function Pool:resize(n)
  state_of("resize", self).core:set_limit(check.positive_count("resize", "the limit", n))
end

---Cancels the tasks that are queued or running. The pool can be used again.
function Pool:cancel()
  state_of("cancel", self).core:cancel(scheduler.new_cause("the pool was cancelled"))
end

---@param pool table The options, checked.
---@return weir.Pool
local function new(pool)
  pool.failures = {}
  pool.core = scheduler.new_pool(pool.limit, pool.backlog, function(...)
    return on_failure(pool, ...)
  end)
  local handle = setmetatable({}, metatable)
  states[handle] = pool
  return handle
end

local checks = { retry = retry.check, timeout = check.duration, log = config.check_log, on_error = check.handler }

---A pool, whose tasks are children of the task that makes it. A failure stays with its task;
---`wait` raises the first that nobody awaited, or else the end of the pool's owner does.
---@param options? weir.PoolOptions
---@return weir.Pool
function weir.pool(options)
  local pool = check.options("pool", options, checks, { limit = check.positive_count, backlog = check.count })
  pool.limit = pool.limit or 8
  return new(pool)
end

---A pool of one with no bound on its backlog: strictly in order, and a task that retries keeps its turn.
---@param options? weir.QueueOptions
---@return weir.Pool
function weir.queue(options)
  local pool = check.options("queue", options, checks)
  pool.limit, pool.backlog = 1, math.maxinteger
  return new(pool)
end
