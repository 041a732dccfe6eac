-- Making a flow, hearing of all its changes, and closing it.
local audience = require "weir.flow.audience"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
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

---@class weir.FlowOptions
---@field path? string A SQLite file that keeps the named inlets. It is made if need be, and nobody else can open it.
---@field sync? boolean Each commit waits for the disk, and so survives a power cut too.

local check_path = check.that("the name of a file", function(value)
  return type(value) == "string" and value:find("^[^\0]+$")
end)

---A new flow, without collections.
---@param options? weir.FlowOptions
---@return weir.Flow
function weir.flow(options)
  local given = check.options("flow", options, { path = check_path, sync = check.boolean })
  if given.sync and not given.path then
    errors.usage("flow", "`sync` needs a `path`")
  end
  local flow = { made = 0, running = {}, spare = {}, queue = {}, audiences = {}, named = {} }
  flow.storage = given.path and require("weir.flow.storage").open(given.path, given.sync)
  flow.graph = core.new_graph(flow.audiences, flow.storage)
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

---Closes its views, frees all that it holds, and gives up its file, which keeps the rows. A transaction
---that is under way then fails. It can be repeated.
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
  if flow.storage then
    flow.storage:close()
  end
end
flows.flow_metatable.__close = Flow.close
