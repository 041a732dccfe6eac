local weir = require "weir"

local last_order = {}

weir.csv("orders.csv", { types = { order_id = "integer" } })
  :filter(function(r) return r.status == "paid" end)
  :map(function(r)
    r.gap = r.order_id - (last_order[r.sku] or r.order_id)
    last_order[r.sku] = r.order_id
    return r
  end)
  :group_by("country", { longest = weir.max("gap"), total = weir.sum("gap") })
  :sort_by("country")
  :write_csv("-")
