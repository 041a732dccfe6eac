-- Loads a folder of gzipped exports into SQLite, with each order's customer. Bad rows go to
-- rejects.jsonl; if they are over 1% of all, nothing is committed.
-- Usage: lua5.4 nightly_load.lua FOLDER customers.csv shop.db

local weir = require "weir"

local folder, customers, database = table.unpack(arg)
local types = { order_id = "integer", customer_id = "integer", day = "date", qty = "integer", price = "number" }

local count = weir.csv(folder .. "/*.csv.gz", { types = types })
  :join(weir.csv(customers, { types = { customer_id = "integer" } }), { on = "customer_id", how = "left" })
  :map(function(r) r.total = r.qty * r.price; return r end)
  :rejects("rejects.jsonl", { max_ratio = 0.01 })
  :write_sqlite(database, "orders", { key = "order_id" })

print(("%d orders loaded, %d rejected"):format(count, weir.lines("rejects.jsonl"):count()))
