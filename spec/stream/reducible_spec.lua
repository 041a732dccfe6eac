local support = require "spec.support"
local weir = require "weir"

local function add(sum, x)
  return sum + x
end

--- Counts up without ever looking at the accumulator, and logs how its function ends.
local function careless(log)
  return weir.reducible(function(step, acc)
    local _ <close> = setmetatable({}, { __close = function() log[#log + 1] = "unwound" end })
    for i = 1, math.huge do
      log[#log + 1] = i
      acc = step(acc, i)
    end
  end)
end

-- A sink drains a reducible, while a loop pulls from it.
local consumers = {
  ["under a sink"] = function(stream) return stream:collect() end,
  ["under a loop"] = function(stream)
    local items = {}
    for item in stream:iter() do
      items[#items + 1] = item
    end
    return items
  end,
}

describe("weir.reducible", function()
  it("sees the accumulator of reduce through transforms", function()
    local seen = {}
    local source = weir.reducible(function(step, acc)
      for i = 1, 4 do
        acc = step(acc, i)
        seen[i] = acc
      end
      return acc
    end)
    local evens = weir.concat(source):filter(function(x) return x % 2 == 0 end):map(function(x) return x * 10 end)
    assert.equal(160, evens:reduce(add, 100))
    assert.same({ 100, 120, 120, 160 }, seen)
  end)

  it("is told of a stop, with the consumer's result", function()
    local told
    local source = weir.reducible(function(step, acc)
      repeat
        acc = step(acc, 2)
      until weir.is_reduced(acc)
      told = true
      return acc
    end)
    assert.equal(6, source:take(3):reduce(add, 0))
    assert.is_true(told)
    assert.equal("enough", source:reduce(function() return weir.reduced("enough") end, 0))
  end)

  it("may push from a callback that cannot yield", function()
    local words = weir.reducible(function(step, acc)
      local _ = ("a b c"):gsub("%a", function(word) acc = step(acc, word) end)
      return acc
    end)
    assert.same({ "a", "b", "c" }, words:collect())
    assert.same({ "aa", "ab", "ac", "ba" }, words:flat_map(function(first)
      return words:map(function(second) return first .. second end)
    end):take(4):collect())
  end)

  it("can be zipped with another", function()
    local log = {}
    assert.same({ { 1, 1 }, { 2, 2 } }, weir.zip(careless(log), careless(log)):take(2):collect())
    assert.equal("unwound", log[#log])
  end)

  it("may hand its step to another stream", function()
    local inner = weir.reducible(function(step, acc) return weir.range(math.huge):reduce(step, acc) end)
    assert.equal(6, inner:take(3):reduce(add, 0))
  end)

  for where, consume in pairs(consumers) do
    describe(where, function()
      it("is unwound by a step after a stop", function()
        local log = {}
        assert.same({ 1, 2 }, consume(careless(log):take(2)))
        assert.same({ 1, 2, 3, "unwound" }, log)
      end)

      it("is never started if no item is needed", function()
        local log = {}
        assert.same({}, consume(careless(log):take(0)))
        assert.same({}, log)
      end)

      it("is unwound by a failure downstream", function()
        local log, err = {}, {}
        assert.same({ false, err }, { pcall(consume, careless(log):tap(function() error(err) end)) })
        assert.same({ 1, "unwound" }, log)
      end)

      it("fails the stream if it raises, after its items", function()
        local source = weir.reducible(function(step, acc)
          step(acc, 1)
          error("broken", 0)
        end)
        local recovered = source:recover(function(err) return weir.of(tostring(err)) end)
        assert.same({ 1, "reducible: broken" }, consume(recovered))
      end)

      it("fails the run if it raises after a stop", function()
        local source = weir.reducible(function(step, acc)
          step(acc, 1)
          error("in cleanup", 0)
        end)
        assert.equal("in cleanup", support.raises("callback", consume, source:take(1)).message)
      end)

      it("refuses a step that is kept, re-entered or given nil", function()
        local kept
        local source = weir.reducible(function(step, acc)
          kept = step
          return step(acc, 1)
        end)
        consume(source)
        support.raises("usage", kept, nil, 1)
        support.raises("usage", consume, source:tap(function() kept(nil, 2) end))
        support.raises("usage", consume, weir.reducible(function(step, acc) return step(acc) end))
      end)
    end)
  end
end)
