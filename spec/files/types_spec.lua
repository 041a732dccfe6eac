-- The option `types` of writers.
local support = require "spec.support"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local function written(stream, name, options)
  local folder <close> = support.folder()
  stream:write(folder:file(name), options)
  return support.read(folder:file(name))
end

local function json(value, type_name, zone)
  return written(weir.of { v = value }, "a.jsonl", { types = { v = type_name }, zone = zone }):sub(6, -3)
end

describe("a writer's types", function()
  it("are the reverse of reading", function()
    local cases = {
      { -1950, "scaled:2", "-19.50" }, { 5.0, "scaled:3", "0.005" }, { weir.null, "scaled:2", "null" },
      { 1500, "timestamp", '"1970-01-01T00:00:01.500Z"' }, { 0.001, "timestamp", '"1970-01-01T00:00:00.000001Z"' },
      { -1, "timestamp:ns", '"1969-12-31T23:59:59.999999999Z"' }, { 0, "timestamp:%H:%M", '"09:00"', "Asia/Tokyo" },
      { 0, "timestamp", '"1970-01-01T01:00:00+01:00"', "Europe/Berlin" }, { " ", "timestamp", "null" },
      { "Dec 25, 2026 08:00", "timestamp", '"2026-12-25T08:00:00Z"' },
      { "2026-12-25", "date:%d.%m.%Y", '"25.12.2026"' },
      { -3600000, "date", '"1970-01-01"', "Europe/Berlin" }, { 2.5, "number:%.2f", "2.50" }, { 3, "number", "3.0" },
      { math.maxinteger, "number:%.1f", "9223372036854775807.0" }, { "1234.5", "number:%.2e", "1.23e+03" },
      { 501, "text", '"501"' }, { "12", "integer", "12" }, { "yes", "boolean", "true" },
    }
    for _, case in ipairs(cases) do
      assert.equal(case[3], json(case[1], case[2], case[4]))
    end
  end)

  it("write numbers as string.format does", function()
    math.randomseed(2)
    local numbers = weir.range(500):map(function(n)
      return { (math.random() + 0.5) * 10.0 ^ (n % 40) / 8 * (n % 3 - 1.5) }
    end)
    local rows = numbers:collect()
    for _, format in ipairs { "%.0f", "%.2f", "%.30f", "%.3e", "%.5g" } do
      local lines = written(weir.from(rows), "a.csv", { types = { "number:" .. format } }):gmatch("[^\n]+")
      for _, row in ipairs(rows) do
        assert.equal(format:format(row[1]), (lines():gsub("^0$", row[1] < 0 and "-0" or "0")))
      end
    end
    assert.equal(-1e308, tonumber(json(-1e308, "number:%.30f")))
  end)

  it("refuse a value that does not fit", function()
    mentions(raises("data", json, 19.5, "scaled:2"), "column v", "weir.round")
    mentions(raises("data", json, 1, "date"), "time of day")
    local cases = { { "19.50", "scaled:2" }, { {}, "timestamp" }, { 1e17, "timestamp" }, { 0.5, "timestamp:ns" },
      { "soon", "date" }, { true, "date" }, { 0 / 0, "number:%.2f" }, { 1.5, "integer" }, { {}, "text" } }
    for _, case in ipairs(cases) do
      raises("data", json, case[1], case[2])
    end
  end)

  it("refuse a wrong type or column", function()
    for _, name in ipairs { "number:%s", "number:%.99f", "number:%.2f%n", "date:%K", "integer:%d", "blob" } do
      raises("usage", json, 1, name)
    end
    local rows = weir.csv(weir.of("price\n1\n"), { types = { price = "integer" } })
    mentions(raises("usage", written, rows, "a.csv", { types = { prise = "scaled:2" } }), '"price"')
    raises("usage", written, rows, "a.csv", { types = { price = "scaled:2", PRICE = "scaled:2" } })
    local logged <close> = support.logged()
    written(weir.of { a = 1 }, "a.csv", { types = { total = "scaled:2" } })
    mentions(logged[1], '"total"')
  end)

  it("keep numbers as numbers in CSV", function()
    local options = { types = { v = "scaled:2" }, separator = ";", decimal = ",", spreadsheet = true }
    assert.equal("\u{FEFF}v\n-19,50\n", written(weir.of { v = -1950 }, "a.csv", options):gsub('"', ""))
  end)

  it("reach into nested tables, and change no item", function()
    local item = { order = { total = 1950 } }
    local options = { types = { ["order.total"] = "scaled:2" } }
    assert.equal('[{"order":{"total":19.50}}]\n', written(weir.of(item), "a.json", options))
    assert.equal(1950, item.order.total)
    local rows = weir.jsonl(weir.of(('{"n":1,"lines":[{"p":5},{"p":6}]}\n'):rep(2)))
    options = { types = { ["lines.2.p"] = "scaled:1", n = "text" } }
    assert.equal(('{"n":"1","lines":[{"p":5},{"p":0.6}]}\n'):rep(2), written(rows, "a.jsonl", options))
  end)

  it("reach as far when the file is read back, and in a cast", function()
    local item = { order = { total = 1950, times = { 5, 1500 } } }
    local options = { types = { ["order.total"] = "scaled:2", ["order.times.2"] = "timestamp" } }
    local text = written(weir.of(item), "a.jsonl", options)
    local own = weir.from_json(text)
    assert.same({ item }, weir.jsonl(weir.of(text), options):collect())
    assert.same({ item }, weir.of(own):cast(options.types):collect())
    assert.equal(19.5, own.order.total)
    local wrong = weir.jsonl(weir.of(text), { types = { ["order.total"] = "integer" } })
    assert.equal("order.total", raises("data", wrong.collect, wrong).column)
  end)

  it("give back a large file as it was, but for its bad rows", function()
    local folder <close> = support.folder()
    local lines, kept = { "n,at,price\n" }, { "n,at,price\n" }
    for n = 1, 20000 do
      lines[n + 1] = ("%d,%s,%d.%02d\n"):format(n, weir.format_time(n * 7654321, nil, "America/Denver"), n, n % 100)
      kept[#kept + 1] = n % 997 > 0 and lines[n + 1] or nil
    end
    local options = { types = { n = "integer", at = "timestamp", price = "scaled:2" }, zone = "America/Denver" }
    local rows = weir.csv(folder:file("a.csv", table.concat(lines)), options)
    assert.is_true(table.concat(lines) == written(rows, "b.csv", options))
    local spoilt = rows:map(function(r) r.price = r.n % 997 == 0 and 0.5 or r.price; return r end)
    local err = raises("data", written, spoilt, "b.csv", options)
    assert.same({ 998, "price" }, { err.line, err.column })
    spoilt:filter(function(r) return r.price ~= 0.5 end):write_csv(function() return folder:file("c.csv") end, options)
    assert.is_true(table.concat(kept) == support.read(folder:file("c.csv")))
  end)

  it("hold for SQLite, both ways", function()
    local folder <close> = support.folder()
    local path = folder:file("a.db")
    local options = { zone = "Europe/Berlin", types = { at = "timestamp:%F %T", day = "date:%Y%m%d", price = "scaled:2",
      zip = "text", scan = "blob" } }
    local rows = { { at = 0, day = "2026-12-25", price = 1950, zip = "00501", scan = "a" },
      { at = weir.null, day = "2026-01-01", price = -999999999999999, zip = "1", scan = "" } }
    weir.from(rows):write_sqlite(path, "t", options)
    assert.same(rows, weir.sqlite(path, "select * from t", nil, options):collect())
    assert.same({ at = "1970-01-01 01:00:00", day = "20261225", price = 19.5, scan = "blob" },
      weir.sqlite(path, "select at, day, price, typeof(scan) as scan from t where price > 3"):first())
    local wide = weir.of { price = 10 ^ 15 // 1 }
    mentions(raises("data", wide.write_sqlite, wide, path, "t", options), "column price", "15 digits")
    local query = weir.sqlite(path, "select 'soon' as at", nil, { types = { at = "timestamp" } })
    mentions(raises("data", query.drain, query), "column at", "not a timestamp")
  end)
end)
