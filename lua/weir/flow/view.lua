-- Reading a collection: once, or for as long as it changes.
local audience = require "weir.flow.audience"
local changes = require "weir.flow.changes"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local flows = require "weir.flow.class"
local running = require "weir.flow.running"
local selector = require "weir.stream.selector"
local sort_keys = require "weir.relation.sort_keys"
local transactions = require "weir.flow.transaction"

---@class weir.Collection
local Collection = flows.Collection

---A collection's rows, kept up to date until it is closed. It is to-be-closed.
---@class weir.View
local View = {}
local metatable = { __index = View, __name = "weir.View" }

---What a transaction did to one row.
---@class weir.Change
---@field row any
---@field delta integer How many times it came, or if negative went.
---@field index? integer In a view with `order`: where to insert or remove it that often, after the changes before it.

---@class weir.ViewOptions
---@field by? weir.Keys Lets the rows of one key be read and watched by themselves.
---@field order? weir.Order Keeps the rows sorted. Ties fall to their content.

-- A key that no script can name.
local STATE = {}

local check_view = check.instance("a view", metatable)

---@param caller string
---@param view weir.View
---@param key? any
---@return weir.private.Part
local function open_part(caller, view, key)
  local part = check_view(caller, "self", view)[STATE]
  local by = part.settings.by
  if not part.node then
    errors.usage(caller, "the view is closed")
  elseif key ~= nil and not by then
    errors.usage(caller, 'a key needs a view with `by`, as in view { by = "owner" }')
  elseif key ~= nil and by[2] and not (core.is_sequence(key) and #key == #by) then
    errors.usage(caller, "the view has %d keys, so the key must be an array of as many values", #by)
  end
  return part
end

---@param caller string
---@param collection weir.Collection
---@param options {by?: weir.Selector[], order?: weir.private.Order[]}
---@return weir.View
local function attach(caller, collection, options)
  local input = flows.part_of(caller, collection)
  if next(input.loops) then
    errors.usage(caller, "a collection inside iterate's function cannot be read; read the result of iterate")
  end
  local part = { name = "view", class = "view", inputs = { input }, audiences = {} }
  part.settings = { by = options.by and flows.selectors(part, input, options.by) }
  if options.order then
    flows.set_order(part, input, options.order)
  end
  running.attach(flows.new_part(input.flow, part))
  return setmetatable({ [STATE] = part }, metatable)
end

local view_options = {
  by = function(caller, name, keys)
    local list = selector.check_keys(caller, name, keys)
    return list[1] and list or errors.usage(caller, "`by` needs at least one selector")
  end,
  order = function(caller, _, order)
    return sort_keys.check(caller, { order }, false)
  end,
}

---Starts the stages that this collection needs, and holds its rows.
---@param options? weir.ViewOptions
---@return weir.View
function Collection:view(options)
  -- Programs from before there were options may pass any value, which is ignored.
  return attach("view", self, check.options("view", type(options) == "table" and options or nil, view_options))
end

---The rows now, each as often as its count. It leaves nothing attached.
---@return any[]
function Collection:collect()
  local view <close> = attach("collect", self, {})
  return view:rows()
end

---The rows, each as often as its count, in the view's `order`. Without one, all those of `top` and
---`bottom` are by `per` and rank.
---@param key? any Only those with this key. An array, for a `by` of several selectors.
---@return any[]
function View:rows(key)
  local part = open_part("rows", self, key)
  return part.flow.graph:rows(part.node, key)
end

---A page of `rows(key)` in a view with `order`: those from `first` to `last`, as far as there are any.
---@param first integer From 1.
---@param last integer
---@param key? any
---@return any[]
function View:slice(first, last, key)
  local part = open_part("slice", self, key)
  if not part.settings.order then
    errors.usage("slice", 'this needs a view with `order`, as in view { order = "name" }')
  end
  first, last = check.positive_count("slice", "the first place", first), check.count("slice", "the last place", last)
  return part.flow.graph:rows(part.node, key, first, last)
end

---How often it holds this row; or without one, how many rows it holds.
---@param row? any
---@return integer
function View:count(row)
  local part = open_part("count", self)
  return part.flow.graph:count(part.node, row)
end

---A row of an inlet.
---@class weir.Witness
---@field inlet weir.Inlet
---@field row any

---Inlet rows that suffice to derive this row: a shortest derivation, or all members of a group, each row
---once. The first question after a change runs the view's query again, and holds all the rows of its
---stages until the next change.
---@param row any
---@return weir.Witness[]? witnesses Nil if the view lacks the row.
function View:why(row)
  local part = open_part("why", self)
  if row == nil then
    errors.usage("why", "nil is not an item")
  end
  local witnesses, err = flows.try(part.flow, "why", part.node, row)
  return witnesses ~= true and (witnesses or error(err, 0)) or nil
end

---Stops the stages that only it needed, and frees what they held. It can be repeated.
function View:close()
  local part = check_view("close", "self", self)[STATE]
  if part.node then
    flows.check_idle(part.flow)
    audience.dismiss(part.audiences)
    running.detach(part)
  end
end
metatable.__close = View.close

---@param part weir.private.Part
---@param key any
---@param subscriber weir.private.Subscriber
---@return fun() unsubscribe
local function subscribe(part, key, subscriber)
  local graph = part.flow.graph
  local rows, watch = graph:as_changes(part.node, key), key ~= nil and graph:watch(part.node, key)
  local unsubscribe = audience.join(part.audiences, watch or 0, subscriber, watch and function()
    graph:unwatch(part.node, watch)
  end or nil)
  if rows[1] then
    transactions.tell(part.flow, { subscriber, rows })
  end
  return unsubscribe
end

---Calls `f` with the current rows, if there are any, and then once for each transaction that changes
---the view: after every view is up to date, consolidated, removals first. `f` cannot wait. A change
---that it makes is the next transaction, and an error that it raises goes to the `log`.
---@param f fun(changes: weir.Change[])
---@param key? any Only for the rows with this key.
---@return fun() unsubscribe
function View:subscribe(f, key)
  return subscribe(open_part("subscribe", self, key), key, { tell = check.callable("subscribe", "the argument", f) })
end

---What a subscriber would be told, as a stream that ends when the view is closed. For a slow consumer
---the batches are consolidated, so it holds at most the difference from what that has seen.
---@param key? any Only for the rows with this key.
---@return weir.Stream
function View:changes(key)
  local part = open_part("changes", self, key)
  return changes.of(part, part.flow.graph:copy(key), subscribe)
end

---@param view weir.View
---@return string
function metatable.__tostring(view)
  return view[STATE].node and ("weir.View (%d rows)"):format(view:count()) or "weir.View (closed)"
end
