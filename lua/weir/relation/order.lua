-- Transforms that put items in order.
local arguments = require "weir.relation.arguments"
local config = require "weir.config"
local core = require "weir.core"
local holding = require "weir.relation.holding"
local projection = require "weir.stream.projection"
local selector = require "weir.stream.selector"
local sort_keys = require "weir.relation.sort_keys"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---A sort spills well before `total_memory`, since its arrays double and other stages hold some too.
---@param node weir.private.Node
local function start(node)
  holding.start(node)
  node.memory = math.min(node.memory, (config.total_memory - core.memory()) // 4)
  node.projection = projection.of_rows(node)
end

---@param stream weir.Stream
---@param name string
---@param ranking {limit: integer, by: weir.private.Order[], per: weir.Selector[]}
---@return weir.Stream
local function in_order(stream, name, ranking)
  local selectors = { table.unpack(ranking.per) }
  for _, order in ipairs(ranking.by) do
    selectors[#selectors + 1] = order.selector
  end
  return streams.extend(stream, {
    name = name,
    detail = name ~= "sort_by" and tostring(ranking.limit) or nil,
    steps = selector.steps(selectors),
    class = core.stages.sort,
    limit = ranking.limit,
    per = #ranking.per,
    by = ranking.by,
    of_items = ranking.by[#ranking.by].selector == nil,
    kind = "sort",
    relayed = { stream },
    start = start,
  })
end

---The items in the order of their keys, or of themselves. It is stable, text sorts by bytes, and
---nulls come last. Holds every item, and past `memory` spills to a temporary file.
---@param ... weir.Order
---@return weir.Stream
function Stream:sort_by(...)
  streams.check("sort_by", "self", self)
  local by = sort_keys.check("sort_by", table.pack(...), false)
  return in_order(self, "sort_by", { limit = math.maxinteger, by = by, per = {} })
end

---The `n` greatest items, greatest first, for each `per` in first-seen order. Of equal items the
---earlier wins. Holds about `2 * n` items of each group.
---@param n integer
---@param options? weir.TopOptions
---@return weir.Stream
function Stream:top(n, options)
  return in_order(streams.check("top", "self", self), "top", arguments.top("top", n, options))
end

---The `n` least items, least first; otherwise as `top`.
---@param n integer
---@param options? weir.TopOptions
---@return weir.Stream
function Stream:bottom(n, options)
  return in_order(streams.check("bottom", "self", self), "bottom", arguments.top("bottom", n, options))
end
