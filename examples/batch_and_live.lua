-- One query function, as a batch job over a file and as a live view fed by a stream.

local weir = require "weir"

local function best_countries(orders)
  return orders:filter(function(r) return r.status == "paid" end)
    :group_by("country", { revenue = weir.sum("total") })
    :top(2, { by = "revenue" })
end

local path = os.tmpname()
weir.of("country,total,status", "US,5,paid", "DE,7,paid", "FR,90,open", "FR,6,paid", "US,4,paid"):write_lines(path)
local orders = weir.csv(path, { types = { total = "integer" } })

print("batch", weir.to_json(best_countries(orders):collect()))

local inlet = weir.flow():inlet()
local view <close> = best_countries(inlet):view()
view:subscribe(function() print("live", weir.to_json(view:rows())) end)
orders:each(function(order) inlet:insert(order) end)

os.remove(path)
