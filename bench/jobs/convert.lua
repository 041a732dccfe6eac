local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }

weir.csv("orders.csv", { types = types })
  :filter(function(r) return r.status == "paid" end)
  :map(function(r) r.total = r.qty * r.price; return r end)
  :write_jsonl("weir.out")
