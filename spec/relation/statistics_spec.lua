-- count_if, quantile, variance, stddev, correlation, list with an order, and fold.
local support = require "spec.support"
local weir = require "weir"

local mentions, raises, null = support.mentions, support.raises, weir.null

local function one(aggregate, ...)
  return weir.of(...):map(function(x) return type(x) == "table" and x or { x = x } end)
    :group_by({}, { result = aggregate }):first().result
end

local function as_batches(rows)
  return weir.jsonl(weir.from(rows):map(function(row) return weir.to_json(row) .. "\n" end))
end

local function mean(numbers)
  return weir.from(numbers):mean()
end

local function covariance(xs, ys)
  local sum, mean_x, mean_y = 0, mean(xs), mean(ys)
  for i, x in ipairs(xs) do
    sum = sum + (x - mean_x) * (ys[i] - mean_y)
  end
  return sum / (#xs - 1)
end

local function is_large(row)
  return row.x ~= null and row.x > 2
end

local AGGREGATES = {
  large = weir.count_if(is_large),
  quartile = weir.quantile("x", 0.25),
  variance = weir.variance("x"),
  stddev = weir.stddev("x"),
  correlation = weir.correlation("x", "y"),
  ids = weir.list("id", { by = { weir.desc("y"), "id" } }),
}

local function model(rows)
  local xs, paired_x, paired_y, result = {}, {}, {}, { large = 0, ids = {} }
  table.sort(rows, function(a, b)
    if a.y == b.y then
      return a.id < b.id
    end
    return b.y == null or a.y ~= null and a.y > b.y
  end)
  for i, row in ipairs(rows) do
    result.ids[i], result.large = row.id, result.large + (is_large(row) and 1 or 0)
    xs[#xs + 1] = row.x ~= null and row.x or nil
    if row.x ~= null and row.y ~= null then
      paired_x[#paired_x + 1], paired_y[#paired_y + 1] = row.x, row.y
    end
  end
  table.sort(xs)
  local place = (#xs - 1) * 0.25 + 1
  local low, high = xs[math.floor(place)], xs[math.ceil(place)]
  result.quartile = low and low + (high - low) * (place % 1) or null
  result.variance = #xs > 1 and covariance(xs, xs) or null
  result.stddev = #xs > 1 and math.sqrt(result.variance) or null
  local spread = #paired_x > 1 and math.sqrt(covariance(paired_x, paired_x) * covariance(paired_y, paired_y)) or 0
  result.correlation = spread > 0 and covariance(paired_x, paired_y) / spread or null
  return result
end

local function assert_like_model(rows, groups, seed)
  local members = {}
  for _, row in pairs(rows) do
    members[row.key] = members[row.key] or {}
    table.insert(members[row.key], row)
  end
  for _, group in ipairs(groups) do
    for name, expected in pairs(model(members[group.key])) do
      if type(expected) == "number" then
        assert.near(expected, group[name], 1e-9, name .. ", seed " .. seed)
      else
        assert.same(expected, group[name], name .. ", seed " .. seed)
      end
    end
    members[group.key] = nil
  end
  assert.is_nil(next(members))
end

local function random_rows(count)
  local function number()
    return ({ null, math.random(-5, 5), math.random(-5, 5), math.random() * 10 })[math.random(4)]
  end
  local rows = {}
  for id = 1, count do
    rows[id] = { id = id, key = math.random(5), x = number(), y = number() }
  end
  return rows
end

describe("statistics", function()
  it("agree with a naive model, from Lua and from batches", function()
    for seed = 1, 60 do
      math.randomseed(seed)
      local rows = random_rows(seed == 1 and 3000 or math.random(40))
      assert_like_model(rows, weir.from(rows):group_by("key", AGGREGATES):collect(), seed)
      assert_like_model(rows, as_batches(rows):group_by("key", AGGREGATES):collect(), seed)
    end
  end)

  it("stay up to date in a flow, also after a transaction that fails", function()
    for seed = 1, 15 do
      math.randomseed(seed)
      local rows, present, flow = random_rows(30), {}, weir.flow()
      local inlet = flow:inlet()
      local view = inlet:group_by("key", AGGREGATES):view()
      for _ = 1, 60 do
        local row = rows[math.random(#rows)]
        inlet[present[row.id] and "remove" or "insert"](inlet, row)
        present[row.id] = not present[row.id] and row or nil
        raises("usage", flow.transaction, flow, function()
          inlet:insert { id = 0, key = row.key, x = 1e30, y = 0.5 }
          inlet:insert { id = -1, key = row.key, x = 1, y = "text" }
        end)
        assert_like_model(present, view:rows(), seed)
      end
    end
  end)

  it("lose no digits to a large mean", function()
    assert.equal(30.0, one(weir.variance("x"), 1e15 + 4, 1e15 + 7, 1e15 + 13, 1e15 + 16))
    assert.equal(1.0, one(weir.stddev("x"), math.maxinteger, math.maxinteger - 1, math.maxinteger - 2))
    assert.equal(0.0, one(weir.variance("x"), 0.1, 0.1, 0.1))
    assert.equal(-1.0, one(weir.correlation("x", "y"), { x = 1e9 + 0.5, y = 3 }, { x = 1e9 + 1.5, y = 1 }))
  end)

  it("give a quantile as it is where it falls on a number, as the median does", function()
    local results = { one(weir.quantile("x", 0), 3, 1), one(weir.quantile("x", 1), 3, 1) }
    results[3], results[4] = one(weir.quantile("x", 0.5), 3, 1), one(weir.quantile("x", 0.5))
    assert.equal(support.exact { 1, 3, 2.0, null }, support.exact(results))
  end)

  it("refuse what they cannot work on", function()
    mentions(raises("usage", weir.quantile, "x", 50), "from 0 to 1")
    mentions(raises("usage", one, weir.stddev("x"), 1, "2"), "not a number")
    raises("usage", one, weir.list("x", { by = "x" }), 1, "2")
    local untyped = weir.csv(weir.of("x\n10\n9\n")):group_by({}, { xs = weir.list("x", { by = "x" }) })
    mentions(raises("usage", untyped.count, untyped), "types")
    local inlet = weir.flow():inlet()
    mentions(raises("usage", inlet.group_by, inlet, {}, { xs = weir.list("x") }), "`by`")
    raises("usage", inlet.group_by, inlet, {}, { x = weir.fold(math.max, 0) })
  end)
end)

describe("weir.fold", function()
  local function digits(number, row) return number * 10 + row.n end
  local function rows() return as_batches { { k = "a", n = 1 }, { k = "b", n = 2 }, { k = "a", n = "3" } } end

  it("folds each group in order, in C where it can", function()
    local _ <close> = support.configured { lift = true }
    local groups = rows():group_by("k", { up = weir.fold(digits, 0), on = weir.fold(digits, 9) })
    assert.same({ { k = "a", up = 13, on = 913 }, { k = "b", up = 2, on = 92 } }, groups:collect())
    mentions(groups:explain(), "group_by: lifted, lifted")
  end)

  it("starts each group from a copy of init, and calls the functions item by item", function()
    local init, calls = { seen = {} }, {}
    local function note(state, row) calls[#calls + 1] = row.n; table.insert(state.seen, row.n); return state end
    local function join(text, row) calls[#calls + 1] = row.k; return text .. row.n end
    local groups = rows():group_by("k", { a = weir.fold(note, init), b = weir.fold(join, "") }):collect()
    assert.same({ k = "a", a = { seen = { 1, "3" } }, b = "13" }, groups[1])
    assert.same({ { seen = {} }, { 1, "a", 2, "b", "3", "a" } }, { init, calls })
    assert.same({ seen = {} }, one(weir.fold(note, init)))
  end)

  it("fails with the item's place", function()
    local folder <close> = support.folder()
    local source = weir.jsonl(folder:file("a.jsonl", '{"n":1}\n{"n":null}\n'))
    local groups = source:group_by({}, { n = weir.fold(digits, 0) })
    assert.equal(2, raises("callback", groups.count, groups).line)
    mentions(raises("callback", one, weir.fold(function() end, 0), 1), "returned nil")
  end)
end)
