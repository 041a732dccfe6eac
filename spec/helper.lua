-- Loaded by busted before any spec. luv must be loaded once only, and by the main coroutine.
local busted = require "busted"
local uv = require "luv"
local weir = require "weir"

-- Under a sanitizer, the leaks of programs such as `sort` are not ours.
uv.os_setenv("LSAN_OPTIONS", "detect_leaks=0")

-- The specs' servers are on this machine, whatever proxy the environment names.
for _, name in ipairs { "http_proxy", "https_proxy", "all_proxy", "no_proxy" } do
  uv.os_unsetenv(name)
  uv.os_unsetenv(name:upper())
end

local latest
busted.subscribe({ "test", "start" }, function(spec)
  latest = spec.name
  return nil, true
end)

-- A spec fails if it leaves a task or a handle alive.
busted.after_each(function()
  local has_tasks, handles = weir.poll(), {}
  uv.walk(function(handle)
    handles[#handles + 1] = not handle:is_closing() and handle or nil
  end)
  weir.shutdown()
  for _, handle in ipairs(handles) do
    if not handle:is_closing() then
      handle:close()
    end
  end
  uv.run("nowait")
  assert(not has_tasks, ("%q left a task alive"):format(latest))
  assert(#handles == 0, ("%q left a handle open: %s"):format(latest, handles[1]))
end)
