-- What becomes of an error in a run: its final form, and whether its item is skipped.

local config = require "weir.config"
local scheduler = require "weir.task.scheduler"
local errors = require "weir.errors"

local failure = {}

local never_skipped = { usage = true, io = true, cancelled = true, deadlock = true }

-- Errors with these codes are made for one failure, so they can be told where it was.
local placeable = {
  usage = true, data = true, callback = true, io = true, command = true, limit = true, overflow = true, late = true,
}

---@param err any
---@return boolean
local function is_skippable(err)
  return not (errors.is(err) and (never_skipped[err.code] or err.message:find("^not enough memory")))
end

---@param raised any
---@param node weir.private.Node
---@param item any
---@param file string?
---@param line integer
---@return any
local function place(raised, node, item, file, line)
  if errors.is(raised) and (raised.stage or not placeable[raised.code]) then
    return raised
  end
  local err = errors.from_callback(errors.explain_comparison(raised, item), node.name)
  if errors.is(err) then
    err.stage = node.name
    if err.item == nil then
      err.item = item
    end
    if file and not err.file then
      -- A line of its own is one in some text that a callback parsed, not in this file.
      err.file, err.column = file, not err.line and err.column or nil
      err.line = line > 0 and line or nil
    end
  end
  return err
end

---Returns if the item is skipped, and otherwise raises the error in its final form.
---@param raised any
---@param node weir.private.Node The stage or step that failed.
---@param of_one_item boolean
---@param item any
---@param file? string
---@param line? integer
function failure.handle(raised, node, of_one_item, item, file, line)
  local err = place(raised, node, item, file, line or 0)
  local catcher = node.catcher
  if of_one_item and not errors.is(err, "cancelled") then
    node.tally.failed = node.tally.failed + 1
  end
  if not (of_one_item and catcher and not node.is_unskippable and is_skippable(err)) then
    error(err, 0)
  end
  local handled, problem = pcall(catcher.handler, err, catcher, node.name, item, file, line)
  if not handled then
    error(errors.from_callback(problem, catcher.name), 0)
  end
  catcher.tally.dropped = catcher.tally.dropped + 1
end

---An error in cleanup never hides an earlier one: it then goes to the log, and is otherwise raised.
---@param raised any
---@param node weir.private.Node
---@param failed boolean Whether the run had failed already.
function failure.in_cleanup(raised, node, failed)
  local err = place(raised, node, nil, nil, 0)
  if not failed then
    error(err, 0)
  end
  config.log_error(err)
end

failure.NIL_ITEM = "the function returned nil, which is not an item"

---Calls `f` for an item, which cannot be nil.
---@param f function
---@param ... any
---@return any
function failure.expect_item(f, ...)
  local item = f(...)
  if item == nil then
    error(failure.NIL_ITEM, 0)
  end
  return item
end

---@type table<any, {failed?: boolean, err: any, on_failure: fun(raised: any)}>
local stops = setmetatable({}, { __mode = "k" })

---The cancellation by which a concurrent stage closes its input. To the stages there it is no
---failure of their own: they are closed as the concurrent stage was.
---@param failed? boolean
---@param err any
---@param on_failure fun(raised: any) Gets a failure of their cleanup, if there was none before.
---@return weir.Error
function failure.new_stop(failed, err, on_failure)
  local stop = errors.new("cancelled", "the consumer has stopped")
  stops[stop] = { failed = failed, err = err, on_failure = on_failure }
  return stop
end

---@param err any
---@return boolean
function failure.is_stop(err)
  return stops[err] ~= nil
end

---Runs a node's `close`.
---@param node weir.private.Node
---@param failed boolean
---@param outcome any
function failure.close(node, failed, outcome)
  local stop, err = failed and stops[outcome], nil
  if stop then
    failed, err = stop.failed or false, stop.err
  elseif failed then
    err = outcome
  end
  local closed, raised = pcall(scheduler.shield, node.close, node, failed, err)
  if closed or failed and rawequal(raised, err) then
    return
  elseif stop and not failed then
    stop.on_failure(place(raised, node, nil, nil, 0))
  else
    failure.in_cleanup(raised, node, failed)
  end
end

return failure
