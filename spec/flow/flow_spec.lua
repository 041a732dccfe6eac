local support = require "spec.support"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local function shown(rows)
  local texts = weir.from(rows):map(weir.to_json):collect()
  table.sort(texts)
  return table.concat(texts, " ")
end

local function as_text(changes)
  local words = {}
  for i, change in ipairs(changes) do
    words[i] = ("%+d %s"):format(change.delta, weir.to_json(change.row))
  end
  return table.concat(words, " ")
end

--- A list that gains each batch of a new view as text.
local function told(collection)
  local batches = {}
  collection:view():subscribe(function(changes) batches[#batches + 1] = as_text(changes) end)
  return batches
end

local function total(flow, field)
  return weir.from(flow:stats()):sum(field)
end

local flow, inlet
local function fresh()
  flow = weir.flow()
  inlet = flow:inlet()
end

describe("an inlet", function()
  before_each(fresh)

  it("counts items by content, and retracts them as they were stored", function()
    local batches = told(inlet)
    inlet:insert({ a = 1, b = { 2 } }, 2)
    inlet:insert(false)
    inlet:remove { b = { 2.0 }, a = 1.0 }
    inlet:insert("never", 0)
    assert.same({ '+2 {"a":1,"b":[2]}', "+1 false", '-1 {"a":1,"b":[2]}' }, batches)
    assert.same({ 2, 1, 0 }, { inlet:view():count(), inlet:view():count { a = 1.0, b = { 2 } }, inlet:view():count(1) })
    assert.same({ a = 1, b = { 2 } }, raises("data", inlet.remove, inlet, { a = 1, b = { 2 } }, 2).item)
  end)

  it("keeps 1 and 1.0 as they came", function()
    inlet:load(weir.of({ n = 1 }, { n = 1.0 }))
    inlet:remove { n = 1 }
    assert.equal('{"n":1.0}', shown(inlet:collect()))
  end)

  it("copies on the way in, to each callback and on the way out", function()
    local row = { list = { 1 } }
    local view = inlet:filter(function(r) r.list[1] = "changed"; return true end):view()
    inlet:insert(row)
    row.list[1], view:rows()[1].list[1] = 2, 3
    assert.same({ { list = { 1 } } }, view:rows())
  end)

  it("has one row a key", function()
    local people = flow:inlet { key = "id" }
    local batches = told(people)
    people:insert { id = 1, age = 30 }
    people:upsert { id = 1, age = 30 }
    people:upsert { id = 1, age = 31 }
    mentions(raises("data", people.insert, people, { id = 1, age = 5 }), "upsert")
    raises("data", people.insert, people, { age = 5 })
    raises("data", people.remove, people, { id = 1, age = 30 })
    raises("data", flow.transaction, flow, function() people:upsert { id = 1, age = 9 }; people:delete(2) end)
    assert.same({ id = 1, age = 31 }, people:get(1.0))
    people:delete(1)
    assert.is_nil(people:get(1))
    local old, new = '{"age":30,"id":1}', '{"age":31,"id":1}'
    assert.same({ "+1 " .. old, "-1 " .. old .. " +1 " .. new, "-1 " .. new }, batches)
    mentions(raises("usage", inlet.upsert, inlet, {}), "key")

    local pairs_of = flow:inlet { key = { "a", function(r) return r.b:lower() end } }
    pairs_of:insert { a = 1, b = "X" }
    assert.same({ a = 1, b = "X" }, pairs_of:get { 1, "x" })
  end)

  it("passes on only the difference of a replacement", function()
    assert.equal(3, inlet:load(weir.range(3)))
    local batches = told(inlet)
    assert.equal(3, inlet:replace(weir.range(2, 4)))
    assert.same({ "+1 1 +1 2 +1 3", "-1 1 +1 4" }, batches)
  end)

  it("refuses what cannot be a value, and stays as it was", function()
    local cycle, deep = {}, {}
    cycle.self = cycle
    for _ = 1, 300 do
      deep = { deep }
    end
    mentions(raises("data", inlet.load, inlet, weir.of(1, { f = print })), "function")
    mentions(raises("limit", inlet.insert, inlet, cycle), "holds itself")
    raises("limit", inlet.insert, inlet, deep)
    raises("usage", inlet.insert, inlet, nil)
    raises("usage", inlet.insert, inlet, 1, -1)
    assert.equal(0, total(flow, "rows"))
  end)
end)

describe("a view", function()
  before_each(fresh)

  it("of a left join takes the padded row back before it gives the joined one", function()
    local right = flow:inlet()
    local batches = told(inlet:join(right:select("id", "b"), { on = "id", how = "left" }))
    inlet:insert { id = 1 }
    right:insert { id = 1, b = 2 }
    right:remove { id = 1, b = 2 }
    local padded, joined = '{"id":1,"b":null}', '{"id":1,"b":2}'
    assert.same({ "+1 " .. padded, "-1 " .. padded .. " +1 " .. joined, "-1 " .. joined .. " +1 " .. padded }, batches)
  end)

  it("keeps a distinct row while any match is left", function()
    local view = inlet:select("customer"):distinct():view()
    inlet:load(weir.of({ customer = "a", n = 1 }, { customer = "a", n = 2 }))
    inlet:remove { customer = "a", n = 1 }
    assert.equal('{"customer":"a"}', shown(view:rows()))
  end)

  it("of top is in order, and refills", function()
    local view = inlet:top(2):view()
    inlet:load(weir.of(7, 9, 5))
    inlet:remove(9)
    assert.same({ 7, 5 }, view:rows())
    flow:transaction(function() inlet:remove(5); inlet:insert(8) end)
    assert.same({ 8, 7 }, view:rows())
    assert.same({ { 1, "a" }, { 2, "b" } }, inlet:flat_map(function(n) return { { n - 6, "b" }, { n - 6, "a" } } end)
      :filter(function(r) return r[1] == 1 or r[2] == "b" end):bottom(1, { by = 1, per = 1 }):collect())
  end)

  it("loses an emptied group, and keeps one that sums to 0", function()
    local view, all = inlet:group_by(1, { sum = weir.sum(2) }):view(), inlet:group_by({}, { n = weir.count() }):view()
    assert.same({ { n = 0 } }, all:rows())
    inlet:load(weir.of({ "x", 4 }, { "y", 3 }, { "y", -3 }))
    inlet:remove { "x", 4 }
    assert.same({ { "y", sum = 0 } }, view:rows())
    assert.same({ { n = 2 } }, all:rows())
  end)

  it("has float sums that never drift, even after a failed transaction", function()
    local view = inlet:group_by({}, { sum = weir.sum(function(x) return x end) }):view()
    inlet:insert(1.0)
    for _, large in ipairs { 1e17, 1e300, math.huge } do
      inlet:insert(large)
      raises("usage", inlet.load, inlet, weir.of(1e-300, "text"))
      inlet:remove(large)
      assert.equal('{"sum":1.0}', shown(view:rows()))
    end
  end)

  it("gives the rows of the same query on a stream", function()
    local orders = weir.csv(weir.of("id,who,qty\n1,a,2\n2,b,3\n3,a,4\n4,c,\n"), { infer = true })
    local people = weir.csv(weir.of("who,id\na,7\nb,8\n"), { infer = true })
    local function query(left, right)
      return left:join(right, { on = "who", suffix = "_2" }):without("id"):rename { id_2 = "person" }
        :group_by({ "who", "person" }, { most = weir.max("qty"), mid = weir.median("qty") }):top(5, { by = "most" })
    end
    local other = flow:inlet()
    inlet:load(orders)
    other:load(people)
    assert.equal(support.as_json(query(orders, people)), support.as_json(weir.from(query(inlet, other):collect())))
  end)

  it("refuses what needs an order, a slip of a name, and numbers that are still text", function()
    mentions(raises("usage", inlet.group_by, inlet, "k", { x = weir.first("v") }), "needs an order")
    mentions(raises("usage", inlet.top, inlet:select("price"), 1, { by = "prize" }), '"price"')
    inlet:load(weir.csv(weir.of("price\n9\n10\n")))
    mentions(raises("usage", inlet.collect, inlet:group_by("prize")), '"price"')
    mentions(raises("usage", inlet.collect, inlet:top(1, { by = "price" })), "types")
    raises("usage", inlet.union, inlet, weir.flow():inlet())
  end)

  it("runs a stage only while it is viewed, shares indexes, and frees what only it needed", function()
    local calls, other = 0, flow:inlet()
    local mapped = inlet:map(function(n) calls = calls + 1; return { k = n } end)
    inlet:load(weir.range(100))
    local before = flow:stats()
    assert.equal(0, calls)
    local a, b = mapped:join(other, { on = "k" }):view(), mapped:join(other, { on = "k", how = "anti" }):view()
    assert.same({ 100, 100 }, { calls, b:count() })
    assert.equal(2, weir.from(flow:stats()):filter(function(s) return s.stage == "index" end):count())
    a:close()
    b:close()
    b:close()
    assert.same(before, flow:stats())
    raises("usage", a.rows, a)
  end)

  it("notices a callback whose result changes", function()
    local calls = 0
    inlet:map(function() calls = calls + 1; return calls end):view()
    inlet:insert(1)
    mentions(raises("usage", inlet.remove, inlet, 1), "arguments alone")
  end)
end)

describe("a transaction", function()
  before_each(fresh)

  it("is one step, also for its child tasks, and holds nobody up", function()
    local batches = told(inlet)
    support.virtually(function()
      weir.spawn(function() weir.sleep(5); inlet:insert("other") end)
      assert.equal("result", flow:transaction(function()
        inlet:insert("a")
        weir.spawn(function() weir.sleep(20); inlet:insert("child") end)
        weir.of("b"):map_concurrent(function(x) inlet:insert(x); return x end):drain()
        weir.sleep(10)
        assert.same({ "other" }, inlet:collect())
        return "result"
      end))
    end)
    assert.same({ '+1 "other"', '+1 "a" +1 "b" +1 "child"' }, batches)
  end)

  it("outside any task does not gather what a luv callback does meanwhile", function()
    local timer = require("luv").new_timer()
    assert.has_error(function()
      flow:transaction(function()
        weir.suspend(function(resume)
          timer:start(1, 0, function() timer:close(); inlet:insert("callback"); resume() end)
        end)
        inlet:insert("lost")
        error("no")
      end)
    end)
    assert.same({ "callback" }, inlet:collect())
  end)

  it("changes nothing if it, a child, an inner one or a stage raises", function()
    local batches = told(inlet:map(function(n) return 10 // n end))
    assert.has_error(function()
      flow:transaction(function() inlet:insert(1); weir.spawn(error, "child") end)
    end, "child")
    local err = raises("callback", inlet.load, inlet, weir.of(1, 0))
    assert.same({ "map", 0 }, { err.stage, err.item })
    flow:transaction(function()
      inlet:insert(5)
      pcall(flow.transaction, flow, function() inlet:insert(2); error("inner") end)
    end)
    assert.same({ "+1 2" }, batches)
  end)

  it("lets no callback wait or use the flow", function()
    inlet:insert(1)
    mentions(raises("usage", inlet.collect, inlet:filter(function() weir.sleep(1) end)), "cannot wait")
    for _, misuse in ipairs { inlet.insert, inlet.collect, inlet.view, function() inlet:load(weir.range(2)) end } do
      mentions(raises("usage", inlet.collect, inlet:filter(function() misuse(inlet, 2) end)), "own callbacks")
    end
    assert.equal(2, #flow:stats())
  end)
end)

describe("a subscriber", function()
  before_each(fresh)

  it("is called when every view is up to date, and its change is the next transaction", function()
    local doubled, seen = inlet:map(function(n) return 2 * n end):view(), {}
    inlet:view():subscribe(function(changes)
      if changes[1].row < 3 then
        inlet:insert(changes[1].row + 1)
      end
      seen[#seen + 1] = shown(doubled:rows())
    end)
    inlet:insert(1)
    assert.same({ "2", "2 4", "2 4 6" }, seen)
  end)

  it("that raises or waits is logged, and the others are told", function()
    local logged <close> = support.logged()
    local view = inlet:view()
    local stop = view:subscribe(function(changes) changes[1].row = 0; weir.sleep(1) end)
    local batches = {}
    view:subscribe(function(changes) batches[#batches + 1] = as_text(changes) end)
    inlet:insert(1)
    stop()
    inlet:insert(2)
    assert.same({ { "+1 1", "+1 2" }, 1 }, { batches, #logged })
    mentions(logged[1], "cannot wait in a subscriber")
  end)

  it("that reads changes() slowly gets them consolidated, until the view closes", function()
    local view = inlet:view()
    inlet:insert("a")
    support.virtually(function()
      weir.spawn(function()
        weir.sleep(1)
        inlet:load(weir.of("b", "c"))
        inlet:remove("b")
        inlet:remove("a")
        weir.sleep(100)
        view:close()
      end)
      local batches = view:changes():tap(function() weir.sleep(10) end):map(as_text):collect()
      assert.same({ '+1 "a"', '-1 "a" +1 "c"' }, batches)
    end)
  end)
end)

describe("iterate", function()
  before_each(fresh)

  local function closure(options)
    return inlet:iterate(function(known)
      return known:join(inlet, { on = 2, right_on = 1, combine = function(a, b) return { a[1], b[2] } end })
    end, options)
  end

  it("agrees with a search on random graphs with cycles and removals", function()
    math.randomseed(7)
    local view, edges = closure():view(), {}
    for _ = 1, 400 do
      if math.random(0, 30) < #edges then
        inlet:remove(table.remove(edges, math.random(#edges)))
      else
        edges[#edges + 1] = { math.random(12), math.random(12) }
        inlet:insert(edges[#edges])
      end
      local expected = {}
      local function search(start, here, seen)
        for _, edge in ipairs(edges) do
          if edge[1] == here and not seen[edge[2]] then
            seen[edge[2]], expected[#expected + 1] = true, { start, edge[2] }
            search(start, edge[2], seen)
          end
        end
      end
      for start = 1, 12 do
        search(start, start, {})
      end
      assert.equal(shown(expected), shown(view:rows()))
    end
  end)

  it("touches only the pairs that a leaf edge affects", function()
    inlet:load(weir.range(200):map(function(n) return { n, n + 1 } end))
    local view = closure():view()
    local before = total(flow, "work")
    inlet:remove { 200, 201 }
    assert.equal(199 * 200 // 2, view:count())
    assert.is_true(total(flow, "work") - before < 8 * 200)
  end)

  it("stops a loop without end, by its rounds or its memory", function()
    inlet:insert(1)
    local function counting(known) return known:map(function(n) return n + 1 end) end
    mentions(raises("limit", inlet.collect, inlet:iterate(counting, { max_rounds = 50 })), "max_rounds")
    local _ <close> = support.configured { memory = 100000 }
    mentions(raises("limit", inlet.collect, inlet:iterate(counting)), "memory")
    assert.equal(2, total(flow, "rows"))
  end)

  it("refuses what is not monotone, and its variable outside", function()
    local leaked
    for _, f in ipairs {
      function(x) return inlet:except(x) end,
      function(x) return inlet:join(x, { on = 1, how = "left" }) end,
      function(x) return x:group_by(1) end,
      function(x) return x:top(1) end,
      function(x) return x:collect() end,
    } do
      raises("usage", inlet.iterate, inlet, f)
    end
    inlet:iterate(function(x) leaked = x; return x end)
    mentions(raises("usage", inlet.union, inlet, leaked), "outside")
  end)
end)

describe("the work of a one-row change", function()
  it("is the same at ten times the data", function()
    local function work(size)
      fresh()
      local other = flow:inlet()
      inlet:load(weir.range(size):map(function(n) return { id = n, g = n % 3 } end))
      other:load(weir.range(size):map(function(n) return { id = n, v = -n } end))
      local joined = inlet:join(other, { on = "id", how = "full" })
      joined:group_by("g", { least = weir.min("v"), most = weir.max("v"), sum = weir.sum("v") }):view()
      joined:top(size // 10, { by = "v", per = "g" }):view()
      joined:select("g"):distinct():view()
      local before = total(flow, "work")
      other:remove { id = 1, v = -1 }
      return total(flow, "work") - before
    end
    assert.equal(work(300), work(3000))
    assert.is_true(work(300) < 50)
  end)
end)

describe("a transaction that is under way", function()
  before_each(fresh)

  it("takes no change of others while its coroutine is suspended", function()
    local resume = coroutine.wrap(function()
      flow:transaction(function()
        inlet:insert("a")
        coroutine.yield()
        inlet:insert("b")
      end)
    end)
    resume()
    inlet:insert("c")
    assert.equal('"c"', shown(inlet:collect()))
    pcall(flow.transaction, flow, function()
      resume()
      inlet:insert("d")
      error("undone")
    end)
    assert.equal('"a" "b" "c"', shown(inlet:collect()))
  end)

  it("commits nothing once cancelled, even if its function catches that", function()
    local task = weir.spawn(flow.transaction, flow, function()
      inlet:insert("a")
      pcall(weir.sleep, 60000)
    end)
    weir.sleep(1)
    task:cancel()
    raises("cancelled", task.await, task)
    assert.same({}, inlet:collect())
  end)
end)

describe("diagram()", function()
  before_each(fresh)

  it("shows the stages that run, and keeps a column's name as text", function()
    local _ <close> = inlet:select('a"b'):view()
    local stages = '  s1["inlet"]\n  s2["select a#34;b"]\n  s3["view"]\n'
    assert.equal("flowchart TD\n" .. stages .. "  s1 --> s2\n  s2 --> s3", flow:diagram())
  end)
end)

describe("changes()", function()
  before_each(fresh)

  it("reports a row that is replaced by one which is only equal as a key", function()
    for _, pair in ipairs { { 1, 1.0 }, { weir.array(), {} } } do
      inlet = flow:inlet { key = "id" }
      inlet:upsert { id = 1, v = pair[1] }
      local cursor <close> = inlet:view():changes():open()
      cursor:await()
      inlet:upsert { id = 1, v = pair[2] }
      local batch = cursor:await()
      assert.equal(weir.to_json(pair), weir.to_json { batch[1].row.v, batch[2].row.v })
    end
  end)
end)
