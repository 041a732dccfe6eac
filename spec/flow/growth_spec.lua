-- Flows with lifted functions, and with many paths, views and subscribers.
local support = require "spec.support"
local weir = require "weir"

local function shown(rows)
  local texts = weir.from(rows):map(support.exact):collect()
  table.sort(texts)
  return texts
end

describe("a flow's lifted functions", function()
  local function outcomes(lift)
    local _ <close> = support.configured { lift = lift }
    local inlet, views, seen = weir.flow():inlet(), {}, {}
    for i, collection in ipairs {
      inlet:filter(function(r) return r.n % 3 ~= 0 end):map(function(r) return { half = r.n / 2, t = { r.s } } end),
      inlet:filter_map(function(r) return r.s and r.s:upper() end),
      inlet:flat_map(function(r) return { r.n, { r.n }, {} } end),
      inlet:map(function(r)
        r.twice, r.s = r.n * 2, nil
        return r
      end):without("n"),
      inlet:select("s"):rename { s = "text" },
      inlet:group_by(function(r) return "k" .. r.n % 4 end, { most = weir.max(function(r) return r.s end) }),
      inlet:top(3, { by = function(r) return (r.s or "") .. r.n end }),
    } do
      views[i] = collection:view()
    end
    local function row(n) return n % 5 == 0 and { n = n + 0.5 } or { n = n % 7 == 0 and n .. "" or n, s = "s" .. n } end
    inlet:load(weir.range(2000):map(row))
    inlet:load(weir.csv(weir.of("s,n\na,1\nb,2\n"), { types = { n = "integer" } }))
    for n = 1, 2000, 3 do
      inlet:remove(row(n))
    end
    local _, err = pcall(inlet.insert, inlet, { n = true })
    for i, view in ipairs(views) do
      seen[i] = shown(view:rows())
    end
    return { seen, err.stage, err.message }
  end

  it("give Lua's rows and errors", function()
    assert.same(outcomes(false), outcomes(true))
  end)

  it("blame the first row that fails anywhere in a large load", function()
    local inlet = weir.flow():inlet()
    inlet:map(function(n) return { text = "n" .. n, n = n + 0 // (n - 700) } end)
      :filter(function(r) return r.n % 2 == 0 end)
      :group_by({}, { sum = weir.sum(function(r) return r.n == 690 and r.text or r.n end) })
      :view()
    local err = support.raises("usage", inlet.load, inlet, weir.range(1000))
    assert.same({ "group_by", { text = "n690", n = 690 } }, { err.stage, err.item })
    err = support.raises("callback", inlet.load, inlet, weir.range(691, 1000))
    assert.same({ "map", 700 }, { err.stage, err.item })
  end)

  it("notice a change of an upvalue, and take back rows that were made before", function()
    local unit, inlet = { name = "a" }, weir.flow():inlet()
    local view = inlet:map(function(n) return { n = n, unit = n > 1 and unit.name or nil } end):view()
    inlet:insert(1)
    unit.name = "b"
    inlet:insert(2)
    inlet:remove(1)
    assert.same({ { n = 2, unit = "b" } }, view:rows())
  end)
end)

describe("a large flow", function()
  it("agrees with streams after many small transactions", function()
    math.randomseed(2)
    local flow, rows = weir.flow(), {}
    local owners = weir.range(300):map(function(n) return { owner = "u" .. n, team = n % 7 } end)
    local issues, people, copies = flow:inlet { key = "id" }, flow:inlet(), flow:inlet()
    local function queries(left, right)
      local open = left:filter(function(r) return r.rank % 4 > 0 end)
      return {
        open:join(right, { on = "owner" }):group_by("team", { n = weir.count(), most = weir.max("rank") }),
        left:join(right, { on = "owner", how = "anti" }),
        open:top(2, { by = { "rank", "id" }, per = "owner" }),
        left:select("owner"):distinct(),
      }
    end
    local function put(id)
      local row = { id = id, owner = "u" .. math.random(320), rank = math.random(1000) }
      copies:change(rows[id] or row, rows[id] and -1 or 0)
      copies:insert(row)
      issues:upsert(row)
      rows[id] = row
    end
    local views = {}
    for _, inlet in ipairs { issues, copies } do
      for _, query in ipairs(queries(inlet, people)) do
        views[#views + 1] = query:view()
      end
    end
    people:load(owners)
    for _ = 1, 1500 do
      flow:transaction(function()
        for _ = 1, math.random(6) do
          put(math.min(math.random(2000), #rows + 1))
        end
      end)
    end
    local streams = queries(weir.from(rows), owners)
    for i, view in ipairs(views) do
      assert.same(shown(streams[(i - 1) % #streams + 1]:collect()), shown(view:rows()))
    end
  end)
end)

describe("unions of a collection with itself", function()
  local function doubled(collection, times)
    for _ = 1, times do
      collection = collection:union(collection:filter(function(n) return n > 0 end))
    end
    return collection
  end

  it("count without going down each path, until the count overflows", function()
    local inlet = weir.flow():inlet()
    inlet:load(weir.of(1, 2.0, -1))
    local view = doubled(inlet, 40):view()
    inlet:remove(1)
    assert.same({ 0, 1 << 40, 1 }, { view:count(1), view:count(2), view:count(-1) })
    local many = doubled(inlet, 70)
    support.raises("overflow", many.view, many)
  end)

  it("stay right inside iterate", function()
    local inlet = weir.flow():inlet()
    local view = inlet:iterate(function(known)
      return doubled(known, 20):map(function(n) return n % 3 + 1 end)
    end):view()
    inlet:insert(1)
    assert.equal(3, view:count())
    inlet:remove(1)
    assert.equal(0, view:count())
  end)
end)

describe("many subscribers and views", function()
  it("are told, in order, for as long as each is there", function()
    local inlet, told, leave, views = weir.flow():inlet(), {}, {}, {}
    local shared = inlet:view()
    for n = 1, 20 do
      leave[n], views[n] = shared:subscribe(function() told[#told + 1] = n end), inlet:union(inlet):view()
    end
    for n = 1, 20 do
      if n % 5 ~= 0 then
        leave[n]()
        leave[n]()
        views[n]:close()
      end
    end
    inlet:insert(1)
    assert.same({ 5, 10, 15, 20 }, told)
    assert.same({ 2, 2 }, { views[5]:count(), views[20]:count() })
  end)
end)
