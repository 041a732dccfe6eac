-- Transforms for when an item or a stream fails.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local retry = require "weir.task.retry"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---Drops an item that fails upstream (a bad row, a callback that raised on it), and goes on.
---Failures of I/O, wrong usage and cancellation are never skipped.
---@param x "skip"|fun(err: any) A function gets each error, and may raise to end the run.
---@return weir.Stream
function Stream:on_error(x)
  check.handler("on_error", "the argument", x)
  return streams.extend(self, {
    name = "on_error",
    kind = x ~= "skip" and "calling" or nil,
    on_failure = x ~= "skip" and x or nil,
    handler = function(err)
      if x ~= "skip" then
        x(err)
      end
    end,
  })
end

---If the stream fails, goes on with the stream that `f` returns.
---@param f fun(err: any): weir.Stream
---@return weir.Stream
function Stream:recover(f)
  streams.check("recover", "self", self)
  check.callable("recover", "the argument", f)
  return streams.source {
    name = "recover",
    class = core.stages.relay,
    inputs = { self },
    kind = "recover",
    opened = 0,
    next = function(node, failed, err)
      node.opened = node.opened + 1
      if node.opened == 1 then
        return self
      elseif node.opened == 2 and failed then
        return streams.check("recover", "the function's result", f(err))
      end
    end,
  }
end

---If the stream fails, runs it again from the start, so that earlier items are delivered again.
---Wrong usage is not tried again.
---@param policy? weir.RetryPolicy
---@return weir.Stream
function Stream:retry(policy)
  streams.check("retry", "self", self)
  policy = retry.check("retry", "the policy", policy)
  return streams.source {
    name = "retry",
    class = core.stages.relay,
    inputs = { self },
    kind = "recover",
    attempts = 0,
    next = function(node, failed, err)
      local is_due = node.attempts == 0
        or failed and not errors.is(err, "usage") and retry.back_off(policy, err, node.attempts)
      node.attempts = node.attempts + 1
      return is_due and self or nil
    end,
  }
end

---Calls `f` once when this part of the run is over: with the error, or with nil if there was none.
---@param f fun(err: any)
---@return weir.Stream
function Stream:finally(f)
  check.callable("finally", "the argument", f)
  return streams.extend(self, {
    name = "finally",
    class = core.stages.pass,
    kind = "subset",
    close = function(_, _, err)
      f(err)
    end,
  })
end
