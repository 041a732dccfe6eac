local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }

weir.csv("orders.csv", { types = types })
  :map(function(r) r.imported = os.time(); return r end)
  :sort_by("sku")
  :write_csv("weir.out")
