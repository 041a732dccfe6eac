local support = require "spec.support"
local weir = require "weir"

local function why(view, row)
  local witnesses, words = view:why(row), {}
  for i, witness in ipairs(witnesses or {}) do
    words[i] = witness.inlet.name .. weir.to_json(witness.row)
  end
  table.sort(words)
  return witnesses and table.concat(words, " ")
end

describe("why", function()
  local flow, a, b
  before_each(function()
    flow = weir.flow()
    a, b = flow:inlet { name = "a" }, flow:inlet { name = "b" }
  end)

  local function closure()
    return a:iterate(function(known)
      return known:join(a, { on = 2, right_on = 1, combine = function(x, y) return { x[1], y[2] } end })
    end)
  end

  it("gives the rows behind steps and joins, and nil for a row that is not there", function()
    a:load { { k = 1, n = 2 }, { k = 2, n = 3 } }
    b:load { { k = 1.0, m = 5 }, { k = 3, m = 7 } }
    local joined = a:join(b, { on = "k", how = "full" })
    local view = joined:flat_map(function(r) return { (r.n or 1) * (r.m or 1) } end):view()
    assert.equal('a{"k":1,"n":2} b{"k":1.0,"m":5}', why(view, 10.0))
    assert.same({ 'a{"k":2,"n":3}', 'b{"k":3,"m":7}' }, { why(view, 3), why(view, 7) })
    assert.is_nil(view:why(11))
    assert.same({ { inlet = b, row = { k = 3, m = 7 } } }, view:why(7))
    support.raises("usage", view.why, view)
  end)

  it("gives one derivation of many, and the spelling that was asked for", function()
    a:load { 1, 1.0 }
    b:insert(1, 3)
    assert.same({ "a1", "a1.0" }, { why(a:view(), 1), why(a:view(), 1.0) })
    assert.equal("b1", why(a:intersect(b):union(b):view(), 1))
    assert.equal(2, #a:intersect(b):view():why(1))
    assert.equal(2, #b:join(a, { on = tonumber, how = "semi" }):view():why(1))
  end)

  it("gives all members of a group, each row once", function()
    a:load { { "x", 1 }, { "x", 2 }, { "x", 2 }, { "y", 3 } }
    local view = a:union(a):group_by(1, { sum = weir.sum(2) }):view()
    assert.equal('a["x",1] a["x",2]', why(view, { "x", sum = 10 }))
    assert.equal(2, #a:select(1):distinct():group_by({}, { n = weir.count() }):view():why { n = 2 })
    assert.same({}, b:group_by({}, { n = weir.count() }):view():why { n = 0 })
  end)

  it("fills each group that its rows get into, where groups are grouped again", function()
    a:load { { "x", 1 }, { "x", 2 }, { "y", 3 } }
    local sizes = a:group_by(1, { n = weir.count() }):map(function(r) return r.n end)
    local ones = a:filter(function(r) return r[2] == 1 end):map(function() return 1 end)
    local view = sizes:union(ones):group_by(tonumber, { n = weir.count() }):map(function(r) return r.n end):view()
    assert.equal('a["x",1] a["x",2] a["y",3]', why(view, 2))
  end)

  it("gives a shortest path through a graph with cycles", function()
    math.randomseed(11)
    local view, edges = closure():view(), {}
    for _ = 1, 60 do
      edges[#edges + 1] = { math.random(25), math.random(25) }
      a:insert(edges[#edges])
      if math.random(4) == 1 then
        a:remove(table.remove(edges, math.random(#edges)))
      end
      local start, distances, frontier = math.random(25), {}, {}
      frontier[start] = true
      for distance = 1, 25 do
        local further = {}
        for _, edge in ipairs(edges) do
          if frontier[edge[1]] and not distances[edge[2]] then
            distances[edge[2]], further[edge[2]] = distance, true
          end
        end
        frontier = further
      end
      for goal = 1, 25 do
        local path, here = view:why { start, goal }, start
        assert.equal(distances[goal], path and #path)
        for _, witness in ipairs(path or {}) do
          assert.equal(here, witness.row[1])
          here = witness.row[2]
        end
        assert.equal(path and goal or start, here)
      end
    end
  end)

  it("follows a long chain, and one with more ways than can be counted", function()
    a:load(weir.range(20000):map(function(n) return { n, n + 1 } end))
    b:insert(1)
    local reached = b:iterate(function(known)
      return known:join(a, { on = tonumber, right_on = 1, combine = function(_, edge) return edge[2] end })
    end)
    assert.equal(20001, #reached:view():why(20001))
    local doubled = b
    for _ = 1, 40 do
      doubled = doubled:union(doubled:filter(tonumber))
    end
    assert.equal("b1", why(doubled:group_by({}, { n = weir.count() }):view(), { n = 1 << 40 }))
  end)

  it("leaves the flow as it was", function()
    a:load { { 1, 2 }, { 2, 3 } }
    local view = closure():map(function(r) return r[1] .. r[2] end):view()
    local before = flow:stats()
    assert.equal("a[1,2] a[2,3]", why(view, "13"))
    assert.same(before, flow:stats())
    view:why("13")
    a:insert { 1, 3 }
    assert.equal("a[1,3]", why(view, "13"))
  end)

  it("names a callback that fails or gives something else by then", function()
    local factor = 2
    a:insert(1)
    local view = a:map(function(n) return n * factor end):view()
    factor = nil
    local err = support.raises("callback", view.why, view, 2)
    assert.same({ "map", 1 }, { err.stage, err.item })
    factor = 3
    support.mentions(support.raises("usage", view.why, view, 2), "arguments alone")
  end)
end)
