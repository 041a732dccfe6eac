-- The one client of this Lua state, which has the connections, and what joins it to luv's loop.
-- It has a handle there only while a task waits for a transfer.
local errors = require "weir.errors"
local http = require "weir.http_core"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"
local wait = require "weir.task.wait"

local client = {}

local multi, descriptor, poll
local last_id, waiters, waiting = 0, {}, 0

---The system's name for an errno, and its text.
---@param number integer
---@return string name
---@return string text
function client.describe_errno(number)
  return loop.get().translate_sys_error(number):match("^([^:]*):? ?(.*)")
end

---@param id integer
local function withdraw(id)
  waiters[id], waiting = nil, waiting - 1
  if waiting == 0 then
    loop.close(poll)
    poll = nil
  end
end

---@param id integer
---@param has_news boolean
local function wake(id, has_news)
  local waiter = waiters[id]
  if waiter then
    waiter.value = has_news
    scheduler.real:cancel(waiter.timer)
    withdraw(id)
    wait.finish(waiter)
  end
end

---Does what can be done without waiting, for all transfers.
function client.step()
  multi:step()
  for id in multi.next_news, multi do
    wake(id, true)
  end
end

local on_ready = loop.protect(client.step)

---What came while other tasks kept the loop from turning is progress too.
---@param id integer
local function on_silence(id)
  waiters[id].timer = nil
  client.step()
  wake(id, false)
end

---@param request table As csrc/optional/http/state.h has it. It gains its `id`.
---@return any transfer
function client.start(request)
  if not multi then
    loop.get()
    multi, descriptor = http.new_client()
  end
  if not multi then
    local name, text = client.describe_errno(descriptor)
    error(errors.new("io", "cannot make a request: " .. text, { errno = name }))
  end
  last_id = last_id + 1
  request.id = last_id
  return multi:start(request) or error(errors.new("limit", "not enough memory"))
end

---Waits until a transfer has made progress, or for so long by the real clock.
---@param id integer
---@param timeout number
---@return boolean has_progressed
function client.wait(id, timeout)
  local waiter = wait.new() --[[@as table]]
  if not poll or poll:is_closing() then
    poll = assert(loop.get().new_poll(descriptor))
    poll:start("r", on_ready)
  end
  waiters[id], waiting = waiter, waiting + 1
  waiter.timer = timeout < math.huge and scheduler.real:at(scheduler.real:now() + timeout, on_silence, id) or nil
  wait.until_finished(waiter, "an answer over HTTP", function()
    scheduler.real:cancel(waiter.timer)
    withdraw(id)
  end)
  return waiter.value
end

return client
