-- Who is told of changes, and the telling. csrc/bind/graph_news.c makes the news.
local config = require "weir.config"

---@class weir.private.Subscriber
---@field tell? fun(news: any) Nil once it has gone.
---@field is_early? boolean It runs no code of the user's, and is told before any that does.
---@field on_close? fun() The view is about to close.

---Lists of subscribers, each under the number of what it watches; 0 is for everything.
---@alias weir.private.Audiences table<integer, {gone: integer, [integer]: weir.private.Subscriber}>

local audience = {}

---Subscribers that have gone stay in the list until they are half of it.
---@param audiences weir.private.Audiences
---@param watch integer
local function count_gone(audiences, watch)
  local list = audiences[watch]
  list.gone = list.gone + 1
  if 2 * list.gone >= #list then
    local left = { gone = 0 }
    for _, subscriber in ipairs(list) do
      left[#left + 1] = subscriber.tell and subscriber or nil
    end
    audiences[watch] = left[1] and left
  end
end

---@param audiences weir.private.Audiences
---@param watch integer
---@param subscriber weir.private.Subscriber
---@param on_empty? fun() The last one of its list has gone.
---@return fun() unsubscribe
function audience.join(audiences, watch, subscriber, on_empty)
  audiences[watch] = audiences[watch] or { gone = 0 }
  table.insert(audiences[watch], subscriber)
  return function()
    if subscriber.tell then
      subscriber.tell = nil
      count_gone(audiences, watch)
      if on_empty and not audiences[watch] then
        on_empty()
      end
    end
  end
end

---@param audiences weir.private.Audiences
function audience.dismiss(audiences)
  for watch, list in pairs(audiences) do
    for _, subscriber in ipairs(list) do
      local on_close = subscriber.tell and subscriber.on_close
      subscriber.tell = nil
      if on_close then
        on_close()
      end
    end
    audiences[watch] = nil
  end
end

---@param news any[]
---@param is_early? true
local function tell_those(news, is_early)
  for i = 1, #news, 2 do
    local subscriber = news[i]
    if subscriber.is_early == is_early and subscriber.tell then
      local returned, err = pcall(subscriber.tell, news[i + 1])
      if not returned then
        config.log_error(err)
      end
    end
  end
end

---@param news any[] Subscribers and what each is told, in turn.
function audience.tell(news)
  tell_those(news, true)
  tell_those(news)
end

return audience
