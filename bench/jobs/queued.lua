-- queued.lua JOB QUEUE: a file job with a queue after its reader, or with "none".
local weir = require "weir"

local types = { order_id = "integer", customer_id = "integer", qty = "integer", price = "number" }
local orders = weir.csv("orders.csv", { types = types })

local jobs = {}

function jobs.revenue(rows)
  return rows
    :filter(function(r) return r.status == "paid" end)
    :map(function(r) r.total = r.qty * r.price; return r end)
    :group_by("country", { revenue = weir.sum("total") })
    :sort_by("country")
    :collect()
end

function jobs.export(rows)
  rows
    :filter(function(r) return math.floor(r.price) % 2 == 0 end)
    :map(function(r) return { id = r.order_id, country = r.country:lower() } end)
    :write_jsonl("/dev/null")
  return { { rows = weir.stats()[#weir.stats()].input } }
end

local job = jobs[arg[1]]

local queues = {
  none = function() return job(orders) end,
  buffer = function() return job(orders:buffer(1024)) end,
  timeout = function() return job(orders:timeout(5000)) end,
  merge = function() return job(weir.merge(orders, weir.of())) end,
  fork = function() return orders:fork { one = job, other = job }.other end,
}

weir.from(queues[arg[2]]()):write_csv("-")
