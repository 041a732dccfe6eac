-- A time and its timers, in a heap. Timers that tie fire in the order made.
local core = require "weir.core"

---@class weir.private.Timer
---@field at number
---@field order integer
---@field place? integer In the heap, until it fires or is cancelled.
---@field fire fun(argument: any) Neither waits nor raises.
---@field argument any

---@class weir.private.Clock
---@field time? number Of a virtual clock.
---@field timers weir.private.Timer[]
---@field made integer
local Clock = {}
Clock.__index = Clock

---@param is_virtual boolean
---@return weir.private.Clock
function Clock.new(is_virtual)
  return setmetatable({ time = is_virtual and 0 or nil, timers = {}, made = 0 }, Clock)
end

---@return number
function Clock:now()
  return self.time or core.now()
end

---@param a weir.private.Timer
---@param b weir.private.Timer
---@return boolean
local function is_before(a, b)
  return a.at < b.at or a.at == b.at and a.order < b.order
end

---Puts a timer where it belongs, starting from a free place.
---@param timers weir.private.Timer[]
---@param timer weir.private.Timer
---@param place integer
local function settle(timers, timer, place)
  while true do
    local other = place // 2
    if other == 0 or not is_before(timer, timers[other]) then
      other = 2 * place
      other = timers[other + 1] and is_before(timers[other + 1], timers[other]) and other + 1 or other
      if not (timers[other] and is_before(timers[other], timer)) then
        break
      end
    end
    timers[place], timers[other].place, place = timers[other], place, other
    timers[place] = timer
  end
  timers[place], timer.place = timer, place
end

---@param at number An infinite time never comes.
---@param fire fun(argument: any)
---@param argument any
---@return weir.private.Timer
function Clock:at(at, fire, argument)
  self.made = self.made + 1
  local timer = { at = at, order = self.made, fire = fire, argument = argument, place = nil }
  if at < math.huge then
    settle(self.timers, timer, #self.timers + 1)
  end
  return timer
end

---@param timer? weir.private.Timer
function Clock:cancel(timer)
  local timers = self.timers
  if timer and timer.place then
    local last = table.remove(timers)
    if last ~= timer then
      settle(timers, last, timer.place)
    end
    timer.place = nil
  end
end

---Fires the first timer, to whose time a virtual clock jumps.
function Clock:fire_first()
  local timer = self.timers[1]
  self:cancel(timer)
  if self.time and timer.at > self.time then
    self.time = timer.at
  end
  timer.fire(timer.argument)
end

---@return boolean any
function Clock:fire_due()
  local now, any = self.timers[1] and self:now(), false
  while self.timers[1] and self.timers[1].at <= now do
    self:fire_first()
    any = true
  end
  return any
end

return Clock
