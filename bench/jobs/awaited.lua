local weir = require "weir"

local function price(id, quantity)
  weir.sleep(0)
  return id % 100 * quantity
end

print(weir.run(function()
  local pool, total = weir.pool { limit = 16, backlog = 1000 }, 0
  for page = 0, 499 do
    local tasks = {}
    for i = 1, 1000 do
      tasks[i] = pool:submit(price, page * 1000 + i, i % 5)
    end
    for _, task in ipairs(tasks) do
      total = total + task:await()
    end
  end
  return total
end))
