-- Revenue by country, from a CSV of orders.
-- Usage: lua5.4 revenue.lua orders.csv

local weir = require "weir"

local revenue = weir.csv(arg[1], { types = { qty = "integer", price = "number" } })
  :filter(function(r) return r.status == "paid" end)
  :map(function(r) r.total = r.qty * r.price; return r end)
  :group_by("country", { revenue = weir.sum("total"), orders = weir.count() })
  :sort_by(weir.desc("revenue"))

print(revenue:explain() .. "\n")
revenue:show(20)
