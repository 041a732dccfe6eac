local support = require "spec.support"
local weir = require "weir"

local timed, timeline = support.timed, support.timeline

local function shows(expected, stream, busy)
  assert.equal(expected, timeline(stream, busy))
end

local function then_fail(stream)
  return weir.concat(stream, weir.of(1):map(function() error("broken") end))
end

describe("a fast ticker and a slow consumer", function()
  local ticks = weir.interval(10):take(6)

  it("pause the source, with one overdue tick at once", function()
    shows("1@10 2@35 3@60 end@85", weir.interval(10):take(3), 25)
    shows("1@10 2@20 end@24", weir.interval(10):take(2), 4)
  end)

  it("drop what arrives meanwhile", function()
    shows("1@10 4@40 end@65", ticks:buffer(0, "drop_newest"), 25)
    assert.equal(4, weir.stats()[3].dropped)
  end)

  it("keep the oldest, the newest or all", function()
    shows("1@10 2@55 6@100 end@145", ticks:buffer(1, "drop_newest"), 45)
    shows("1@10 5@55 6@100 end@145", ticks:buffer(1, "drop_oldest"), 45)
    shows("1@10 2@35 3@60 4@85 5@110 6@135 end@160", ticks:buffer(math.huge), 25)
  end)

  it("fail after the items that were held", function()
    shows("1@10 2@55 overflow@100", ticks:buffer(1, "fail"), 45)
  end)

  it("fold what arrives meanwhile", function()
    shows("1@10 14@55 6@100 end@145", ticks:conflate(function(a, b) return a + b end), 45)
  end)

  it("lose nothing while the consumer never waits", function()
    assert.equal(5000, weir.range(5000):buffer(0, "drop_newest"):count())
    assert.equal(5000, weir.range(5000):conflate(error):count())
  end)
end)

describe("the time operators", function()
  local bursts = timed { 0, "a", 10, "b", 150, "c", 160, "d", 400 }

  it("debounce, and deliver what is held at the end or before a failure", function()
    shows("b@110 d@260 end@400", bursts:debounce(100))
    shows("b@20 end@20", timed { 0, "a", 10, "b", 20 }:debounce(100))
    shows("a@0 callback@0", then_fail(weir.of("a")):debounce(100))
  end)

  it("sample", function()
    shows("b@100 d@200 end@400", bursts:sample_every(100))
    shows("a@5 end@5", timed { 0, "a", 5 }:sample_every(100))
  end)

  it("throttle", function()
    shows("a@0 c@150 end@400", bursts:throttle(100))
    shows("a@0 b@100 d@200 end@400", bursts:throttle(100, { trailing = true }))
  end)

  it("window, with empty windows too", function()
    shows("[a,b]@90 [c,d]@180 []@270 []@360 end@400", bursts:window(90))
    shows("[a]@10 []@60 []@110 []@160 [b]@210 end@260", timed { 0, "a", 45, "b" }:window(10), 50)
  end)

  it("batch by count or by the time since the first item", function()
    shows("[a,b]@50 [c,d]@200 end@400", bursts:batch(3, 50))
    shows("[1,2]@0 [3]@0 callback@0", then_fail(weir.range(3)):batch(2, 50))
  end)

  it("delay each item by the same time", function()
    shows("a@100 b@110 c@250 d@260 end@400", bursts:delay(100))
    shows("a@100 callback@100", then_fail(weir.of("a")):delay(100))
  end)

  it("time out only while the consumer is waiting", function()
    shows("a@0 b@10 timeout@110", bursts:timeout(100))
    shows("1@0 2@500 end@1000", weir.range(2):timeout(100), 500)
  end)

  it("limit the rate without saving up", function()
    local late = timed { 10000, 1, 10000, 2, 10000, 3, 10000, 4, 10000, 5, 10000, 6 }
    shows("1@10000 2@10000 3@11000 4@11000 5@12000 6@12000 end@12000", late:rate(2, 1000))
  end)

  it("share a limiter, and change it while someone waits", function()
    local limiter = weir.limiter(1, 100)
    shows("a@0 x@100 b@200 end@200", weir.merge(weir.of("a", "b"):rate(limiter), weir.of("x"):rate(limiter)))
    local change = weir.interval(30):take(1):filter(function() limiter:set(1, 50) end)
    shows("1@0 2@50 3@100 end@100", weir.merge(weir.range(3):rate(limiter), change))
  end)

  it("let any code wait for a limiter", function()
    local limiter = weir.limiter(2, 100)
    shows("1@0 2@0 3@100 end@100", weir.range(3):tap(function() limiter:acquire() end))
  end)

  it("retry a stream from its start", function()
    shows("a@0 a@10 a@30 callback@30", then_fail(weir.of("a")):retry { delay = 10 })
    shows("a@0 callback@0", then_fail(weir.of("a")):retry { attempts = 1 }:on_error("skip"))
  end)
end)

describe("reading several streams", function()
  local letters, digits = timed { 10, "a", 30, "b" }, timed { 20, "1", 40, "2" }

  it("merges as they arrive, and fails at once", function()
    shows("a@10 1@20 b@30 2@40 end@40", weir.merge(letters, digits))
    shows("a@10 1@20 b@30 callback@30", weir.merge(then_fail(letters), digits))
    shows("end@0", weir.merge())
  end)

  it("combines the latest", function()
    shows("[a,1]@20 [b,1]@30 [b,2]@40 end@40", weir.combine_latest(letters, digits))
    shows("end@0", weir.combine_latest(weir.interval(10), weir.of()))
  end)

  it("takes until another has an item", function()
    shows("a@10 end@20", letters:take_until(digits))
    shows("a@10 b@30 end@30", letters:take_until(weir.of()))
  end)

  it("keeps a limited number open", function()
    local function twice(x) return timed { 10, x, 25, x } end
    shows("a@10 b@10 a@25 b@25 c@35 c@50 end@50", weir.of("a", "b", "c"):flat_map(twice, { limit = 2 }))
    shows("a@10 a@25 callback@25", then_fail(weir.of("a")):flat_map(twice, { limit = 2 }))
  end)

  it("switches to the newest", function()
    shows("a@25 b@45 b@60 end@60", letters:switch_map(function(x) return timed { 15, x, 30, x } end))
    assert.same({ 1, -1, 2, -2 }, weir.range(2):switch_map(function(x) return { x, -x } end):collect())
  end)
end)

describe("map_concurrent", function()
  local function slowly(ms)
    weir.sleep(ms)
    return ms
  end

  it("lets no slow item idle the others", function()
    shows("100@100 10@100 11@100 end@100", weir.of(100, 10, 11):map_concurrent(slowly, { limit = 2 }))
    shows("10@10 11@21 100@100 end@100", weir.of(100, 10, 11):map_concurrent(slowly, { limit = 2, ordered = false }))
  end)

  it("cancels the rest before it raises", function()
    local log = {}
    shows("callback@10", weir.range(6):map_concurrent(function(n)
      local _, err = pcall(weir.sleep, n == 1 and 100 or 10)
      log[#log + 1] = n .. (err and " " .. err.code or "")
      return n ~= 2 or error("two")
    end, { limit = 2 }))
    assert.same({ "2", "1 cancelled" }, log)
  end)

  it("skips a failed item under on_error, and fails after the items before a failure upstream", function()
    shows("1@1 3@3 end@3", weir.of(1, "x", 3):map_concurrent(function(ms) return slowly(ms + 0) end):on_error("skip"))
    shows("5@5 callback@5", then_fail(weir.of(5)):map_concurrent(slowly))
  end)

  it("hands on a result before the call's own children end, and then raises a failure upstream", function()
    local function leave_child(n)
      weir.spawn(weir.sleep, 100)
      return n
    end
    shows("1@0 2@0 end@100", weir.range(2):map_concurrent(leave_child, { limit = 1 }))
    shows("1@0 callback@0", then_fail(weir.of(1)):map_concurrent(leave_child))
  end)

  it("never overlaps items of equal key", function()
    local by_parity = { key = function(n) return n % 2 end, ordered = false }
    shows("10@10 11@11 12@22 end@22", weir.of(10, 12, 11):map_concurrent(slowly, by_parity))
  end)

  it("makes retries obey the rate", function()
    local calls = 0
    shows("ok@200 end@200", weir.of("ok"):map_concurrent(function(x)
      calls = calls + 1
      return calls == 3 and x or error("not yet")
    end, { retry = { delay = 1 }, rate = weir.limiter(1, 100) }))
  end)
end)

describe("each with options", function()
  local function ends(stream, options)
    local log = {}
    support.virtually(function()
      stream:each(function(ms)
        weir.sleep(ms)
        log[#log + 1] = weir.now()
      end, options)
    end)
    return table.concat(log, " ")
  end

  it("lets no slow call hold up the others, unless it is ordered", function()
    assert.equal("1 2 3 4 5 100", ends(weir.of(100, 1, 1, 1, 1, 1), { limit = 2 }))
    assert.equal("1 2 3 100 101 101", ends(weir.of(100, 1, 1, 1, 1, 1), { limit = 2, ordered = true }))
  end)

  it("has the other options of map_concurrent", function()
    assert.equal("10 11 22", ends(weir.of(10, 12, 11), { key = function(n) return n % 2 end }))
    assert.equal("1 51", ends(weir.of(1, 1), { rate = weir.limiter(1, 50) }))
    local calls = 0
    weir.of(1):each(function() calls = calls + 1; assert(calls == 3) end, { retry = { delay = 0 } })
    assert.equal(3, calls)
  end)

  it("names itself in errors", function()
    local numbers = weir.range(3)
    assert.equal("each", support.raises("callback", numbers.each, numbers, function() error("x") end, {}).stage)
    support.mentions(support.raises("usage", numbers.each, numbers, print, { limt = 2 }), "each", "limit")
  end)
end)

describe("share", function()
  local function consume(streams)
    local results = {}
    support.virtually(function()
      for i, stream in ipairs(streams) do
        weir.spawn(function() results[i] = table.concat(stream:collect(), " ") end)
      end
    end)
    return results
  end

  it("feeds those that start together from one run, and starts afresh for a newcomer", function()
    local source, seen = support.counted(3)
    local shared = source:share()
    assert.same({ "1 2 3", "1", "1 2 3" }, consume { shared, shared:take(1), shared:buffer(1) })
    assert.same({ { 1, 1 }, { 2, 2 } }, weir.zip(shared, shared):take(2):collect())
    assert.same({ 2, 2 }, { seen.opened, seen.closed })
  end)

  it("lets a slow consumer miss items behind its own lossy buffer", function()
    local shared = weir.interval(10):take(5):share()
    local slow = shared:buffer(0, "drop_newest"):tap(function() weir.sleep(25) end)
    assert.same({ "1 2 3 4 5", "1 4" }, consume { shared, slow })
  end)

  it("replays the last items to a latecomer", function()
    for replay, expected in pairs { [0] = "4", [2] = "2 3 4" } do
      local shared = weir.interval(10):take(4):share { replay = replay }
      assert.equal(expected, consume({ shared, weir.concat(timed { 35 }, shared) })[2])
    end
  end)
end)

describe("fork", function()
  it("feeds every branch in one pass, each with its own rows", function()
    local passes = 0
    local rows = weir.csv(weir.of("n\n1\n2\n"), { types = { n = "integer" } }):tap(function() passes = passes + 1 end)
    assert.same({ changed = 30, first = 1, sum = 3, unused = "x" }, rows:fork {
      changed = function(s) return s:map(function(r) r.n = r.n * 10; return r end):sum("n") end,
      first = function(s) return s:first().n end,
      sum = function(s) return s:sum("n") end,
      unused = function() return "x" end,
    })
    assert.equal(2, passes)
  end)

  it("ends when all have, and at the first failure", function()
    local source, seen = support.counted()
    assert.same({ a = 1 }, source:fork { a = source.first })
    local function fail(s) s:each(function() error("x") end) end
    support.raises("callback", source.fork, source, { a = source.drain, b = fail })
    support.raises("usage", source.fork, source, { a = function(s) return s:first(), s:first() end })
    assert.same({ 3, 3 }, { seen.opened, seen.closed })
  end)
end)
