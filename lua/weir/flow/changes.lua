-- A view's batches as a stream, for a consumer that may be slower than they come.
local core = require "weir.core"
local flows = require "weir.flow.class"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

local changes = {}

---Unlike a key, a row of a flow tells 1 from 1.0, and an empty array from an empty object.
---@param value any
---@return string
local function identity_of(value)
  if type(value) ~= "table" then
    return core.key_bytes(value) .. (math.type(value) == "float" and ("%a;"):format(value) or ";")
  end
  local fields = {}
  for key, field in next, value do
    fields[#fields + 1] = core.key_bytes(key) .. identity_of(field)
  end
  table.sort(fields)
  return fields[1] and "{" .. table.concat(fields) .. "}" or weir.to_json(value)
end

---@param node weir.private.Node
---@param batch table[]
local function fold(node, batch)
  for _, change in ipairs(batch) do
    local key = identity_of(change.row)
    local held = node.folded[key]
    node.made = node.made + 1
    change.delta, change.order = change.delta + (held and held.delta or 0), held and held.order or node.made
    node.folded[key] = change.delta ~= 0 and change or nil
  end
end

---What the consumer has yet to take is one `batch`, or else several that are `folded` together.
---@param node weir.private.Node
---@param batch weir.Change[]
local function hold(node, batch)
  if node.batch or next(node.folded) then
    fold(node, node.batch or {})
    fold(node, batch)
    node.batch = nil
  else
    node.batch = batch
  end
  node.takers:serve()
end

---Makes a batch of what is folded, while the view is there to give the indexes.
---@param node weir.private.Node
local function unfold(node)
  local batch, part = {}, node.part
  for _, change in pairs(node.folded) do
    batch[#batch + 1] = change
  end
  if batch[1] and part.settings.order then
    local placed, err = flows.try(part.flow, "place", part.node, node.key, batch)
    node.batch = placed or error(err, 0)
  elseif batch[1] then
    table.sort(batch, function(a, b)
      return a.delta < 0 and b.delta > 0 or (a.delta < 0) == (b.delta < 0) and a.order < b.order
    end)
    for _, change in ipairs(batch) do
      change.order = nil
    end
    node.batch = batch
  end
  node.folded = {}
end

---@param node weir.private.Node
local function start(node)
  node.folded, node.made, node.takers = {}, 0, wait.line()
  node.unsubscribe = node.part.node and node.subscribe(node.part, node.key, {
    is_early = true,
    tell = function(batch)
      hold(node, batch)
    end,
    on_close = function()
      node.failure = select(2, pcall(unfold, node))
      node.takers:serve()
    end,
  })
end

---@param node weir.private.Node
---@return weir.Change[]?
local function next_batch(node)
  if not node.folded then
    start(node)
  end
  while node.part.node and not (node.batch or next(node.folded)) do
    node.takers:wait("a change of a view")
  end
  if node.failure then
    error(node.failure, 0)
  elseif not node.batch then
    unfold(node)
  end
  local batch = node.batch
  node.batch = nil
  return batch
end

---@param part weir.private.Part
---@param key any
---@param subscribe fun(part: weir.private.Part, key: any, subscriber: weir.private.Subscriber): function
---@return weir.Stream
function changes.of(part, key, subscribe)
  return streams.source {
    name = "changes",
    part = part,
    key = key,
    subscribe = subscribe,
    class = core.stages.generator,
    next = next_batch,
    close = function(node)
      return node.unsubscribe and node.unsubscribe()
    end,
  }
end

return changes
