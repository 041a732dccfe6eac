local weir = require "weir"

weir.csv("orders.csv", { types = { qty = "integer", price = "number" } })
  :over({ per = "sku", frame = 10 }, { usual = weir.mean("price"), before = weir.lag("qty") })
  :group_by("country", {
    dear = weir.count_if(function(r) return r.price > 1.4142137 * r.usual end),
    growth = weir.sum(function(r) return r.before ~= weir.null and r.qty - r.before or nil end),
  })
  :sort_by("country")
  :write_csv("-")
