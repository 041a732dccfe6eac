-- Joining two streams.
local arguments = require "weir.relation.arguments"
local core = require "weir.core"
local holding = require "weir.relation.holding"
local projection = require "weir.stream.projection"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@param node weir.private.Node
local function start(node)
  holding.start(node)
  node.projection = (node.how == "inner" or node.how == "left") and not node.call and projection.of_join(node) or nil
end

---Pairs each item with the items of `right` that have equal keys, in the order of this stream.
---With `asof`, with the latest of those that is not after it. Null keys match nothing. Holds all of `right`,
---which is read first; past `memory` it spills both sides, and gives nothing until this one has ended.
---@param right weir.Stream
---@param options weir.JoinOptions
---@return weir.Stream
function Stream:join(right, options)
  streams.check("join", "self", self)
  streams.check("join", "the right side", right)
  local join = arguments.join(options, true)
  local keyed = streams.extend(right, { name = "join", detail = "keys", steps = selector.steps(join.right_on) })
  local only_filters = join.how == "semi" or join.how == "anti"
  return streams.extend(self, {
    name = "join",
    detail = join.asof and join.how .. " asof" or join.how,
    steps = selector.steps(join.on),
    class = core.stages.join,
    inputs = { keyed },
    right = keyed,
    start = start,
    how = join.how,
    suffix = join.suffix,
    asof = join.asof,
    within = join.within,
    left_fields = join.left_fields,
    right_fields = join.right_fields,
    call = join.combine,
    kind = only_filters and "subset" or join.combine and "calling" or "join",
  })
end
