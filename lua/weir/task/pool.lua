-- A bound on the tasks that run at once.
local check = require "weir.check"
local config = require "weir.config"
local core = require "weir.core"
local loop = require "weir.task.loop"
local retry = require "weir.task.retry"
local scheduler = require "weir.task.scheduler"
local tasks = require "weir.task.tasks"
local tree = require "weir.task.tree"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

---@class weir.QueueOptions
---@field retry? weir.RetryPolicy For each task, which keeps its place meanwhile.
---@field timeout? number For each attempt.
---@field log? weir.Log `error` is told of each failure, and `debug` of each retry.

---@class weir.PoolOptions: weir.QueueOptions
---@field limit? integer The most tasks that run: 8.
---@field backlog? integer The most that are queued before `submit` waits: `limit`.

---Runs tasks in the order of submission, a limited number at once.
---@class weir.Pool
local Pool = {}
local metatable = { __index = Pool, __name = "weir.Pool" }

-- A key that no script can name.
local STATE = {}

---@class weir.private.Pool: weir.PoolOptions
---@field owner weir.private.Task
---@field queue weir.private.Queue Of held tasks, some of which may have been cancelled since.
---@field queued integer
---@field running integer
---@field finished integer
---@field admitted integer Submitters that were given room, and have yet to take it.
---@field parents table<weir.private.Task, true> Those of its tasks, which are known by their `on_settled`.
---@field failures weir.private.Task[]
---@field submitters weir.private.Line
---@field watchers? weir.private.Line Those who wait for tasks to finish.
---@field is_paused? boolean
---@field on_settled function

local check_pool = check.instance("a pool", metatable)

---@param caller string
---@param pool weir.Pool
---@return weir.private.Pool
local function state_of(caller, pool)
  return check_pool(caller, "self", pool)[STATE]
end

---@param pool weir.Pool
---@return string
function metatable.__tostring(pool)
  local state = pool[STATE]
  return ("weir.Pool (%d of %d running, %d queued)"):format(state.running, state.limit, state.queued)
end

---@param pool weir.private.Pool
---@return boolean
local function has_room(pool)
  local free = pool.is_paused and 0 or pool.limit - pool.running
  return pool.queued + pool.admitted - (free > 0 and free or 0) < (pool.backlog or pool.limit)
end

---@param pool weir.private.Pool
local function dispatch(pool)
  while pool.queued > 0 and pool.running < pool.limit and not pool.is_paused do
    local task = pool.queue:take()
    if not task.outcome then
      pool.queued, pool.running = pool.queued - 1, pool.running + 1
      tree.start(task)
    end
  end
  local submitters = pool.submitters
  while submitters.after ~= submitters and has_room(pool) and submitters:serve() do
    pool.admitted = pool.admitted + 1
  end
end

---The failures that nobody has awaited are forgotten: the first is returned, and the others logged.
---@param pool weir.private.Pool
---@return weir.private.Task?
local function take_failures(pool)
  local first
  for _, task in ipairs(pool.failures) do
    if first and not task.was_awaited and not pool.log then
      config.log_error(task.err)
    end
    first = first or not task.was_awaited and task or nil
  end
  pool.failures = {}
  return first
end

---@param owner weir.private.Task
local function raise_in_owner(owner)
  for _, pool in ipairs(owner.failed_pools) do
    local failed = take_failures(pool)
    if failed then
      tree.fail(owner, failed.err)
    end
  end
  owner.failed_pools, owner.before_settling = nil, nil
end

---@param pool weir.private.Pool
---@param task weir.private.Task
---@param is_awaited boolean
local function keep_failure(pool, task, is_awaited)
  if pool.log and pool.log.error then
    config.log_error(task.err, pool.log)
  end
  if is_awaited then
    return
  end
  local owner, failures = task.parent, pool.failures
  while failures[1] and failures[#failures].was_awaited do
    failures[#failures] = nil
  end
  failures[#failures + 1] = task
  owner.failed_pools, owner.before_settling = owner.failed_pools or {}, raise_in_owner
  if not owner.failed_pools[pool] then
    owner.failed_pools[pool], owner.failed_pools[#owner.failed_pools + 1] = true, pool
  end
end

---@param pool weir.private.Pool
---@return fun(task: weir.private.Task, is_awaited: boolean)
local function new_on_settled(pool)
  return function(task, is_awaited)
    pool.finished = pool.finished + 1
    if task.is_held then
      pool.queued = pool.queued - 1
    else
      pool.running = pool.running - 1
    end
    if task.outcome == "failed" then
      keep_failure(pool, task, is_awaited)
    end
    dispatch(pool)
    if pool.watchers then
      pool.watchers:serve_all()
    end
  end
end

---A pool that no live task owns lends its tasks to the outermost task of the submitter.
---@param pool weir.private.Pool
---@return weir.private.Task
local function parent_for(pool)
  local outside, parent = scheduler.outside, pool.owner
  if parent ~= outside and not parent.outcome then
    return parent
  end
  parent = scheduler.current()
  while parent ~= outside and (parent.maker or parent.parent) ~= outside do
    parent = parent.maker or parent.parent
  end
  if parent == outside or parent.outcome then
    loop.get()
    return outside
  end
  return parent
end

---@param pool weir.private.Pool
---@return boolean
local function is_inside(pool)
  local task = scheduler.current() --[[@as weir.private.Task?]]
  while task and task.on_settled ~= pool.on_settled do
    task = task.maker or task.parent
  end
  return task ~= nil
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
  local pool = getmetatable(self) == metatable and self[STATE] or state_of("submit", self)
  if type(f) ~= "function" then
    check.callable("submit", "the first argument", f)
  end
  if not has_room(pool) and not is_inside(pool) then
    pool.submitters:wait("room in a pool")
    pool.admitted = pool.admitted - 1
  end
  local parent = parent_for(pool)
  local task = (pool.retry or pool.timeout) and tree.new(parent, attempt, pool, f, ...) or tree.new(parent, f, ...)
  task.on_settled, pool.parents[parent] = pool.on_settled, true
  if pool.queued == 0 and pool.running < pool.limit and not pool.is_paused then
    pool.running = pool.running + 1
    tree.start(task)
  else
    pool.queued = pool.queued + 1
    pool.queue:put(task)
  end
  return setmetatable(task, tasks.metatable) --[[@as weir.Task]]
end

---@param pool weir.private.Pool
local function wait_for_change(pool)
  pool.watchers = pool.watchers or wait.line()
  pool.watchers:wait("the tasks of a pool")
end

---Waits until at most `n` tasks are unfinished. Once all have finished, it raises the first failure
---that nobody awaited.
---@param n? integer 0 unless given.
function Pool:wait(n)
  local pool = state_of("wait", self)
  n = n == nil and 0 or check.count("wait", "the count", n)
  while pool.queued + pool.running > n do
    wait_for_change(pool)
  end
  local failed = n == 0 and take_failures(pool)
  if failed then
    error(failed.err, 0)
  end
end

---Waits until `n` more tasks have finished, or none is left.
---@param n integer
function Pool:wait_some(n)
  local pool = state_of("wait_some", self)
  local before = pool.finished
  n = check.count("wait_some", "the count", n)
  while pool.finished - before < n and pool.queued + pool.running > 0 do
    wait_for_change(pool)
  end
end

---The tasks that are queued or running.
---@return integer
function Pool:pending()
  local pool = state_of("pending", self)
  return pool.queued + pool.running
end

---The tasks that are running.
---@return integer
function Pool:running()
  return state_of("running", self).running
end

---Starts no more tasks until `resume`. Those that run go on.
function Pool:pause()
  state_of("pause", self).is_paused = true
end

---Starts tasks again.
function Pool:resume()
  local pool = state_of("resume", self)
  pool.is_paused = false
  dispatch(pool)
end

---Sets the limit. Tasks that run go on.
---@param n integer
function Pool:resize(n)
  local pool = state_of("resize", self)
  pool.limit = check.positive_count("resize", "the limit", n)
  dispatch(pool)
end

---Cancels the tasks that are queued or running. The pool can be used again.
function Pool:cancel()
  local pool = state_of("cancel", self)
  local was_paused, cause = pool.is_paused, tree.cancellation("the pool was cancelled")
  pool.is_paused = true
  local live = {}
  for parent in pairs(pool.parents) do
    for task in pairs(parent.children) do
      live[task] = task.on_settled == pool.on_settled or nil
    end
  end
  for _, task in ipairs(tree.oldest_first(live)) do
    tree.cancel(task, cause)
  end
  pool.is_paused, pool.queue = was_paused, core.new_queue()
  dispatch(pool)
end

---@param pool table The options, checked.
---@return weir.Pool
local function new(pool)
  pool.owner, pool.queue, pool.submitters = scheduler.current(), core.new_queue(), wait.line()
  pool.queued, pool.running, pool.finished, pool.admitted = 0, 0, 0, 0
  pool.parents, pool.failures = setmetatable({}, { __mode = "k" }), {}
  pool.on_settled = new_on_settled(pool)
  return setmetatable({ [STATE] = pool }, metatable)
end

local checks = { retry = retry.check, timeout = check.duration, log = config.check_log }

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
