local support = require "spec.support"
local weir = require "weir"

local as_json, mentions, raises = support.as_json, support.mentions, support.raises

local function naive_join(lefts, rights, how)
  local rows, matched = {}, {}
  for _, left in ipairs(lefts) do
    local matches = 0
    for i, right in ipairs(rights) do
      if left.k == right.id and left.k ~= weir.null then
        matches, matched[i] = matches + 1, true
        rows[#rows + 1] = how ~= "semi" and how ~= "anti" and { k = left.k, l = left.l, r = right.r } or nil
      end
    end
    if how == (matches > 0 and "semi" or "anti") then
      rows[#rows + 1] = left
    elseif matches == 0 and (how == "left" or how == "full") then
      rows[#rows + 1] = { k = left.k, l = left.l, r = rights[1] and weir.null }
    end
  end
  for i, right in ipairs((how == "right" or how == "full") and rights or {}) do
    rows[#rows + 1] = not matched[i] and { k = right.id, l = lefts[1] and weir.null, r = right.r } or nil
  end
  return rows
end

local function random_rows(count, key, value)
  local rows = {}
  for i = 1, count do
    rows[i] = { [key] = ({ 1, 2, 2.0, 3, 4, 5, math.random(99), weir.null })[math.random(8)], [value] = i }
  end
  return rows
end

local function as_batches(rows)
  return weir.jsonl(weir.of(as_json(weir.from(rows))))
end

describe("join", function()
  for _, how in ipairs { "inner", "left", "right", "full", "semi", "anti" } do
    it(how .. " agrees with nested loops", function()
      for seed, sizes in ipairs { { 0, 3 }, { 3, 0 }, { 9, 4 }, { 20, 20 }, { 200, 90 } } do
        math.randomseed(seed)
        local lefts, rights = random_rows(sizes[1], "k", "l"), random_rows(sizes[2], "id", "r")
        local expected = as_json(weir.from(naive_join(lefts, rights, how)))
        for _, left in ipairs { weir.from(lefts), as_batches(lefts) } do
          for _, right in ipairs { weir.from(rights), as_batches(rights) } do
            assert.equal(expected, as_json(left:join(right, { on = "k", right_on = "id", how = how })))
          end
        end
      end
    end)
  end

  local orders, people = weir.csv(weir.of("id,name\n1,pen\n1,ink\n3,cup\n")), weir.csv(weir.of("ID,name\n1,Ada\n"))

  it("names the left row's place in an error at any of its matches", function()
    local folder <close> = support.folder()
    local right = weir.of({ k = "b", n = 1 }, { k = "b", n = 0 })
    local joined = weir.csv(folder:file("left.csv", "k\na\nb\n")):join(right, {
      on = "k",
      combine = function(_, r) return 1 // r.n end,
    })
    local ok, err = pcall(joined.drain, joined)
    assert.is_false(ok)
    support.mentions(err, "left.csv:3")
  end)

  it("raises for a clash of names, unless there is a suffix", function()
    mentions(raises("usage", orders.drain, orders:join(people, { on = "id" })), '"name"', "suffix")
    local joined = orders:join(people, { on = "id", suffix = "_2" })
    assert.equal('{"id":"1","name":"pen","name_2":"Ada"}', as_json(joined:take(1)))
  end)

  it("raises for text keys against number keys, even under on_error", function()
    local joined = orders:join(weir.of { id = 1 }, { on = "id" }):on_error("skip")
    mentions(raises("usage", joined.drain, joined), "text", "numbers")
  end)

  it("gives combine its own copy of a row, and nil for a missing side", function()
    local joined = orders:join(people, { on = "id", how = "left", combine = function(order, person)
      if person then
        person.name = person.name .. "!"
      end
      return order.name .. (person and person.name or "")
    end })
    assert.same({ "penAda!", "inkAda!", "cup" }, joined:collect())
  end)

  it("keeps the user's own tables and functions", function()
    local right = { k = 1, f = print, t = {} }
    local merged = weir.of({ k = 1, own = right }):join(weir.of(right), { on = "k" }):first()
    assert.is_true(merged.f == print and merged.t == right.t and merged.own == right)
    local combine = function(_, r) return r end
    assert.equal(right, weir.of(1):join(weir.of(right), { on = tonumber, right_on = "k", combine = combine }):first())
  end)

  it("names itself when the right side outgrows memory", function()
    local _ <close> = support.configured { memory = 10000, disk = 0 }
    local many = weir.range(100000):map(function(n) return { k = n } end)
    mentions(raises("limit", many.drain, many:join(many, { on = "k" })), "join", "memory")
  end)

  it("knows the left columns although no row matches, as items and as batches", function()
    local lefts = { { k = 1, a = 1 }, { k = 2, a = 2 } }
    for _, left in ipairs { weir.from(lefts), as_batches(lefts) } do
      local joined = left:join(weir.of { k = 9, r = 3 }, { on = "k", how = "right" })
      assert.equal('{"a":null,"k":9,"r":3}', as_json(joined))
    end
  end)

  it("lets no left item that is dropped rename or refuse a right column", function()
    local right = weir.of({ k = 1 }, { k = 9, note = "y" })
    for _, left in ipairs { weir.of({ k = 1 }, { k = 2, note = "x" }), weir.of { k = 2, note = "x" } } do
      for _, suffix in ipairs { false, "_r" } do
        local joined = left:join(right, { on = "k", how = "right", suffix = suffix or nil })
        assert.equal('{"k":9,"note":"y"}', as_json(joined:drop(1)))
      end
    end
  end)

  it("gives the same for rows of uneven columns, as items and as batches", function()
    local function uneven_rows(count, names)
      local rows, name = {}, names[1]
      for i = 1, count do
        name = math.random(3) == 1 and names[math.random(#names)] or name
        rows[i] = { k = math.random(6), [name] = i }
      end
      return rows
    end
    local function outcome(joined)
      local ok, result = pcall(as_json, joined)
      return ok and result or result.message
    end
    for seed = 1, 400 do
      math.randomseed(seed)
      local lefts = uneven_rows(math.random(0, 6), { "a", "b", "c" })
      local rights = uneven_rows(math.random(3), seed % 4 == 0 and { "a", "r" } or { "r", "r", "s" })
      local how = ({ "right", "full", "left" })[seed % 3 + 1]
      local options = { on = "k", how = how, suffix = seed % 8 == 0 and "2" or nil }
      local expected = outcome(weir.from(lefts):join(weir.from(rights), options))
      assert.equal(expected, outcome(as_batches(lefts):join(weir.from(rights), options)), "seed " .. seed)
      assert.equal(expected, outcome(as_batches(lefts):join(as_batches(rights), options)), "seed " .. seed)
    end
  end)

  it("pads with the columns of every row of the missing side", function()
    local right = weir.range(300):map(function(n) return { k = n, ["c" .. n] = n } end)
    local padded = weir.of({ k = 0 }):join(right, { on = "k", how = "left" }):first()
    assert.equal(301, weir.from(pairs(padded)):count())
    assert.is_true(padded.c1 == weir.null and padded.c300 == weir.null)
  end)
end)

describe("the suffix of a join", function()
  it("goes on a column that two files spell in different letter case", function()
    local billed, paid = weir.csv(weir.of("Id,Amount\n1,10\n2,20\n")), weir.csv(weir.of("id,amount\n1,9\n3,30\n"))
    assert.equal(table.concat({
      '{"Id":"1","Amount":"10","amount_paid":"9"}',
      '{"Id":"2","Amount":"20","amount_paid":null}',
      '{"Id":"3","Amount":null,"amount_paid":"30"}',
    }, "\n"), as_json(billed:join(paid, { on = "id", how = "full", suffix = "_paid" })))
  end)

  it("leaves the names of plain tables, whose letter case counts", function()
    local joined = weir.of { k = 1, x = 2 }:join(weir.of { k = 1, X = 3 }, { on = "k", suffix = "_r" })
    assert.equal('{"k":1,"x":2,"X":3}', as_json(joined))
  end)
end)
