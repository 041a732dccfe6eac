local weir = require "weir"

local function double(n)
  weir.sleep(0)
  return 2 * n
end

print(weir.range(500000):map_concurrent(double, { limit = 8 }):sum())
