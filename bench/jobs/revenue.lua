local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }

weir.csv("orders.csv", { types = types })
  :filter(function(r) return r.status == "paid" end)
  :map(function(r) r.total = r.qty * r.price; return r end)
  :group_by("country", { revenue = weir.sum("total") })
  :sort_by("country")
  :write_csv("-")
