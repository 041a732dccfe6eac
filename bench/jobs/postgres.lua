-- A million rows out of PostgreSQL, or into a new table. Usage: postgres.lua read TABLE | write TABLE COLUMNS
local weir = require "weir"

local database, job, name, columns = os.getenv("DATABASE_URL"), table.unpack(arg)

if job == "read" and name == "orders" then
  weir.postgres(database, "SELECT * FROM orders"):write_csv("weir.out")
elseif job == "read" then
  weir.postgres(database, "SELECT * FROM readings", nil, { types = { labels = "text" } })
    :write_csv("weir.out", { types = { taken = "timestamp" } })
else
  weir.postgres(database, "DROP TABLE IF EXISTS weir"):count()
  weir.postgres(database, ("CREATE TABLE weir (%s)"):format(columns)):count()
  weir.csv(("million/%s.csv"):format(name)):write_postgres(database, "weir")
end
