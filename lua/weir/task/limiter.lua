-- A bound on how often something happens.
local check = require "weir.check"
local core = require "weir.core"
local scheduler = require "weir.task.scheduler"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

---Allows at most n in any span of ms, to its callers in the order in which they came.
---@class weir.Limiter
local Limiter = {}
local metatable = { __index = Limiter, __name = "weir.Limiter" }

local STATE = {}

---@class weir.private.Limiter
---@field n integer
---@field ms number
---@field grants weir.private.Queue The times of those in the last span.
---@field line weir.private.Line
---@field clock weir.private.Clock That the times are by.
---@field timer? weir.private.Timer

local limiters = {}

limiters.check = check.instance("a limiter", metatable)

---@param limiter weir.Limiter
---@return string
function metatable.__tostring(limiter)
  return ("weir.limiter(%d, %.14g)"):format(limiter[STATE].n, limiter[STATE].ms)
end

---@param state weir.private.Limiter
---@return boolean
local function try_grant(state)
  local grants, now = state.grants, state.clock:now()
  while #grants > state.n or #grants > 0 and grants:peek() + state.ms <= now do
    grants:take()
  end
  return #grants < state.n and grants:put(now)
end

---Serves those who may go now, and sets the timer for the next.
---@param state weir.private.Limiter
local function serve(state)
  state.clock:cancel(state.timer)
  while state.line:first() and try_grant(state) do
    state.line:serve()
  end
  state.timer = state.line:first() and state.clock:at(state.grants:peek() + state.ms, serve, state)
end

---Waits until one more is allowed.
function Limiter:acquire()
  local state = limiters.check("acquire", "self", self)[STATE] --[[@as weir.private.Limiter]]
  local clock, is_first = scheduler.clock(), not state.line:first()
  if is_first and clock ~= state.clock then
    state.clock, state.grants = clock, core.new_queue()
  end
  if is_first and try_grant(state) then
    return
  elseif is_first then
    scheduler.enter()
    state.clock:cancel(state.timer)
    state.timer = clock:at(state.grants:peek() + state.ms, serve, state)
  end
  local served, err = pcall(state.line.wait, state.line, "a limiter")
  if not served then
    serve(state)
    error(err, 0)
  end
end

---Changes the rate, also for those who are waiting.
---@param n integer
---@param ms number
function Limiter:set(n, ms)
  local state = limiters.check("set", "self", self)[STATE]
  state.n, state.ms = check.positive_count("set", "the count", n), check.duration("set", "the span", ms)
  serve(state)
end

---A limiter that can be shared, and changed while it is in use.
---@param n integer
---@param ms number
---@return weir.Limiter
function weir.limiter(n, ms)
  local state = { grants = core.new_queue(), line = wait.line(), clock = scheduler.real }
  state.n, state.ms = check.positive_count("limiter", "the count", n), check.duration("limiter", "the span", ms)
  return setmetatable({ [STATE] = state }, metatable)
end

return limiters
