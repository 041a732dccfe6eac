-- Many calls to services that fail: through a pool, and through a queue.

local uv = require "luv"
local weir = require "weir"

--- Serves one line a connection on loopback. `answer(line, reply)` may reply later.
local function serve(answer)
  local server = uv.new_tcp()
  assert(server:bind("127.0.0.1", 0))
  assert(server:listen(128, function()
    local client = uv.new_tcp()
    server:accept(client)
    client:read_start(function(_, line)
      client:read_stop()
      answer(line, function(reply)
        client:write(reply .. "\n", function() client:close() end)
      end)
    end)
  end))
  return server, server:getsockname().port
end

local function call(port, n)
  local connection <close> = weir.connect("127.0.0.1", port)
  connection:send(n .. "\n")
  local reply = weir.lines(connection:bytes()):first()
  return tonumber(reply) or error(reply, 0)
end

local failed_once = {}
local flaky, flaky_port = serve(function(line, reply)
  local n = tonumber(line)
  local fails = n % 10 == 0 and not failed_once[n]
  failed_once[n] = true
  reply(fails and "try again" or 2 * n)
end)

local pool, total = weir.pool { limit = 20, backlog = math.huge, retry = { delay = 1 } }, 0
for n = 1, 10000 do
  pool:submit(function()
    local doubled = call(flaky_port, n)
    total = total + doubled
  end)
end
for _, left in ipairs { 7500, 5000, 2500, 0 } do
  pool:wait(left)
  print(("at most %d calls remain"):format(left))
end
print("total", total)

-- This one takes a call at a time, and turns the first three away.
local refusals, is_busy = 3, false
local strict, strict_port = serve(function(line, reply)
  refusals = refusals - 1
  if is_busy or refusals >= 0 then
    return reply("busy")
  end
  is_busy = true
  weir.spawn(function()
    weir.sleep(5)
    is_busy = false
    reply(tonumber(line) * 100)
  end)
end)

local queue = weir.queue { retry = { attempts = 5, delay = 10, factor = 2 }, log = { debug = print } }
weir.run(function()
  for caller = 1, 3 do
    weir.spawn(function()
      print(("caller %d got %d"):format(caller, queue:submit(call, strict_port, caller):await()))
    end)
  end
end)

flaky:close()
strict:close()
uv.run()
