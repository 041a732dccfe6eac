-- Chooses the way in which each step runs: as a kernel, by a call on a narrow row, or on Lua items.

local config = require "weir.config"
local core = require "weir.core"
local errors = require "weir.errors"
local selector = require "weir.stream.selector"

---What a function does with its item; see csrc/lift/effects.h and csrc/stream/steps/narrow.h.
---@class weir.private.Effects
---@field obstacle? string Why it needs a whole row.
---@field fields? (string|integer)[] Or else those that it uses, the written ones first.
---@field is_guarded boolean It holds only while the helpers that get the item stay the same.
---@field written integer
---@field returns_item boolean
---@field returns_other boolean Something that is neither the item nor a constant.
---@field returns_kept boolean A new table that Lua may still refer to, or that is no record.
---@field record? string[] The keys of its result, if that is always a new record.

---A step in one run.
---@class weir.private.StepNode: weir.private.Step, weir.private.Node
---@field call function
---@field kernel? userdata
---@field reason? string Why a callback has no kernel.
---@field effects? weir.private.Effects
---@field narrow? weir.private.Effects The same, if it may be called on lanes.
---@field gets_scalars? boolean
---@field owner weir.private.Node

---What is known of the items that reach a step.
---@class weir.private.Supply
---@field batches boolean They may be lanes of batches.
---@field scalars boolean None is a table.
---@field flat? boolean No cell of theirs is a table.
---@field added? table<string|integer, true> If all have their source's columns, the only others that they may have.

local lifting = {}

local makes_item = { map = true, filter_map = true, flat_map = true }

---@return string?
local function ban()
  return not config.lift and "lifting is turned off" or core.has_hook() and "a debug hook is set" or nil
end

---@param callback function
---@param role string
---@param lua_between_items boolean
---@return userdata? kernel
---@return string outcome What it gives ("same", "scalars" or "tables"), or else why there is no kernel.
local function lift(callback, role, lua_between_items)
  local reason = ban()
  if reason then
    return nil, reason
  end
  return core.lift(callback, role, lua_between_items)
end

lifting.lift = lift

---@param step weir.private.StepNode
---@param added table<string|integer, true>
---@return table<string|integer, true>?
local function added_after(step, added)
  local effects = assert(step.effects)
  local keeps_row = effects.returns_item and not effects.returns_other and step.role ~= "flat_map"
  if makes_item[step.role] and not (keeps_row and effects.fields) then
    return nil
  end
  local more = {}
  for name in pairs(added) do
    more[name] = true
  end
  for i = 1, effects.written do
    more[effects.fields[i]] = true
  end
  return more
end

---Whether lanes may go on after a narrow call.
---@param step weir.private.StepNode
---@return boolean
local function keeps_lanes(step)
  local narrow = step.narrow
  if not narrow or narrow.obstacle and not step.gets_scalars then
    return false
  end
  return not makes_item[step.role] or step.role ~= "flat_map" and not narrow.returns_kept
end

---@param step weir.private.StepNode
---@param supply weir.private.Supply
---@param lua_between_items boolean
local function prepare_callback(step, supply, lua_between_items)
  step.call, step.reason, step.gets_scalars = errors.traced(step.callback), "its items come from Lua", supply.scalars
  step.kernel, step.narrow = nil, nil
  local outcome
  if supply.batches or supply.added then
    step.effects = step.effects or core.effects(step.callback)
  end
  if supply.batches then
    step.kernel, outcome = lift(step.callback, step.role, lua_between_items)
    step.reason, step.narrow = not step.kernel and outcome or nil, not ban() and step.effects or nil
  end
  supply.added = supply.added and added_after(step, supply.added)
  supply.flat = supply.flat and supply.added and not makes_item[step.role] and step.effects.fields ~= nil
    and step.effects.written == 0
  supply.batches = step.kernel ~= nil or keeps_lanes(step)
  if step.kernel and outcome ~= "same" then
    supply.scalars = outcome == "scalars"
  elseif not step.kernel and makes_item[step.role] then
    supply.scalars = supply.scalars and step.effects ~= nil and not step.effects.returns_other
  end
end

---Gives a step its `call` and its better ways, and makes `supply` that of the next step.
---@param step weir.private.StepNode
---@param supply weir.private.Supply
---@param lua_between_items boolean
function lifting.prepare(step, supply, lua_between_items)
  if step.callback then
    return prepare_callback(step, supply, lua_between_items)
  end
  local kernel
  if step.field then
    local is_required = supply.added ~= nil and not supply.added[step.field]
    step.call, step.check_sample = selector.reader(step.name, step.field, is_required), selector.check_sample
    step.may_be_added = supply.added ~= nil and not is_required
    kernel = supply.batches and core.field_kernel(step.field, is_required)
  else
    step.call, kernel = step.build(supply.added ~= nil and next(supply.added) == nil, step.owner, supply.flat)
    supply.flat = supply.flat and (step.role ~= "map" or step.reshaping ~= nil and step.name ~= "unflatten")
    supply.added = (step.role ~= "map" or supply.added and next(supply.added) == nil) and supply.added or nil
    supply.scalars = supply.scalars and step.role ~= "map"
  end
  step.kernel = supply.batches and kernel or nil
  supply.batches = step.kernel ~= nil
end

---Lets a `reduce` fold batches in C, if its function can be lifted.
---@param node weir.private.Node
function lifting.prepare_fold(node)
  node.kernel, node.reason = nil, "its items come from Lua"
  if node.gets_batches then
    node.kernel, node.reason = lift(node.call, "fold", false)
  end
  node.class = node.kernel and core.stages.lifted_reduce or core.stages.reduce
  node.calls_lua = not (node.kernel and core.basic_types_are_plain())
end

---The function of a `weir.fold` in one run.
---@class weir.private.Fold
---@field callback function
---@field call function Takes nil for a group's first accumulator.
---@field init any
---@field kernel? userdata
---@field reason? string

---Lifts the folds of a `group_by`: all or none, since one that Lua runs could change what the others read.
---@param node weir.private.Node
function lifting.prepare_group_folds(node)
  local folds, are_lifted = node.make_folds(node), true
  for _, fold in ipairs(folds) do
    fold.reason = "its items come from Lua"
    if type(fold.init) ~= "number" and type(fold.init) ~= "boolean" then
      fold.reason = "it starts from neither a number nor a boolean"
    elseif node.gets_batches then
      fold.kernel, fold.reason = lift(fold.callback, "fold", false)
    end
    are_lifted = are_lifted and fold.kernel ~= nil
  end
  for _, fold in ipairs(are_lifted and {} or folds) do
    fold.kernel, fold.reason = nil, fold.kernel and "another fold of the stage runs in Lua" or fold.reason
  end
  node.folds, node.calls_lua = folds, folds[1] ~= nil and not (are_lifted and core.basic_types_are_plain())
end

return lifting
