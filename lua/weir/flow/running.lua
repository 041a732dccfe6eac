-- Starts the stages that a view needs, and stops those that none needs any more.
local config = require "weir.config"
local flows = require "weir.flow.class"
local lifting = require "weir.stream.lifting"
local selector = require "weir.stream.selector"
local transactions = require "weir.flow.transaction"

local running = {}

---Guards are looked at in each transaction, so only those that are cheap are taken on.
---@param part weir.private.Part
---@return table<integer, {kernel: userdata, role: string}>?
local function lift_callbacks(part)
  local lifted = {}
  for number, step in pairs(part.steps or {}) do
    local kernel = step.kernel or lifting.lift(step.callback, step.role, true)
    lifted[number] = kernel and { kernel = kernel, role = step.role }
  end
  return next(lifted) and lifted
end

---Has the stage tell the log of each field that its first rows all lack.
---@param part weir.private.Part
local function watch_fields(part)
  local fields = {}
  for field in pairs(part.fields) do
    fields[#fields + 1] = field
  end
  part.settings.fields = fields
  part.watcher = {
    tell = function(field)
      selector.log_absent(part.name, field)
    end,
  }
end

---@param part weir.private.Part
---@param started weir.private.Part[]
local function start(part, started)
  local nodes, flow = {}, part.flow
  for i, input in ipairs(part.inputs) do
    nodes[i] = input.node
  end
  part.settings.is_in_loop, part.settings.memory = next(part.loops) ~= nil, config.memory
  started[#started + 1], flow.running[part] = part, true
  part.lifted = lift_callbacks(part)
  if part.fields then
    watch_fields(part)
  end
  flow.graph:add(part.class, part.settings, nodes, part)
  for _, input in ipairs(part.inputs) do
    input.users = input.users + 1
  end
  part.counts_as_user = true
end

---@param part weir.private.Part
local function stop(part)
  if part.node then
    part.flow.graph:remove(part.node)
  end
  for _, input in ipairs(part.counts_as_user and part.inputs or {}) do
    input.users = input.users - 1
  end
  part.node, part.counts_as_user, part.flow.running[part] = false, false, nil
end

---Lists the part and those upstream that do not run. What a loop needs from outside must be older, as
---a stage, than all that is inside it.
---@param part weir.private.Part
---@param seen table<weir.private.Part, true>
---@param order weir.private.Part[]
---@param inside? weir.private.Part[] Gains those that belong to the loop in hand.
---@return weir.private.Part[]
local function list_missing(part, seen, order, inside)
  if not (part.node or seen[part]) then
    seen[part] = true
    local own = part.class == "iterate" and {} or inside
    for _, input in ipairs(part.inputs) do
      list_missing(input, seen, order, own)
    end
    if own and part.class == "iterate" then
      table.move(own, 1, #own, #order + 1, order)
    end
    table.insert(next(part.loops) and inside or order, part)
  end
  return order
end

---Makes a part run, with all that it needs. If that fails, nothing has changed.
---@param part weir.private.Part
function running.attach(part)
  local started = {}
  local attached, outcome = pcall(function()
    for _, missing in ipairs(list_missing(part, {}, {})) do
      start(missing, started)
    end
    local news, failure = flows.try(part.flow, "attach")
    return news or error(failure, 0)
  end)
  for i = attached and 0 or #started, 1, -1 do
    stop(started[i])
  end
  if not attached then
    error(outcome, 0)
  elseif outcome[1] then
    transactions.tell(part.flow, outcome)
  end
end

---Stops a part, and those upstream that only it needed.
---@param part weir.private.Part
function running.detach(part)
  stop(part)
  for _, input in ipairs(part.inputs) do
    if input.node and input.users == 0 and (input.class ~= "inlet" or input.is_closed) then
      running.detach(input)
    end
  end
end

return running
