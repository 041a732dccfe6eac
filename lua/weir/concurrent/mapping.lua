-- A map that works on several items at once.
local Crew = require "weir.concurrent.crew"
local check = require "weir.check"
local core = require "weir.core"
local failure = require "weir.stream.failure"
local limiters = require "weir.task.limiter"
local retry = require "weir.task.retry"
local selector = require "weir.stream.selector"
local sinks = require "weir.stream.sinks"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@class weir.ConcurrentOptions
---@field limit? integer The most calls at once: 8.
---@field ordered? boolean `false` gives the results as they are ready.
---@field key? weir.Keys Items with equal keys never overlap, and keep their order.
---@field retry? weir.RetryPolicy For each item.
---@field rate? weir.Limiter For the calls, retries too.

---An item on its way.
---@class weir.private.Job
---@field item any
---@field file? string
---@field line? integer
---@field key? string
---@field is_done? boolean
---@field result any Nil if the item was skipped.

---@class weir.private.Mapping: weir.ConcurrentOptions
---@field crew weir.private.Crew
---@field f function
---@field key? fun(item: any): string
---@field jobs weir.private.Queue In order, from the first whose result has not been handed on.
---@field startable weir.private.Queue
---@field behind table<string, weir.private.Queue> For each key that is in work, the jobs that wait for it.
---@field running integer
---@field ahead integer Items that were read, and whose results have not been taken.
local Mapping = {}
Mapping.__index = Mapping

---@param job weir.private.Job
function Mapping:hand_on(job)
  if job.result == nil then
    self.ahead = self.ahead - 1
  else
    self.crew:emit(job.result)
  end
end

---@param job weir.private.Job
function Mapping:finish(job)
  job.is_done, self.running = true, self.running - 1
  if self.ordered == false then
    self:hand_on(job)
  end
  while #self.jobs > 0 and self.jobs:peek().is_done do
    self:hand_on(self.jobs:take())
  end
  if job.key and #self.behind[job.key] > 0 then
    self.startable:put(self.behind[job.key]:take())
  elseif job.key then
    self.behind[job.key] = nil
  end
  self:dispatch()
end

---@param job weir.private.Job
function Mapping:work(job)
  local function attempt()
    if self.rate then
      self.rate:acquire()
    end
    return self.f(job.item)
  end
  local returned, result
  if self.retry then
    returned, result = pcall(failure.expect_item, retry.call, self.retry, attempt)
  else
    returned, result = pcall(failure.expect_item, attempt)
  end
  if returned then
    job.result = result
  else
    failure.handle(result, self.crew.node, true, job.item, job.file, job.line)
  end
  return self.crew.has_ended or self:finish(job)
end

function Mapping:dispatch()
  while self.running < self.limit and #self.startable > 0 do
    self.running = self.running + 1
    self.crew:spawn(self.work, self, self.startable:take())
  end
end

---@param item any
---@param running weir.private.Run
function Mapping:add(item, running)
  local job = { item = item }
  job.file, job.line = running:place()
  if self.key then
    local returned, key = pcall(self.key, item)
    if not returned then
      return failure.handle(key, self.crew.node, true, item, job.file, job.line)
    end
    job.key = key
  end
  self.ahead = self.ahead + 1
  if self.ordered ~= false then
    self.jobs:put(job)
  end
  local queue = job.key and self.behind[job.key] or self.startable
  if job.key and queue == self.startable then
    self.behind[job.key] = core.new_queue()
  end
  queue:put(job)
  self:dispatch()
end

---@param upstream weir.Stream
function Mapping:read(upstream)
  self.crew:pump_into_work(upstream, function()
    return self.ahead / 2 < self.limit
  end, function(item, running)
    self:add(item, running)
  end, function()
    return self.running == 0
  end)
end

local checks = {
  limit = check.positive_count,
  ordered = check.boolean,
  retry = retry.check,
  rate = limiters.check,
  key = function(caller, name, keys)
    return selector.key_reader(caller, selector.check_keys(caller, name, keys))
  end,
}

---@param upstream weir.Stream
---@param name string
---@param f function
---@param given weir.ConcurrentOptions
---@return weir.Stream
local function map(upstream, name, f, given)
  return Crew.transform(upstream, name, function(crew)
    local mapping = { crew = crew, f = f, running = 0, ahead = 0, behind = {}, limit = given.limit or 8 }
    mapping.jobs, mapping.startable = core.new_queue(), core.new_queue()
    mapping.ordered, mapping.key, mapping.retry, mapping.rate = given.ordered, given.key, given.retry, given.rate
    function crew.on_take(result)
      mapping.ahead = mapping.ahead - 1
      return result
    end
    setmetatable(mapping, Mapping):read(upstream)
  end)
end

---As `map`, with up to `limit` calls at once, each in a task. It reads at most `2 * limit` items ahead,
---which it holds. The first failure that nothing skips cancels the other calls.
---@param f fun(item: any): any
---@param options? weir.ConcurrentOptions
---@return weir.Stream
function Stream:map_concurrent(f, options)
  check.callable("map_concurrent", "the first argument", f)
  return map(self, "map_concurrent", f, check.options("map_concurrent", options, checks))
end

-- No result is waited for, so unless it is asked to, one slow call holds up no others.
function sinks.each_concurrently(stream, f, options)
  check.callable("each", "the first argument", f)
  local given = check.options("each", options, checks)
  given.ordered = given.ordered or false
  map(stream, "each", function(item)
    f(item)
    return true
  end, given):drain()
end
