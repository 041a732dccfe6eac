-- Sorts a file ten times the size of `memory`.

local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }

weir.configure { memory = 64 << 20 }
weir.csv("large/orders.csv", { types = types }):sort_by("sku"):write_csv("weir.out")
