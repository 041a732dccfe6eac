-- Batches through a crew's queue. A loan travels as one item, and its run waits until each consumer has
-- given it back; see csrc/stream/waiting/loan.h. That is done only where no Lua code can tell it from items
-- that go one by one, or where what it can tell, the order among tasks, is not fixed anyway.
local core = require "weir.core"
local plan = require "weir.stream.plan"
local run = require "weir.stream.run"
local scheduler = require "weir.task.scheduler"

---@class weir.private.Loan
---@field refuse fun(loan: weir.private.Loan)

---@class weir.private.Terms
---@field lua_follows? boolean Whether the consumer may run Lua code between two items.
---@field lends "never"|"always"|"ahead" "ahead" is for an input that must be free to run ahead.
---@field keeps_turns? boolean Whether a short stream is to take turns with others, item by item.

local lending = {}

-- A stream that is longer may pause, after which the order among tasks is a matter of timing.
local SHORT_STREAM = 1024

---Whether nobody can tell how far the nodes have read, or when.
---@param nodes weir.private.Node[]
---@return boolean
local function are_inert(nodes)
  for _, node in ipairs(nodes) do
    if plan.runs_lua(node) or node.detached or node.inputs or node.name == "finally" then
      return false
    end
  end
  return nodes[1].at_hand or false
end

---A run that closes when its variable does; or while its batch is lent, when the crew is joined.
---@param crew weir.private.Crew
---@param running weir.private.Run
---@param loan weir.private.Loan
---@return table
local function guard(crew, running, loan)
  return setmetatable({}, {
    __close = function(_, err)
      if crew.lent[loan] then
        table.insert(crew.unclosed, { running = running, loan = loan, err = err })
      else
        running:close(err)
      end
    end,
  })
end

---As `Crew:read` of one of the stage's inputs, but `deliver` may get loans and parcels.
---@param crew weir.private.Crew
---@param stream weir.Stream
---@param terms weir.private.Terms
---@param has_room? fun(crew: weir.private.Crew): any
---@param deliver fun(item: any): any
---@return any result
function lending.read(crew, stream, terms, has_room, deliver)
  local loan = core.new_loan((terms.keeps_turns or terms.lua_follows) and SHORT_STREAM or 0)
  local nodes = run.plan_input(stream, crew.node, terms.lua_follows or false)
  local must_keep_up = terms.lends == "ahead" and not are_inert(nodes)
  if terms.lends == "never" or must_keep_up and terms.lua_follows then
    loan:refuse()
  end
  local running = run.open_planned(nodes, crew.node, { class = core.stages.lender, loan = loan })
  local _ <close> = guard(crew, running, loan)
  local function is_back()
    return not crew.lent[loan]
  end
  while true do
    if has_room then
      crew:wait_until(has_room)
    end
    scheduler.check_cancelled()
    local item, result = running:next()
    if item == nil then
      return result
    elseif rawequal(item, loan) then
      scheduler.check_cancelled() -- the consumer may have gone, and would never give it back
      local instant = scheduler.instant()
      crew.lent[loan] = 1
      deliver(loan)
      crew:wait_until(is_back)
      if must_keep_up and scheduler.instant() ~= instant then
        loan:refuse() -- the consumer has had to wait for something else
      end
    else
      deliver(item)
    end
  end
end

---As `Crew:pump`, in that way.
---@param crew weir.private.Crew
---@param stream weir.Stream
---@param terms weir.private.Terms
---@param has_room? fun(crew: weir.private.Crew): any
---@param deliver fun(item: any): any
---@param on_done? fun(): any
function lending.pump(crew, stream, terms, has_room, deliver, on_done)
  crew.ignores_consumer = true
  crew:spawn(function()
    crew:conclude(true, lending.read(crew, stream, terms, has_room, deliver))
    return on_done and on_done()
  end)
end

return lending
