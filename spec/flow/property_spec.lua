local model = require "spec.flow.model"
local weir = require "weir"

local random = math.random
local SEEDS = tonumber(os.getenv("WEIR_SEEDS") or "120")

local function pick(list)
  return list[random(#list)]
end

-- A query is a function of its form, "flow" or "list", and of the inlets and the variables by name.
local function random_query(depth, variables, faulty)
  local roll = random(10)
  if depth == 0 or roll == 1 then
    local name = variables[1] and random(4) > 1 and pick(variables) or random(2)
    return function(_, sources) return sources[name] end
  elseif roll == 2 or roll == 3 and not variables[2] then
    local name = "x" .. #variables
    local start = random_query(random(0, 1), variables, faulty)
    local body = random_query(math.min(depth, 2), { name, table.unpack(variables) }, faulty)
    return function(form, sources)
      local function f(known) return body(form, setmetatable({ [name] = known }, { __index = sources })) end
      return form == "flow" and start(form, sources):iterate(f) or model.iterate(start(form, sources), f)
    end
  elseif roll == 4 then
    local input = random_query(depth - 1, variables, faulty)
    return function(form, sources)
      return form == "flow" and input(form, sources):filter(faulty) or input(form, sources)
    end
  end
  local operator, inputs = variables[1] and roll < 7 and model.inner or pick(model.operators), {}
  for i, is_monotone in ipairs(operator.is_monotone) do
    inputs[i] = random_query(depth - 1, is_monotone and variables or {}, faulty)
  end
  return function(form, sources)
    sources.notes.negates = sources.notes.negates or operator.negates
    return operator[form](inputs[1](form, sources), inputs[2] and inputs[2](form, sources) or {})
  end
end

local function random_row()
  return { k = random(12) == 1 and weir.null or random(0, 4), v = random(12) == 1 and weir.null or random(0, 4) }
end

local function names(rows)
  local list = {}
  for i, row in ipairs(rows) do
    list[i] = model.name(row)
  end
  return table.concat(list, " ")
end

local function apply(array, changes)
  for _, change in ipairs(changes or {}) do
    for _ = 1, -change.delta do
      array.is_wrong = array.is_wrong or model.name(table.remove(array, change.index)) ~= model.name(change.row)
    end
    for _ = 1, change.delta do
      table.insert(array, change.index, change.row)
    end
  end
end

local function sorted(rows, key)
  local function place(row)
    return (row.v == weir.null and 0 or -1 - row.v) * 100 + weir.coalesce(row.k, 99)
  end
  local list = {}
  for _, row in ipairs(rows) do
    list[#list + 1] = (key == nil or row.k == key) and row or nil
  end
  table.sort(list, function(a, b) return place(a) < place(b) end)
  return list
end

-- Arrays that follow a view with an order: one at once, and one that now and then catches up.
local function follow(view, key)
  local follower = { key = key, prompt = {}, slow = {}, cursor = view:changes(key):open() }
  follower.leave = view:subscribe(function(changes) apply(follower.prompt, changes) end, key)
  return follower
end

local function check_follower(watched, follower, rows, place)
  local view, key, first, last = watched.view, follower.key, random(4), random(0, 6)
  local expected = sorted(rows, key)
  assert.equal(names(expected), names(view:rows(key)), place)
  assert.equal(names(expected), names(follower.prompt), place)
  assert.equal(names(table.move(expected, first, last, 1, {})), names(view:slice(first, last, key)), place)
  if random(3) == 1 and names(follower.slow) ~= names(expected) then
    apply(follower.slow, follower.cursor:await())
    assert.equal(names(expected), names(follower.slow), place)
  end
  assert.is_falsy(follower.prompt.is_wrong or follower.slow.is_wrong, place)
end

local function check_options(watched, rows, place)
  local options, key = watched.options, random(6) == 1 and weir.null or random(0, 4)
  if options.by then
    assert.same(model.counts(sorted(rows, key)), model.counts(watched.view:rows(key)), place)
  end
  if options.order and random(4) == 1 then
    local number = random(3)
    if watched.followers[number] then
      watched.followers[number].leave()
      watched.followers[number].cursor:close()
    end
    watched.followers[number] = follow(watched.view, options.by and random(5) > 1 and key or nil)
  end
  for _, follower in pairs(watched.followers) do
    check_follower(watched, follower, rows, place)
  end
end

-- The witnesses are rows of their inlets, and by themselves give the row, unless it may rest on an absence.
local function check_why(view, query, inlets, lists, place)
  local row, alone, seen = random_row(), { {}, {}, notes = {} }, { {}, {} }
  row = view:count() > 0 and random(4) > 1 and pick(view:rows()) or row
  local witnesses = view:why(row)
  assert.equal(view:count(row) > 0, witnesses ~= nil, place)
  for _, witness in ipairs(witnesses or {}) do
    local side, name = witness.inlet == inlets[1] and 1 or 2, model.name(witness.row)
    assert.is_nil(seen[side][name], place)
    seen[side][name] = true
    for _ = 1, assert(model.counts(lists[side])[name], place) do
      table.insert(alone[side], witness.row)
    end
  end
  local is_derived = model.counts(query("list", alone))[model.name(row)]
  assert.is_truthy(is_derived or not witnesses or alone.notes.negates, place)
  return witnesses and not alone.notes.negates
end

local function unwatch(watched)
  watched.view:close()
  for _, follower in pairs(watched.followers) do
    follower.cursor:close()
  end
end

local function watch(collection)
  local options = { by = random(2) == 1 and "k" or nil, order = random(2) == 1 and weir.desc("v") or nil }
  local watched = { view = collection:view(options), options = options, told = {}, followers = {} }
  if options.by and random(2) == 1 then
    watched.told = nil
    return watched
  end
  watched.view:subscribe(function(changes)
    local seen = {}
    for i, change in ipairs(changes) do
      local name = model.name(change.row)
      local is_in_order = i == 1 or change.delta > 0 or changes[i - 1].delta < 0
      watched.is_wrong = watched.is_wrong or seen[name] or change.delta == 0 or not is_in_order
      local count = (watched.told[name] or 0) + change.delta
      seen[name], watched.told[name] = true, count ~= 0 and count or nil
    end
  end)
  return watched
end

local function change_at_random(flow, inlets, lists)
  local changed = { { table.unpack(lists[1]) }, { table.unpack(lists[2]) }, notes = {} }
  flow:transaction(function()
    for _ = 1, random(5) do
      local side = random(2)
      local list = changed[side]
      if random(0, 10) < #list then
        inlets[side]:remove(table.remove(list, random(#list)))
      else
        list[#list + 1] = random_row()
        inlets[side]:insert(list[#list])
      end
    end
  end)
  return changed
end

local function try_seed(seed, totals)
  math.randomseed(seed)
  local flow, lists, watched, queries, fuse = weir.flow(), { {}, {}, notes = {} }, {}, {}, 0
  local inlets = { flow:inlet(), flow:inlet(), notes = {} }
  local function faulty()
    fuse = fuse - 1
    return fuse ~= 0 or error("blown")
  end
  for i = 1, 4 do
    queries[i] = random_query(random(3), {}, faulty)
  end
  for turn = 1, 25 do
    local i, fuse_length = random(#queries), random(4) == 1 and random(6) or 0
    fuse = fuse_length
    local returned, err = pcall(function()
      if random(3) > 1 then
        lists = change_at_random(flow, inlets, lists)
      elseif watched[i] and random(3) == 1 then
        watched[i] = unwatch(watched[i])
      elseif not watched[i] then
        watched[i] = watch(queries[i]("flow", inlets))
      end
    end)
    assert(returned or tostring(err):find("blown"), ("seed %d: %s"):format(seed, err))
    totals.undone = totals.undone + (returned and 0 or 1)
    fuse = 0
    for number, one in pairs(watched) do
      local rows, place = queries[number]("list", lists), ("seed %d, turn %d"):format(seed, turn)
      local expected = model.counts(rows)
      assert.same(expected, model.counts(one.view:rows()), place)
      assert.same(expected, one.told or expected, place)
      assert.is_falsy(one.is_wrong, place)
      check_options(one, rows, place)
      if random(2) == 1 and check_why(one.view, queries[number], inlets, lists, place) then
        totals.explained = totals.explained + 1
      end
      totals.filled = totals.filled + (next(expected) and 1 or 0)
    end
  end
  for _, one in pairs(watched) do
    unwatch(one)
  end
  inlets[1]:replace(weir.of())
  inlets[2]:replace(weir.of())
  assert.same({ stage = "store", rows = 0, work = 0 }, flow:stats()[3])
end

describe("random flows", function()
  it("agree with a naive model after every transaction, and free all in the end", function()
    local totals = { undone = 0, filled = 0, explained = 0 }
    for seed = 1, SEEDS do
      try_seed(seed, totals)
    end
    assert.is_true(totals.undone > SEEDS / 10 and totals.filled > 10 * SEEDS and totals.explained > 3 * SEEDS)
  end)
end)
