-- Turns a stream into the nodes of one run: finds what each stage needs to know of those around
-- it, lifts what can be lifted, and joins neighbouring steps into chains.

local config = require "weir.config"
local core = require "weir.core"
local lifting = require "weir.stream.lifting"
local streams = require "weir.stream.class"

---A stage in one run. It inherits the stage's fields, and keeps whatever state the run has in Lua.
---@class weir.private.Node: weir.private.Stage
---@field tally weir.private.Tally
---@field memory integer The bytes that it may hold.
---@field depth integer How many pipes pull on it, one through the other.
---@field step_nodes weir.private.StepNode[]
---@field consumer? weir.private.Node The next node downstream.
---@field catcher? weir.private.Node The node whose `handler` gets the failures of its items.
---@field reducer? weir.private.Node The `reduce` whose accumulator reaches it.
---@field lua_follows? boolean Whether Lua code may run downstream between two of its items.
---@field drained? boolean Its items are taken without a break by one stage of this run, so it may push them.
---@field session? weir.private.Session That of a checkpoint, if the run has one.
---@field record weir.private.Record Then also what it has saved.
---@field gets_batches? boolean
---@field columns_known? boolean Of the rows that reach its class.

local plan = {}

---@param parent table
---@param fields table
---@return any
local function inherit(parent, fields)
  return setmetatable(fields, { __index = parent })
end

---Makes the nodes, and tells each of them about those downstream.
---@param stream weir.Stream
---@param tallies weir.private.Tally[]
---@param below? weir.private.Node
---@param pulled? boolean
---@return weir.private.Node[]
local function make_nodes(stream, tallies, below, pulled)
  local nodes, stages = {}, streams.stages(stream)
  for i = #stages, 1, -1 do
    local node = inherit(stages[i], { tally = tallies[i], consumer = below, step_nodes = {} })
    node.memory, node.depth = node.memory or config.memory, below and below.depth or 0
    if below then
      node.catcher = not below.boundary and (below.handler and below or below.catcher) or nil
      node.reducer = not below.detached and (below.reduces and below or below.reducer) or nil
      node.drained = not (pulled and i == #stages or below.interleaves) and (below.holds or below.drained)
    end
    for number, step in ipairs(node.steps or {}) do
      node.step_nodes[number] =
        inherit(step, { name = node.name, tally = node.tally, catcher = node.catcher, owner = node })
    end
    nodes[i], below = node, node
  end
  return nodes
end

---@param nodes weir.private.Node[]
---@param lua_between_items boolean
local function lift_steps(nodes, lua_between_items)
  ---@type weir.private.Supply
  local supply = { batches = false, scalars = false }
  for _, node in ipairs(nodes) do
    for _, step in ipairs(node.step_nodes) do
      lifting.prepare(step, supply, lua_between_items)
    end
    node.gets_batches, node.columns_known = supply.batches, supply.added ~= nil and next(supply.added) == nil
    if node.reduces then
      lifting.prepare_fold(node)
    elseif node.make_folds then
      lifting.prepare_group_folds(node)
    end
    if node.class then
      supply.batches = node.batches == "gives" or supply.batches and node.batches == "passes"
      supply.scalars = node.scalars or supply.scalars and node.columns == "kept"
      supply.flat = node.flat or supply.flat and node.columns == "kept" and not (node.added or node.calls_lua)
    end
    if node.columns == "known" then
      supply.added = {}
    elseif node.class and node.columns ~= "kept" then
      supply.added = nil
    end
  end
end

---Whether the user's code may run as one item goes through the node.
---@param node weir.private.Node
---@return boolean
function plan.runs_lua(node)
  for _, step in ipairs(node.step_nodes) do
    if step.runs_lua or step.callback and not (step.kernel and core.basic_types_are_plain()) then
      return true
    end
  end
  return node.calls_lua or false
end

---Marks the nodes that Lua code follows, and returns whether such code runs between the lanes of a batch.
---@param nodes weir.private.Node[]
---@param follows boolean Whether it follows the last.
---@return boolean
local function mark_lua(nodes, follows)
  local between_items = false
  for i = #nodes, 1, -1 do
    local node = nodes[i]
    node.lua_follows = node.calls_lua or follows and not node.holds or false
    follows = node.lua_follows or plan.runs_lua(node)
    local step = node.step_nodes[1]
    between_items = between_items or (node.gets_batches or step and step.kernel) and follows or false
  end
  return between_items
end

---@param stream weir.Stream
---@param tallies weir.private.Tally[]
---@param owner? weir.private.Node The node that opens this stream as an input.
---@param pulled? boolean Whether it is a run of its own, whose items Lua code will take.
---@param follows? boolean Whether Lua code follows, if that is not what the two before imply.
---@return weir.private.Node[]
function plan.nodes(stream, tallies, owner, pulled, follows)
  local nodes = make_nodes(stream, tallies, owner, pulled)
  if follows == nil then
    follows = owner and owner.lua_follows or pulled or false
  end
  lift_steps(nodes, false)
  -- A large lookup table is too costly to guard after every item, and only now is that known.
  if mark_lua(nodes, follows) then
    lift_steps(nodes, true)
    mark_lua(nodes, follows)
  end
  return nodes
end

---The end of the run that a node is in, or that its run is an input of.
---@param node weir.private.Node
---@return weir.private.Node
function plan.last_node(node)
  if node.consumer then
    return plan.last_node(node.consumer)
  end
  return node
end

---What the driver makes stages of: the nodes that have a class, and chains for the steps.
---@param nodes weir.private.Node[]
---@return table[]
function plan.parts(nodes)
  local parts, chain = {}, nil
  for _, node in ipairs(nodes) do
    if node.start then
      node.start(node)
    end
    local steps = node.step_nodes
    for number, step in ipairs(steps) do
      if not chain then
        chain = { class = core.stages.chain, steps = {}, name = node.name, tally = node.tally }
        parts[#parts + 1] = chain
      end
      chain.steps[#chain.steps + 1], chain.lua_follows = step, node.lua_follows
      chain.has_state = chain.has_state or step.has_state
      step.counts_input, step.counts_output = number == 1, number == #steps and not node.class
    end
    if node.class then
      node.counts_input, node.counts_output = #steps == 0, true
      parts[#parts + 1], chain = node, nil
    end
  end
  return parts
end

return plan
