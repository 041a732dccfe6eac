local weir = require "weir"

weir.csv("orders.csv", { types = { customer_id = "integer", qty = "integer", price = "number" } })
  :select("country", "customer_id", "qty", "price")
  :over({ per = "customer_id", frame = "all" }, { total = weir.sum("qty"), place = weir.rank(weir.desc("price")) })
  :filter(function(r) return r.place <= 3 end)
  :group_by("country", { shares = weir.sum(function(r) return r.qty * 1000 // r.total end) })
  :sort_by("country")
  :write_csv("-")
