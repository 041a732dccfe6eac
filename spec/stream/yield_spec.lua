local weir = require "weir"

--- Runs `body` in a coroutine. `pause(name, f)` makes a callback that yields its name and checks
--- what it is resumed with. Returns the set of names that were yielded, and the body's result.
local function with_yields(body)
  local function pause(name, f)
    return function(...)
      assert.equal("back to " .. name, coroutine.yield(name))
      return f(...)
    end
  end
  local co, yielded = coroutine.create(body), {}
  local _, value = assert(coroutine.resume(co, pause))
  while coroutine.status(co) == "suspended" do
    yielded[value] = true
    _, value = assert(coroutine.resume(co, "back to " .. value))
  end
  return yielded, value
end

local function itself(x) return x end
local function yes() return true end
local function add(a, b) return a + b end

describe("a run in a coroutine", function()
  it("can yield from every kind of callback", function()
    local names = {}
    local yielded, result = with_yields(function(pause_named)
      local function pause(name, f)
        names[name] = true
        return pause_named(name, f)
      end
      local function push(step, acc) return step(acc, 3) end
      local source = weir.concat(
        weir.from(pause("iterator", ("1"):gmatch(".")), nil, nil, setmetatable({}, { __close = pause("close", yes) })),
        weir.unfold(2, pause("unfold", itself)),
        weir.reducible(pause("reducible", push)),
        weir.zip(weir.reducible(pause("zipped reducible", push))):map(function() return 4 end),
        weir.defer(pause("defer", function() return weir.range(5, 6) end)),
        weir.of("bad"):map(error):on_error(pause("on_error", yes)),
        weir.of("bad"):map(error):recover(pause("recover", function() return weir.of(7) end))
      )
      local numbers = source
        :map(pause("map", tonumber))
        :filter(pause("filter", yes))
        :filter_map(pause("filter_map", itself))
        :tap(pause("tap", yes))
        :flat_map(pause("flat_map", weir.of))
        :take_while(pause("take_while", yes))
        :drop_while(pause("drop_while", function() return false end))
        :distinct(pause("distinct", itself))
        :dedupe(pause("dedupe", itself))
        :sort_by(pause("sort_by", itself))
        :top(9, { by = pause("top", itself), per = pause("per", yes) })
        :group_adjacent(pause("group_adjacent", itself))
        :group_by(pause("group_by", table.unpack), { n = weir.sum(pause("aggregate", table.unpack)) })
        :map(function(group) return group.n end)
        :scan(pause("scan", add), 0)
        :finally(pause("finally", yes))
        :collect()
      local stream = weir.from(numbers)
      stream:each(pause("each", yes))
      return {
        stream:reduce(pause("reduce", math.max), 0),
        stream:sum(pause("sum", itself)),
        stream:find(pause("find", yes)),
        stream:any(pause("any", yes)),
        stream:all(pause("all", yes)),
        stream:to_map(pause("key", itself), pause("value", yes))[7],
      }
    end)
    assert.same(names, yielded)
    assert.same({ 28, 140, 7, true, true, true }, result)
  end)

  it("can have a thousand stages that yield", function()
    local _, result = with_yields(function(pause)
      local stream = weir.of(1, 2)
      for _ = 1, 500 do
        stream = stream:map(pause("map", function(x) return x + 1 end)):flat_map(pause("flat_map", weir.of))
      end
      return stream:collect()
    end)
    assert.same({ 501, 502 }, result)
  end)

  it("closes its sources when the coroutine is closed in mid-run", function()
    local closed = 0
    local function count() closed = closed + 1 end
    local pusher = weir.reducible(function(step, acc)
      local _ <close> = setmetatable({}, { __close = count })
      return step(acc, 1)
    end)
    for _, source in ipairs { weir.range(9), pusher, weir.zip(pusher) } do
      local co = coroutine.create(function() source:finally(count):each(coroutine.yield) end)
      assert(coroutine.resume(co))
      assert(coroutine.close(co))
    end
    assert.equal(5, closed)
  end)
end)
