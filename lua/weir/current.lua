-- What streams need from the task that runs them.

local current = {}

local outside = {}

---A table that belongs to the calling task.
---@return table
function current.task()
  return outside
end

---Called every few milliseconds of a run. It gives others a turn, and raises to cancel the run.
function current.pause() end

---Calls `f` as cleanup, which may wait even though the task is cancelled.
---@param f function
---@param ... any
---@return any ...
function current.shield(f, ...)
  return f(...)
end

---@param descriptor integer
---@param events "r"|"w"
function current.wait_until_ready(descriptor, events)
  require("weir.core").block_on(descriptor, events)
end

return current
