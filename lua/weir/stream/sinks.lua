-- Sinks that run a stream for a Lua value, or for its effects.

local check = require "weir.check"
local core = require "weir.core"
local run = require "weir.stream.run"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"
local transforms = require "weir.stream.transforms"

---@class weir.Stream
local Stream = streams.methods

local sinks = {}

---Folds the items with `acc = f(acc, item)`. Return `weir.reduced(v)` to stop with `v`.
---@param f fun(acc: any, item: any): any
---@param init any
---@return any
function Stream:reduce(f, init)
  return run.into(self, {
    name = "reduce",
    class = core.stages.reduce,
    call = check.callable("reduce", "the first argument", f),
    kind = "reduce",
    init = init,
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

---The items, which must be strings, joined into one.
---@return string
function Stream:text()
  local steps = { transforms.require_text }
  return table.concat(run.into(self, { name = "text", class = core.stages.collect, steps = steps }))
end

---Set by concurrent/mapping.lua.
---@type fun(stream: weir.Stream, f: function, options: weir.ConcurrentOptions)
sinks.each_concurrently = nil

---Calls `f` on each item. With options, the calls run at once, as those of `map_concurrent` do.
---@param f fun(item: any)
---@param options? weir.ConcurrentOptions
function Stream:each(f, options)
  if options ~= nil then
    return sinks.each_concurrently(self, f, options)
  end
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

return sinks
