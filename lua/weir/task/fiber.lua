-- Coroutines that belong to a stage. A yield that is not the fiber's own goes on to whoever runs
-- the stream, so code in a fiber can wait exactly as it could outside.

local errors = require "weir.errors"

local fiber = {}

---@type table<thread, thread>
local resumers = setmetatable({}, { __mode = "k" })

---@param co thread
---@param resumed boolean
---@param first any
---@param ... any
---@return "yielded"|"returned"
---@return any ...
local function forward(co, resumed, first, ...)
  if resumed and coroutine.status(co) == "suspended" and first ~= co then
    return forward(co, coroutine.resume(co, coroutine.yield(first, ...)))
  end
  resumers[co] = nil
  if not resumed then
    error(first, 0)
  elseif first == co then
    return "yielded", ...
  elseif not first then
    error((...), 0)
  end
  return "returned", ...
end

---The body runs under `pcall`, where its `<close>` variables can still wait as an error unwinds it.
---@param body function
---@return thread
function fiber.new(body)
  return coroutine.create(function(...)
    return pcall(body, ...)
  end)
end

---Runs a fiber until it calls `fiber.yield_from` or returns. Raises what it raises.
---@param co thread
---@param ... any
---@return "yielded"|"returned"
---@return any ...
function fiber.resume(co, ...)
  resumers[co] = coroutine.running()
  return forward(co, coroutine.resume(co, ...))
end

---Suspends a fiber, from its own code or from that of a fiber which it is running.
---@param co thread
---@param value any
function fiber.yield_from(co, value)
  local here = coroutine.running() --[[@as thread?]]
  while here and here ~= co and coroutine.isyieldable(here) do
    here = resumers[here]
  end
  if here ~= co or not coroutine.isyieldable(co) then
    errors.usage("yield", "cannot send from another task or coroutine, or from a callback of a C function")
  end
  coroutine.yield(co, value)
end

---Lets a fiber that has yet to end go on, which it must do without yielding again.
---@param co thread
function fiber.finish(co)
  if coroutine.status(co) ~= "suspended" then
    return
  elseif not resumers[co] then
    fiber.resume(co)
    return
  end
  -- It was left in mid-resume, waiting for something else, and cannot be told.
  local closed, raised = coroutine.close(co)
  if not closed then
    error(raised, 0)
  end
end

---The coroutine that a yield from `co` goes on to, if `co` is a fiber in mid-resume.
---@param co thread
---@return thread?
function fiber.resumer(co)
  return resumers[co]
end

return fiber
