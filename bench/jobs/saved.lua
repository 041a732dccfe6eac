-- saved.lua JOB with|without: a job on the orders, read 16 times over, with a checkpoint every second or none.
local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }
local paths = {}
for i = 1, 16 do
  paths[i] = "orders.csv"
end
local orders = weir.csv(paths, { types = types })

local jobs = {}

function jobs.revenue()
  return orders
    :filter(function(r) return r.status == "paid" end)
    :map(function(r) r.total = r.qty * r.price; return r end)
    :group_by("country", { revenue = weir.sum("total") })
    :sort_by("country")
end

function jobs.customers()
  return orders
    :group_by("customer_id", { orders = weir.count(), spent = weir.sum("price"), latest = weir.max("day") })
    :top(10, { by = "spent" })
end

function jobs.large()
  return orders
    :over({ per = "country" }, { before = weir.lag("order_id") })
    :filter(function(r) return r.price > 499 end)
end

local rows = jobs[arg[1]]()
rows = arg[2] == "with" and rows:checkpoint("saved.checkpoint", { every = 1000 }) or rows
print(rows:write_csv("saved.csv"), weir.lines("saved.csv"):last())
os.remove("saved.csv")
