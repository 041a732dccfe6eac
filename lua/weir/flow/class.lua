-- Flows, and their collections as descriptions. running.lua makes stages of them.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local scheduler = require "weir.task.scheduler"

---Holds collections, and keeps the views of them up to date. It is to-be-closed.
---@class weir.Flow
local Flow = {}

---Items with counts, which change over time.
---@class weir.Collection
local Collection = {}

---@class weir.private.Flow
---@field graph any See csrc/bind/flows.c.
---@field made integer
---@field running table<weir.private.Part, true>
---@field spare any[] Stagings that are empty.
---@field queue any[] The stagings of the changes that subscribers have made.
---@field is_telling? boolean Subscribers are being called.
---@field audiences weir.private.Audiences Its own subscribers.
---@field named table<string, weir.private.Part> The inlets that have names.
---@field storage? weir.private.Storage
---@field is_closed? boolean

---A collection, or a stage that only others use. Its list has its callbacks.
---@class weir.private.Part
---@field flow weir.private.Flow
---@field id integer Greater than those of its inputs.
---@field name string As the user wrote it.
---@field detail? string
---@field class string See csrc/flow/stages.h.
---@field settings table
---@field inputs weir.private.Part[]
---@field names? (string|integer)[] Its columns, if they are known.
---@field fields? table<string|integer, true> Those that its selectors name, where its input's columns are not known.
---@field steps? table<integer, {role: string, callback?: function, kernel?: userdata}> What its callbacks do.
---@field depth integer
---@field paths? integer For one without state: the ways in which changes reach it from those with.
---@field loops table<weir.private.Part, true> The variables of `iterate` that it depends on.
---@field derived? table<string, weir.private.Part> Parts whose first input it is, so that equal ones are shared.
---@field node lightuserdata|false While it runs.
---@field users integer
---@field [string] any
---@field [integer] function

local flows = { Flow = Flow, Collection = Collection }

-- Changes go down a series of stages without state by recursion in C.
local DEEPEST = 2000

-- Keys that no script can name.
local STATE, PART = {}, {}
flows.STATE, flows.PART = STATE, PART

flows.flow_metatable = { __index = Flow, __name = "weir.Flow" }
flows.metatable = { __index = Collection, __name = "weir.Collection" }

local check_flow = check.instance("a flow", flows.flow_metatable)

---@param caller string
---@param flow weir.Flow
---@return weir.private.Flow
function flows.state_of(caller, flow)
  return (getmetatable(flow) == flows.flow_metatable and flow or check_flow(caller, "self", flow))[STATE]
end

local check_collection = check.that("a collection of a flow", function(value)
  return type(value) == "table" and rawget(value, PART)
end)

---@param caller string
---@param collection any
---@param name? string Of the argument, if that is not `self`.
---@param beside? weir.private.Part One whose flow it must belong to.
---@return weir.private.Part
function flows.part_of(caller, collection, name, beside)
  local part = check_collection(caller, name or "self", collection)[PART]
  if beside and beside.flow ~= part.flow then
    errors.usage(caller, "%s belongs to another flow", name)
  end
  for variable in pairs(part.loops) do
    if variable.is_closed then
      errors.usage(caller, "a collection that was made inside iterate's function cannot be used outside it")
    end
  end
  return part
end

---A string that is equal for equal settings and callbacks.
---@param value any
---@return string
local function signature(value)
  if type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local fields = {}
  for key, field in pairs(value) do
    fields[#fields + 1] = key .. "=" .. signature(field)
  end
  table.sort(fields)
  return "{" .. table.concat(fields, ",") .. "}"
end

---Completes a part.
---@param flow weir.private.Flow
---@param part table With its name, class and inputs.
---@return weir.private.Part
function flows.new_part(flow, part)
  flow.made = flow.made + 1
  part.flow, part.id, part.settings = flow, flow.made, part.settings or {}
  part.node, part.users, part.depth, part.loops = false, 0, 1, {}
  for _, input in ipairs(part.inputs) do
    part.depth = math.max(part.depth, input.depth + 1)
    for variable in pairs(input.loops) do
      part.loops[variable] = true
    end
  end
  if part.depth > DEEPEST then
    error(errors.new("limit", ("a query is more than %d stages deep"):format(DEEPEST), { stage = part.name }))
  end
  return part
end

---As `new_part`, but a part that does the same with the same inputs is used again.
---@param part table Its `given` callbacks, if it has any, stand for those in its list.
---@return weir.private.Part
function flows.derive(part)
  local first, words = part.inputs[1], { part.name, signature(part.settings or {}), part.detail }
  for _, list in ipairs { part.inputs, part.given or part } do
    for _, object in ipairs(list) do
      words[#words + 1] = ("%p"):format(object)
    end
  end
  local key = table.concat(words, " ")
  first.derived = first.derived or setmetatable({}, { __mode = "v" })
  local shared = first.derived[key] or flows.new_part(first.flow, part)
  first.derived[key] = shared
  return shared
end

---@param part weir.private.Part
---@return weir.Collection
function flows.collection(part)
  return setmetatable({ [PART] = part }, flows.metatable)
end

---Whether a selector names one of these columns, or may reach into one.
---@param known table<string|integer, true>
---@param selector weir.Selector
---@param is_column? boolean
---@return boolean
local function is_known(known, selector, is_column)
  local name = tostring(selector):lower()
  for dot in name:gmatch("()%.") do
    if not is_column and known[name:sub(1, dot - 1)] then
      return true
    end
  end
  return known[name] ~= nil
end

---Selectors as csrc/flow/selector.h has them. Functions become callbacks of the part.
---@param part table
---@param input weir.private.Part The one whose items they are for.
---@param selectors (weir.Selector|false)[]
---@param are_columns? boolean They do not reach into nested tables.
---@return table
function flows.selectors(part, input, selectors, are_columns)
  local list, known = {}, {}
  for _, name in ipairs(input.names or {}) do
    known[name], known[tostring(name):lower()] = true, true
  end
  for i, selector in ipairs(selectors) do
    list[i] = selector
    if check.is_callable(selector) then
      part[#part + 1] = selector
      list[i], part.steps = { #part }, part.steps or {}
      part.steps[#part] = { role = "key", callback = selector }
    elseif selector and input.names and not is_known(known, selector, are_columns) then
      check.unknown(part.name, "column", selector, known)
    elseif selector and not input.names then
      part.fields = part.fields or {}
      part.fields[selector] = true
    end
  end
  return list
end

---Gives a part the settings of csrc/flow/row_order.h.
---@param part table
---@param input weir.private.Part
---@param orders weir.private.Order[]
function flows.set_order(part, input, orders)
  local selectors, descending = {}, {}
  for i, order in ipairs(orders) do
    selectors[i], descending[i] = order.selector or false, order.descending
  end
  part.settings.order, part.settings.descending = flows.selectors(part, input, selectors), descending
end

---Calls a method of the graph that runs callbacks, for its result or else its error.
---@param flow weir.private.Flow
---@param method string
---@param ... any
---@return any
---@return any err
function flows.try(flow, method, ...)
  local graph, ban = flow.graph, "in a callback of a flow"
  local returned, result, raised, blamed, item = scheduler.pcall_banned(ban, graph[method], graph, ...)
  if returned and result then
    return result
  end
  local name = blamed and blamed.name or "flow"
  raised = errors.explain_comparison(returned and raised or not returned and result, item)
  local err = errors.from_callback(raised, name)
  if errors.is(err) and err.code ~= "cancelled" then
    err.stage, err.item = err.stage or name, core.coalesce(err.item, item)
  end
  return nil, err
end

---Raises if the flow is closed, or is in one of its callbacks.
---@param flow weir.private.Flow
function flows.check_idle(flow)
  flow.graph:copy()
end

return flows
