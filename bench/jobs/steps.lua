-- steps.lua JOB FORM: a load into a flow, "with" a filter and a map before its query, or "without".
-- The filters drop few rows, so the query has about the same work. Prints the size of the view.
local weir = require "weir"

local flow, jobs = weir.flow(), {}
local inlet = flow:inlet()

local function orders()
  return weir.csv("orders.csv", { types = { order_id = "integer", qty = "integer", price = "number" } }):take(500000)
end

-- The map makes new rows, which a join then holds.
function jobs.joined(has_steps)
  local customers = flow:inlet()
  local rows = not has_steps and inlet or inlet
    :filter(function(r) return r.amount > 0 end)
    :map(function(r) return { id = r.id, customer = r.customer, amount = r.amount * 100 } end)
  local view = rows:join(customers, { on = "customer" }):group_by("region", { total = weir.sum("amount") }):view()
  customers:load(weir.range(0, 49999):map(function(id) return { customer = id, region = id % 1000 } end))
  inlet:load(weir.range(1000000):map(function(id)
    return { id = id, customer = id * 7919 % 50000, amount = id % 101 }
  end))
  return view
end

-- The map adds a column to the rows of a file, which are then only summed.
function jobs.summed(has_steps)
  local rows = not has_steps and inlet or inlet
    :filter(function(r) return r.status:lower() ~= "lost" and r.qty > 0 end)
    :map(function(r) r.total = r.qty * r.price; return r end)
  local view = rows:group_by("country", { revenue = weir.sum(has_steps and "total" or "price") }):view()
  inlet:load(orders())
  return view
end

print(jobs[arg[1]](arg[2] == "with"):count())
