-- The collections that code changes.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local flows = require "weir.flow.class"
local run = require "weir.stream.run"
local running = require "weir.flow.running"
local scopes = require "weir.task.scope"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"
local transactions = require "weir.flow.transaction"

---@class weir.Flow
local Flow = flows.Flow

---A collection that code changes. Outside a transaction, each call is one.
---@class weir.Inlet: weir.Collection
local Inlet = setmetatable({}, { __index = flows.Collection })
local metatable = { __index = Inlet, __name = "weir.Inlet" }

-- As csrc/flow/stages.h numbers them.
local INSERT, REMOVE, UPSERT, DELETE, CLEAR = 0, 1, 2, 3, 4

local PART, change = flows.PART, transactions.change
local check_inlet = check.instance("an inlet", metatable)

---@param caller string
---@param inlet weir.Inlet
---@param value any
---@return weir.private.Part
local function part_of(caller, inlet, value)
  if getmetatable(inlet) ~= metatable then
    check_inlet(caller, "self", inlet)
  elseif value == nil then
    errors.usage(caller, "nil is not an item")
  end
  return inlet[PART]
end

---@param caller string
---@param inlet weir.Inlet
---@param value any
---@return weir.private.Part
local function keyed_part_of(caller, inlet, value)
  local part = part_of(caller, inlet, value)
  if not part.settings.key then
    errors.usage(caller, 'this needs an inlet with a key, as in flow:inlet { key = "id" }')
  end
  return part
end

local check_count = check.that("a whole number, 0 or more", function(value)
  return type(value) == "number" and math.tointeger(value) and value >= 0
end)

---@param caller string
---@param part weir.private.Part
---@param operation integer
---@param row any
---@param count any
local function change_by(caller, part, operation, row, count)
  if check_count(caller, "the count", count) > 0 then
    change(part, operation, row, math.tointeger(count) --[[@as integer]])
  end
end

---Adds a copy of the row. With a key, one that is there already raises.
---@param row any
---@param count? integer How many times: 1.
function Inlet:insert(row, count)
  if count == nil then
    return change(part_of("insert", self, row), INSERT, row, 1)
  end
  change_by("insert", part_of("insert", self, row), INSERT, row, count)
end

---Takes out a row with this content, as it was stored. One that is not there raises.
---@param row any
---@param count? integer How many times: 1.
function Inlet:remove(row, count)
  if count == nil then
    return change(part_of("remove", self, row), REMOVE, row, 1)
  end
  change_by("remove", part_of("remove", self, row), REMOVE, row, count)
end

---Adds the row, in place of any that has its key.
---@param row any
function Inlet:upsert(row)
  change(keyed_part_of("upsert", self, row), UPSERT, row, 1)
end

---Takes out the row with this key. One that is not there raises.
---@param key any An array, for a key of several selectors.
function Inlet:delete(key)
  change(keyed_part_of("delete", self, key), DELETE, key, 1)
end

---A copy of the committed row with this key, or nil.
---@param key any An array, for a key of several selectors.
---@return any
function Inlet:get(key)
  local part = keyed_part_of("get", self, key)
  return (part.flow.graph:get(part.node, key))
end

---@param caller string
---@param inlet weir.Inlet
---@param stream weir.Stream
---@return integer
local function load(caller, inlet, stream)
  local part = part_of(caller, inlet, true)
  streams.check(caller, "the argument", stream)
  return transactions.run(part.flow, function()
    if caller == "replace" then
      change(part, CLEAR, true, 0)
    end
    part.flow.graph:measure() -- raises inside one of the flow's callbacks
    local staging = scopes.find(part.flow)
    return run.into(stream, { name = caller, class = core.stages.load, inlet = part.node, staging = staging })
  end)
end

---Inserts the items of a stream in one transaction, and returns their count.
---@param stream weir.Stream
---@return integer
function Inlet:load(stream)
  return load("load", self, stream)
end

---As `load`, in place of all that it holds. Only the difference travels on.
---@param stream weir.Stream
---@return integer
function Inlet:replace(stream)
  return load("replace", self, stream)
end

---@param inlet weir.Inlet
---@return string
function metatable.__tostring(inlet)
  local part = inlet[PART]
  return ("weir.Inlet (%d different rows)"):format((part.flow.graph:measure(part.node)))
end

---A new collection that code changes. It holds its rows.
---@param options? {key?: weir.Keys} With a key, no two rows have the same.
---@return weir.Inlet
function Flow:inlet(options)
  local flow = flows.state_of("inlet", self)
  local keys = check.options("inlet", options, { key = selector.check_keys }).key
  local part = flows.new_part(flow, { name = "inlet", class = "inlet", inputs = {} })
  if keys and #keys == 0 then
    errors.usage("inlet", "the key needs at least one selector")
  end
  part.settings.key = keys and flows.selectors(part, part, keys)
  part.fields = nil -- a row without its key raises
  running.attach(part)
  return setmetatable({ [PART] = part }, metatable)
end
