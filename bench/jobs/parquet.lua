-- Jobs on Parquet. Usage: parquet.lua JOB
local weir = require "weir"

local jobs = {}

function jobs.revenue()
  weir.parquet("orders.parquet")
    :filter(function(r) return r.status == "paid" end)
    :map(function(r) r.total = r.qty * r.price; return r end)
    :group_by("country", { revenue = weir.sum("total") })
    :sort_by("country")
    :write_csv("-")
end

function jobs.days()
  weir.parquet("orders.parquet")
    :filter(function(r) return r.qty > 2 and r.day >= "2026-04-01" end)
    :group_by("day", { orders = weir.count(), customers = weir.sum("customer_id"), dearest = weir.max("price") })
    :sort_by("day")
    :write_csv("-")
end

function jobs.refunds()
  weir.parquet("orders.parquet")
    :filter(function(r) return r.status == "refunded" and r.country == "JP" end)
    :group_by("sku", { orders = weir.count(), pieces = weir.sum("qty"), price = weir.mean("price") })
    :sort_by("sku")
    :write_csv("-")
end

function jobs.fares()
  weir.parquet("trips.parquet")
    :filter(function(r) return r.distance > 2.5 and not r.shared end)
    :group_by({ "payment", "zone" }, { fare = weir.sum("fare"), riders = weir.sum("riders"), tip = weir.mean("tip") })
    :sort_by({ "payment", "zone" })
    :write_csv("-")
end

function jobs.drivers()
  weir.parquet("trips.parquet")
    :filter(function(r) return r.zone == 17 end)
    :group_by("driver", { fare = weir.sum("fare"), trips = weir.count() })
    :sort_by("driver")
    :write_csv("-")
end

function jobs.orders()
  local types = { order_id = "integer", day = "date", customer_id = "integer", qty = "integer", price = "number" }
  weir.csv("orders.csv", { types = types }):write_parquet("weir.out")
end

function jobs.visits()
  local types = { site = "integer", hour = "integer", session = "integer", clicks = "integer", seconds = "number" }
  weir.csv("visits.csv", { types = types }):write_parquet("weir.out")
end

jobs[arg[1]]()
