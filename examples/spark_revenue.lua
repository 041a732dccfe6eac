-- Revenue by customer: weir spark examples/spark_revenue.lua --input 'orders/*.csv' --output revenue

local weir = require "weir"

return {
  map = function(orders)
    return orders
      :filter(function(r) return r.status == "paid" end)
      :map(function(r) return { customer = r.customer, cents = math.floor(r.qty * r.price * 100 + 0.5) } end)
      :group_by("customer", { cents = weir.sum("cents") })
  end,
  key = "customer",
  reduce = function(totals)
    return totals:group_by("customer", { cents = weir.sum("cents") })
  end,
}
