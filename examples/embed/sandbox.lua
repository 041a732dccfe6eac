-- The Lua side of sandbox.c: a supervisor that runs scripts one after another, and says how each ended.

local weir = require "weir"

weir.configure { total_memory = 2 << 20 }

-- A name, a source, and perhaps a quota in milliseconds.
local SCRIPTS = {
  { "adder", "return weir.range(1e6):map(function(n) return n % 10 end):sum()" },
  { "listener", "return next_message()" },
  { "looper", "while true do end" },
  { "dodger", "while true do pcall(function() while true do end end) end" },
  { "grinder", "return weir.range(math.huge):sum()", 200 },
  { "hoarder", "local all = {} while true do all[#all + 1] = ('x'):rep(512):rep(1024); weir.sleep(0) end" },
  { "collector", "weir.range(math.huge):distinct():drain()" },
  { "thrower", "error('gave up', 0)" },
}

-- The host sleeps in epoll until this arrives.
local function next_message()
  return weir.lines(weir.command { "sh", "-c", "sleep 0.05; echo hello" }):first()
end

-- No `debug`, `load`, `xpcall` or `setmetatable`, by which Lua code could run where no hook reaches it.
local function new_environment()
  local allowed = { range = weir.range, sleep = weir.sleep, spawn = weir.spawn }
  return { weir = allowed, math = { huge = math.huge }, pcall = pcall, error = error, next_message = next_message }
end

local function describe(returned, outcome)
  if tostring(outcome):find("not enough memory") then
    return "stopped: out of memory"
  end
  return returned and "returned " .. outcome or "stopped: " .. tostring(outcome)
end

local supervisor = { is_done = false }

weir.spawn(function()
  for _, script in ipairs(SCRIPTS) do
    local name, source, ms = table.unpack(script)
    local chunk = assert(load(source, "=" .. name, "t", new_environment()))
    print(name .. ": " .. describe(pcall(weir.quota, ms or 1e4, chunk)))
    collectgarbage()
  end
  supervisor.is_done = true
  weir.channel():receive()
end)

function supervisor.shutdown()
  print("shutdown: " .. (weir.shutdown { timeout = 1000 } and "clean" or "cut short"))
end

return supervisor
