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

---@class weir
local weir = require "weir.api"

---@class weir.Flow
local Flow = flows.Flow

---A collection that code changes. Outside a transaction, each call is one.
---@class weir.Inlet: weir.Collection
---@field name? string As it was given.
local Inlet = setmetatable({}, { __index = flows.Collection })
local metatable = { __index = Inlet, __name = "weir.Inlet" }

-- As csrc/flow/inlet.h numbers them.
local INSERT, REMOVE, UPSERT, DELETE, UPDATE, CLEAR, CLOSE, NONE = 0, 1, 2, 3, 4, 5, 6, 7

local PART, change = flows.PART, transactions.change
local check_inlet = check.instance("an inlet", metatable)

---@param caller string
---@param inlet weir.Inlet
---@param value any
---@return weir.private.Part
local function part_of(caller, inlet, value)
  local part = (getmetatable(inlet) == metatable and inlet or check_inlet(caller, "self", inlet))[PART]
  if value == nil then
    errors.usage(caller, "nil is not an item")
  elseif part.is_closed or not part.node then
    errors.usage(caller, "the %s is closed", part.is_closed and "inlet" or "flow")
  end
  return part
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

local check_delta = check.that("a whole number", function(value)
  return type(value) == "number" and math.tointeger(value) and value > math.mininteger
end)

---Inserts the row `delta` times, or if that is negative removes it.
---@param row any
---@param delta integer
function Inlet:change(row, delta)
  local part = part_of("change", self, row)
  check_delta("change", "the delta", delta)
  change_by("change", part, delta < 0 and REMOVE or INSERT, row, math.abs(delta))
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

---Replaces the row with this key by what `f` makes of it. `f` runs at the commit and sees all changes
---before it, so no update is lost. As a callback of the flow, it can neither wait nor use the flow.
---@param key any An array, for a key of several selectors.
---@param f fun(row: any): any Gets nil if there is no row, and returns nil to have none. It must keep the key.
function Inlet:update(key, f)
  change(keyed_part_of("update", self, key), UPDATE, key, check.callable("update", "the second argument", f))
end

---A copy of the committed row with this key, or nil.
---@param key any An array, for a key of several selectors.
---@return any
function Inlet:get(key)
  local part = keyed_part_of("get", self, key)
  return (part.flow.graph:get(part.node, key))
end

local check_array = check.that("a stream or an array", core.is_sequence)

---@param caller string
---@param inlet weir.Inlet
---@param items weir.Stream|any[]
---@return integer
local function load(caller, inlet, items)
  local part = part_of(caller, inlet, true)
  local stream = streams.is(items) and items or weir.from(check_array(caller, "the argument", items))
  return transactions.run(part.flow, function()
    change(part, caller == "replace" and CLEAR or NONE, true, 0)
    local staging = scopes.find(part.flow)
    return run.into(stream, { name = caller, class = core.stages.load, inlet = part.node, staging = staging })
  end)
end

---Inserts the items of a stream or an array in one transaction, and returns their count.
---@param items weir.Stream|any[]
---@return integer
function Inlet:load(items)
  return load("load", self, items)
end

---As `load`, in place of all that it holds. Only the difference travels on.
---@param items weir.Stream|any[]
---@return integer
function Inlet:replace(items)
  return load("replace", self, items)
end

---Takes out its rows, also from the flow's file, and frees it. From that commit on it is an empty collection
---that refuses changes, and its name is free. It can be repeated.
function Inlet:close()
  local part = check_inlet("close", "self", self)[PART]
  if part.node and not part.is_closed then
    change(part, CLOSE, true, 0)
  end
end

---@param inlet weir.Inlet
---@return string
function metatable.__tostring(inlet)
  local part = inlet[PART]
  local is_open = part.node and not part.is_closed
  local state = is_open and part.flow.graph:measure(part.node) .. " different rows" or "closed"
  return ("weir.Inlet%s (%s)"):format(part.detail and " " .. check.describe(part.detail) or "", state)
end

---What is told when the closing of an inlet has been committed.
---@param part weir.private.Part
---@return weir.private.Subscriber
local function closer_of(part)
  local function tell()
    part.is_closed = true
    if part.detail then
      part.flow.named[part.detail] = nil
    end
    if part.users == 0 then
      running.detach(part)
    end
  end
  return { tell = tell, is_early = true }
end

---@class weir.InletOptions
---@field key? weir.Keys No two rows have the same.
---@field name? string No other open inlet of the flow has the same. In a flow with a `path`, it is kept there.

---A new collection that code changes. It holds its rows.
---@param options? weir.InletOptions
---@return weir.Inlet
function Flow:inlet(options)
  local flow = flows.state_of("inlet", self)
  local given = check.options("inlet", options, { key = selector.check_keys, name = check.string })
  local keys, name = given.key, given.name
  flows.check_idle(flow)
  if keys and #keys == 0 then
    errors.usage("inlet", "the key needs at least one selector")
  elseif flow.named[name] then
    errors.usage("inlet", "the flow has an inlet named %s already", check.describe(name))
  end
  local part = flows.new_part(flow, { name = "inlet", class = "inlet", inputs = {}, detail = name })
  part.settings.key = keys and flows.selectors(part, part, keys)
  part.fields = nil -- a row without its key raises
  part.inlet, part.closer = setmetatable({ [PART] = part, name = name }, metatable), closer_of(part)
  part.settings.is_stored = flow.storage and name and true
  running.attach(part)
  if part.settings.is_stored then
    local restored, err = pcall(flow.storage.restore, flow.storage, part, name)
    if not restored then
      running.detach(part)
      error(err, 0)
    end
  end
  if name then
    flow.named[name] = part
  end
  return part.inlet
end
