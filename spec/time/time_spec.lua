local support = require "spec.support"
local weir = require "weir"

local exact, mentions, raises = support.exact, support.mentions, support.raises
local format, parse, truncate = weir.format_time, weir.parse_time, weir.truncate_time
local BERLIN = "Europe/Berlin"

local function cell(text, type_name, zone)
  return weir.csv(weir.of('v\n"' .. text .. '"\n'), { types = { v = type_name }, zone = zone }):first().v
end

describe("format_time and parse_time", function()
  it("write and read days of the year, and ISO weeks", function()
    assert.equal("003 7 53 2020", format(parse("2021-01-03"), "%j %u %V %G"))
    for time = parse("2019-12-20"), parse("2027-01-10"), 86400000 * 3 do
      for _, form in ipairs { "%Y-%j", "%Y%j", "%G-W%V-%u", "%a %V %G", "%F %V" } do
        assert(parse(format(time, form), form) == time, form)
      end
    end
    assert.equal(parse("2025-12-29"), parse("2026-W01", "%G-W%V"))
    assert.same({}, { (parse("2025-366", "%Y-%j")), (parse("2025-W53", "%G-W%V")), (parse("2025 0", "%Y %j")) })
    mentions(raises("usage", parse, "2026-01", "%Y-%V"), "%G")
  end)

  it("give nil and the reason for text that is no time, and null for none", function()
    for text, reason in pairs { soon = "not a timestamp", ["01/02/2026"] = "two readings" } do
      local time, message = parse(text)
      assert.is_nil(time)
      mentions(message, reason)
    end
    assert.same({ weir.null, weir.null }, { parse(" "), parse(weir.null) })
  end)

  it("refuse wrong arguments, and name what is allowed", function()
    mentions(raises("usage", format, 0, "%K"), "format_time", "%K", "YymdbB")
    mentions(raises("usage", truncate, 0, "days"), '"quarter"', '"days"')
    mentions(raises("usage", parse, "1", "%H"), "no year")
    for _, time in ipairs { "0", weir.null, 0 / 0, math.huge, 1e300, math.mininteger, 1e14 + 0.5 } do
      raises("usage", format, time, nil, BERLIN)
      raises("usage", truncate, time, "day")
    end
    raises("usage", parse, 5)
  end)
end)

describe("a local time", function()
  it("is the earlier if it occurs twice, and a bad row if it does not occur", function()
    assert.equal(parse("2026-10-25T00:30Z"), cell("2026-10-25 02:30", "timestamp", BERLIN))
    assert.equal(parse("2026-10-25T02:00Z"), cell("25.10.2026 03:00", "timestamp:%d.%m.%Y %H:%M", BERLIN))
    mentions(raises("data", cell, "2026-03-29 02:00", "timestamp", BERLIN), "does not occur")
    assert.equal(parse("2026-03-29T01:00Z"), cell("2026-03-29 03:00", "timestamp", BERLIN))
  end)

  it("is only one with neither an offset nor a count", function()
    assert.same({ 0, 0 }, { cell("1970-01-01T00:00Z", "timestamp", BERLIN), cell("0", "timestamp:%s", BERLIN) })
    assert.equal("1970-01-02", cell("84000", "date:%s", BERLIN))
    assert.equal("2026-03-29", cell("29.03.2026", "date", BERLIN))
  end)

  it("is read by cast and the JSON readers too", function()
    local options, text = { types = { t = "timestamp" }, zone = BERLIN }, '{"t":"1970-01-01 01:00"}'
    assert.equal(0, weir.of({ t = "1970-01-01 01:00" }):cast(options.types, { zone = BERLIN }):first().t)
    assert.equal(0, weir.csv(weir.of("t\n1970-01-01 01:00")):cast(options.types, { zone = BERLIN }):first().t)
    assert.same({ 0, 0 }, { weir.jsonl(weir.of(text), options):first().t, weir.json(weir.of(text), options):first().t })
  end)
end)

describe("truncate_time", function()
  local function start(text, unit, zone)
    return format(truncate(parse(text), unit, zone), nil, zone)
  end

  it("gives the start of each unit", function()
    local starts = { minute = "08-16T01:10", hour = "08-16T01:00", day = "08-16T00:00", week = "08-10T00:00",
      month = "08-01T00:00", quarter = "07-01T00:00", year = "01-01T00:00" }
    for unit, text in pairs(starts) do
      assert.equal("2026-" .. text .. ":00+05:45", start("2026-08-15T19:25:31.000250Z", unit, "Asia/Kathmandu"))
    end
    assert.equal(exact(-86400000), exact(truncate(-0.5, "day")))
  end)

  it("keeps repeated hours apart and a long day whole, and starts a day when it really does", function()
    assert.equal("2026-10-25T02:00:00+02:00", start("2026-10-25T02:30+02:00", "hour", BERLIN))
    assert.equal("2026-10-25T02:00:00+01:00", start("2026-10-25T02:30+01:00", "hour", BERLIN))
    assert.equal("2026-10-25T00:00:00+02:00", start("2026-10-25T23:30+01:00", "day", BERLIN))
    assert.equal("2018-11-04T01:00:00-02:00", start("2018-11-04T12:00Z", "day", "America/Sao_Paulo"))
    assert.equal("2023-11-05T00:00:00-04:00", start("2023-11-05T00:30-05:00", "day", "America/Havana"))
    assert.equal("2023-10-01T02:30:00+11:00", start("2023-10-01T02:45+11:00", "hour", "Australia/Lord_Howe"))
  end)
end)

describe("a finer time", function()
  it("with microseconds is a float that is written back as it was, from 1692 to 2248", function()
    assert.equal(exact(1500.25), exact(cell("1970-01-01T00:00:01.500250Z", "timestamp")))
    assert.equal(exact(1500), exact(cell("1970-01-01T00:00:01.500000000Z", "timestamp")))
    assert.equal(1798187400000.123, cell("1798187400000.123", "timestamp"))
    assert.equal("-0.000250", format(-0.25, "%s.%f"))
    math.randomseed(5)
    for i = 1, 6000 do
      local year = ({ 1692, 2248, math.random(1692, 2247) })[i % 3 + 1]
      local text = ("%d-0%d-11T0%d:00:07.%05d%dZ"):format(year, i % 8 + 1, i % 10, math.random(0, 99999), i % 9 + 1)
      assert(format(parse(text)) == text, text)
    end
    for _, year in ipairs { "1691", "2249" } do
      mentions(raises("data", cell, year .. "-06-01T00:00:00.000001Z", "timestamp"), '"text"')
    end
  end)

  it("with nanoseconds has a type of its own", function()
    local text = "1969-12-31T23:59:59.123456789Z"
    mentions(raises("data", cell, text, "timestamp"), '"timestamp:ns"')
    assert.equal(-876543211, cell(text, "timestamp:ns"))
    assert.equal(-876543211, cell(text, "timestamp:ns:%FT%T.%f%z"))
    assert.equal(math.maxinteger, cell("2262-04-11T23:47:16.854775807Z", "timestamp:ns"))
    assert.equal(1798187400000000001, cell("1798187400000000001", "timestamp:ns"))
    raises("data", cell, "2262-04-11T23:47:16.854775808Z", "timestamp:ns")
    raises("data", cell, "2026-01-01T00:00:00.1234567891Z", "timestamp:ns")
    mentions(raises("usage", cell, text, "timestamp:us"), '"timestamp:ns"')
  end)

  it("keeps only milliseconds under a format", function()
    assert.equal(exact(123), exact(cell("1970-01-01 00:00:00.123999", "timestamp:%F %T.%f")))
  end)

  it("stays as it is under cast", function()
    assert.equal(0.25, weir.of({ t = 0.25 }):cast({ t = "timestamp" }):first().t)
  end)
end)

describe("the functions of time and money", function()
  it("are lifted, with the same results", function()
    local _ <close> = support.configured { lift = true }
    local lines = { "t,text,zone,x" }
    for i = 1, 300 do
      local zone = ({ BERLIN, "Asia/Tokyo", "-03:30", "America/Lima" })[i % 4 + 1]
      local text = ({ "2026-03-29 02:30", "1.2.2026", "", "x" })[i % 7 % 4 + 1]
      lines[i + 1] = ("%d,%s,%s,%s"):format(i * 987654321, text, zone, i / 8)
    end
    local rows = weir.csv(weir.of(table.concat(lines, "\n")), { types = { t = "integer", x = "number" } })
    local functions = {
      function(r) return format(r.t + r.x, nil, r.zone) .. format(r.t, "%G %V", BERLIN) end,
      function(r) return truncate(r.t, "week", r.zone) - truncate(r.t, "hour") end,
      function(r) return parse(r.text, nil, r.zone) or "none" end,
      function(r) local time, message = parse(r.text); return { time or false, message or false } end,
      function(r) return { parse(r.text, "%d.%m.%Y") } end,
      function(r) return { weir.round(r.x), weir.round(r.x, 2), weir.round(r.t, -3) } end,
    }
    for i, f in ipairs(functions) do
      local expected = exact(weir.from(rows:collect()):map(f):collect())
      assert.equal(expected, exact(rows:map(f):collect()))
      assert.is_true(weir.stats()[3].lifted, "function " .. i)
    end
    local wrong = rows:map(function(r) return truncate(r.t, "day", r.text) end):on_error("skip")
    raises("usage", wrong.drain, wrong)
  end)
end)
