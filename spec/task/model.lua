-- A naive scheduler with a virtual clock and the same face as weir: lists that are searched, and recursion.
-- It knows nothing of weir's code. Its cancellation and timeout are `{ code = ... }`.

local model = {}

local Task, Pool, Channel = {}, {}, {}
local CANCELLED = { code = "cancelled" }

local ready, timers, now, running

local function remove(list, value)
  for i, other in ipairs(list) do
    if other == value then
      return table.remove(list, i)
    end
  end
end

local function wake(task)
  if task.is_parked then
    task.is_parked = false
    table.insert(ready, task)
  end
end

local function must_stop(task)
  return task.is_cancelled and task.shields == 0
end

local function check_cancelled()
  if must_stop(running) then
    running.was_told = true
    error(CANCELLED)
  end
end

local function first_in(line)
  while line[1] and must_stop(line[1].task) do
    table.remove(line, 1)
  end
  return line[1]
end

local function serve(line, given)
  local waiter = first_in(line)
  if waiter then
    table.remove(line, 1)
    waiter.is_served, waiter.given = true, given
    wake(waiter.task)
  end
  return waiter
end

local function serve_all(line)
  repeat until not serve(line) -- luacheck: ignore 542 563
end

local function wait_in(line, waiter)
  check_cancelled()
  waiter.task = running
  table.insert(line, waiter)
  while not waiter.is_served do
    if must_stop(running) then
      remove(line, waiter)
      check_cancelled()
    end
    running.is_parked = true
    coroutine.yield()
  end
  return waiter.given
end

local settle

local function mark(task, doomed)
  if not (task.is_cancelled or task.outcome) then
    task.is_cancelled, task.was_told = true, task.has_ended or task.is_held
    if task.is_held then
      task.has_ended = remove(task.pool.queue, task) ~= nil
      table.insert(doomed, task)
    elseif task.shields == 0 then
      wake(task)
    end
    for _, child in ipairs(task.children) do
      mark(child.is_shielded and task or child, doomed)
    end
  end
  return doomed
end

function Task:cancel()
  for _, task in ipairs(mark(self, {})) do
    settle(task)
  end
end

local function fail(task, err)
  if task.err == nil then
    task.err = err
    Task.cancel(task)
  end
end

function settle(task)
  if task.has_ended and not task.outcome and not task.children[1] then
    task.outcome = task.err and "failed" or task.was_told and "cancelled" or "done"
    if task.on_settled then
      task.on_settled()
    elseif task.err and not first_in(task.awaiters) then
      fail(task.parent, task.err)
    end
    serve_all(task.awaiters)
    remove(task.parent.children, task)
    settle(task.parent)
  end
end

local function new_task(parent, f, ...)
  local task = { parent = parent, children = {}, awaiters = {}, shields = 0, is_held = true }
  local arguments = table.pack(...)
  task.is_shielded = parent == running and parent.shields > 0
  task.is_cancelled = parent.is_cancelled and not task.is_shielded
  task.thread = coroutine.create(function()
    local returned, result = false, CANCELLED
    if not task.is_cancelled then
      returned, result = pcall(f, table.unpack(arguments, 1, arguments.n))
    end
    if returned then
      task.result = result
    elseif result == CANCELLED and task.is_cancelled then
      task.was_told = true
    else
      fail(task, result)
    end
    task.has_ended, task.was_told = true, task.was_told or task.is_cancelled and task.children[1] ~= nil
    settle(task)
  end)
  table.insert(parent.children, task)
  return setmetatable(task, { __index = Task })
end

local function start(task)
  task.is_held = false
  table.insert(ready, task)
  return task
end

local function wait_for(task)
  return task.outcome or wait_in(task.awaiters, {})
end

function Task:await()
  wait_for(self)
  return self.outcome == "done" and self.result or self.outcome ~= "done" and error(self.err or CANCELLED, 0) or nil
end

function Task:status()
  return self.outcome or (self.has_run or self.has_ended) and "running" or "pending"
end

function model.spawn(f, ...)
  return start(new_task(running, f, ...))
end

function model.now()
  return now
end

function model.sleep(ms)
  if ms > 0 then
    return wait_in(timers, { at = now + ms })
  end
  check_cancelled()
  table.insert(ready, running)
  coroutine.yield()
  check_cancelled()
end

function model.shield(f, ...)
  local task = running
  task.shields = task.shields + 1
  local returned, result = pcall(f, ...)
  task.shields = task.shields - 1
  return not returned and error(result, 0) or result
end

function model.timeout(ms, f, ...)
  check_cancelled()
  local task, has_expired = model.spawn(f, ...), false
  local timer = { at = now + ms }
  function timer.fire()
    has_expired = not task.is_cancelled
    task:cancel()
  end
  function task.on_settled()
    remove(timers, timer)
  end
  table.insert(timers, timer)
  if not pcall(wait_for, task) then
    task:cancel()
    model.shield(wait_for, task)
    error(CANCELLED)
  end
  return has_expired and task.outcome ~= "done" and error { code = "timeout" } or task:await()
end

--- Only with `on_error = "skip"`.
function model.pool(options)
  local pool = { owner = running, queue = {}, submitters = {}, active = 0, queued = 0, admitted = 0 }
  pool.limit, pool.backlog = options.limit, options.backlog
  return setmetatable(pool, { __index = Pool })
end

function Pool:has_room()
  return self.queued + self.admitted - (self.limit - self.active) < self.backlog
end

function Pool:dispatch()
  while self.queue[1] and self.active < self.limit do
    self.active, self.queued = self.active + 1, self.queued - 1
    start(table.remove(self.queue, 1))
  end
end

function Pool:submit(f, ...)
  local above = running
  while above and above.pool ~= self do
    above = above.parent
  end
  if not (self:has_room() or above) then
    wait_in(self.submitters, {})
    self.admitted = self.admitted - 1
  end
  local task = new_task(self.owner, f, ...)
  task.pool, self.queued = self, self.queued + 1
  function task.on_settled()
    self.active, self.queued = self.active - (task.is_held and 0 or 1), self.queued - (task.is_held and 1 or 0)
    self:dispatch()
    while self:has_room() and serve(self.submitters) do
      self.admitted = self.admitted + 1
    end
  end
  table.insert(self.queue, task)
  self:dispatch()
  return task
end

function Pool:pending()
  return self.active + self.queued
end

--- Only of size 0.
function model.channel()
  return setmetatable({ senders = {}, receivers = {} }, { __index = Channel })
end

function Channel:send(item)
  return not serve(self.receivers, item) and wait_in(self.senders, { item = item }) or nil
end

function Channel:receive()
  local sender = serve(self.senders)
  return sender and sender.item or wait_in(self.receivers, {})
end

local function fire_first()
  local first = timers[1]
  for _, timer in ipairs(timers) do
    first = timer.at < first.at and timer or first
  end
  now = remove(timers, first).at
  return first.fire and first.fire() or not first.fire and serve { first }
end

function model.run(f)
  ready, timers, now, running = {}, {}, 0, { children = {}, shields = 0 }
  local root = model.spawn(f)
  function root.on_settled() end
  while not root.outcome do
    if ready[1] then
      running = table.remove(ready, 1)
      running.has_run = true
      assert(coroutine.resume(running.thread))
    else
      fire_first()
    end
  end
  return root:await()
end

return model
