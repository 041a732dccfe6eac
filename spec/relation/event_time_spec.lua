local support = require "spec.support"
local weir = require "weir"

local as_json, mentions, raises = support.as_json, support.mentions, support.raises

local function at(...)
  local rows = {}
  for i, time in ipairs { ... } do
    rows[i] = { t = time, n = i }
  end
  return weir.from(rows)
end

--- Each window as "start-stop:members".
local function windows_of(stream, options)
  options.time = "t"
  return stream:group_by_time({}, options, { members = weir.list("n") }):map(function(row)
    return ("%s-%s:%s"):format(row.start, row.stop, table.concat(row.members, ","))
  end)
end

local function shown(stream, options)
  return table.concat(windows_of(stream, options):collect(), " ")
end

describe("group_by_time", function()
  it("gives the keys, the bounds and then the aggregates", function()
    local rows = weir.of({ k = "a", t = 1, v = 2 }, { k = "b", t = 9, v = 3 }, { k = "a", t = 10, v = 4 })
    assert.equal('{"k":"a","start":0,"stop":10,"sum":2}\n{"k":"b","start":0,"stop":10,"sum":3}\n'
      .. '{"k":"a","start":10,"stop":20,"sum":4}',
      as_json(rows:group_by_time("k", { time = "t", size = 10 }, { sum = weir.sum("v") })))
    assert.same({}, weir.of():group_by_time({}, { time = "t", size = 10 }, { n = weir.count() }):collect())
  end)

  it("has tumbling, sliding and spaced windows, before 1970 too", function()
    assert.equal("-10-0:1 0-10:2,3", shown(at(-1, 0, 9.5), { size = 10 }))
    assert.equal("-5-5:1 0-10:1,2 5-15:2", shown(at(1, 7), { size = 10, every = 5 }))
    assert.equal("0-2:1 10-12:3", shown(at(1, 5, 11), { size = 2, every = 10 }))
    assert.equal("0.0-0.5:1 0.5-1.0:2", shown(at(0.25, 0.5), { size = 0.5 }))
  end)

  it("ends a session a gap after its last item, and joins two that an item bridges", function()
    assert.equal("0-14:1,2 14-24:3", shown(at(0, 4, 14), { gap = 10 }))
    assert.equal("0-28:1,2,3,4", shown(at(0, 18, 1, 10), { gap = 10, lateness = 20 }))
  end)

  it("gives a window as soon as the watermark reaches it", function()
    local script = { 0, { t = 1, n = 1 }, 10, { t = 12, n = 2 }, 20, { t = 15, n = 3 }, 30 }
    assert.equal("0-10:1@20 10-20:2,3@30 end@30",
      support.timeline(windows_of(support.timed(script), { size = 10, lateness = 5 })))
  end)

  it("fails a late item, which on_error and rejects can set aside", function()
    local err = raises("late", shown, at(1, 25, 3), { size = 10 })
    assert.same({ "group_by_time", 3 }, { err.stage, err.item.n })
    mentions(err, "22 ms", "lateness")
    assert.equal("0-10:1,3 20-30:2", shown(at(1, 25, 3), { size = 10, lateness = 16 }))
    raises("late", shown, at(9, 8), { gap = 10 })
    local folder <close> = support.folder()
    local rows = weir.csv(folder:file("a.csv", "t,n\n1,1\n25,2\n3,3\n,4\n26,5\n"), { infer = true })
    local kept = windows_of(rows, { size = 10 }):rejects(folder:file("bad.jsonl")):collect()
    assert.same({ "0-10:1", "20-30:2,5" }, kept)
    assert.same({ 4, 5 }, weir.jsonl(folder:file("bad.jsonl")):map(function(bad) return bad.line end):collect())
  end)

  it("lets the watermark follow the clock once the source is idle", function()
    local function timeline(idle, ...)
      return support.timeline(windows_of(support.timed { ... }, { size = 100, idle = idle }):on_error("skip"))
    end
    local first, second = { t = 1030, n = 1 }, { t = 1090, n = 2 }
    assert.equal("1000-1100:1@70 end@500", timeline(20, 0, first, 500))
    assert.equal("1000-1100:1@200 end@500", timeline(200, 0, first, 500))
    assert.equal("1000-1100:1,2@80 end@500", timeline(20, 0, first, 60, second, 500))
    assert.equal("1000-1100:1@70 end@500", timeline(20, 0, first, 90, second, 500))
    assert.equal("1000-1100:1,2@150 end@150", timeline(200, 0, first, 90, second, 150))
    assert.equal("0-10:1,2 10-20:3", shown(at(1, 2, 11), { size = 10, idle = 60000 }))
  end)

  it("hands back the very tables that it was given", function()
    local rows = { { t = 1 }, { t = 6 }, { t = 7 } }
    local function itself(row) return row end
    local windows = weir.from(rows):group_by_time({}, { time = "t", size = 10, every = 5 },
      { first = weir.first(itself), last = weir.last(itself) }):collect()
    assert.is_true(windows[1].last == rows[1] and windows[2].first == rows[1] and windows[3].last == rows[3])
  end)

  it("holds only the windows that are open", function()
    local _ <close> = support.configured { memory = 1 << 20 }
    local function count(options)
      options.time = function(n) return n end
      return weir.range(200000):group_by_time(function(n) return n end, options, { all = weir.list(options.time) })
        :count()
    end
    assert.equal(200000, count { size = 10 })
    assert.equal(200000, count { gap = 10, lateness = 100 })
    mentions(raises("limit", count, { size = 1e6 }), "open windows", "memory")
  end)

  it("refuses wrong options before any item, and a time that is text", function()
    local rows = at(1)
    for text, options in pairs {
      ["`time`"] = { size = 1 },
      ["either"] = { time = "t" },
      ["sessions"] = { time = "t", size = 1, gap = 1 },
      ["above 0"] = { time = "t", size = 0 },
      ["lateness"] = { time = "t", size = 1, lateness = -1 },
      ["at most"] = { time = "t", size = 1e9, every = 1 },
    } do
      mentions(raises("usage", rows.group_by_time, rows, {}, options), text)
    end
    mentions(raises("usage", rows.group_by_time, rows, "start", { time = "t", size = 1 }), "two columns")
    mentions(raises("usage", shown, at("10:30"), { size = 1 }), "timestamp")
  end)
end)

describe("group_by_time, beside a naive model", function()
  local aggregates = {
    n = weir.count(), sum = weir.sum("v"), most = weir.max("v"), first = weir.first("v"), last = weir.last("v"),
    kinds = weir.count_distinct("v"), middle = weir.median("v"), spread = weir.variance("v"), all = weir.list("v"),
    sorted = weir.list("id", { by = "v" }),
  }
  local with_fold = { path = weir.fold(function(sum, row) return (sum * 31 + row.id) % 1000003 end, 0) }

  local function windows_for(row, options, open)
    local list = {}
    for start = row.t // options.every * options.every, row.t - options.size + 1, -options.every do
      local found
      for _, window in ipairs(open) do
        found = window.k == row.k and window.start == start and window or found
      end
      list[#list + 1] = found or { k = row.k, start = start, stop = start + options.size, rows = {}, is_new = true }
    end
    return list
  end

  local function session_for(row, options, open)
    local session = { k = row.k, start = row.t, stop = row.t + options.gap, rows = {}, is_new = true }
    for i = #open, 1, -1 do
      if open[i].k == row.k and open[i].start < row.t + options.gap and row.t < open[i].stop then
        local other = table.remove(open, i)
        session.start, session.stop = math.min(session.start, other.start), math.max(session.stop, other.stop)
        table.move(other.rows, 1, #other.rows, #session.rows + 1, session.rows)
      end
    end
    table.sort(session.rows, function(a, b) return a.id < b.id end)
    return { session }
  end

  local function model(rows, options, named)
    local open, events, watermark = {}, {}, -math.huge
    local function close_until(time)
      table.sort(open, function(a, b) return a.stop < b.stop or a.stop == b.stop and a.rows[1].id < b.rows[1].id end)
      while open[1] and open[1].stop <= time do
        local window = table.remove(open, 1)
        local results = as_json(weir.from(window.rows):group_by({}, named)):sub(2)
        events[#events + 1] = ('{"k":%d,"start":%d,"stop":%d,%s'):format(window.k, window.start, window.stop, results)
      end
    end
    for _, row in ipairs(rows) do
      local is_late = options.gap and row.t < watermark
      local windows = not is_late and (options.gap and session_for or windows_for)(row, options, open) or {}
      if is_late or windows[1] and windows[#windows].stop <= watermark then
        events[#events + 1] = "late " .. row.id
      else
        for _, window in ipairs(windows) do
          open[#open + 1], window.is_new = window.is_new and window or nil, nil
          window.rows[#window.rows + 1] = row
        end
        watermark = math.max(watermark, row.t - options.lateness)
        close_until(watermark)
      end
    end
    close_until(math.huge)
    return events
  end

  it("gives the same rows and late items, in the same order", function()
    local folder <close> = support.folder()
    for seed = 1, tonumber(os.getenv("WEIR_SEEDS")) or 40 do
      math.randomseed(seed)
      local _ <close> = support.configured { memory = seed % 3 == 0 and 400000 or 1 << 30 }
      local rows, now, keys, scatter = {}, -50, math.random(5), math.random(0, 40)
      for id = 1, seed % 10 == 0 and 2500 or math.random(150) do
        now = now + math.random(0, 4)
        rows[id] = { id = id, k = math.random(keys), t = now - math.random(0, scatter), v = math.random(6) }
      end
      local options = { time = "t", lateness = math.random(0, 1) * math.random(40) }
      options.gap = seed % 2 == 0 and math.random(12) or nil
      if not options.gap then
        options.size, options.every = math.random(30), math.random(20)
      end
      local named = seed % 5 < 2 and with_fold or aggregates
      local expected = model(rows, options, named)
      weir.from(rows):write_csv(folder:file("a.csv"))
      for _, source in ipairs { weir.from(rows), weir.read(folder:file("a.csv")) } do
        local events = {}
        source:group_by_time("k", options, named):on_error(function(err)
          events[#events + 1] = err.code .. " " .. err.item.id
        end):each(function(row) events[#events + 1] = weir.to_json(row) end)
        assert.same(expected, events, "seed " .. seed)
      end
    end
  end)
end)
