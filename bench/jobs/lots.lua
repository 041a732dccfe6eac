local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }

weir.csv("orders.csv", { types = types })
  :map(function(r) r.lot = math.random(r.qty * 100); return r end)
  :sort_by("customer_id", "order_id")
  :write_jsonl("weir.out")
