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
    return operator[form](inputs[1](form, sources), inputs[2] and inputs[2](form, sources) or {})
  end
end

local function random_row()
  return { k = random(12) == 1 and weir.null or random(0, 4), v = random(12) == 1 and weir.null or random(0, 4) }
end

local function watch(collection)
  local watched = { view = collection:view(), told = {} }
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
  local changed = { { table.unpack(lists[1]) }, { table.unpack(lists[2]) } }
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
  local flow, lists, watched, queries, fuse = weir.flow(), { {}, {} }, {}, {}, 0
  local inlets = { flow:inlet(), flow:inlet() }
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
        watched[i] = watched[i].view:close()
      elseif not watched[i] then
        watched[i] = watch(queries[i]("flow", inlets))
      end
    end)
    assert(returned or tostring(err):find("blown"), ("seed %d: %s"):format(seed, err))
    totals.undone = totals.undone + (returned and 0 or 1)
    for number, one in pairs(watched) do
      local expected, place = model.counts(queries[number]("list", lists)), ("seed %d, turn %d"):format(seed, turn)
      assert.same(expected, model.counts(one.view:rows()), place)
      assert.same(expected, one.told, place)
      assert.is_falsy(one.is_wrong, place)
      totals.filled = totals.filled + (next(expected) and 1 or 0)
    end
  end
  for _, one in pairs(watched) do
    one.view:close()
  end
  inlets[1]:replace(weir.of())
  inlets[2]:replace(weir.of())
  assert.same({ stage = "store", rows = 0, work = 0 }, flow:stats()[3])
end

describe("random flows", function()
  it("agree with a naive model after every transaction, and free all in the end", function()
    local totals = { undone = 0, filled = 0 }
    for seed = 1, SEEDS do
      try_seed(seed, totals)
    end
    assert.is_true(totals.undone > SEEDS / 10 and totals.filled > 10 * SEEDS)
  end)
end)
