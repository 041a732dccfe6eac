-- Decides which steps run on batches, and makes their kernels.

local config = require "weir.config"
local core = require "weir.core"
local errors = require "weir.errors"
local selector = require "weir.stream.selector"

---A step in one run.
---@class weir.private.StepNode: weir.private.Step, weir.private.Node
---@field call function
---@field kernel? userdata
---@field reason? string Why a callback has no kernel.
---@field reads? string[] The only fields that such a callback reads; see csrc/stream/steps/sieve.c.

local lifting = {}

---@param callback function
---@param role string
---@param lua_between_items boolean
---@return userdata?
---@return string?
local function lift(callback, role, lua_between_items)
  if not config.lift then
    return nil, "lifting is turned off"
  end
  return core.lift(callback, role, lua_between_items)
end

---@param step weir.private.StepNode
---@return string[]?
local function fields_read(step)
  if config.lift and (step.role == "filter" or step.role == "tap") then
    local is_lua, dump = pcall(string.dump, step.callback)
    return is_lua and core.fields_read(dump) or nil
  end
end

---Gives a step its `call`, and its kernel if it can have one.
---@param step weir.private.StepNode
---@param batches boolean Whether batches may reach it.
---@param columns_known boolean
---@param lua_between_items boolean
function lifting.prepare(step, batches, columns_known, lua_between_items)
  local kernel
  if step.field then
    step.call = selector.reader(step.name, step.field, columns_known)
    step.check_sample = selector.check_sample
    kernel = batches and core.field_kernel(step.field, columns_known)
  elseif step.build then
    step.call, kernel = step.build(columns_known)
  else
    step.call, step.reason = errors.traced(step.callback), "its items come from Lua"
    if batches then
      kernel, step.reason = lift(step.callback, step.role, lua_between_items)
    end
  end
  step.kernel = batches and kernel or nil
  step.reads = batches and not kernel and step.callback and fields_read(step) or nil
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

---A stage gets its keys with the item, so all of them come from kernels or none does.
---@param steps weir.private.StepNode[] Those of one stage.
function lifting.keep_keys_together(steps)
  local last = steps[#steps]
  for _, step in ipairs(last and not last.kernel and steps or {}) do
    if step.role == "key" and step.kernel then
      step.kernel, step.reason = nil, "another selector of the stage runs in Lua"
    end
  end
end

return lifting
