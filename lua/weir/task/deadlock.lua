-- What happens when every task waits, and nothing can wake any.
local errors = require "weir.errors"
local scheduler = require "weir.task.scheduler"

local outside = scheduler.outside

---@param waiting weir.private.Task[]
---@return weir.Error
local function describe_deadlock(waiting)
  local MOST_NAMED, parts = 8, {}
  for i = 1, math.min(#waiting, MOST_NAMED) do
    local task = waiting[i]
    local what, thread = scheduler.waits_for(task)
    local place = thread and errors.calling_place(thread)
    local name = task == outside and "the main program" or ("task %d"):format(scheduler.id(task))
    parts[i] = ("%s%s waits for %s"):format(name, place and " (" .. place .. ")" or "", what)
  end
  parts[#parts + 1] = #waiting > MOST_NAMED and ("%d more wait too"):format(#waiting - MOST_NAMED) or nil
  return errors.new("deadlock", "nothing can wake the tasks: " .. table.concat(parts, "; "))
end

---The main program's wait raises. If that is cleanup already, so does every other.
function scheduler.break_deadlock()
  local waiting = scheduler.list_parked()
  local _, is_shielded = scheduler.cancellation(outside)
  local err, is_stuck_in_cleanup = describe_deadlock(waiting), is_shielded and #waiting > 1
  for _, task in ipairs(waiting) do
    if (task == outside) == not is_stuck_in_cleanup then
      scheduler.wake(task, err)
    end
  end
end
