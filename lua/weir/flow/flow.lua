-- Making a flow, hearing of all its changes, and closing it.
local audience = require "weir.flow.audience"
local check = require "weir.check"
local core = require "weir.core"
local flows = require "weir.flow.class"

---@class weir
local weir = require "weir.api"

---@class weir.Flow
local Flow = flows.Flow

---What a transaction did to one row of an inlet.
---@class weir.InletChange
---@field inlet weir.Inlet
---@field row any
---@field delta integer

---A new flow, without collections.
---@return weir.Flow
function weir.flow()
  local flow = { made = 0, running = {}, spare = {}, queue = {}, audiences = {}, named = {} }
  flow.graph = core.new_graph(flow.audiences)
  return setmetatable({ [flows.STATE] = flow }, flows.flow_metatable)
end

---Calls `f` once for each later transaction that changes any inlet, consolidated, removals first.
---Otherwise it is as a subscriber of a view.
---@param f fun(changes: weir.InletChange[])
---@return fun() unsubscribe
function Flow:subscribe(f)
  local flow = flows.state_of("subscribe", self)
  flows.check_idle(flow)
  return audience.join(flow.audiences, 0, { tell = check.callable("subscribe", "the argument", f) })
end

---Closes its views, and frees all that it holds. A transaction that is under way then fails. It can be
---repeated.
function Flow:close()
  local flow = flows.state_of("close", self)
  if flow.is_closed then
    return
  end
  flows.check_idle(flow)
  for part in pairs(flow.running) do
    audience.dismiss(part.audiences or {})
  end
  audience.dismiss(flow.audiences)
  flow.graph:close()
  for part in pairs(flow.running) do
    part.node = false
  end
  flow.running, flow.is_closed = {}, true
end
flows.flow_metatable.__close = Flow.close
