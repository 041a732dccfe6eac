-- Transforms that look at one item at a time, or at a few neighbours.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

local transforms = {}

---@type weir.private.Step
transforms.require_text = {
  role = "tap",
  build = function()
    return function(item)
      if type(item) ~= "string" then
        error(errors.new("data", ("%s is not a string"):format(check.describe(item))))
      end
    end
  end,
}

---@param stream weir.Stream
---@param role "map"|"filter"|"filter_map"|"tap"
---@param f function
---@return weir.Stream
local function with_step(stream, role, f)
  local extended = streams.extend(stream, { name = role, steps = { { role = role, callback = f } } })
  check.callable(role, "the argument", f)
  return extended
end

---Replaces each item with `f(item)`. A result of nil is an error, not a filter.
---@param f fun(item: any): any
---@return weir.Stream
function Stream:map(f)
  return with_step(self, "map", f)
end

---Keeps the items for which `f` returns neither nil, false nor null.
---@param f fun(item: any): any
---@return weir.Stream
function Stream:filter(f)
  return with_step(self, "filter", f)
end

---Replaces each item with `f(item)`, and drops it if that is nil.
---@param f fun(item: any): any
---@return weir.Stream
function Stream:filter_map(f)
  return with_step(self, "filter_map", f)
end

---Calls `f` on each item, and hands the item on.
---@param f fun(item: any)
---@return weir.Stream
function Stream:tap(f)
  return with_step(self, "tap", f)
end

---Gives each running value of `acc = f(acc, item)`. `init` is not among them.
---@param f fun(acc: any, item: any): any
---@param init any
---@return weir.Stream
function Stream:scan(f, init)
  return streams.extend(self, {
    name = "scan",
    class = core.stages.scan,
    call = check.callable("scan", "the first argument", f),
    kind = "calling",
    init = init,
    start = function(node)
      node.accumulator = init
    end,
  })
end

---Gives `{ index, item }` for each item, counting from 1.
---@return weir.Stream
function Stream:enumerate()
  return streams.extend(self, { name = "enumerate", class = core.stages.enumerate })
end

---@param stream weir.Stream
---@param name "take"|"drop"
---@param n integer
---@return weir.Stream
local function with_slice(stream, name, n)
  local count = check.count(name, "the count", n)
  local stage = { name = name, detail = tostring(n), class = core.stages[name], count = count }
  stage.kind, stage.ends = "slice", name == "take"
  return streams.extend(stream, stage)
end

---The first `n` items. It asks upstream for exactly that many.
---@param n integer
---@return weir.Stream
function Stream:take(n)
  return with_slice(self, "take", n)
end

---All but the first `n` items.
---@param n integer
---@return weir.Stream
function Stream:drop(n)
  return with_slice(self, "drop", n)
end

---The first `n` bytes of a stream of strings. Directly on a pipe's `rest()`, it puts back what it
---cut off the last string.
---@param n integer
---@return weir.Stream
function Stream:take_bytes(n)
  local count = check.count("take_bytes", "the count", n)
  return streams.extend(self, {
    name = "take_bytes",
    detail = tostring(n),
    steps = { transforms.require_text },
    class = core.stages.take_bytes,
    ends = true,
    count = count,
  })
end

---The items before the first for which `f` says no.
---@param f fun(item: any): any
---@return weir.Stream
function Stream:take_while(f)
  return streams.extend(self, {
    name = "take_while",
    steps = { { role = "key", callback = check.callable("take_while", "the argument", f) } },
    class = core.stages.take_while,
    kind = "subset",
  })
end

---The items from the first for which `f` says no.
---@param f fun(item: any): any
---@return weir.Stream
function Stream:drop_while(f)
  return streams.extend(self, {
    name = "drop_while",
    class = core.stages.drop_while,
    call = check.callable("drop_while", "the argument", f),
    kind = "subset_by_call",
  })
end

---An array for each run of `n` neighbours; none if there are fewer items. Holds `n` items.
---@param n integer
---@return weir.Stream
function Stream:sliding(n)
  local count = check.positive_count("sliding", "the size", n)
  return streams.extend(self, { name = "sliding", detail = tostring(n), class = core.stages.sliding, count = count })
end

return transforms
