-- What happens when every task waits, and nothing can wake any.
local errors = require "weir.errors"
local scheduler = require "weir.task.scheduler"
local tree = require "weir.task.tree"

local outside = scheduler.outside

---@param task weir.private.Task
---@param waiting weir.private.Task[]
---@return weir.private.Task[]
local function list_waiting(task, waiting)
  waiting[#waiting + 1] = task.waits_for and task or nil
  for _, child in ipairs(tree.oldest_first(task.children)) do
    list_waiting(child, waiting)
  end
  return waiting
end

---@param waiting weir.private.Task[]
---@return weir.Error
local function describe_deadlock(waiting)
  local MOST_NAMED, parts = 8, {}
  for i = 1, math.min(#waiting, MOST_NAMED) do
    local task = waiting[i]
    local place = task.thread and errors.calling_place(task.thread)
    local name = task == outside and "the main program" or ("task %d"):format(task.id)
    parts[i] = ("%s%s waits for %s"):format(name, place and " (" .. place .. ")" or "", task.waits_for)
  end
  parts[#parts + 1] = #waiting > MOST_NAMED and ("%d more wait too"):format(#waiting - MOST_NAMED) or nil
  return errors.new("deadlock", "nothing can wake the tasks: " .. table.concat(parts, "; "))
end

---The main program's wait raises. If that is cleanup already, so does every other.
function scheduler.break_deadlock()
  local waiting = list_waiting(outside, {})
  local err, is_stuck_in_cleanup = describe_deadlock(waiting), outside.shields and #waiting > 1
  for _, task in ipairs(waiting) do
    if (task == outside) == not is_stuck_in_cleanup then
      task.deadlock = err
      scheduler.wake(task)
    end
  end
end
