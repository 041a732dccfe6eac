-- What a source that waits does for the stages downstream that have `idle`; see csrc/stream/rows/by_time.c.

local quiet = {}

---To be called as a source begins to wait.
---@param source weir.private.Node
---@param now number
---@return number? due When its silence would close a window.
function quiet.deadline(source, now)
  local due, node = math.huge, source.consumer
  while node do
    if node.idle then
      node.quiet_since = node.quiet_since or now
      due = math.min(due, node.quiet_since + math.max(node.idle, node.patience or math.huge))
    end
    node = node.consumer
  end
  return due < math.huge and (math.tointeger(due) or due) or nil
end

---To be called after it has waited.
---@param source weir.private.Node
---@param now number
---@return boolean must_report That it is quiet.
function quiet.tell(source, now)
  local must_report, node = false, source.consumer
  while node do
    local since = node.idle and node.quiet_since
    if since and now >= since + node.idle then
      -- The subtraction may round to just short of what the stage is waiting for.
      node.quiet_for, must_report = math.max(now - since, now >= since + node.patience and node.patience or 0), true
    end
    node = node.consumer
  end
  return must_report
end

return quiet
