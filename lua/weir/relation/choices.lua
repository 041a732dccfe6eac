-- Transforms that know which items to give only once they have seen all.

local check = require "weir.check"
local core = require "weir.core"
local holding = require "weir.relation.holding"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@param stream weir.Stream
---@param name "tail"|"sample"
---@param n integer
---@param seed? integer
---@return weir.Stream
local function with_choice(stream, name, n, seed)
  local count = check.count(name, "the count", n)
  local stage = { name = name, detail = tostring(count), class = core.stages[name], count = count, seed = seed }
  stage.kind, stage.relayed, stage.start = "sort", { stream }, holding.start
  return streams.extend(stream, stage)
end

---The last `n` items. Holds that many, and past `memory` spills.
---@param n integer
---@return weir.Stream
function Stream:tail(n)
  return with_choice(streams.check("tail", "self", self), "tail", n)
end

local check_seed = check.that("an integer", function(value)
  return type(value) == "number" and math.tointeger(value) ~= nil
end)

---`n` items at random, in their order; all, if there are no more. Holds a few times that many, and past `memory`
---spills.
---@param n integer
---@param options? {seed?: integer} With a seed, the same input gives the same sample.
---@return weir.Stream
function Stream:sample(n, options)
  streams.check("sample", "self", self)
  return with_choice(self, "sample", n, math.tointeger(check.options("sample", options, { seed = check_seed }).seed))
end
