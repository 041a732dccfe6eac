local database = require "spec.postgres.database"
local servers = require "spec.http.servers"
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local function run(folder, name, arguments)
  local script = support.quote(("%s/examples/%s.lua"):format(uv.cwd(), name))
  return support.shell(("cd %s && lua5.4 %s %s"):format(folder.path, script, arguments or ""))
end

describe("the example", function()
  for path in weir.files("spec/examples/*.txt"):iter() do
    local name = path:match("([^/]*)%.txt$")
    it(name .. " prints what it should", function()
      local folder <close> = support.folder()
      assert.equal(support.read(path), run(folder, name))
    end)
  end

  it("revenue totals the paid orders", function()
    local folder <close> = support.folder()
    folder:file("orders.csv", "country,qty,price,status\nUS,2,1.5,paid\nDE,1,9,open\nUS,1,4,paid\n")
    assert.matches("\nUS +2 +7.0\n$", (run(folder, "revenue", "orders.csv")))
  end)

  it("nightly_load upserts, and commits nothing above 1% of rejects", function()
    local folder <close> = support.folder()
    local function export(name, first, bad_every, price)
      weir.range(first, first + 299):map(function(id)
        local qty = id % bad_every == 0 and "two" or 2
        return { order_id = id, customer_id = id % 2, day = "25.12.2026", qty = qty, price = price }
      end):write_csv(folder:file(name))
    end
    local function totals()
      local sql = "select name, day, sum(total) as total from orders group by 1"
      return support.as_json(weir.sqlite(folder:file("shop.db"), sql))
    end
    folder:file("customers.csv", "customer_id,name\n1,Ada\n")
    export("1.csv.gz", 1, 200, 1)
    export("2.csv.gz", 201, 200, 10)
    assert.equal("598 orders loaded, 2 rejected\n", run(folder, "nightly_load", ". customers.csv shop.db"))
    local expected = '{"name":null,"day":"2026-12-25","total":3178.0}\n{"name":"Ada","day":"2026-12-25","total":3200.0}'
    assert.equal(expected, totals())

    export("2.csv.gz", 201, 20, 99)
    local output, status = run(folder, "nightly_load", ". customers.csv shop.db")
    support.mentions(output, "16 of 600 items were rejected")
    assert.same({ 1, expected }, { status, totals() })
  end)

  it("api_to_postgres gets past failures, rejects bad records and upserts the rest", function()
    local folder <close> = support.folder()
    local api <close> = servers.scripted()
    database.empty()
    for _ = 1, 2 do
      local output = run(folder, "api_to_postgres", api.url .. "/orders " .. support.quote(database.conninfo()))
      assert.equal("38 orders loaded, 2 rejected\n", output)
      local sql = [[select count(*), sum(total), count("customer.vip") as vips, max(placed) from orders]]
      assert.equal('{"count":37,"sum":797.5,"vips":2,"max":1798184400000}', database.json(sql))
      assert.equal("c40", database.value('select "customer.name" from orders where id = 1'))
    end
    support.mentions(support.read(folder:file("rejects.jsonl")), "the order has no id", '"total":"free"')
  end)

  it("events_by_day writes a file for each day", function()
    local folder <close> = support.folder()
    folder:file("events.jsonl", [[
{"time":"2026-12-25T23:59:59Z","type":"view","user":{"id":1,"country":"DE"}}
{"time":"2026-12-25T23:30:00-01:00","type":"buy","user":{"id":2}}
]])
    assert.equal("2 events written\n", run(folder, "events_by_day", "events.jsonl ."))
    local header = "time,type,user.id,user.country\n"
    assert.equal(header .. "1798243199000,view,1,DE\n", support.read(folder:file("2026-12-25.csv")))
    assert.equal(header .. "1798245000000,buy,2,\n", support.read(folder:file("2026-12-26.csv")))
  end)

  it("watch_log counts by the minute, and tries its alert again", function()
    local folder <close> = support.folder()
    local function request(minute, status)
      return ('::1 - - [25/Dec/2026:08:%s:07 +0000] "GET / HTTP/1.1" %d 5\n'):format(minute, status)
    end
    folder:file("access.log", request("01", 200) .. request("01", 404) .. request("02", 503))
    folder:file("later", request("02", 500) .. request("03", 200))
    local alert = "sh -c 'mkdir tried 2>/dev/null && exit 1; cat >alert'"
    local output = run(folder, "watch_log", "access.log 2 " .. alert .. " & sleep 0.1; cd " .. folder.path
      .. "; cat later >>access.log; wait")
    assert.equal("25/Dec/2026:08:01: 2 requests, 0 failed\n25/Dec/2026:08:02: 2 requests, 2 failed\n", output)
    assert.equal("25/Dec/2026:08:02: 2 requests, 2 failed\n", support.read(folder:file("alert")))
  end)
end)
