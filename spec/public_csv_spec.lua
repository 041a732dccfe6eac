-- Public files that are not part of the project. WEIR_PUBLIC_DATA names their folder.
local support = require "spec.support"
local weir = require "weir"

local folder = os.getenv("WEIR_PUBLIC_DATA")
if not folder then
  return
end

describe("csv-spectrum", function()
  for path in weir.files(folder .. "/csv-spectrum/*.csv"):iter() do
    it("reads " .. path:match("[^/]*$"), function()
      assert.equal(support.as_json(weir.json((path:gsub("csv$", "json")))), support.as_json(weir.csv(path)))
    end)
  end
end)

describe("the flights", function()
  local airports = weir.read(folder .. "/flights/airports.csv")
  local routes = weir.read(folder .. "/flights/flights-airport.csv")

  it("have the known counts", function()
    assert.same({ 3376, 5366, 7009728 }, { airports:count(), routes:count(), routes:sum("count") })
    assert.equal(1, airports:filter(function(r) return r.iata == "0E0" end):count())
    assert.equal(3073, airports:join(routes, { on = "iata", right_on = "origin", how = "anti" }):count())
  end)

  it("have the top three routes of each state that SQLite finds", function()
    local scratch <close> = support.folder()
    local database = scratch:file("flights.db")
    airports:write_sqlite(database, "airports")
    routes:write_sqlite(database, "routes")
    local expected = weir.sqlite(database, [[
      select state, origin, destination, count from (
        select *, row_number() over (partition by state order by count desc, routes.rowid) as rank
        from routes join airports on origin = iata)
      where rank <= 3 order by state, rank]])
    local found = routes:join(airports, { on = "origin", right_on = "iata" })
      :top(3, { by = "count", per = "state" }):sort_by("state"):select("state", "origin", "destination", "count")
    assert.is_true(found:count() > 150)
    assert.equal(support.as_json(expected), support.as_json(found))
  end)
end)
