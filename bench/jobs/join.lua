local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }
local customers = weir.csv("customers.csv", { types = { customer_id = "integer" } })

weir.csv("orders.csv", { types = types })
  :join(customers, { on = "customer_id" })
  :map(function(r) r.total = r.qty * r.price; return r end)
  :group_by("segment", { revenue = weir.sum("total") })
  :sort_by("segment")
  :write_csv("-")
