-- Updates, closing, and the subscribers of a whole flow.
local support = require "spec.support"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local flow, counters
local function fresh()
  flow = weir.flow()
  counters = flow:inlet { key = "id", name = "counters" }
end

local function times_and_plus(factor, addend)
  return function(row) return { id = 1, n = (row and row.n or 0) * factor + addend } end
end

describe("update", function()
  before_each(fresh)

  it("loses nothing when transactions overlap", function()
    support.virtually(function()
      for delay = 1, 20 do
        weir.spawn(flow.transaction, flow, function()
          counters:update(1, times_and_plus(1, 1))
          weir.sleep(delay)
        end)
      end
    end)
    assert.same({ id = 1, n = 20 }, counters:get(1))
  end)

  it("sees the changes before it, also across inner transactions", function()
    flow:transaction(function()
      counters:insert { id = 1, n = 1 }
      counters:update(1, times_and_plus(10, 2))
      pcall(flow.transaction, flow, function() counters:update(1, times_and_plus(0, 0)); error("no") end)
      flow:transaction(function()
        counters:update(1.0, times_and_plus(10, 3))
        counters:update(1, times_and_plus(10, 4))
      end)
      counters:update(1, times_and_plus(10, 5))
    end)
    assert.equal(12345, counters:get(1).n)
  end)

  it("deletes with nil, and may find no row", function()
    counters:insert { id = 1 }
    counters:update(1, function() end)
    counters:update(1, function(row) assert.is_nil(row) end)
    assert.same({}, counters:collect())
  end)

  it("changes nothing if its function raises, waits, uses the flow or changes the key", function()
    counters:insert { id = 1, n = 1 }
    local function fails(code, f)
      return raises(code, flow.transaction, flow, function()
        counters:update(1, times_and_plus(2, 0))
        counters:update(1, f)
      end)
    end
    mentions(fails("callback", function() error("no") end), "no")
    mentions(fails("usage", function() weir.sleep(1) end), "cannot wait")
    mentions(fails("usage", function() return counters:get(1) end), "own callbacks")
    mentions(fails("data", function() return { id = 2 } end), "must have the key")
    mentions(fails("data", function() return { id = 1, f = print } end), "function")
    assert.same({ { id = 1, n = 1 } }, counters:collect())
    raises("usage", counters.update, counters, 1, {})
    mentions(raises("usage", counters.update, flow:inlet(), 1, print), "key")
  end)
end)

describe("an inlet", function()
  before_each(fresh)

  it("takes signed counts, and arrays", function()
    local inlet = flow:inlet()
    local view = inlet:view { order = {} }
    assert.equal(2, inlet:load { "a", "b" })
    inlet:change("a", 3)
    inlet:change("a", -2.0)
    inlet:change("c", 0)
    assert.same({ "a", "a", "b" }, view:rows())
    raises("data", inlet.change, inlet, "b", -2)
    for _, delta in ipairs { 0.5, "1", math.mininteger } do
      raises("usage", inlet.change, inlet, "a", delta)
    end
    mentions(raises("usage", inlet.load, inlet, { id = 1 }), "a stream or an array")
    raises("usage", inlet.load, inlet, counters)
    assert.same({ 0, 0 }, { inlet:replace {}, view:count() })
  end)

  it("has a name of its own", function()
    assert.same({ "counters" }, { counters.name, flow:inlet().name })
    mentions(raises("usage", flow.inlet, flow, { name = "counters" }), '"counters" already')
  end)

  it("that is closed takes its rows out of the views, and goes with the last of them", function()
    counters:load { { id = 1 }, { id = 2 } }
    local ids = counters:select("id")
    local view = ids:view()
    counters:close()
    counters:close()
    assert.same({ 0, 'weir.Inlet "counters" (closed)' }, { view:count(), tostring(counters) })
    mentions(raises("usage", counters.insert, counters, { id = 3 }), "the inlet is closed")
    view:close()
    assert.same({}, ids:collect())
    assert.same({ { stage = "store", rows = 0, work = 0 } }, flow:stats())
    flow:inlet { name = "counters" }:close()
    assert.equal(1, #flow:stats())
  end)

  it("is closed only if the transaction is committed", function()
    counters:insert { id = 1 }
    mentions(raises("usage", flow.transaction, flow, function()
      counters:close()
      counters:insert { id = 2 }
    end), "closed")
    counters:insert { id = 3 }
    assert.equal(2, #counters:collect())
  end)

  it("that is closed meanwhile fails the transactions and loads that were under way", function()
    local other, outcomes = flow:inlet(), {}
    support.virtually(function()
      for i, f in ipairs {
        function() other:insert(1); counters:insert { id = 1 }; weir.sleep(10) end,
        function() counters:load(support.timed { 0, { id = 2 }, 20, { id = 3 } }) end,
        function() counters:close(); weir.sleep(30) end,
      } do
        weir.spawn(function() outcomes[i] = tostring(select(2, pcall(flow.transaction, flow, f)) or "done") end)
      end
      weir.sleep(5)
      counters:close()
    end)
    mentions(outcomes[1], "the inlet is closed")
    mentions(outcomes[2], "the inlet is closed")
    assert.same({ "done", {} }, { outcomes[3], other:collect() })
  end)
end)

describe("a subscriber of a flow", function()
  before_each(fresh)

  it("hears once of each commit, after the views are up to date", function()
    local words, heard = flow:inlet(), {}
    counters:insert { id = 1, n = 0 }
    local view = words:view()
    local leave = flow:subscribe(function(changes)
      for _, change in ipairs(changes) do
        change.inlet = change.inlet == words and "words" or change.inlet.name
      end
      heard[#heard + 1] = { view:count(), changes }
    end)
    flow:transaction(function()
      words:insert("a", 3)
      words:remove("a")
      counters:update(1, times_and_plus(1, 1))
    end)
    counters:upsert { id = 1, n = 1 }
    pcall(words.remove, words, "b")
    leave()
    words:insert("b")
    assert.same({ { 2, {
      { inlet = "counters", row = { id = 1, n = 0 }, delta = -1 },
      { inlet = "words", row = "a", delta = 2 },
      { inlet = "counters", row = { id = 1, n = 1 }, delta = 1 },
    } } }, heard)
  end)

  it("can keep a replica", function()
    local replica = weir.flow():inlet { key = "id" }
    flow:subscribe(function(changes)
      for _, change in ipairs(changes) do
        replica:change(change.row, change.delta)
      end
    end)
    counters:load { { id = 1, n = 1 }, { id = 2 } }
    counters:replace { { id = 1, n = 2 } }
    assert.same({ { id = 1, n = 2 } }, replica:collect())
    counters:close()
    assert.same({}, replica:collect())
  end)
end)

describe("a flow that is closed", function()
  before_each(fresh)

  it("ends its streams, frees its memory and refuses all use", function()
    collectgarbage()
    local before = weir.memory()
    counters:load(weir.range(20000):map(function(id) return { id = id } end))
    local view = counters:view { by = "id" }
    local cursor <close> = view:changes(1):open()
    local leave = view:subscribe(function() end, 2)
    cursor:await()
    do
      local _ <close> = flow
    end
    assert.is_true(weir.memory() < before + 100000)
    assert.is_nil(cursor:await())
    flow:close()
    view:close()
    counters:close()
    leave()
    assert.equal("weir.Flow (closed)", tostring(flow))
    mentions(raises("usage", counters.insert, counters, { id = 0 }), "the flow is closed")
    mentions(raises("usage", counters.collect, counters), "the flow is closed")
    mentions(raises("usage", flow.inlet, flow), "the flow is closed")
    mentions(raises("usage", flow.transaction, flow, os.time), "the flow is closed")
    mentions(raises("usage", view.rows, view), "closed")
  end)

  it("fails a load that was under way", function()
    local err = support.virtually(function()
      weir.spawn(function() weir.sleep(5); flow:close() end)
      return raises("usage", counters.load, counters, support.timed { 0, { id = 1 }, 10, { id = 2 } })
    end)
    mentions(err, "the flow is closed")
  end)

  it("by a subscriber tells no other, and cannot be closed by a callback", function()
    mentions(raises("usage", counters.update, counters, 1, function() flow:close() end), "own callbacks")
    local view, told = counters:view(), false
    view:subscribe(function() flow:close() end)
    view:subscribe(function() told = true end)
    counters:insert { id = 1 }
    assert.is_false(told)
  end)
end)
