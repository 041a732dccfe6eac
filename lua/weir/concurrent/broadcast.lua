-- One run for several consumers. It asks for an item when one of them is waiting, and all have taken
-- the last. Each gets its own copy of a row that weir read.
local Crew = require "weir.concurrent.crew"
local core = require "weir.core"
local lending = require "weir.concurrent.lending"
local scheduler = require "weir.task.scheduler"
local wait = require "weir.task.wait"

---@class weir.private.Member
---@field items weir.private.Queue
---@field line weir.private.Line
---@field loan? weir.private.Loan The one that it has taken.
---@field node? weir.private.Node Of the run that reads it, if that may be lent batches.

---@class weir.private.Broadcast
---@field crew weir.private.Crew
---@field members weir.private.Member[]
---@field recent weir.private.Queue The last items, for newcomers; at least one.
---@field replay integer
---@field sent_in? integer The instant of the last item.
local Broadcast = {}
Broadcast.__index = Broadcast

---@return boolean
function Broadcast:is_wanted()
  local is_awaited = false
  for _, member in ipairs(self.members) do
    if #member.items > 0 then
      return false
    end
    is_awaited = is_awaited or member.line:first() ~= nil
  end
  return is_awaited
end

---@param item any
function Broadcast:send(item)
  self.sent_in = scheduler.instant()
  self.recent:put(item)
  if self.crew.lent[item] then
    self.crew.lent[item] = #self.members > 0 and #self.members or nil
  end
  for _, member in ipairs(self.members) do
    member.items:put(item)
    member.line:serve()
  end
end

---A newcomer gets the items to replay; without any, an item that was sent in this very instant.
---@return weir.private.Member
function Broadcast:join()
  local member = { items = core.new_queue(), line = wait.line() }
  for _ = 1, (self.replay > 0 or self.sent_in == scheduler.instant()) and #self.recent or 0 do
    local item = self.recent:take()
    self.recent:put(item)
    member.items:put(item)
  end
  self.members[#self.members + 1] = member
  return member
end

---@param member weir.private.Member
---@return boolean was_last
function Broadcast:leave(member)
  for i, other in ipairs(self.members) do
    if other == member then
      table.remove(self.members, i)
      if self.crew.lent[member.items:peek()] then
        self.crew:give_back(member.items:take())
      end
      self.crew.producers:serve_all()
      return #self.members == 0
    end
  end
  return false
end

---For when the member's run is done with its last item.
---@param member weir.private.Member
function Broadcast:give_back(member)
  self.crew:give_back(member.loan)
  member.loan = nil
end

---@param member weir.private.Member
---@return any
---@return any
function Broadcast:next(member)
  local crew = self.crew
  self:give_back(member)
  while #member.items == 0 and not crew.has_ended do
    crew.producers:serve_all()
    member.line:wait("an item from " .. crew.node.name)
  end
  if #member.items > 0 then
    crew.producers:serve_all()
    local item = member.items:take()
    member.loan = crew.lent[item] and item
    return item
  elseif crew.has_failed then
    crew.is_told = true
    error(crew.outcome, 0)
  end
  return nil, crew.outcome
end

---Batches would let one member run ahead of another, so they are lent only if none runs Lua code.
---@return weir.private.Terms
function Broadcast:terms()
  for _, member in ipairs(self.members) do
    if not member.node or member.node.lua_follows then
      return { lends = "never", lua_follows = true }
    end
  end
  return { lends = "always", lua_follows = false }
end

---@param node weir.private.Node The stage that owns the run.
---@param replay integer
---@param before? fun() Is called in the run's task, before it begins.
---@return weir.private.Broadcast
function Broadcast.start(node, replay, before)
  local crew = Crew.new(node)
  local broadcast = setmetatable({ crew = crew, members = {}, replay = replay }, Broadcast)
  broadcast.recent = core.new_queue(math.max(replay, 1), "drop_oldest")
  function crew.on_end()
    for _, member in ipairs(broadcast.members) do
      member.line:serve()
    end
  end
  local function is_wanted()
    return broadcast:is_wanted()
  end
  local function wait_for_members()
    if before then
      before()
    end
    crew:wait_until(is_wanted)
  end
  crew:spawn(function()
    pcall(wait_for_members) -- a run that is cancelled meanwhile is still opened, and closed
    crew:conclude(true, lending.read(crew, node.inputs[1], broadcast:terms(), is_wanted, function(item)
      broadcast:send(item)
    end))
  end)
  return broadcast
end

return Broadcast
