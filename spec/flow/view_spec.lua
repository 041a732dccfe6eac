-- Views with `by` and `order`.
local support = require "spec.support"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local function apply(array, changes)
  for _, change in ipairs(changes) do
    for _ = 1, -change.delta do
      assert.equal(support.exact(change.row), support.exact(table.remove(array, change.index)))
    end
    for _ = 1, change.delta do
      table.insert(array, change.index, change.row)
    end
  end
  return array
end

local function ids(rows)
  return table.concat(weir.from(rows):map(function(row) return row.id end):collect(), " ")
end

local flow, issues
local function fresh()
  flow = weir.flow()
  issues = flow:inlet { key = "id" }
  issues:load {
    { id = 1, owner = "ada", rank = 2 },
    { id = 2, owner = "bob", rank = 1 },
    { id = 3, owner = "ada", rank = 3 },
    { id = 4, rank = 2 },
    { id = 5, owner = "ada" },
  }
end

describe("a view with an order", function()
  before_each(fresh)

  it("is sorted as sort_by sorts, with ties by content", function()
    assert.equal("2 1 4 3 5", ids(issues:view { order = "rank" }:rows()))
    assert.equal("3 4 1 2 5", ids(issues:view { order = { weir.desc("rank"), weir.desc("id") } }:rows()))
    assert.equal("2 4 1 3 5", ids(issues:view { order = function(r) return r.id % 2 end }:rows()))
    assert.same({ 5, 4, 3, 2, 1 }, issues:map(function(r) return r.id end):view { order = weir.desc() }:rows())
  end)

  it("tells apart keys that are nearly the same, and orders those of any type", function()
    local ascending = {
      false, true, -math.huge, math.mininteger, math.mininteger + 1, -1, -5e-324, 0, 5e-324, 1, 1 + 2 ^ -52,
      2 ^ 53, (1 << 53) + 1, math.maxinteger, 2 ^ 63, math.huge, 0 / 0,
      "", "\0", "\0\0", "a", "abcdefg", "abcdefgh", "abcdefgh\0", "abcdefgi", "\xFF", {}, { 1 }, { 2 }, { a = 1 },
    }
    local inlet = flow:inlet()
    local up, down = inlet:view { order = "key" }, inlet:view { order = weir.desc("key") }
    for n = 0, #ascending do
      local id = n * 7 % (#ascending + 1) + 1
      inlet:insert { id = id, key = ascending[id], against = -id }
    end
    assert.equal(table.concat(weir.range(31):collect(), " "), ids(up:rows()))
    assert.equal(table.concat(weir.range(30, 1, -1):collect(), " ") .. " 31", ids(down:rows()))
  end)

  it("has one order for rows that are only spelled differently, however they came", function()
    for _, numbers in ipairs { { 0.0, 0, -0.0 }, { -0.0, 0.0, 0 } } do
      local inlet = flow:inlet()
      local view = inlet:view { order = 1 }
      inlet:load(weir.from(numbers):map(function(n) return { 7, { n = n } } end))
      assert.equal('[[7,{"n":0}],[7,{"n":-0.0}],[7,{"n":0.0}]]', weir.to_json(view:rows()))
    end
  end)

  it("gives pages, which may begin and end among the copies of a row", function()
    local inlet = flow:inlet()
    local view = inlet:view { order = {} }
    inlet:insert("b", 1 << 40)
    inlet:load { "c", "a" }
    assert.same({ "a", "b", "b" }, view:slice(1, 3))
    assert.same({ "b", "c" }, view:slice((1 << 40) + 1, math.huge))
    assert.same({ {}, {}, {} }, { view:slice(3, 2), view:slice(1 << 50, 1 << 51), view:slice(1, 0) })
    mentions(raises("usage", view.rows, view), "too many")
    raises("usage", view.slice, view, 0, 1)
    mentions(raises("usage", view.slice, inlet:view(), 1, 1), "`order`")
  end)

  it("says where each change goes", function()
    local batches = {}
    issues:view { order = "rank" }:subscribe(function(changes) batches[#batches + 1] = changes end)
    issues:upsert { id = 3, rank = 0 }
    assert.same({
      { delta = -1, index = 4, row = { id = 3, owner = "ada", rank = 3 } },
      { delta = 1, index = 1, row = { id = 3, rank = 0 } },
    }, batches[2])
    assert.equal("2 1 4 3 5", ids(apply({}, batches[1])))
  end)

  it("gives a slow consumer one batch with the right indexes, also once it is closed", function()
    local view = issues:view { order = function(r) return -(r.rank or 0) end }
    local cursor <close> = view:changes():open()
    local array = apply({}, cursor:await())
    for round = 1, 2 do
      issues:upsert { id = 6, rank = 2.5 / round }
      issues:upsert { id = 2, rank = 9 }
      issues:delete(round * round)
      issues:upsert { id = 2, owner = "bob", rank = 1 }
      local rows = view:rows()
      if round == 2 then
        view:close()
      end
      local batch = cursor:await()
      assert.equal(round + 1, #batch)
      assert.same(rows, apply(array, batch))
    end
    assert.is_nil(cursor:await())
  end)

  it("has given its streams a batch before any subscriber runs", function()
    local view, array, cursor = issues:view { order = "id" }, {}, nil
    view:subscribe(function(changes)
      if changes[1].row.id == 0 then
        apply(array, cursor:await())
      end
    end)
    local opened <close> = view:changes():open()
    cursor = opened
    apply(array, cursor:await())
    issues:delete(2)
    issues:delete(4)
    issues:insert { id = 0 }
    assert.equal("0 1 3 5", ids(array))
  end)

  it("is as it was after a transaction that fails in its key", function()
    local view = issues:view { by = "owner", order = function(r) return 6 // (r.rank or 1) end }
    local before = view:rows()
    local err = raises("callback", issues.replace, issues, { { id = 7, rank = 1 }, { id = 8, rank = 0 } })
    assert.same({ "view", { id = 8, rank = 0 } }, { err.stage, err.item })
    assert.same(before, view:rows())
    assert.equal("3 1 5", ids(view:rows("ada")))
  end)

  it("refuses numbers that are still text, and a slip of a name", function()
    local inlet = flow:inlet()
    inlet:load(weir.csv(weir.of("price\n9\n10\n")))
    mentions(raises("usage", inlet.view, inlet, { order = "price" }), "types")
    mentions(raises("usage", inlet.view, inlet:select("price"), { by = "prize" }), '"price"')
    mentions(raises("usage", inlet.view, inlet, { sort = "price" }), "unknown option")
    raises("usage", inlet.view, inlet, { by = {} })
  end)
end)

describe("a view with keys", function()
  before_each(fresh)

  it("gives the rows of one key, or all", function()
    local view = issues:view { by = "owner", order = "rank" }
    assert.same({ "1 3 5", "4", "" }, { ids(view:rows("ada")), ids(view:rows(weir.null)), ids(view:rows("eve")) })
    assert.same({ "3 5", "2 1 4 3 5" }, { ids(view:slice(2, 9, "ada")), ids(view:rows()) })
    local paired = issues:view { by = { "owner", function(r) return r.id > 2 end } }
    assert.equal("1", ids(paired:rows { "ada", false }))
    assert.equal("2 4", ids(issues:view { by = function(r) return r.id % 2 == 1 end, order = "id" }:rows(false)))
    mentions(raises("usage", paired.rows, paired, "ada"), "2 keys")
  end)

  it("is needed for a key", function()
    local view = issues:view { order = "id" }
    mentions(raises("usage", view.rows, view, "ada"), "`by`")
    raises("usage", view.slice, view, 1, 2, "ada")
    raises("usage", view.subscribe, view, print, "ada")
    raises("usage", view.changes, view, "ada")
  end)

  it("tells only those whose key has changed, also of a key that had no rows", function()
    local view, told = issues:view { by = "owner" }, {}
    local function watch(name, key)
      return view:subscribe(function(changes)
        told[#told + 1] = ("%s%+d"):format(name, weir.from(changes):sum("delta"))
      end, key)
    end
    local leave = { watch("bob", "bob"), watch("eve", "eve"), watch("eve again", "eve"), watch("one", 1.0) }
    issues:upsert { id = 2, owner = "eve" }
    leave[2]()
    issues:upsert { id = 2, owner = 1 }
    issues:upsert { id = 1, owner = "ada" }
    table.sort(told)
    assert.same({ "bob+1", "bob-1", "eve again+1", "eve again-1", "eve+1", "one+1" }, told)
  end)

  it("forgets a key that nobody watches any more", function()
    local view = issues:view { by = "owner" }
    local before = flow:stats()
    for n = 1, 100 do
      view:subscribe(print, "user " .. n)()
      local cursor <close> = view:changes("ada"):open()
      assert.equal(3, #cursor:await())
    end
    assert.same(before, flow:stats())
  end)

  it("keeps the key of a stream as it was given", function()
    local key = { "ada", 2 }
    local changes = issues:view { by = { "owner", "rank" } }:changes(key)
    key[2] = 3
    assert.equal(1, changes:first()[1].row.id)
  end)
end)

describe("a view that is given to weir.from", function()
  it("is refused with the way to its rows", function()
    support.mentions(support.raises("usage", weir.from, weir.flow():inlet():view()), "view:rows()")
  end)
end)
