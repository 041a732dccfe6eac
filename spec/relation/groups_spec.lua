local model = require "spec.relation.model"
local support = require "spec.support"
local weir = require "weir"

local null, raises, mentions = weir.null, support.raises, support.mentions

local function columns_of(row)
  local names = {}
  for name in pairs(row) do
    names[#names + 1] = name
  end
  return names
end

local function identity(x)
  return x
end

describe("group_by", function()
  local sales = weir.of(
    { shop = "b", qty = 2, price = 1.5 },
    { shop = "a", qty = 1, price = null },
    { shop = "b", qty = 5 },
    { qty = 7, price = 2.0 }
  )

  it("gives a row a group, in first-seen order, with keys and then aggregates by name", function()
    local rows = sales:group_by("shop", { sold = weir.sum("qty"), n = weir.count() }):collect()
    assert.same({
      { shop = "b", n = 2, sold = 7 },
      { shop = "a", n = 1, sold = 1 },
      { shop = null, n = 1, sold = 7 },
    }, rows)
    assert.same({ "shop", "n", "sold" }, columns_of(rows[1]))
  end)

  it("names the keys of functions, and keeps an index as it is", function()
    local row = weir.of({ "x", "y" }):group_by({ type, 2, function(item) return #item end }):first()
    assert.same({ "key", 2, "key_2" }, columns_of(row))
    assert.same({ key = "table", [2] = "y", key_2 = 2 }, row)
  end)

  it("gives each aggregate's empty result where every value is missing", function()
    local named = {}
    for kind in pairs(model.aggregates) do
      named[kind] = weir[kind]("v")
    end
    local empty = { count = 0, count_distinct = 0, sum = 0, list = {} }
    for kind in pairs(named) do
      empty[kind] = empty[kind] or null
    end
    assert.same({ empty }, weir.of({ v = null }, {}):group_by({}, named):collect())
    assert.same({ empty }, weir.of():group_by({}, named):collect())
    assert.same({}, weir.of():group_by("k", named):collect())
  end)

  it("does not run keys together", function()
    local rows = weir.of({ "1", "23" }, { "12", "3" }, { null, "x" }, { "null", "x" })
    assert.equal(4, rows:group_by({ 1, 2 }):count())
  end)

  it("compares keys by value", function()
    local keys = weir.of(1, 1.0, "1", { 1, { a = 2 } }, { 1.0, { a = 2.0 } }, 0 / 0, 0 / 0, 0.0, -0.0, print, type)
    local counts = keys:group_by(identity, { n = weir.count() }):map(function(r) return r.n end)
    assert.same({ 2, 1, 2, 2, 2, 1, 1 }, counts:collect())
    assert.equal(print, keys:group_by(identity):drop(5):first().key)
  end)

  it("hands back the very objects that first, last and list were given", function()
    local a, b = setmetatable({}, { __name = "mine" }), io.stdout
    local named = { f = weir.first(identity), l = weir.last(identity), all = weir.list(identity) }
    local row = weir.of(a, print, b):group_by({}, named):first()
    assert.equal(a, row.f)
    assert.equal(b, row.l)
    assert.is_true(row.all[1] == a and row.all[2] == print and row.all[3] == b)
  end)

  it("lets go of what last has replaced", function()
    local _ <close> = support.configured { memory = 200000 }
    local alive, most = setmetatable({}, { __mode = "k" }), 0
    local row = weir.range(20000):map(function(i)
      local item = { i = i, text = ("%099d"):format(i) }
      alive[item] = true
      if i % 5000 == 0 then
        collectgarbage()
        most = math.max(most, #columns_of(alive))
      end
      return item
    end):group_by(function(r) return r.i % 3 end, { row = weir.last(identity), text = weir.max("text") }):first()
    assert.same({ 19999, ("%099d"):format(19999) }, { row.row.i, row.text })
    assert.is_true(most < 10)
  end)

  it("gives the groups before one whose sum does not fit, then raises", function()
    local big, seen = math.maxinteger, {}
    local rows = weir.of({ k = 1, v = big }, { k = 2, v = big }, { k = 2, v = 1 })
    local err = raises("overflow", rows.each, rows:group_by("k", { s = weir.sum("v") }), function(r)
      seen[#seen + 1] = r.s
    end)
    assert.same({ big }, seen)
    assert.same({ "group_by", "v" }, { err.stage, err.column })
  end)

  it("blames the first item that an aggregate cannot take, and never skips it", function()
    local rows = { { a = 1, b = 1 }, { a = 2, b = "x" }, { a = "y", b = 3 } }
    for _, source in ipairs { weir.from(rows), model.batched(rows) } do
      local totals = source:group_by({}, { a = weir.sum("a"), b = weir.median("b") }):on_error("skip")
      local err = raises("usage", totals.collect, totals)
      mentions(err, "group_by: column b:", '"x" is text')
      assert.equal(2, err.item.a)
    end
  end)

  it("skips an item whose key is no value, if asked to", function()
    local cycle = {}
    cycle[1] = cycle
    local counts = weir.of(1, cycle, 1):group_by(identity, { n = weir.count() })
    raises("limit", counts.collect, counts)
    assert.same({ { key = 1, n = 2 } }, counts:on_error("skip"):collect())
  end)

  it("gives no partial groups when its input fails", function()
    local failing = weir.range(3):tap(function(i) assert(i < 3, "late") end):group_by(identity)
    assert.same({ "over" }, failing:recover(function() return weir.of("over") end):collect())
  end)

  it("raises for a column that its rows lack", function()
    local totals = sales:group_by("shop", { sold = weir.sum("qty") })
    mentions(raises("usage", totals.sum, totals, "slod"), 'did you mean "sold"')
  end)

  it("raises `limit` when it outgrows `memory`", function()
    local _ <close> = support.configured { memory = 100000 }
    local endless = weir.range(math.huge)
    for _, grouped in ipairs {
      endless:group_by(identity),
      endless:group_by({}, { all = weir.list(identity) }),
      endless:group_by({}, { middle = weir.median(identity) }),
      endless:group_by({}, { different = weir.count_distinct(identity) }),
    } do
      mentions(raises("limit", grouped.drain, grouped:on_error("skip")), "group_by:", "100000 bytes", "`memory`")
    end
  end)

  it("checks its arguments", function()
    mentions(raises("usage", sales.group_by, sales), "a key must be")
    mentions(raises("usage", sales.group_by, sales, "shop", { weir.count() }), "needs a name")
    mentions(raises("usage", sales.group_by, sales, "shop", { n = weir.count }), "must be an aggregate")
    mentions(raises("usage", sales.group_by, sales, "shop", { shop = weir.count() }), 'named "shop"')
    mentions(raises("usage", sales.group_by, "shop"), "must be a stream")
    mentions(raises("usage", weir.sum), "the selector must be")
  end)

  it("agrees with a naive model, on items and on batches", function()
    local fields = { sum = "n", mean = "n", median = "n", min = "n", max = "t" }
    for seed = 1, 40 do
      math.randomseed(seed)
      local rows, named, aggregates = {}, {}, {}
      for i = 1, model.pick { 1, 5, 60, 60, 1500 } do
        rows[i] = { a = model.anything(), b = model.text(), c = math.random(999), n = model.number(), t = model.text() }
      end
      for kind in pairs(model.aggregates) do
        named[kind] = { kind, fields[kind] or "a" }
        aggregates[kind] = weir[kind](named[kind][2])
      end
      local keys = model.pick { {}, { "a" }, { "b" }, { "c" }, { "a", "b" } }
      local expected = model.show(model.group_by(rows, keys, named))
      assert.equal(expected, model.show(weir.from(rows):group_by(keys, aggregates):collect()), seed)
      assert.equal(expected, model.show(model.batched(rows):group_by(keys, aggregates):collect()), seed)
    end
  end)

  it("keeps many groups apart", function()
    local totals = weir.range(0, 59999):group_by(function(i) return i % 30000 end, { s = weir.sum(identity) })
    assert.is_true(totals:all(function(r) return r.s == 2 * r.key + 30000 end))
    assert.equal(30000, totals:count())
  end)

  it("finds the median of many numbers, in any order", function()
    for _, number in ipairs { identity, function(i) return 5002 - i end, function(i) return i * 2 % 5001 + 1 end } do
      assert.equal(2501, weir.range(5001):group_by({}, { m = weir.median(number) }):first().m)
    end
    local big = weir.of(math.maxinteger, math.maxinteger):group_by({}, { m = weir.median(identity) })
    assert.equal(2.0 ^ 63, big:first().m)
  end)
end)

describe("the sinks count, sum, mean, min and max", function()
  local function all_of(stream, sel)
    return { stream:count(sel), stream:sum(sel), stream:mean(sel), stream:min(sel), stream:max(sel) }
  end

  it("take the items or a selector, and skip what is missing", function()
    assert.same({ 3000, 4501500, 1500.5, 1, 3000 }, all_of(weir.range(3000)))
    assert.same({ 2, 4.5, 2.25, 1.5, 3 }, all_of(weir.of({ v = 3 }, { v = null }, {}, { v = 1.5 }), "v"))
    assert.same({ 3, 3, 1.5, 1, 2 }, all_of(weir.of(1, null, 2)))
    assert.same({ 0, 0 }, all_of(weir.of()))
    assert.equal(2, weir.of(false, false):count(identity))
  end)

  it("keep a sum of integers exact, and raise only if the total does not fit", function()
    local most, least = math.maxinteger, math.mininteger
    assert.equal("integer", math.type(weir.of(most, most, least, -5):sum()))
    assert.equal(most - 6, weir.of(most, most, least, -5):sum())
    assert.equal(least, weir.of(least):sum())
    local large = weir.range(most - 2000, most)
    mentions(raises("overflow", large.sum, large), "sum:", "does not fit")
    assert.equal(2.0 ^ 63 - 1024, large:mean())
  end)

  it("round a sum of floats once", function()
    assert.equal(1.0, weir.of(1e17, 1.0, -1e17):sum())
    assert.equal(1.0, weir.range(10):map(function() return 0.1 end):sum())
    assert.equal(5e-324, weir.of(1e308, 1e308, 5e-324, -1e308, -1e308):sum())
    assert.equal(2.0 ^ 53 + 2, weir.of(2.0 ^ 53, 1, 1e-300):sum())
    assert.equal(2.0 ^ 53, weir.of(2.0 ^ 53, 1):sum())
    assert.equal(1e308, weir.of(1e308, 1e308):mean())
    assert.equal(math.huge, weir.of(1e308, 1e308):sum())
    assert.equal(-math.huge, weir.of(1, -math.huge):sum())
    assert.equal("nan", model.show(weir.of(math.huge, -math.huge):sum()))
  end)

  it("leave what remains when terms of every size cancel, in any order", function()
    for seed = 1, 200 do
      math.randomseed(seed)
      local rest = (math.random() - 0.5) * 2.0 ^ math.random(-1070, 1020)
      local terms, spread = { rest }, model.pick { 10, 80, 1020 }
      for _ = 1, 20 do
        local term = model.pick { (math.random() - 0.5) * 2.0 ^ math.random(-spread, spread), math.random(0) >> 1 }
        table.insert(terms, math.random(#terms + 1), term)
        table.insert(terms, math.random(#terms + 1), -term)
      end
      assert.equal(rest, weir.from(terms):sum(), seed)
      assert.equal(rest / #terms, weir.from(terms):mean(), seed)
    end
  end)

  it("order numbers exactly, text by bytes and tables by content", function()
    assert.equal((1 << 53) + 1, weir.of(2.0 ^ 53, (1 << 53) + 1):max())
    assert.equal(1, weir.of(0 / 0, 1):min())
    assert.same({ "B", "é" }, { weir.of("a", "é", "B"):min(), weir.of("a", "é", "B"):max() })
    assert.same({ 1, "b" }, weir.of({ 2, "a" }, { 1, "c" }, { 1, "b" }):min())
    assert.is_false(weir.of(true, false):min())
  end)

  it("refuse what they cannot add or order", function()
    local mixed = weir.of(1, "2")
    mentions(raises("usage", mixed.sum, mixed), 'sum: "2" is text', "`types`")
    mentions(raises("usage", mixed.max, mixed), "max: cannot compare text with a number")
    mentions(raises("usage", mixed.mean, weir.of(true)), "a boolean is not a number")
    mentions(raises("usage", mixed.min, weir.of(print)), "has no order")
    mentions(raises("usage", mixed.sum, mixed, {}), "the selector must be")
  end)
end)
