-- Coroutines that belong to a stage. A yield that is not the fiber's own goes on to whoever runs
-- the stream, so code in a fiber can wait exactly as it could outside.

local fiber = {}

local OWN = {}

---@type table<thread, thread>
local resumers = setmetatable({}, { __mode = "k" })

---@param co thread
---@param resumed boolean
---@param first any
---@param ... any
---@return "yielded"|"returned"
---@return any ...
local function forward(co, resumed, first, ...)
  if resumed and coroutine.status(co) == "suspended" and first ~= OWN then
    return forward(co, coroutine.resume(co, coroutine.yield(first, ...)))
  end
  resumers[co] = nil
  if not resumed then
    error(first, 0)
  elseif first == OWN then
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

---Runs a fiber until it calls `fiber.yield` or returns. Raises what it raises.
---@param co thread
---@param ... any
---@return "yielded"|"returned"
---@return any ...
function fiber.resume(co, ...)
  resumers[co] = coroutine.running()
  return forward(co, coroutine.resume(co, ...))
end

---@param ... any
---@return any ...
function fiber.yield(...)
  return coroutine.yield(OWN, ...)
end

---The coroutine that a yield from `co` goes on to, if `co` is a fiber in mid-resume.
---@param co thread
---@return thread?
function fiber.resumer(co)
  return resumers[co]
end

return fiber
