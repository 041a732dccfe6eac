-- The keys that give an order, and weir.desc.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local selector = require "weir.stream.selector"
---@class weir
local weir = require "weir.api"

local sort_keys = {}

---A selector in reverse order.
---@class weir.Descending

---@alias weir.Order weir.Selector|weir.Descending|(weir.Selector|weir.Descending)[]

---@class weir.private.Order
---@field selector? weir.Selector Without one, the item itself.
---@field descending boolean

local SELECTOR = {}
local descending = { __name = "weir.Descending" }

---@param key weir.Descending
---@return string
function descending.__tostring(key)
  return ("weir.desc(%s)"):format(key[SELECTOR] and check.describe(key[SELECTOR]) or "")
end

---Reverses a key of `sort_by`, `top` or `bottom`. Nulls still come last.
---@param sel? weir.Selector Without one, the item itself.
---@return weir.Descending
function weir.desc(sel)
  return setmetatable({ [SELECTOR] = sel ~= nil and selector.check("desc", "the selector", sel) or nil }, descending)
end

---@param caller string
---@param keys table Selectors, reversed ones and lists of both; none stands for the item itself.
---@param reversed boolean
---@return weir.private.Order[]
function sort_keys.check(caller, keys, reversed)
  local orders = {}
  for i = 1, keys.n or #keys do
    local is_list = getmetatable(keys[i]) == nil and core.is_sequence(keys[i])
    for _, key in ipairs(is_list and keys[i] or { keys[i] or false }) do
      if key and getmetatable(key) == descending then
        orders[#orders + 1] = { selector = key[SELECTOR], descending = not reversed }
      else
        orders[#orders + 1] = { selector = selector.check(caller, "a key", key or keys[i]), descending = reversed }
      end
    end
  end
  orders[1] = orders[1] or { descending = reversed }
  for i = 1, #orders - 1 do
    if not orders[i].selector then
      errors.usage(caller, "weir.desc() without a selector can only be the last key")
    end
  end
  return orders
end

local MOST_KEYS = 32

---@param caller string
---@param orders weir.private.Order[]
---@param selectors weir.Selector[] Gains theirs. Its first stands in for the item itself.
---@return integer descending A bit for each.
function sort_keys.add_selectors(caller, orders, selectors)
  local bits = 0
  if #orders > MOST_KEYS then
    errors.usage(caller, "by has more than %d keys", MOST_KEYS)
  end
  for i, order in ipairs(orders) do
    selectors[#selectors + 1], bits = order.selector or selectors[1], bits | (order.descending and 1 or 0) << i - 1
  end
  return bits
end

return sort_keys
