local weir = require "weir"

local done = 0

local function work()
  weir.sleep(0)
  done = done + 1
end

weir.run(function()
  local pool = weir.pool { limit = 100 }
  for _ = 1, 500000 do
    pool:submit(work)
  end
  pool:wait()
end)

print(done)
