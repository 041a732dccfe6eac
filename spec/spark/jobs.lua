-- What the specs of `weir spark` share.
local assert = require "luassert"
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local jobs = { REVENUE = uv.cwd() .. "/examples/spark_revenue.lua" }

--- Runs `weir spark` in a folder.
function jobs.run(folder, arguments)
  local script = "cd %s; PATH=%s/bin:$PATH; exec timeout 300 weir -q spark %s"
  return support.shell(script:format(folder.path, support.quote(uv.cwd()), arguments))
end

--- The lines of a committed output, sorted.
function jobs.lines(folder, output)
  assert.truthy(uv.fs_stat(folder:file(output .. "/_SUCCESS")))
  local lines = weir.lines(folder:file(output .. "/part-*")):collect()
  table.sort(lines)
  return lines
end

--- Writes orders as four files, and returns the lines that the revenue job must give.
function jobs.write_orders(folder, ending)
  local cents = {}
  weir.range(8000):map(function(n)
    local order = { customer = "c" .. n * n % 101, qty = n % 5, price = n % 40 / 4, n = n }
    order.status = n % 3 == 0 and "open" or "paid"
    if order.status == "paid" then
      cents[order.customer] = (cents[order.customer] or 0) + order.qty * (n % 40) * 25
    end
    return order
  end):batch(2000):each(function(orders)
    weir.from(orders):write(folder:file(("orders%d.%s"):format(orders[1].n, ending)))
  end)
  local lines = {}
  for customer, total in pairs(cents) do
    lines[#lines + 1] = ('{"customer":"%s","cents":%d}'):format(customer, total)
  end
  table.sort(lines)
  return lines
end

return jobs
