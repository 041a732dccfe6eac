local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }

weir.csv("orders.csv", { types = types }):sort_by("sku"):write_csv("weir.out")
