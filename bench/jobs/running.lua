local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }

weir.csv("orders.csv", { types = types })
  :over({ per = "customer_id" }, {
    balance = weir.sum(function(r) return r.qty * r.price end),
    before = weir.lag("day"),
  })
  :select("order_id", "customer_id", "balance", "before")
  :write_csv("weir.out")
