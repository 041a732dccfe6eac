local model = require "spec.relation.model"
local support = require "spec.support"
local weir = require "weir"

local mentions, raises, null = support.mentions, support.raises, weir.null

local CASES = tonumber(os.getenv("WEIR_CASES") or "24")

local function column(stream, name)
  local cells = {}
  for i, row in ipairs(stream:collect()) do
    cells[i] = row[name] == null and "null" or tostring(row[name])
  end
  return table.concat(cells, " ")
end

local function rows_of(name, ...)
  local rows = {}
  for i, value in ipairs { ... } do
    rows[i] = { [name] = value }
  end
  return weir.from(rows)
end

local function precedes(a, b)
  return a.v ~= null and (b.v == null or a.v > b.v)
end

local function ranked(group, at, is_dense)
  local count, seen = 1, {}
  for _, row in ipairs(group) do
    local key = model.show(row.v, true)
    count, seen[key] = count + (precedes(row, group[at]) and not (is_dense and seen[key]) and 1 or 0), true
  end
  return count
end

local function mix(n, r)
  return (n * 31 + #tostring(r.t == null or r.t)) % 1009
end

local function length(r)
  return r.t ~= null and #r.t or nil
end

-- What the naive aggregates lack is defined by group_by, which is checked against its own model.
local by_group_by = {
  rows = weir.count(), some = weir.count_if(length), tenth = weir.quantile("v", 0.1), spread = weir.variance("v"),
  link = weir.correlation("v", length), ordered = weir.list("t", { by = weir.desc("v") }), mixed = weir.fold(mix, 7),
}

local naive = {
  sum = { "sum", "v" }, count = { "count", "t" }, mean = { "mean", "v" }, min = { "min", "t" }, max = { "max", "v" },
  median = { "median", "v" }, kinds = { "count_distinct", "x" }, first = { "first", "t" }, last = { "last", "x" },
  list = { "list", "v" },
}

local function expected_row(group, at, frame, columns)
  local from = math.type(frame) and math.max(1, at - frame + 1) or 1
  local framed = table.move(group, from, frame == "all" and #group or at, 1, {})
  local all = model.group_by(framed, {}, naive)[1]
  for name, value in pairs(weir.from(framed):group_by({}, by_group_by):first()) do
    all[name] = value
  end
  all.before, all.after = (group[at - 2] or { x = null }).x, (group[at + 2] or { t = null }).t
  all.rank, all.dense = ranked(group, at), ranked(group, at, true)
  local row = {}
  for name in pairs(columns) do
    row[name] = all[name]
  end
  for name, value in pairs(group[at]) do
    row[name] = value
  end
  return row
end

local function expected_rows(rows, per, frame, columns)
  local groups, places, expected = {}, {}, {}
  for i, row in ipairs(rows) do
    local key = model.key_of(row, per)
    groups[key] = groups[key] or {}
    table.insert(groups[key], row)
    places[i] = { groups[key], #groups[key] }
  end
  for i, place in ipairs(places) do
    expected[i] = expected_row(place[1], place[2], frame, columns)
  end
  return expected
end

local function random_columns(seed)
  local all = { before = weir.lag("x", 2) }
  for name, aggregate in pairs(naive) do
    all[name] = weir[aggregate[1]](aggregate[2])
  end
  for name, aggregate in pairs(by_group_by) do
    all[name] = aggregate
  end
  all.mixed = seed % 5 == 0 and all.mixed or nil
  all.ordered, all.list = seed % 2 == 0 and all.ordered or nil, seed % 2 == 0 and all.list or nil
  all.after = seed % 3 > 0 and weir.lead("t", 2) or nil
  all.rank = seed % 3 == 2 and weir.rank(weir.desc("v")) or nil
  all.dense = seed % 3 == 2 and weir.dense_rank { weir.desc("v") } or nil
  return all
end

describe("over", function()
  it("agrees with a naive model, on Lua's rows and on batches, in memory and on disk", function()
    for seed = 1, CASES do
      math.randomseed(seed)
      local rows = {}
      for i = 1, math.random(0, 90) do
        rows[i] = { position = i, k = model.anything(), j = math.random(2), v = model.number(), t = model.text() }
        rows[i].x = model.anything()
      end
      local per, frame = model.pick { {}, { "j" }, { "k" }, { "j", "k" } }, model.pick { "running", "all", 1, 3, 20 }
      local columns = random_columns(seed)
      local expected = model.show(expected_rows(rows, per, frame, columns))
      for _, memory in ipairs { 1 << 30, 1 } do
        for _, source in ipairs { weir.from(rows), model.batched(rows) } do
          local _ <close> = support.configured { memory = memory }
          local actual = source:over({ per = per, frame = frame }, columns):collect()
          assert.equal(expected, model.show(actual), ("seed %d, memory %d"):format(seed, memory))
        end
      end
    end
  end)

  it("gives the same at whatever moment it spills, with many groups and shared lists", function()
    local rows = weir.range(3000):map(function(n) return { k = n * 7919 % 701, v = n * 31 % 11, t = "row " .. n } end)
    local columns = { all = weir.list("t"), sum = weir.sum("v"), rank = weir.rank("v"), dense = weir.dense_rank("t") }
    local windowed = rows:over({ per = "k", frame = "all" }, columns)
    local expected = support.as_json(windowed)
    for kib = 200, 800, 40 do
      local _ <close> = support.configured { memory = kib << 10 }
      assert(expected == support.as_json(windowed), kib .. " KiB")
    end
  end)

  it("keeps a column in its place, and adds the others by name", function()
    local folder <close> = support.folder()
    local source = weir.csv(folder:file("a.csv", "Price,sku\n3,a\n,a\n4,b\n"), { types = { Price = "integer" } })
    local columns = { price = weir.last("price"), was = weir.lag("price"), n = weir.count() }
    local filled = source:over({ per = "sku" }, columns)
    assert.equal([[
{"Price":3,"sku":"a","n":1,"was":null}
{"Price":3,"sku":"a","n":2,"was":3}
{"Price":4,"sku":"b","n":1,"was":null}]], support.as_json(filled))
    filled:filter(function() return false end):write_csv(folder:file("none.csv"))
    assert.equal("Price,sku,n,was\n", support.read(folder:file("none.csv")))
  end)

  it("delivers a row as soon as it can, from a stream that never ends", function()
    local pulled = 0
    local endless = weir.unfold(1, function(n)
      pulled = n
      return { n = n }, n + 1
    end)
    assert.equal("1 3 6", column(endless:over({}, { sum = weir.sum("n") }):take(3), "sum"))
    assert.equal(3, pulled)
    assert.equal("3 4 5", column(endless:over({}, { next = weir.lead("n", 2) }):take(3), "next"))
    assert.equal(5, pulled)
  end)

  it("holds no more than its frames need, however long the stream", function()
    local _ <close> = support.configured { memory = 1 << 20, disk = 0 }
    local rows = weir.range(100000):map(function(n) return { n = n, text = "row number " .. n } end)
    local columns = { next = weir.lead("text"), max = weir.max("text"), kinds = weir.count_distinct("text") }
    assert.equal(5 * 100000 - 10, rows:over({ frame = 5 }, columns):sum("kinds"))
  end)

  it("leaves the user's table alone, and what is in it", function()
    for _, window in ipairs { weir.count(), weir.lead("n"), weir.rank("n") } do
      local row = { n = 1, call = print, object = setmetatable({}, { __name = "mine" }) }
      local made = weir.of(row):over({}, { x = window }):first()
      assert.is_nil(row.x)
      assert.equal(print, made.call)
      assert.equal(row.object, made.object)
    end
  end)

  it("keeps a row that is skipped out of its folds", function()
    local rows = rows_of("n", 1, 2, 3, 4)
    local function checked(r) return r.n ~= 2 and r.n or error("no two") end
    local total = weir.fold(function(sum, r) return sum + r.n end, 0)
    local picky = weir.fold(function(sum, r) return sum + checked(r) end, 0)
    for frame, expected in pairs { running = "1 4 8", all = "8 8 8", [2] = "1 4 7" } do
      for _, columns in ipairs { { a = total, b = weir.sum(checked) }, { a = picky, b = total } } do
        local skipping = rows:over({ frame = frame }, columns):on_error("skip")
        assert.same({ expected, expected }, { column(skipping, "a"), column(skipping, "b") })
      end
    end
    local too_late = rows:over({}, { a = total, b = picky }):on_error("skip")
    raises("callback", too_late.collect, too_late)
  end)

  it("takes a fold whose accumulator is a table, or null", function()
    local function note(seen, r)
      seen[#seen + 1] = r.n
      return seen
    end
    local rows = rows_of("n", 1, 2, 3)
    local lists = rows:over({}, { seen = weir.fold(note, {}) }):map(function(r) return r.seen end):collect()
    assert.same({ { 1 }, { 1, 2 }, { 1, 2, 3 } }, lists)
    local last = weir.fold(function(_, r) return r.n < 3 and r.n or null end, 0)
    assert.equal("null null null", column(rows:over({ frame = "all" }, { x = last }), "x"))
    mentions(rows:over({}, { x = last }):explain(), "lua (a fold")
  end)

  it("gives the rows before a bad one, and names its place", function()
    local folder <close> = support.folder()
    local source = weir.jsonl(folder:file("a.jsonl", '{"v":1}\n{"v":2}\n{"v":"x"}\n{"v":4}\n'))
    for columns, given in pairs {
      [{ x = weir.sum("v") }] = 2,
      [{ x = weir.max("v"), y = weir.lead("v") }] = 1,
      [{ x = weir.rank("v") }] = 0,
    } do
      local count, stream = 0, source:over({}, columns)
      local err = raises("usage", stream.each, stream, function() count = count + 1 end)
      assert.same({ given, 3, "v", "over" }, { count, err.line, err.column, err.stage })
    end
    local stream = rows_of("n", math.maxinteger, 1):over({}, { x = weir.sum("n") })
    raises("overflow", stream.collect, stream)
    assert.equal("1 2", column(weir.of({ n = 1 }, 5, { n = 2 }):over({}, { x = weir.count() }):on_error("skip"), "x"))
  end)

  it("refuses to order numbers that are text by default, here or after a lag", function()
    local folder <close> = support.folder()
    local source = weir.csv(folder:file("a.csv", "n\n9\n10\n11\n"))
    for _, stream in ipairs {
      source:over({}, { x = weir.max("n") }),
      source:over({}, { x = weir.rank("n") }),
      source:over({}, { x = weir.lag("n") }):sort_by("x"),
    } do
      mentions(raises("usage", stream.collect, stream), "types")
    end
  end)

  it("refuses wrong arguments before it reads a row", function()
    local rows, sum = weir.of(), { x = weir.sum("n") }
    for _, frame in ipairs { "rolling", 0, 1.5, "3" } do
      mentions(raises("usage", rows.over, rows, { frame = frame }, sum), '"running"', '"all"')
    end
    mentions(raises("usage", rows.over, rows, { by = "k" }, sum), "by")
    mentions(raises("usage", rows.over, rows, sum), "options and then the columns")
    mentions(raises("usage", rows.over, rows, {}, { x = "n" }), "weir.lag")
    mentions(raises("usage", rows.over, rows, {}, {}), "columns")
    mentions(raises("usage", rows.group_by, rows, "k", { x = weir.lag("n") }), "an aggregate")
    raises("usage", weir.lag, "n", -1)
    raises("usage", weir.rank)
    raises("usage", weir.rank, weir.desc())
  end)

  it("says so when frames outgrow memory, or the input may not end", function()
    local _ <close> = support.configured { memory = 1 << 16 }
    local long = weir.range(5000):map(function(n) return { text = ("x"):rep(10000) .. n } end)
    local stream = long:over({}, { x = weir.count_distinct("text") })
    mentions(raises("limit", stream.count, stream), "frames", "memory")
    stream = weir.unfold(1, function(n) return { n = n }, n + 1 end):over({}, { x = weir.rank("n") })
    mentions(raises("limit", stream.count, stream), "known to end")
  end)
end)
