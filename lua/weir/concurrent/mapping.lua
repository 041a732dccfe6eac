-- A map that works on several items at once.
local Crew = require "weir.concurrent.crew"
local check = require "weir.check"
local core = require "weir.core"
local failure = require "weir.stream.failure"
local limiters = require "weir.task.limiter"
local retry = require "weir.task.retry"
local run = require "weir.stream.run"
local scheduler = require "weir.task.scheduler"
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

---The jobs of one run, in the core. Their results go to the crew's `out`.
---@class weir.private.Mapping
---Returns the job. One that is blocked waits for `unblock`.
---@field add fun(self, item: any, file?: string, line?: integer, is_blocked?: boolean): weir.private.Task
---@field unblock fun(self, job: weir.private.Task)
---@field wait_for_room fun(self) Raises if the caller has been cancelled.
---@field is_idle fun(self): boolean
---@field stop fun(self) No more results are handed on.

---The function that makes the result of an item.
---@param f function
---@param given weir.ConcurrentOptions
---@return function
local function call_of(f, given)
  local function attempt(item)
    given.rate:acquire()
    return f(item)
  end
  local once = given.rate and attempt or f
  return given.retry and function(item)
    return retry.call(given.retry, function()
      return once(item)
    end)
  end or once
end

---Lets no two jobs of equal key overlap.
---@param crew weir.private.Crew
---@param key_of fun(item: any): string
---@return fun(mapping: weir.private.Mapping, item: any, file?: string, line?: integer) add
---@return fun(job: weir.private.Task) on_finish
local function keyed(crew, key_of)
  local keys, behind = {}, {}
  local own ---@type weir.private.Mapping
  local function add(mapping, item, file, line)
    local returned, key = pcall(key_of, item)
    if not returned then
      return failure.handle(key, crew.node, true, item, file, line)
    end
    local waiting = behind[key]
    local job = mapping:add(item, file, line, waiting ~= nil)
    own, keys[job], behind[key] = mapping, key, waiting or core.new_queue()
    if waiting then
      waiting:put(job)
    end
  end
  return add, function(job)
    local key = keys[job]
    local successor = behind[key]:take()
    keys[job], behind[key] = nil, successor and behind[key]
    if successor then
      own:unblock(successor)
    end
  end
end

---@param crew weir.private.Crew
---@param call function
---@param given weir.ConcurrentOptions
---@param on_finish? function
---@return weir.private.Mapping
local function new_mapping(crew, call, given, on_finish)
  return scheduler.new_mapping {
    limit = given.limit or 8,
    out = crew.out,
    is_ordered = given.ordered ~= false,
    consumers = crew.consumers,
    producers = crew.producers,
    call = call,
    reject = function(raised, gave_nil, ...)
      failure.handle(gave_nil and failure.NIL_ITEM or raised, crew.node, true, ...)
    end,
    oversee = function(job, _, reader)
      -- A cancellation that came from the reader is for that to report.
      return (scheduler.failure(job) or not scheduler.cancellation(reader)) and crew:take_failure(job)
    end,
    on_finish = on_finish,
  }
end

---@param crew weir.private.Crew
---@param upstream weir.Stream
---@param mapping weir.private.Mapping
---@param add? function
---@return any result
local function read(crew, upstream, mapping, add)
  local feeder = { class = core.stages.feeder, mapping = mapping }
  feeder.add = add and function(...)
    add(mapping, ...)
  end
  local running <close> = run.open_planned(run.plan_input(upstream, crew.node, true), crew.node, feeder)
  return (select(2, running:next()))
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
    local add, on_finish
    if given.key then
      add, on_finish = keyed(crew, given.key --[[@as function]])
    end
    local mapping = new_mapping(crew, call_of(f, given), given, on_finish)
    crew.ignores_consumer = true
    function crew.on_end()
      mapping:stop()
    end
    crew:read_before_work(function()
      return mapping:is_idle()
    end, read, crew, upstream, mapping, add)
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
