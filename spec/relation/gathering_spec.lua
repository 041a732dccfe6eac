-- Stages that hold rows read Lua's items ahead into batches. Nothing may tell.
local support = require "spec.support"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local function identity(item) return item end

--- The items that `make` makes of 1 to `count`, and a record of how many it has made.
local function made_by(count, make)
  local seen = { made = 0 }
  return weir.unfold(1, function(n)
    seen.made = math.min(n, count)
    return n <= count and make(n) or nil, n + 1
  end), seen
end

describe("Lua items", function()
  it("are written, grouped and sorted as they were when they came", function()
    local folder <close> = support.folder()
    local row = { key = {} }
    local reused = made_by(3000, function(n)
      row.n, row.text, row.key[1] = n, ("x"):rep(n % 7 == 0 and 5000 or 1) .. n, n % 3
      collectgarbage("step")
      return row
    end)
    reused:write_jsonl(folder:file "rows.jsonl")
    assert.equal(3000, weir.jsonl(folder:file "rows.jsonl"):count(function(r)
      return r.key[1] == r.n % 3 and r.text:match("%d+") == tostring(r.n) or nil
    end))
    assert.equal('{"key":[1],"n":1000}\n{"key":[2],"n":1000}\n{"key":[0],"n":1000}',
      support.as_json(reused:group_by("key", { n = weir.count() })))
    assert.equal(3000, reused:group_by("text"):count())
  end)

  it("keep their columns when their shapes differ a little", function()
    local folder <close> = support.folder()
    local shapes = { { a = 1, b = 2 }, { a = 1 }, { a = 1, b = 2, c = 3 }, { b = 2, c = 3 }, {}, { 1, 2 } }
    for _, row in ipairs(weir.csv(weir.of("b,a\n1,2\n1,2\n1,2\n")):collect()) do
      shapes[#shapes + 1] = row
    end
    shapes[8].c, shapes[9].b = 3, nil
    local rows = made_by(#shapes * #shapes * 2, function(n)
      return shapes[(n % 2 == 0 and n // 2 or n // 2 // #shapes) % #shapes + 1]
    end)
    rows:write_jsonl(folder:file "rows.jsonl")
    assert.equal(support.as_json(rows) .. "\n", support.read(folder:file "rows.jsonl"))
  end)

  it("fail at once, as themselves and with their line", function()
    local folder <close> = support.folder()
    local path = folder:file("n.txt", ("1\n"):rep(2000))
    for _, sink in ipairs {
      function(rows) return rows:sum("v") end,
      function(rows) return rows:sort_by("v"):count() end,
      function(rows) return rows:group_by("k", { most = weir.max("v") }):count() end,
      function(rows) return rows:write_csv(folder:file "out.csv") end,
    } do
      local made = {}
      local returned, err = pcall(sink, weir.lines(path):map(function()
        made[#made + 1] = { k = 1, v = #made == 1499 and "\xff" or #made }
        return made[#made]
      end))
      assert.same({ false, 1500, path, 1500 }, { returned, #made, err.file, err.line })
      assert.equal(made[1500], err.item)
    end
  end)

  it("are skipped one by one when a key cannot be read", function()
    local rows = made_by(3000, function(n) return { k = n % 3 == 0 and print or -n } end)
    local sorted = rows:sort_by("k"):on_error("skip"):collect()
    assert.same({ 2000, -2999, -1 }, { #sorted, sorted[1].k, sorted[2000].k })
  end)

  it("keep their order among batches", function()
    local mixed = weir.range(300):flat_map(function(n)
      return n % 2 == 0 and weir.of(n) or weir.range(n, n)
    end)
    assert.same(weir.range(300):collect(), mixed:group_by({}, { all = weir.list(identity) }):first().all)
  end)

  it("come out as the same tables, and those that no stage keeps are let go", function()
    local alive, most = setmetatable({}, { __mode = "v" }), 0
    local rows = made_by(40000, function(n)
      local row = { n = n, k = n % 2, f = function() return n end }
      alive[n] = row
      if n % 10000 == 0 then
        collectgarbage()
        most = math.max(most, weir.from(pairs(alive)):count())
      end
      return row
    end)
    for _, stream in ipairs {
      rows:top(1, { by = "n" }),
      rows:distinct("k"),
      rows:dedupe("f"):drop(39999),
      rows:join(weir.of { k = 1 }, { on = "k", how = "semi" }):drop(19999),
    } do
      local row = stream:collect()[1]
      assert.equal(alive[row.n], row)
    end
    assert.is_true(most < 6000)
  end)

  it("count towards `memory` where a stage keeps them, each table once", function()
    local _ <close> = support.configured { memory = 1 << 20 }
    local function large(n) return { n = n, deep = { { { weir.range(100):collect() } } } } end
    for _, hold in ipairs {
      function(rows) return rows:group_by({}, { all = weir.list(identity) }) end,
      function(rows) return rows:group_by("n", { one = weir.first(identity) }) end,
      function(rows) return rows:group_by("n", { one = weir.last("deep") }) end,
      function(rows) return weir.of({ n = 1 }):join(rows, { on = "n" }) end,
    } do
      local rows, seen = made_by(5000, large)
      local held = hold(rows)
      mentions(raises("limit", held.count, held), "`memory`")
      assert.is_true(seen.made < 3000)
      local shared = large().deep
      assert.is_true(hold(made_by(2000, function(n) return { n = n, deep = shared } end)):count() > 0)
    end
  end)
end)

describe("the matches of a join", function()
  local function bumped(joined)
    return table.concat(joined:map(function(r)
      r.u.n = r.u.n + 1
      return r.u.n
    end):collect(), " ")
  end

  for _, lift in ipairs { true, false } do
    it("share the tables of the user's, and copy what weir read, with lifting " .. tostring(lift), function()
      local _ <close> = support.configured { lift = lift }
      local one, three = weir.jsonl(weir.of '{"k":1,"u":{"n":0}}'), weir.jsonl(weir.of(('{"k":1}\n'):rep(3)))
      for expected, sides in pairs {
        ["1 2 3"] = { one:map(function(r) return { k = 1, u = r.u } end) },
        ["1 1 1"] = { one, one:filter(function(r) return r.k == 1 end) },
      } do
        for _, side in ipairs(sides) do
          assert.equal(expected, bumped(three:join(side, { on = "k" })))
          assert.equal(expected, bumped(side:join(three, { on = "k" })))
          assert.equal(expected, bumped(three:join(side, { on = "k", combine = function(_, r) return r end })))
        end
      end
      local edited = one:map(function(r)
        r.u = { n = r.k - 1 }
        return r
      end)
      assert.equal("1 2 3", bumped(edited:join(three, { on = "k" })))
    end)
  end
end)

describe("small input that would take huge work", function()
  it("is refused by flatten", function()
    local line = ('{"%s":[%s0]}'):format(("k"):rep(100000), ("0,"):rep(40000))
    local flat = weir.jsonl(weir.of(line)):flatten()
    mentions(raises("limit", flat.count, flat), "flatten", "names")
  end)

  it("is refused as a key", function()
    local doubled = {}
    for _ = 1, 40 do
      doubled = { doubled, doubled }
    end
    local different = weir.of(doubled):distinct()
    mentions(raises("limit", different.count, different), "too large")
  end)

  it("is refused in a stream that opens itself", function()
    local endless
    endless = weir.defer(function() return endless end)
    mentions(raises("limit", endless.count, endless), "defer", "nested")
  end)

  it("is not done for concat, however it is nested", function()
    local left, right, doubled = weir.of(), weir.of(), weir.of(1, 2)
    for n = 1, 100 do
      left, right = weir.concat(left, weir.of(n)), weir.concat(weir.of(101 - n), right, weir.concat())
      doubled = weir.concat(doubled, doubled)
    end
    assert.same(weir.range(100):collect(), left:collect())
    assert.same(weir.range(100):collect(), right:collect())
    assert.same({ 1, 2, 1 }, doubled:take(3):collect())
    local failing = weir.concat(weir.concat(left, weir.of(1):map(function() error("stop") end)), left)
    mentions(raises("callback", failing.count, failing), "stop")
  end)
end)
