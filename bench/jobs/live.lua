-- Prints the seconds of the load, those of one change, and then the answer.

local weir = require "weir"

local ORDERS, CUSTOMERS, REGIONS, CHANGES = 1000000, 50000, 1000, 20000

local function order(id)
  return { id = id, customer = id * 7919 % CUSTOMERS, amount = id % 100 }
end

local flow = weir.flow()
local orders, customers = flow:inlet(), flow:inlet()
local told, checksum = 0, 0

orders:join(customers, { on = "customer" })
  :group_by("region", { total = weir.sum("amount"), orders = weir.count() })
  :view()
  :subscribe(function(changes)
    for _, change in ipairs(changes) do
      local row = change.row
      told, checksum = told + change.delta, checksum + change.delta * (row.region + 1) * (row.total + row.orders)
    end
  end)

local started = weir.now()
flow:transaction(function()
  customers:load(weir.range(0, CUSTOMERS - 1):map(function(id) return { customer = id, region = id % REGIONS } end))
  orders:load(weir.range(ORDERS):map(order))
end)

local loaded = weir.now()
for i = 1, CHANGES do
  flow:transaction(function()
    orders:remove(order(i * 37))
    orders:insert(order(ORDERS + i))
  end)
end

print((loaded - started) / 1000, (weir.now() - loaded) / 1000 / CHANGES, told, checksum)
