local support = require "spec.support"
local weir = require "weir"

local raises, mentions, total = support.raises, support.mentions, support.sum

-- Each operator beside a naive model of it: a function from array to array.
local function model(step)
  return function(items)
    local out = {}
    for i, item in ipairs(items) do
      if step(item, function(x) out[#out + 1] = x end, i, items) == "stop" then
        break
      end
    end
    return out
  end
end

local operators = {
  function(n)
    local function f(x) return x * 3 + n end
    return function(s) return s:map(f) end, model(function(x, give) give(f(x)) end)
  end,
  function(n)
    local function f(x) return x % (n % 5 + 2) ~= 0 end
    return function(s) return s:filter(f) end, model(function(x, give) return f(x) and give(x) end)
  end,
  function()
    local function f(x) return x % 3 ~= 1 and x // 2 or nil end
    return function(s) return s:filter_map(f) end, model(function(x, give) give(f(x)) end)
  end,
  function()
    return function(s) return s:tap(tostring) end, model(function(x, give) give(x) end)
  end,
  function(n)
    return function(s) return s:take(n) end, model(function(x, give, i) return i > n and "stop" or give(x) end)
  end,
  function(n)
    return function(s) return s:drop(n // 4) end, model(function(x, give, i) return i > n // 4 and give(x) end)
  end,
  function(n)
    local function f(x) return x < n * 3 end
    return function(s) return s:take_while(f) end, model(function(x, give) return not f(x) and "stop" or give(x) end)
  end,
  function(n)
    local function f(x) return x % 1500 < n end
    local passing
    return function(s) return s:drop_while(f) end, model(function(x, give)
      passing = passing or not f(x)
      return passing and give(x)
    end)
  end,
  function()
    local function f(x) return x % 2 == 0 and weir.range(x % 3) or x % 3 == 0 and {} or { x } end
    return function(s) return s:flat_map(f) end, model(function(x, give)
      for i = 1, x % 2 == 0 and x % 3 or 0 do
        give(i)
      end
      return x % 2 == 1 and x % 3 ~= 0 and give(x)
    end)
  end,
  function()
    local sum = 7
    return function(s) return s:scan(function(a, x) return (a + x) % 1000 end, 7) end, model(function(x, give)
      sum = (sum + x) % 1000
      give(sum)
    end)
  end,
  function()
    return function(s) return s:enumerate():map(total) end, model(function(x, give, i) give(i + x) end)
  end,
  function(n)
    local size = n % 4 + 1
    return function(s) return s:batch(size):map(total) end, model(function(_, give, i, items)
      return (i - 1) % size == 0 and give(total { table.unpack(items, i, math.min(#items, i + size - 1)) })
    end)
  end,
  function(n)
    local size = n % 4 + 1
    return function(s) return s:sliding(size):map(total) end, model(function(_, give, i, items)
      return i >= size and give(total { table.unpack(items, i - size + 1, i) })
    end)
  end,
}

describe("transforms", function()
  it("agree with a naive model in random chains", function()
    math.randomseed(2)
    for round = 1, 200 do
      local expected = {}
      for i = 1, math.random(0, 2200) do
        expected[i] = i
      end
      local stream = round % 3 == 0 and weir.from(expected) or weir.range(#expected)
      for _ = 1, math.random(6) do
        local transform, naive = operators[math.random(#operators)](math.random(0, 1500))
        stream, expected = stream:through(transform), naive(expected)
      end
      assert.equal(table.concat(expected, " "), table.concat(stream:collect(), " "), stream:explain())
    end
  end)

  it("take each item through every stage before the next is read", function()
    local log = {}
    local function note(name)
      return function(x)
        log[#log + 1] = name .. x
        return x
      end
    end
    weir.range(2):map(note "a"):filter(note "b"):take(5):each(note "c")
    assert.same({ "a1", "b1", "c1", "a2", "b2", "c2" }, log)
  end)

  it("treat false as an item, and null from a predicate as no", function()
    local function itself(x) return x end
    local stream = weir.of(0, false, weir.null, "")
    assert.same({ 0, false, weir.null, "" }, stream:map(itself):filter_map(itself):collect())
    assert.same({ 0, "" }, stream:filter(itself):collect())
    assert.same({ 0 }, weir.of(0, weir.null, 1):take_while(itself):collect())
    assert.same({ weir.null, 1 }, weir.of(0, weir.null, 1):drop_while(itself):collect())
  end)

  it("fail where a function returns nil for an item", function()
    local function nothing() end
    for _, stream in ipairs { weir.range(1):map(nothing), weir.of(1):scan(nothing, 0), weir.of(1):flat_map(nothing) } do
      local err = raises("callback", stream.drain, stream)
      mentions(err, "nil")
      assert.equal(1, err.item)
    end
  end)

  it("refuse a table from flat_map that is not an array", function()
    local stream = weir.of(1):flat_map(function() return { a = 1 } end)
    mentions(raises("callback", stream.drain, stream), "an array or a stream")
  end)

  it("leave the stream that they were called on as it was", function()
    local source = weir.range(3)
    source:take(1):map(tostring)
    assert.same({ 1, 2, 3 }, source:collect())
  end)

  it("check their arguments at once, and name the caller's line", function()
    local stream = weir.of()
    for _, name in ipairs { "map", "filter", "filter_map", "tap", "flat_map", "scan", "take_while", "through" } do
      assert.equal(name, raises("usage", stream[name], stream, 5).stage)
    end
    for _, n in ipairs { -1, 1.5, "2", 0 / 0 } do
      raises("usage", stream.take, stream, n)
    end
    raises("usage", stream.batch, stream, 0)
    mentions(raises("usage", function() stream:sliding() end), "sliding: ", "transforms_spec.lua:")
    mentions(raises("usage", stream.map, print), "colon")
    assert.same({ 1 }, weir.of(1):take(math.huge):take(1.0):collect())
  end)
end)

describe("take_bytes", function()
  it("cuts the last string, and asks for no more", function()
    local numbers, seen = support.counted()
    local pairs_of_digits = numbers:map(function(n) return tostring(n * 11) end)
    assert.same({ "11", "22", "3" }, pairs_of_digits:take_bytes(5):collect())
    assert.same({ "11", "22" }, pairs_of_digits:take_bytes(4):collect())
    assert.same({}, pairs_of_digits:take_bytes(0):collect())
    assert.equal(5, seen.asked)
  end)

  it("fails an item that is no string", function()
    local mixed = weir.of("a", 12, "bc"):take_bytes(2)
    support.mentions(support.raises("data", mixed.drain, mixed), "take_bytes", "12 is not a string")
    assert.equal("ab", mixed:on_error("skip"):text())
  end)
end)
