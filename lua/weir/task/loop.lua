-- luv's loop, which is loaded only once something needs it.
--
-- The ways of luv 1.44 that this guards against: it calls back on the coroutine that loaded it; a
-- nested run delivers events twice; and Lua must not end between a handle's close and the next turn.
local core = require "weir.core"
local errors = require "weir.errors"

local loop = {}

-- libuv aborts for want of some of them.
local DESCRIPTORS_OF_A_LOOP = 6

local has_closing = false
local watched = {}

---@return any? uv If it has been loaded, by anyone.
function loop.loaded()
  return package.loaded.luv
end

---@return any uv
function loop.get()
  if not package.loaded.luv then
    core.prepare_descriptors(DESCRIPTORS_OF_A_LOOP)
    loop.loader = coroutine.create(require)
    if not coroutine.resume(loop.loader, "luv") then
      errors.usage(nil, "waiting takes luv, which cannot be loaded; install it with `luarocks install luv`")
    end
  end
  return package.loaded.luv
end

---Whether this is a callback of the loop.
---@return boolean
function loop.is_turning()
  local uv = package.loaded.luv
  return uv ~= nil and uv.loop_mode() ~= nil
end

---Has every turn look at a handle that does not count as something to wait for: a host's signal.
---@param handle any
---@return any handle
function loop.watch(handle)
  handle:unref()
  watched[#watched + 1] = handle
  return handle
end

---Whether the loop has anything to deliver, or may have.
---@return boolean
function loop.is_needed()
  return watched[1] ~= nil or package.loaded.luv ~= nil and package.loaded.luv.loop_alive()
end

---Whether a long run must turn the loop although there are no tasks.
---@return boolean
function loop.is_watching()
  return watched[1] ~= nil
end

---@param mode "once"|"nowait"
function loop.turn(mode)
  if package.loaded.luv and not loop.is_turning() then
    has_closing = false
    for _, handle in ipairs(watched) do
      handle:ref()
    end
    package.loaded.luv.run(mode)
    for _, handle in ipairs(watched) do
      handle:unref()
    end
  end
end

---Takes nil, and a handle that is closed already.
---@param handle any
function loop.close(handle)
  if handle and not handle:is_closing() then
    handle:close()
    has_closing = true
  end
end

---For where the user's code may have closed a handle.
function loop.note_closing()
  has_closing = true
end

---Completes the closing of handles, before control goes back to the program.
---@return boolean has_turned Then any callback may have run.
function loop.finish_closing()
  local must_turn = has_closing and loop.loaded() ~= nil and not loop.is_turning()
  if must_turn then
    loop.turn("nowait")
  end
  return must_turn
end

---An error in a callback would make luv end the process.
---@type fun(callback: function): function
loop.protect = core.tasks.protect

-- The two handles by which the loop wakes the scheduler. They exist only while they are needed.
local idle, timer

---Has the loop call `callback` after `delay`, in place of any earlier wish; or for nil, not at all.
---@param delay? number
---@param callback? function
function loop.call_after(delay, callback)
  if delay and delay <= 0 then
    idle = idle and not idle:is_closing() and idle or loop.get().new_idle()
    idle:start(callback)
  else
    loop.close(idle)
    idle = nil
  end
  if delay and delay > 0 then
    timer = timer and not timer:is_closing() and timer or loop.get().new_timer()
    loop.get().update_time()
    timer:start(math.ceil(math.min(delay, 2 ^ 31)), 0, callback)
  else
    loop.close(timer)
    timer = nil
  end
end

return loop
