local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }
local balances = {}

weir.csv("orders.csv", { types = types })
  :map(function(r)
    local balance = (balances[r.customer_id] or 0) + r.qty * r.price
    balances[r.customer_id] = balance
    r.balance = balance
    return r
  end)
  :select("order_id", "customer_id", "balance")
  :write_csv("weir.out")
