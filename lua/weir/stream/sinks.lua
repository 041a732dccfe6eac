-- Sinks that run a stream for a Lua value, or for its effects.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local run = require "weir.stream.run"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---Folds the items with `acc = f(acc, item)`. Return `weir.reduced(v)` to stop with `v`.
---@param f fun(acc: any, item: any): any
---@param init any
---@return any
function Stream:reduce(f, init)
  return run.into(self, {
    name = "reduce",
    class = core.stages.reduce,
    call = check.callable("reduce", "the first argument", f),
    reduces = true,
    start = function(node)
      node.accumulator = init
    end,
  })
end

---All the items, as an array.
---@return any[]
function Stream:collect()
  return run.into(self, { name = "collect", class = core.stages.collect })
end

---A table from each item's `key` to its `value`, or to the item. Of equal keys, the last wins.
---@param key weir.Selector
---@param value? weir.Selector An absent value becomes null.
---@return table
function Stream:to_map(key, value)
  local selectors = { selector.check("to_map", "key", key) }
  if value ~= nil then
    selectors[2] = selector.check("to_map", "value", value)
  end
  return run.into(self, { name = "to_map", class = core.stages.to_map, steps = selector.steps(selectors) })
end

---@type weir.private.Step
local require_text = {
  role = "tap",
  build = function()
    return function(item)
      if type(item) ~= "string" then
        error(errors.new("data", ("%s is not a string"):format(check.describe(item))))
      end
    end
  end,
}

---The items, which must be strings, joined into one.
---@return string
function Stream:text()
  return table.concat(run.into(self, { name = "text", class = core.stages.collect, steps = { require_text } }))
end

---Calls `f` on each item.
---@param f fun(item: any)
function Stream:each(f)
  local step = { role = "tap", callback = check.callable("each", "the argument", f) }
  run.into(self, { name = "each", class = core.stages.drain, steps = { step } })
end

---Runs the stream for its effects.
function Stream:drain()
  run.into(self, { name = "drain", class = core.stages.drain })
end

---The first item that is not null, or nil. It reads no further.
---@return any
function Stream:first()
  return run.into(self, { name = "first", class = core.stages.first, skips_null = true })
end

---The last item that is not null, or nil.
---@return any
function Stream:last()
  return run.into(self, { name = "last", class = core.stages.last })
end

---@param stream weir.Stream
---@param name string
---@param f function
---@return any
local function first_match(stream, name, f)
  local step = { role = "filter", callback = check.callable(name, "the argument", f) }
  return run.into(stream, { name = name, class = core.stages.first, steps = { step } })
end

---The first item for which `f` says yes, or nil. It reads no further.
---@param f fun(item: any): any
---@return any
function Stream:find(f)
  return first_match(self, "find", f)
end

---Whether `f` says yes to some item. It reads no further than that one.
---@param f fun(item: any): any
---@return boolean
function Stream:any(f)
  return first_match(self, "any", f) ~= nil
end

---Whether `f` says yes to every item. It reads no further than the first no.
---@param f fun(item: any): any
---@return boolean
function Stream:all(f)
  local step = { role = "key", callback = check.callable("all", "the argument", f) }
  return run.into(self, { name = "all", class = core.stages.all, steps = { step } })
end
