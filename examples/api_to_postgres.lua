-- Pages through an API that limits its callers and sometimes fails, and upserts its orders into PostgreSQL.
-- Bad records go to rejects.jsonl; if they are over a tenth of all, nothing is committed.
-- Usage: lua5.4 api_to_postgres.lua https://shop.example/orders "host=db dbname=shop"

local weir = require "weir"

local url, database = table.unpack(arg)
local limiter = weir.limiter(20, 1000)

local function may_pass(err)
  return err.code == "io" or err.code == "timeout" or err.status == 429 or err.code == "http" and err.status >= 500
end

local function fetch(cursor)
  return weir.retry({ attempts = 5, delay = 50, factor = 2, when = may_pass }, function()
    limiter:acquire()
    return weir.http(url, { query = { cursor = cursor } }):json()
  end)
end

local pages = weir.unfold("start", function(cursor)
  if cursor ~= weir.null then
    local page = fetch(cursor)
    return page.orders, weir.coalesce(page.next, weir.null)
  end
end)

local types = { id = "integer", placed = "timestamp", total = "scaled:2" }

local count = pages
  :flat_map(function(orders) return orders end)
  :flatten()
  :cast(types)
  :tap(function(order) assert(weir.coalesce(order.id, nil), "the order has no id") end)
  :rejects("rejects.jsonl", { max_ratio = 0.1 })
  :write_postgres(database, "orders", { key = "id", types = types })

print(("%d orders loaded, %d rejected"):format(count, weir.lines("rejects.jsonl"):count()))
