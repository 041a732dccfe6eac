-- Trying again, with a delay that grows.
local check = require "weir.check"
local errors = require "weir.errors"
local scheduler = require "weir.task.scheduler"

---@class weir
local weir = require "weir.api"

---@class weir.RetryPolicy
---@field attempts? integer In all, the first included: 3.
---@field delay? number Before the second attempt: 100 ms.
---@field factor? number By which each delay is longer than the last: 2.
---@field max_delay? number 30,000 ms. An `http` error whose `Retry-After` is longer is not tried again.
---@field jitter? number Up to this share of each delay is taken off at random: 0 to 1, and 0 unless set.
---@field when? fun(err: any, attempt: integer): any Says whether to try again.

local retry = {}

local checks = {
  attempts = check.positive_count,
  delay = check.duration,
  max_delay = check.duration,
  when = check.callable,
  factor = check.that("a number, 1 or more", function(value)
    return type(value) == "number" and value >= 1
  end),
  jitter = check.share,
}

---Returns a copy with the defaults filled in.
---@type weir.private.Check
function retry.check(caller, name, policy)
  policy = check.options(caller, policy ~= nil and check.table(caller, name, policy) or nil, checks)
  policy.attempts, policy.delay, policy.factor = policy.attempts or 3, policy.delay or 100, policy.factor or 2
  policy.max_delay, policy.jitter = policy.max_delay or 30000, policy.jitter or 0
  return policy
end

---After a failed attempt: waits and returns true, if there is to be another.
---@param policy weir.RetryPolicy
---@param err any
---@param attempt integer
---@param log? weir.Log
---@return boolean
function retry.back_off(policy, err, attempt, log)
  local is_final = errors.is(err, "cancelled") or errors.is(err, "deadlock") or scheduler.must_stop()
  local least = errors.is(err, "http") and err.retry_after or 0
  if is_final or attempt >= policy.attempts or least > policy.max_delay then
    return false
  elseif policy.when and not check.says_yes(policy.when(err, attempt)) then
    return false
  end
  local delay = policy.delay == 0 and 0 or math.min(policy.delay * policy.factor ^ (attempt - 1), policy.max_delay)
  delay = policy.jitter > 0 and delay * (1 - policy.jitter * math.random()) or math.tointeger(delay) or delay
  delay = math.max(delay, least)
  if log and log.debug then
    log.debug(("attempt %d failed, trying again in %.14g ms: %s"):format(attempt, delay, tostring(err)))
  end
  weir.sleep(delay)
  return true
end

---@param policy weir.RetryPolicy As `retry.check` returned it.
---@param f fun(attempt: integer): ...
---@param log? weir.Log
---@return any ...
function retry.call(policy, f, log)
  for attempt = 1, math.maxinteger do
    local results = table.pack(pcall(f, attempt))
    if results[1] then
      return table.unpack(results, 2, results.n)
    elseif not retry.back_off(policy, results[2], attempt, log) then
      error(results[2], 0)
    end
  end
end

---Calls `f` until it returns, and returns its results; or raises its last error.
---@param policy weir.RetryPolicy
---@param f fun(attempt: integer): ...
---@return any ...
function weir.retry(policy, f)
  return retry.call(retry.check("retry", "the policy", policy), check.callable("retry", "the second argument", f))
end

return retry
