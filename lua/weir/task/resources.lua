-- What a task has opened, and closes at its end if nobody else has.
local scheduler = require "weir.task.scheduler"

local resources = {}

local outside = scheduler.outside
local opened = 0

---Closes, newest first, what the task has left open.
---@param task weir.private.Task
function resources.close_all(task)
  local order, open = scheduler.note(task, "resources"), {}
  for resource in pairs(order) do
    open[#open + 1] = resource
  end
  table.sort(open, function(a, b)
    return order[a] > order[b]
  end)
  for _, resource in ipairs(open) do
    local _, failure = scheduler.failure(task)
    local closed, err = pcall(scheduler.shield, resource.close, resource, failure or scheduler.cancellation(task))
    if not closed then
      scheduler.fail(task, err)
    end
  end
end
scheduler.provide("close_resources", resources.close_all)

---Has a task close something at its end, unless `resources.disown` is called first.
---@param resource {close: fun(resource: any, err: any)}
---@return weir.private.Task owner
function resources.own(resource)
  local task = scheduler.current()
  local notes = scheduler.notes(task)
  opened = opened + 1
  notes.resources = notes.resources or task == outside and setmetatable({}, { __mode = "k" }) or {}
  notes.resources[resource] = opened
  return task
end

---@param owner weir.private.Task
---@param resource any
function resources.disown(owner, resource)
  scheduler.notes(owner).resources[resource] = nil
end

return resources
