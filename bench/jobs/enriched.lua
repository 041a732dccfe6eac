local weir = require "weir"

-- One call in four misses the cache, and waits twice.
local function look_up(id)
  if id % 4 == 0 then
    weir.sleep(0)
    weir.sleep(0)
  end
  return { id = id, score = id % 10 }
end

local total = 0
weir.range(500000):map_concurrent(look_up, { limit = 32 }):each(function(user) total = total + user.score end)
print(total)
