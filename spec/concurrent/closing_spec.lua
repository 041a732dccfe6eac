local support = require "spec.support"
local weir = require "weir"

local function same(x)
  return x
end

local relay = weir.pipe(function(p)
  for item in p.await, p do
    p:yield(item)
  end
end)

-- Each takes a stream of numbers, and a function that makes another source. `most` bounds what it reads ahead.
local OPERATORS = {
  { most = 3, function(s) return s:buffer(3) end },
  { function(s) return s:buffer(1, "drop_oldest") end },
  { function(s) return s:conflate(math.max) end },
  { function(s) return s:debounce(2) end },
  { function(s) return s:sample_every(3) end },
  { function(s) return s:throttle(2, { trailing = true }) end },
  { most = 6, function(s) return s:batch(2, 5):flat_map(same) end },
  { most = 20, function(s) return s:window(3):flat_map(same) end },
  { most = 20000, function(s) return s:delay(4) end },
  { most = 0, function(s) return s:timeout(1e6) end },
  { most = 0, function(s) return s:rate(2, 3) end },
  { most = 1, function(s) return s:share() end },
  { most = 0, function(s) return s:retry { attempts = 2 } end },
  { most = 0, function(s) return s:through(relay | relay) end },
  { most = 4, function(s) return s:map_concurrent(function(n) weir.sleep(n % 3); return n end, { limit = 2 }) end },
  { most = 1, function(s, source) return weir.merge(s, source()) end },
  { most = 1, function(s, source) return weir.combine_latest(s, source()):flat_map(same) end },
  { most = 0, function(s, source) return weir.zip(s, source()):flat_map(same) end },
  { most = 0, function(s, source) return weir.concat(s, source()) end },
  { most = 0, function(s, source) return s:take_until(source():filter(function() end)) end },
  { most = 2, function(s, source) return s:flat_map(function() return source():take(2) end, { limit = 2 }) end },
  { function(s, source) return s:switch_map(function() return source():take(2) end) end },
}

local ENDINGS = {
  completion = function(s) s:drain() end,
  take = function(s) s:take(math.random(0, 3)):drain() end,
  loop = function(s) for _ in s:iter() do return end end, -- luacheck: ignore 512
  cursor = function(s) s:open():await() end,
  fork = function(s) s:fork { a = s.first, b = function(b) b:take(2):drain() end } end,
  sink_error = function(s) pcall(s.each, s, error) end,
  cancellation = function(s) pcall(weir.timeout, math.random(0, 12), s.drain, s) end,
}

describe("a random chain", function()
  for ending, finish in pairs(ENDINGS) do
    it("closes every source once after " .. ending .. ", without the collector", function()
      local errors <close> = support.logged()
      collectgarbage("stop")
      finally(function() collectgarbage("restart") end)
      for seed = 1, 150 do
        math.randomseed(seed)
        local records = {}
        local function source()
          local numbers, seen = support.counted(math.random(0, 8))
          local pause, broken = math.random(0, 3), ending == "completion" and math.random(30)
          records[#records + 1] = seen
          return numbers:tap(function(n) weir.sleep(pause); return n == broken and error("broken") end)
            :finally(function() weir.sleep(1) end)
        end
        local stream = source()
        for _ = 1, math.random(4) do
          stream = OPERATORS[math.random(#OPERATORS)][1](stream, source)
        end
        local ended, err = pcall(support.virtually, function() finish(stream) end)
        assert(ended or tostring(err):find("broken"), ("seed %d: %s"):format(seed, tostring(err)))
        for _, seen in ipairs(records) do
          assert.equal(seen.opened, seen.closed, "seed " .. seed)
        end
        assert.is_false((weir.poll()), "seed " .. seed)
      end
      for _, err in ipairs(errors) do
        support.mentions(err, "broken")
      end
    end)
  end
end)

describe("a stalled consumer", function()
  it("stops an endless source under every lossless operator", function()
    for number, operator in ipairs(OPERATORS) do
      local source, seen = support.counted()
      local slow = source:tap(function() weir.sleep(1) end)
      local stream = operator[1](slow, function() return weir.interval(1):take(9) end)
      support.virtually(function()
        local cursor <close> = (operator.most and stream or weir.of()):open()
        cursor:await()
        local asked = seen.asked
        weir.sleep(operator.most and 2 * operator.most + 100 or 0)
        assert.is_true(seen.asked - asked <= (operator.most or 0), "operator " .. number)
      end)
    end
  end)
end)

describe("closing through a concurrent stage", function()
  it("tells finally of the consumer's error, and of none on an early stop", function()
    local source, seen = support.counted()
    source:buffer(2):take(1):drain()
    assert.same({ 1, nil }, { seen.closed, seen.err })
    local err = support.raises("callback", source.each, source:buffer(2), function() error("mine") end)
    assert.equal(err, seen.err)
  end)

  it("raises a failure of cleanup", function()
    local stream = support.counted():finally(function() error("in cleanup") end):buffer(2):take(1)
    support.mentions(support.raises("callback", stream.drain, stream), "in cleanup")
  end)

  it("raises no failure that was only read ahead", function()
    assert.same({ 1 }, weir.of(1, {}):map(math.abs):buffer(9):take(1):collect())
  end)
end)
