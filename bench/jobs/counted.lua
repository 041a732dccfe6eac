local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }
local calls = 0

weir.csv("orders.csv", { types = types })
  :filter_map(function(r)
    calls = calls + 1
    if r.status == "paid" then
      r.total = r.qty * r.price
      return r
    end
  end)
  :group_by("country", { revenue = weir.sum("total") })
  :sort_by("country")
  :write_csv("-")

assert(calls > 0)
