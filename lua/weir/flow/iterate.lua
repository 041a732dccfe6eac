-- Recursion. csrc/flow/iterate.c finds the fixed point.
local check = require "weir.check"
local flows = require "weir.flow.class"

---@class weir.Collection
local Collection = flows.Collection

local MOST_ROUNDS = 100000

---Appends a variable with its start and result, and then those of the loops that are nested in it.
---@param part weir.private.Part
---@param seen table<weir.private.Part, true>
---@param inputs weir.private.Part[]
---@return weir.private.Part[]
local function list_variables(part, seen, inputs)
  if next(part.loops) and not seen[part] then
    seen[part] = true
    local upstream = part.start and { part.start, part.result } or part.inputs
    if part.start then
      table.move({ part, part.start, part.result }, 1, 3, #inputs + 1, inputs)
    end
    for _, input in ipairs(upstream) do
      list_variables(input, seen, inputs)
    end
  end
  return inputs
end

---The least set X that holds this collection and `f(X)`. It stays right under removal, also with
---cycles. An operator by which a greater X could give less is refused. Holds X, and all that `f` gives.
---@param f fun(known: weir.Collection): weir.Collection It is called once.
---@param options? {max_rounds?: integer} 100,000 in one transaction, unless given.
---@return weir.Collection
function Collection:iterate(f, options)
  local start = flows.part_of("iterate", self)
  check.callable("iterate", "the first argument", f)
  local rounds = check.options("iterate", options, { max_rounds = check.positive_count }).max_rounds

  local variable = flows.new_part(start.flow, { name = "iterate", detail = "so far", class = "union", inputs = {} })
  variable.loops[variable] = true
  local result = flows.part_of("iterate", f(flows.collection(variable)), "the function's result", start)
  variable.start, variable.result, variable.is_closed = start, result, true

  local outer = {}
  for _, input in ipairs { start, result } do
    for other in pairs(input.loops) do
      outer[other] = other ~= variable or nil
    end
  end
  -- A loop that depends on another around it has no stage of its own.
  local part = next(outer) and { class = "union", inputs = { variable } }
    or { class = "iterate", inputs = list_variables(variable, {}, {}) }
  part.name, part.settings = "iterate", { max_rounds = rounds or MOST_ROUNDS }
  flows.new_part(start.flow, part).loops = outer
  return flows.collection(part)
end
