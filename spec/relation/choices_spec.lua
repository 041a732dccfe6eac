local support = require "spec.support"
local weir = require "weir"

local function each_source(count, f)
  local list = {}
  for i = 1, count do
    list[i] = { n = i }
  end
  for _, memory in ipairs { 1 << 30, 1 } do
    local _ <close> = support.configured { memory = memory }
    f(weir.from(list))
    f(weir.range(count):map(function(n) return { n = n } end))
  end
end

local function numbers(stream)
  return stream:map(function(r) return r.n end):collect()
end

describe("tail", function()
  it("gives the last items", function()
    each_source(2500, function(source)
      for _, n in ipairs { 0, 1, 7, 1024, 2000, 2500, math.maxinteger } do
        assert.same(weir.range(math.max(1, 2501 - n), 2500):collect(), numbers(source:tail(n)))
      end
    end)
  end)

  it("holds only those, as they are", function()
    local _ <close> = support.configured { memory = 1 << 20, disk = 0 }
    local last
    local made = weir.range(50000):map(function(n)
      last = { n = n, call = print }
      return last
    end)
    local kept = made:tail(2):collect()
    assert.equal(last, kept[2])
    assert.same({ 2, 49998 }, { weir.stats()[3].output, weir.stats()[3].dropped })
  end)
end)

describe("sample", function()
  it("gives the same items for a seed however they come, in their order", function()
    local expected
    each_source(3000, function(source)
      local chosen = numbers(source:sample(200, { seed = 7 }))
      expected = expected or weir.from(chosen):distinct():sort_by():collect()
      assert.equal(200, #chosen)
      assert.same(expected, chosen)
      assert.not_same(expected, numbers(source:sample(200, { seed = 8 })))
      assert.same({ 3000, 0 }, { source:sample(5000):count(), source:sample(0):count() })
    end)
  end)

  it("takes each item as often as any other", function()
    local counts = {}
    for seed = 1, 3000 do
      weir.range(10):sample(3, { seed = seed }):each(function(n) counts[n] = (counts[n] or 0) + 1 end)
    end
    for n = 1, 10 do
      assert.near(900, counts[n], 100)
    end
  end)

  it("refuses a wrong count or seed", function()
    local rows = weir.of()
    support.raises("usage", rows.sample, rows, 0.1)
    support.raises("usage", rows.sample, rows, 1, { seed = "x" })
    support.raises("usage", rows.tail, rows)
  end)
end)

describe("columns", function()
  it("lists the names that some row has, as first seen", function()
    local folder <close> = support.folder()
    local lines = '{"b":1}\n{"b":1,"z":null}\n{"a":1,"b":2}\n'
    assert.same({ "b", "z", "a" }, weir.jsonl(folder:file("a.jsonl", lines)):columns())
    assert.same({ "b", "a" }, weir.of({ b = 1 }, { a = print, b = 1 }):columns())
    local sparse = weir.range(3):map(function(n) return { a = n > 2 or nil, b = n, never = n > 5 or nil } end)
    assert.same({ "b", "a" }, sparse:columns())
    assert.same({ "x", "y" }, weir.csv(folder:file("empty.csv", "x,y\n")):columns())
    assert.same({}, weir.of():columns())
  end)
end)
