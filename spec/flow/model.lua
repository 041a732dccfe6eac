-- The flow operators over plain lists of rows { k, v }, worked out from scratch. Each operator has a
-- `flow` form, and a `list` form that is its oracle.
local weir = require "weir"

local null, model = weir.null, {}

function model.name(row)
  return ("%s|%s"):format(row.k == null and "null" or row.k, row.v == null and "null" or row.v)
end

function model.counts(rows)
  local counts = {}
  for _, row in ipairs(rows) do
    counts[model.name(row)] = (counts[model.name(row)] or 0) + 1
  end
  return counts
end

local function number(value)
  return weir.coalesce(value, 0)
end

local function flat_map(rows, f)
  local made = {}
  for _, row in ipairs(rows) do
    local items = f(row)
    table.move(items, 1, #items, #made + 1, made)
  end
  return made
end

local function step(method, f)
  return {
    is_monotone = { true },
    flow = function(a) return a[method](a, f) end,
    list = function(a)
      return flat_map(a, function(row)
        local result = f(row)
        return method == "flat_map" and result or method == "filter" and { result and row or nil } or { result }
      end)
    end,
  }
end

local function by_counts(method, keeps, is_monotone)
  return {
    is_monotone = is_monotone,
    negates = method == "except",
    flow = function(a, b) return a[method](a, is_monotone[2] ~= nil and b or nil) end,
    list = function(a, b)
      local others, seen = model.counts(b), {}
      return flat_map(a, function(row)
        local name = model.name(row)
        seen[name] = (seen[name] or 0) + 1
        return { keeps(seen[name], others[name] or 0) and row or nil }
      end)
    end,
  }
end

local function combine(l, r)
  return { k = l and l.k or null, v = r and r.v or null }
end

local function join(how, is_monotone)
  local is_filter = how == "semi" or how == "anti"
  local function matches(l, r) return l.v == r.k and l.v ~= null end
  return {
    is_monotone = is_monotone,
    negates = not (is_monotone[1] and is_monotone[2]),
    flow = function(a, b)
      return a:join(b, { on = "v", right_on = "k", how = how, combine = not is_filter and combine or nil })
    end,
    list = function(a, b)
      local rows = flat_map(a, function(l)
        local made = flat_map(b, function(r) return { matches(l, r) and combine(l, r) or nil } end)
        if is_filter then
          return { (#made > 0) == (how == "semi") and l or nil }
        end
        return #made == 0 and (how == "left" or how == "full") and { combine(l, nil) } or made
      end)
      for _, r in ipairs((how == "right" or how == "full") and b or {}) do
        local is_lone = #flat_map(a, function(l) return { matches(l, r) or nil } end) == 0
        rows[#rows + 1] = is_lone and combine(nil, r) or nil
      end
      return rows
    end,
  }
end

local function groups(rows)
  local list, by_key = {}, {}
  for _, row in ipairs(rows) do
    if not by_key[row.k] then
      by_key[row.k] = {}
      list[#list + 1] = by_key[row.k]
    end
    table.insert(by_key[row.k], row)
  end
  return list
end

local function whole(row)
  return { k = row.k, v = row.v == null and null or math.floor(row.v * 2) % 7 }
end

local function aggregate(kind, of_sorted)
  return {
    is_monotone = { false },
    flow = function(a) return a:group_by("k", { v = weir[kind]("v"), n = weir.count() }):map(whole) end,
    list = function(a)
      return flat_map(groups(a), function(group)
        local values, sum = flat_map(group, function(row) return { row.v ~= null and row.v or nil } end), 0
        table.sort(values)
        for _, value in ipairs(values) do
          sum = sum + value
        end
        return { whole { k = group[1].k, v = of_sorted(values, sum) or null } }
      end)
    end,
  }
end

local function rank(method, n)
  return {
    is_monotone = { false },
    negates = true,
    flow = function(a) return a[method](a, n, { by = "v", per = "k" }) end,
    list = function(a)
      return flat_map(groups(a), function(group)
        local sign = method == "top" and -1 or 1
        local function place(row) return row.v == null and math.huge or sign * row.v end
        table.sort(group, function(x, y) return place(x) < place(y) end)
        return table.move(group, 1, n, 1, {})
      end)
    end,
  }
end

model.union = {
  is_monotone = { true, true },
  flow = function(a, b) return a:union(b) end,
  list = function(a, b) return table.move(b, 1, #b, #a + 1, { table.unpack(a) }) end,
}
model.distinct = by_counts("distinct", function(nth) return nth == 1 end, { true })
model.inner = join("inner", { true, true })

--- `is_monotone` has an entry for each input. In one that `negates`, a row may rest on the absence of others.
model.operators = {
  step("map", function(r) return { k = r.v, v = r.k } end),
  step("map", function(r) return { k = number(r.k) // 2, v = (number(r.v) + 1) % 5 } end),
  step("filter", function(r) return number(r.v) ~= 2 end),
  step("filter_map", function(r) return r.k ~= r.v and r or nil end),
  step("flat_map", function(r) return r.k == 1 and {} or { r, { k = r.k, v = 0 } } end),
  {
    is_monotone = { true },
    flow = function(a) return a:rename { k = "v", v = "k" }:select("v", "k") end,
    list = function(a) return flat_map(a, function(r) return { { k = r.v, v = r.k } } end) end,
  },
  model.union,
  model.distinct,
  by_counts("except", function(nth, other) return nth > other end, { true, false }),
  by_counts("intersect", function(nth, other) return nth <= other end, { true, true }),
  model.inner,
  join("left", { true, false }),
  join("right", { false, true }),
  join("full", { false, false }),
  join("semi", { true, true }),
  join("anti", { true, false }),
  aggregate("count", function(values) return #values end),
  aggregate("sum", function(_, sum) return sum end),
  aggregate("mean", function(values, sum) return values[1] and sum / #values end),
  aggregate("min", function(values) return values[1] end),
  aggregate("max", function(values) return values[#values] end),
  aggregate("median", function(v) return v[1] and (v[(#v + 1) // 2] + v[#v // 2 + 1]) / 2 end),
  aggregate("count_distinct", function(values)
    local count = 0
    for i, value in ipairs(values) do
      count = count + (value ~= values[i - 1] and 1 or 0)
    end
    return count
  end),
  {
    is_monotone = { false },
    flow = function(a)
      return a:group_by({}, { v = weir.count() }):map(function(r) return { k = 0, v = r.v % 5 } end)
    end,
    list = function(a) return { { k = 0, v = #a % 5 } } end,
  },
  rank("top", 2),
  rank("bottom", 1),
  rank("top", 5),
}

function model.iterate(start, f)
  local known, size = model.distinct.list(start, {}), -1
  while #known > size do
    known, size = model.distinct.list(model.union.list(known, f(known)), {}), #known
  end
  return known
end

return model
