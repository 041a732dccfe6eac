local support = require "spec.support"
local weir = require "weir"

local raises, mentions = support.raises, support.mentions

local function closer(log)
  return setmetatable({}, {
    __close = function(_, err)
      log[#log + 1] = err or "closed"
    end,
  })
end

describe("weir.from", function()
  it("gives an array's items, false and null among them, at every run", function()
    local stream = weir.from { 1, false, weir.null, "x" }
    assert.same({ 1, false, weir.null, "x" }, stream:collect())
    assert.same({ 1, false, weir.null, "x" }, stream:collect())
  end)

  it("refuses a table that is not an array, and other values", function()
    mentions(raises("usage", weir.from, { a = 1 }), "pairs")
    raises("usage", weir.from, { 1, 2, [4] = 4 })
    raises("usage", weir.from, "text")
    raises("usage", weir.from)
  end)

  it("takes an iterator with its state and control value", function()
    assert.same({ "a", "b" }, weir.from(("a b"):gmatch("%a")):collect())
    assert.same({ { 1, "a" }, { 2, false } }, weir.from(ipairs { "a", false }):collect())
  end)

  it("reads an iterator once, and then points to weir.defer", function()
    local stream = weir.from(("ab"):gmatch("."))
    stream:drain()
    mentions(raises("usage", stream.drain, stream), "weir.defer")
  end)

  it("closes an iterator's closing value once, however the run ends", function()
    local function endless(log)
      return weir.from(math.max, 5, 9, closer(log)):take(1)
    end
    local log = {}
    endless(log):drain()
    endless(log):take(0):drain()
    local err = {}
    assert.is_false(pcall(endless(log).each, endless(log), function()
      error(err)
    end))
    assert.same({ "closed", "closed", err }, log)
  end)

  it("sees a change to an item that is still to come", function()
    local items = { { n = 1 }, { n = 1 } }
    local seen = {}
    weir.from(items):map(function(r) return r.n end):each(function(n)
      seen[#seen + 1], items[2].n = n, 9
    end)
    assert.same({ 1, 9 }, seen)
  end)
end)

describe("weir.of", function()
  it("gives its arguments, and refuses nil", function()
    assert.same({ 1, false }, weir.of(1, false):collect())
    assert.same({}, weir.of():collect())
    mentions(raises("usage", weir.of, 1, nil), "argument 2")
  end)
end)

describe("weir.range", function()
  it("counts as Lua's numeric for does", function()
    local max, min = math.maxinteger, math.mininteger
    local bounds = { 0, 1, -3, 7, 2500, 0.5, -2.5, 3.0, max, max - 2, min, min + 2, 1e300, -math.huge, math.huge }
    for _, first in ipairs(bounds) do
      for _, last in ipairs(bounds) do
        for _, step in ipairs { 1, -1, 3, 0.1, -0.75, max, min } do
          local expected = {}
          for x = first, last, step do
            expected[#expected + 1] = ("%q"):format(x)
            if #expected == 30 then
              break
            end
          end
          local got = weir.range(first, last, step):take(30):map(function(x) return ("%q"):format(x) end):collect()
          assert.equal(table.concat(expected, " "), table.concat(got, " "))
        end
      end
    end
  end)

  it("runs from 1 when given one number, across batches", function()
    for _, n in ipairs { 0, 1, 1023, 1024, 1025, 2048 } do
      local items = weir.range(n):collect()
      assert.same({ n, n > 0 and n or nil }, { #items, items[n] })
    end
  end)

  it("refuses a step of zero, NaN and text", function()
    raises("usage", weir.range, 1, 2, 0)
    raises("usage", weir.range, 0 / 0)
    raises("usage", weir.range, "3")
  end)
end)

describe("weir.unfold", function()
  it("starts from its state at each run, and is asked for no more than is needed", function()
    local calls = 0
    local powers = weir.unfold(1, function(n)
      calls = calls + 1
      return n < 10 and n or nil, n * 2
    end)
    assert.same({ 1, 2 }, powers:take(2):collect())
    assert.equal(2, calls)
    assert.same({ 1, 2, 4, 8 }, powers:collect())
  end)
end)

describe("weir.defer", function()
  it("makes its stream at each run, and not before", function()
    local made = 0
    local stream = weir.defer(function()
      made = made + 1
      return weir.of(made)
    end)
    stream:explain()
    assert.same({ 1, 2 }, weir.concat(stream, stream):collect())
  end)

  it("needs a stream", function()
    local stream = weir.defer(function() return 5 end)
    raises("usage", stream.drain, stream)
  end)
end)

describe("weir.concat", function()
  it("closes each stream before it opens the next, and opens none that is not needed", function()
    local log = {}
    local function logged(name)
      return weir.defer(function()
        log[#log + 1] = "open " .. name
        return weir.of(name):finally(function() log[#log + 1] = "close " .. name end)
      end)
    end
    assert.same({ "a", "b" }, weir.concat(logged "a", logged "b", logged "c"):take(2):collect())
    assert.same({ "open a", "close a", "open b", "close b" }, log)
  end)

  it("stops at a failure", function()
    local seen = {}
    local stream = weir.concat(weir.of(1), weir.of(2):map(error), weir.of(3))
    assert.is_false(pcall(stream.each, stream, function(x) seen[#seen + 1] = x end))
    assert.same({ 1 }, seen)
  end)

  it("nests to any depth", function()
    local stream = weir.concat()
    for i = 1, 500 do
      stream = weir.concat(stream, weir.of(i))
    end
    assert.equal(500, #stream:collect())
  end)
end)

describe("weir.zip", function()
  it("goes in step until the shortest ends, and closes the others", function()
    local closed = 0
    local endless = weir.range(math.huge):finally(function() closed = closed + 1 end)
    assert.same({ { 1, "a", 1 }, { 2, false, 2 } }, weir.zip(endless, weir.of("a", false), endless):collect())
    assert.equal(2, closed)
    assert.same({}, weir.zip():collect())
  end)

  it("takes only streams", function()
    mentions(raises("usage", weir.zip, weir.of(), { 1 }), "argument 2")
  end)
end)
