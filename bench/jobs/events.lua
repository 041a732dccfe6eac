local weir = require "weir"

weir.jsonl("orders.jsonl")
  :filter(function(r) return r.status == "paid" end)
  :map(function(r) r.total = r.qty * r.price; return r end)
  :group_by("country", { revenue = weir.sum("total") })
  :sort_by("country")
  :write_csv("-")
