-- What a task has opened, and closes at its end if nobody else has.
local scheduler = require "weir.task.scheduler"
local tree = require "weir.task.tree"

local resources = {}

local outside = scheduler.outside
local opened = 0

---Closes, newest first, what the task has left open.
---@param task weir.private.Task
function resources.close_all(task)
  local open = {}
  for resource in pairs(task.resources) do
    open[#open + 1] = resource
  end
  table.sort(open, function(a, b)
    return task.resources[a] > task.resources[b]
  end)
  for _, resource in ipairs(open) do
    local closed, err = pcall(scheduler.shield, resource.close, resource, task.err or task.cancelled)
    if not closed then
      tree.fail(task, err)
    end
  end
end

---Has a task close something at its end, unless `resources.disown` is called first.
---@param resource {close: fun(resource: any, err: any)}
---@return weir.private.Task owner
function resources.own(resource)
  local task = scheduler.current()
  opened = opened + 1
  task.resources = task.resources or task == outside and setmetatable({}, { __mode = "k" }) or {}
  task.resources[resource] = opened
  return task
end

---@param owner weir.private.Task
---@param resource any
function resources.disown(owner, resource)
  owner.resources[resource] = nil
end

return resources
