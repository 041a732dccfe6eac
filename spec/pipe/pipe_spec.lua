local support = require "spec.support"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local function taking(n)
  return weir.pipe(function(p)
    return p:rest():take(n):collect()
  end)
end

local double = weir.pipe(function(p)
  local item, result = p:await()
  while item ~= nil do
    p:yield(item * 2)
    item, result = p:await()
  end
  return result
end)

describe("a pipe", function()
  it("is a source, a transformer or a sink, and its result travels downstream", function()
    local source = weir.pipe(function(p) p:yield(1); p:yield(2); return "done" end)
    local sink = weir.pipe(function(p)
      return { p:await(), (p:await()), select(2, p:await()), select(2, p:peek()) }
    end)
    assert.same({ 4, 8, "done", "done" }, weir.from(source | double):map(math.abs):buffer(1):into(double | sink))
  end)

  it("puts items back, last in first out", function()
    assert.same({ false, "b", 1, 2 }, weir.range(2):into(weir.pipe(function(p)
      assert.equal(1, p:peek())
      p:leftover("b")
      p:leftover(false)
      return p:rest():collect()
    end)))
  end)

  it("takes from rest only what is needed, and gets back what stopped a stage", function()
    local source, seen = support.counted()
    source:into(weir.pipe(function(p)
      assert.same({ 1, 2 }, p:rest():take(2):collect())
      assert.same({ 3, 4 }, p:rest():take_while(function(n) return n < 5 end):collect())
      assert.same({ 5, 6, 7 }, p:rest():group_adjacent(function(n) return n // 4 end):first())
      assert.same({ 8, 8, 0 }, { p:await(), seen.asked, seen.closed })
    end))
  end)

  it("takes bytes from rest wherever the strings are cut, and gets the remainder back", function()
    for size = 1, 11 do
      assert.same({ "abc", "", "d", "efghij", "" }, support.chunks("abcdefghij", size):into(weir.pipe(function(p)
        return weir.of(3, 0, 1, math.huge, 1):map(function(n) return p:rest():take_bytes(n):text() end):collect()
      end)))
    end
  end)

  it("follows a stream and a bar, as does a function", function()
    assert.same({ 4, 8 }, (weir.range(3) | double | double | function(s) return s:take(2) end):collect())
    raises("usage", function() return weir.range(3) | 1 end)
    raises("usage", function() return 1 | weir.range(3) end)
    raises("usage", function() return double | weir.range(3) end)
  end)

  it("runs other pipes on its own ends, and keeps their leftovers", function()
    local peek = weir.pipe(function(p) p:yield((p:peek())) end)
    assert.same({ 3, 6, 3, 6, 8 }, weir.range(4):through(weir.pipe(function(p)
      assert.same({ 1, 2 }, p:run(taking(2)))
      p:run(peek)
      p:run(peek | double)
      p:run(peek)
      p:run(double)
    end)):collect())
  end)

  it("has its upstream closed before downstream goes on", function()
    local source, seen = support.counted()
    local first = weir.pipe(function(p) p:yield((p:await())) end)
    local closed = weir.concat(source:through(first), weir.of(0)):map(function() return seen.closed end)
    assert.same({ 0, 1 }, closed:collect())
  end)

  it("unwinds at a yield once downstream has finished, and may wait in its cleanup", function()
    local log = {}
    assert.equal("1@0 end@5", support.timeline(weir.from(weir.pipe(function(p)
      local _ <close> = setmetatable({}, { __close = function() weir.sleep(5); log[#log + 1] = "closed" end })
      log[1] = pcall(p.yield, p, 1)
      p:yield(2)
      log[#log + 1] = "unreachable"
    end)):take(1)))
    assert.same({ false, "closed" }, log)
  end)

  it("gets upstream's failure at its await, and is never skipped itself", function()
    local broken = weir.of(1):map(function() error("upstream") end)
    mentions(broken:into(weir.pipe(function(p) return select(2, pcall(p.await, p)) end)), "upstream")
    assert.same({}, broken:through(double):on_error("skip"):collect())
    mentions(raises("callback", broken.drain, weir.of({}):through(double):on_error("skip")), "pipe: ")
  end)

  it("can give its rest to a concurrent stage", function()
    assert.same({ 1, 2 }, weir.of(-1, -2):through(weir.pipe(function(p)
      p:rest():map_concurrent(math.abs):each(function(n) p:yield(n) end)
    end)):collect())
  end)

  it("can be one of a thousand", function()
    local stream = weir.of(0, 0)
    for _ = 1, 1000 do
      stream = stream:through(double)
    end
    assert.same({ 0, 0 }, stream:collect())
    assert.same({ 0 }, stream:take(1):collect())
  end)

  it("raises when it is misused", function()
    local kept = weir.of(1):into(weir.pipe(function(p) return p end))
    mentions(raises("usage", kept.await, kept), "has ended")
    mentions(raises("usage", weir.of(1).into, weir.of(1), double), "would be lost")
    raises("usage", weir.of().drain, weir.from(weir.pipe(function(p) coroutine.wrap(p.yield)(p, 1) end)))
    raises("usage", function() return double | print end)
  end)
end)

describe("a cursor", function()
  it("reads on demand, and closes with its variable or its task", function()
    local source, seen = support.counted()
    do
      local cursor <close> = source:open()
      assert.same({ 1, { 1, 2 }, 2 }, { cursor:peek(), cursor:run(taking(2)), seen.asked })
    end
    local kept = weir.run(function()
      local cursor = source:buffer(1):open()
      cursor:await()
      return cursor
    end)
    assert.equal(2, seen.closed)
    mentions(raises("usage", kept.await, kept), "closed")
    kept:close()
  end)
end)
