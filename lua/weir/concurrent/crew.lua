-- The tasks and timers of one concurrent stage in one run.
--
-- They put items into `out`, from which the stage's consumer takes. The stage ends when `out` is empty
-- and its tasks have ended, and fails when `out` is empty and one of them has. Closing it ends them all.
local config = require "weir.config"
local core = require "weir.core"
local errors = require "weir.errors"
local failure = require "weir.stream.failure"
local run = require "weir.stream.run"
local scheduler = require "weir.task.scheduler"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---@class weir.private.Crew
---@field node weir.private.Node
---@field clock weir.private.Clock
---@field out weir.private.Queue
---@field tasks table<weir.private.Task, true>
---@field timers table<weir.private.Timer, true>
---@field consumer weir.private.Task The last to ask.
---@field consumers weir.private.Line
---@field producers weir.private.Line
---@field awaited string What the consumer waits for.
---@field awaiting string What the tasks wait for.
---@field lent table<weir.private.Loan, integer> The consumers that have yet to give each back; see lending.lua.
---@field loan? weir.private.Loan The one that the consumer has.
---@field unclosed {running: weir.private.Run, loan: weir.private.Loan, err: any}[]
---@field on_take? fun(item: any): any Is told of each item that is taken, and returns what to give.
---@field on_end? fun(): any Puts what is held into `out`, once the tasks have ended or one has failed.
---@field has_ended? boolean
---@field has_failed? boolean
---@field ignores_consumer? boolean Nothing reads `consumer`, so it need not be kept up.
---@field is_cancelled? boolean
---@field is_told? boolean The failure has been raised.
---@field outcome any The input's result, or the failure.
local Crew = {}
Crew.__index = Crew

local current = scheduler.current

---Tells the consumer that there may be something for it.
function Crew:notify()
  self.consumers:serve()
end

---Whether the consumer is waiting for an item.
---@return boolean
function Crew:is_awaited()
  return #self.out == 0 and self.consumers:first() ~= nil
end

---Hands on an item, or else drops one, as `out` was made to.
---@param item any
---@return boolean taken
function Crew:emit(item)
  local taken, dropped = self.out:put(item, self:is_awaited())
  self:drop(dropped)
  self:notify()
  return taken
end

---@param count integer
function Crew:drop(count)
  self.node.tally.dropped = self.node.tally.dropped + count
end

---For the crew's tasks: waits until the condition holds, looking whenever the consumer has moved.
---@param condition fun(crew: weir.private.Crew): any
function Crew:wait_until(condition)
  while not condition(self) do
    self.producers:wait(self.awaiting)
  end
end

---Lets the consumer come back first, if it is not waiting for anything else.
---@param needs_it fun(crew: weir.private.Crew): any
function Crew:give_way(needs_it)
  while scheduler.is_ready(self.consumer) and needs_it(self) do
    scheduler.yield()
  end
end

---@param cause weir.Error
function Crew:cancel(cause)
  for timer in pairs(self.timers) do
    self.clock:cancel(timer)
  end
  local tasks = {}
  for task in pairs(self.tasks) do
    tasks[#tasks + 1] = task
  end
  table.sort(tasks, function(a, b)
    return scheduler.id(a) < scheduler.id(b)
  end)
  for _, task in ipairs(tasks) do
    scheduler.cancel(task, cause)
  end
  self.is_cancelled = true
end

---Ends the stage after what is in `out`. Only the first call counts.
---@param failed? boolean
---@param err? any
function Crew:finish(failed, err)
  if self.has_ended then
    return failed and not (rawequal(err, self.outcome) or errors.is(err, "cancelled")) and config.log_error(err)
  end
  self.has_ended, self.has_failed = true, failed
  self.out:seal()
  if failed then
    self.outcome = err
  end
  local returned, raised = pcall(self.wind_down, self, failed, err)
  if not (returned or failed) then -- for want of memory; `join` cancels what is left
    self.has_failed, self.outcome = true, raised
  end
  self:notify()
end

---@param failed? boolean
---@param err any
function Crew:wind_down(failed, err)
  if self.on_end then
    self.on_end()
  end
  self:cancel(self:new_stop(failed, err))
end

---@param failed? boolean
---@param err any
---@return weir.Error
function Crew:new_stop(failed, err)
  return failure.new_stop(failed, err, function(raised)
    if self.has_failed then
      return config.log_error(raised)
    end
    self.has_failed, self.outcome, self.is_told = true, raised, false
    self:finish(true, raised)
  end)
end

---Fails the stage if a settled task has failed, or was cancelled by another than the crew.
---@param task weir.private.Task
---@return boolean
function Crew:take_failure(task)
  local status = scheduler.status(task)
  local fails = status == "failed" or status == "cancelled" and not failure.is_stop(scheduler.cancellation(task))
  if fails then
    self:finish(true, select(2, pcall(scheduler.results, task)))
  end
  return fails
end

---Starts a task, whose failure is the stage's.
---@param f function
---@param ... any
---@return weir.private.Task
function Crew:spawn(f, ...)
  local task = scheduler.start_helper(function(task)
    self.tasks[task] = nil
    if not self:take_failure(task) and not next(self.tasks) then
      self:finish()
    end
    self.producers:serve_all()
  end, f, ...)
  self.tasks[task] = true
  if self.has_ended then
    scheduler.cancel(task, self:new_stop())
  end
  return task
end

---Runs a stream in the calling task.
---@param stream weir.Stream
---@param has_room? fun(crew: weir.private.Crew): any Is waited for before each item is asked for.
---@param deliver fun(item: any, running: weir.private.Run): any
---@return any result
function Crew:read(stream, has_room, deliver)
  local running <close> = run.open_input(stream, self.node)
  while true do
    if has_room then
      self:wait_until(has_room)
    end
    scheduler.check_cancelled()
    local item, result = running:next()
    if item == nil then
      return result
    end
    deliver(item, running)
  end
end

---Ends the calling task as `pcall` of a read did.
---@param returned boolean
---@param outcome any
function Crew:conclude(returned, outcome)
  if not returned then
    error(outcome, 0)
  elseif not self.has_ended then
    self.outcome = outcome
  end
end

---`deliver`, counting its items as the stage's input.
---@param deliver fun(item: any, running: weir.private.Run): any
---@return fun(item: any, running: weir.private.Run): any
function Crew:counting(deliver)
  local tally = self.node.tally
  return function(item, running)
    tally.input = tally.input + 1
    return deliver(item, running)
  end
end

---Calls `read` in a new task, where its items start other work: its failure comes after the results of that.
---@param is_idle fun(): boolean
---@param read function
---@param ... any
function Crew:read_before_work(is_idle, read, ...)
  self:spawn(function(...)
    local returned, result = pcall(read, ...)
    self:wait_until(is_idle)
    self:conclude(returned, result)
  end, ...)
end

---As `pump`, in that way.
---@param stream weir.Stream
---@param has_room fun(crew: weir.private.Crew): any
---@param deliver fun(item: any, running: weir.private.Run): any
---@param is_idle fun(): boolean
function Crew:pump_into_work(stream, has_room, deliver, is_idle)
  self:read_before_work(is_idle, self.read, self, stream, has_room, self:counting(deliver))
end

---Runs one of the stage's inputs in a new task.
---@param stream weir.Stream
---@param has_room? fun(crew: weir.private.Crew): any
---@param deliver fun(item: any, running: weir.private.Run): any
---@param on_done? fun(): any
---@return weir.private.Task
function Crew:pump(stream, has_room, deliver, on_done)
  return self:spawn(function()
    local result = self:read(stream, has_room, self:counting(deliver))
    self:conclude(true, result)
    return on_done and on_done()
  end)
end

---@param time number
---@param fire fun(): any Neither waits nor raises.
---@return weir.private.Timer
function Crew:at(time, fire)
  local timer
  timer = self.clock:at(time, function()
    self.timers[timer] = nil
    fire()
  end)
  self.timers[timer] = true
  return timer
end

---Calls `tick` every `ms` from now on.
---@param ms number
---@param tick fun()
function Crew:every(ms, tick)
  local start, ticks = self.clock:now(), 1
  local function fire()
    ticks = ticks + 1
    self:at(start + ticks * ms, fire)
    tick()
  end
  self:at(start + ms, fire)
end

---@param timer? weir.private.Timer
function Crew:forget(timer)
  if timer then
    self.timers[timer] = nil
    self.clock:cancel(timer)
  end
end

---@param item any If it is a loan, one consumer is done with it.
function Crew:give_back(item)
  local holders = self.lent[item]
  if holders then
    self.lent[item] = holders > 1 and holders - 1 or nil
    self.producers:serve_all()
  end
end

---The next item; from the end on, nil and the result.
---@return any
---@return any
function Crew:next()
  if self.loan then
    self:give_back(self.loan)
  end
  local item = self.out:take()
  self.consumer, self.loan = current(), nil
  while item == nil and not self.has_ended do
    self.producers:serve_all()
    self.consumers:wait(self.awaited)
    item = self.out:take()
  end
  if item ~= nil then
    self.producers:serve_all()
    self.loan = self.lent[item] and item
    if self.on_take then
      item = self.on_take(item)
    end
    return item
  end
  self:join()
  return nil, self.outcome
end

---Waits for the tasks to end, and raises a failure that has yet to be raised.
function Crew:join()
  if not self.is_cancelled then
    self:cancel(self:new_stop(self.has_failed, self.outcome))
  end
  while next(self.tasks) do
    scheduler.insist(scheduler.wait_for, (next(self.tasks)))
  end
  for _, left in ipairs(self.unclosed) do
    if not self.lent[left.loan] then
      left.running:close(left.err)
    end
  end
  if self.has_failed and not self.is_told then
    self.is_told = true
    error(self.outcome, 0)
  end
end

---A failure that was read ahead of an early stop is not the run's.
---@param failed? boolean
---@param err any
function Crew:stop(failed, err)
  self.is_told, self.has_ended, self.has_failed = true, true, false
  self:cancel(self:new_stop(failed, err))
  self:join()
end

---@param node weir.private.Node
---@return weir.private.Crew
function Crew.new(node)
  local task = scheduler.enter()
  local crew = { node = node, clock = scheduler.clock(), consumer = task, tasks = {}, timers = {} }
  crew.lent, crew.unclosed = {}, {}
  crew.out, crew.consumers, crew.producers = core.new_queue(), wait.line(), wait.line()
  crew.awaited, crew.awaiting = "an item from " .. node.name, node.name .. "'s consumer"
  return setmetatable(crew, Crew)
end

---Lets the core take items without `next`; see csrc/stream/waiting/outlet.c.
function Crew:expose()
  local node, consumers, awaited = self.node, self.consumers, self.awaited
  node.queue, node.producers = not self.on_take and self.out or nil, self.producers
  node.await = self.ignores_consumer and function()
    return consumers:wait(awaited)
  end or nil
end

---@param node weir.private.Node
---@return any
---@return any
local function next_item(node)
  if not node.crew then
    node.crew = Crew.new(node)
    node.begin(node.crew)
    if not next(node.crew.tasks) then
      node.crew:finish()
    end
    node.crew:expose()
  end
  return node.crew:next()
end

---@param node weir.private.Node
---@param failed boolean
---@param err any
local function close(node, failed, err)
  if node.crew then
    node.crew.lent = {}
    node.crew:stop(failed, err)
  end
end

---A concurrent stage as a stream.
---@param stage weir.private.Stage With its `name` and `inputs`, and `lends` if it uses lending.lua.
---@param begin fun(crew: weir.private.Crew) Starts the tasks, when the first item is asked for.
---@return weir.Stream
function Crew.stream(stage, begin)
  stage.class, stage.kind = core.stages.outlet, stage.kind or stage.lends and "queue" or "concurrent"
  stage.begin, stage.next, stage.close = begin, next_item, close
  return streams.source(stage)
end

---The same for a transform, whose `self` is checked here.
---@param upstream weir.Stream
---@param name string
---@param begin fun(crew: weir.private.Crew)
---@param lends? boolean
---@return weir.Stream
function Crew.transform(upstream, name, begin, lends)
  return Crew.stream({ name = name, inputs = { streams.check(name, "self", upstream) }, lends = lends }, begin)
end

---The same for one that gives some or all of its items as they are.
---@param upstream weir.Stream
---@param name string
---@param begin fun(crew: weir.private.Crew)
---@return weir.Stream
function Crew.subset(upstream, name, begin)
  local inputs = { streams.check(name, "self", upstream) }
  return Crew.stream({ name = name, inputs = inputs, kind = "concurrent_subset" }, begin)
end

return Crew
