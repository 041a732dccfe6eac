-- Stages that hold rows leave out the columns that no later stage can see, and nothing but their size may tell.
local model = require "spec.relation.model"
local support = require "spec.support"
local weir = require "weir"

local CASES = tonumber(os.getenv("WEIR_CASES") or "300")

local pick = model.pick

local function one_in(n)
  return math.random(n) == 1
end

local cell_makers = {
  k = function() return math.random(6) end,
  n = function() return one_in(8) and "" or math.random(9) end,
  t = function() return ("text %d"):format(math.random(4)):rep(6) end,
}

--- A column's first letter says what is in it. Now and then one is spelled otherwise, untyped, or has a bad cell.
local function random_file(folder, stem, names)
  local header, types, lines = {}, {}, {}
  for i, name in ipairs(names) do
    header[i] = one_in(12) and name:upper() or name
    types[name] = (name:find("^k") or name:find("^n") and not one_in(6)) and pick { "integer", "number" } or nil
  end
  for row = 1, math.random(0, 40) do
    local cells = {}
    for i, name in ipairs(names) do
      cells[i] = one_in(1500) and "bad" or cell_makers[name:sub(1, 1)]()
    end
    lines[row] = table.concat(cells, ",") .. "\n"
  end
  local rows = weir.csv(folder:file(stem .. ".csv", table.concat(header, ",") .. "\n" .. table.concat(lines)),
    { types = types })
  if not one_in(5) then
    return rows
  end
  local objects = {}
  for i, row in ipairs(rows:on_error(function() end):collect()) do
    local name = pick(names)
    row[name] = one_in(10) and { x = i } or not one_in(10) and row[name] or nil
    objects[i] = row
  end
  weir.from(objects):write_jsonl(folder:file(stem .. ".jsonl"))
  return one_in(3) and weir.from(objects) or weir.jsonl(folder:file(stem .. ".jsonl"))
end

local function spoil(r)
  if r.n1 == 3 then
    r.n1, r.n2, r.n3 = "three", "three", "three"
  end
  return r
end

local function spoiling_key(r)
  if r.k == 3 then
    r.n1 = "three"
  end
  return r.k
end

local function random_start(rows)
  return not one_in(3) and rows or pick {
    rows:filter(function(r) return r.k ~= 2 end),
    rows:map(spoil),
    rows:filter(spoil),
    rows:take(30),
    rows:sort_by("k"),
    rows:rename { k = "n1", n1 = "k" },
    rows:over({}, { n1 = weir.lag("t1") }),
  }
end

local function random_holder(folder)
  local left, key = random_start(random_file(folder, "left", { "k", "n1", "n2", "t1", "t2" })), "k"
  key = one_in(8) and spoiling_key or key
  if one_in(2) then
    return pick {
      left:sort_by(key, "t2"),
      left:top(2, { by = "n2", per = key }),
      left:over({ per = key, frame = "all" }, { n3 = weir.count(), t3 = weir.rank("t2") }),
      left:over({ per = key }, { [pick { "n1", "N1", "n3" }] = weir.lead("t2"), t3 = weir.lag("t1") }),
    }
  end
  local right_key, extra = pick { "k", "k2" }, one_in(4) and pick { "t1", "n1", "n2" } or "t4"
  local right = random_file(folder, "right", { right_key, "n3", "t3", extra })
  right = one_in(6) and right:map(function(r) r.n3 = r.n3 == 3 and "three" or r.n3; return r end) or right
  local asof = one_in(6)
  return left:join(right, {
    on = key,
    right_on = right_key,
    how = asof and "left" or pick { "inner", "inner", "left", "left", "right", "full", "semi" },
    suffix = one_in(4) and "_r" or nil,
    asof = asof and "n2" or nil,
    right_asof = asof and "n3" or nil,
  })
end

local function random_name(usual)
  return one_in(8) and pick { "k", "k2", "N1", "T3", "t1_r", "N1_R", "t1.x", "n3.x", "t11", "t1", 1 } or pick(usual)
end

local function random_ending()
  local text, number, other = random_name { "t1", "t3" }, random_name { "n1", "n2", "n3" }, random_name { "n1", "t4" }
  local aggregate = pick { weir.sum, weir.sum, weir.max, weir.median, weir.count_distinct, weir.first, weir.list }
  local middle = not one_in(3) and function(s) return s end or pick {
    function(s) return s:take(25) end,
    function(s) return s:drop(2) end,
    function(s) return s:filter(function(r) return r.n1 > 1 end) end,
    function(s) return s:cast { t2 = "integer" } end,
    function(s) return s:sort_by(other) end,
    function(s) return s:concat(weir.of()) end,
  }
  local last = pick {
    function(s) return s:select(text, number):collect() end,
    function(s) return s:select(number):map(function(r) return r.n1 + 1 end):collect() end,
    function(s) return s:group_by(text, { x = aggregate(number) }):collect() end,
    function(s) return s:group_by({}, { x = aggregate(number), y = weir.list(text, { by = other }) }):collect() end,
    function(s) return s:sum(number) end,
    function(s) return s:count() end,
  }
  return function(stream)
    return last(middle(stream))
  end
end

local function raise_again(err)
  error(err)
end

--- All that can be seen of a run. A handler of errors may look at whole rows, and yet leaves them in their batches.
local function outcome(ending, stream, is_looked_at)
  local logged <close> = support.logged()
  local ok, result = pcall(ending, is_looked_at and stream:on_error(raise_again) or stream)
  local lines = { ok and support.exact(result) or tostring(result):gsub(" %(at .*%.lua:%d+%)$", "") }
  lines[2] = ok and "" or support.exact { result.code, result.stage, result.item }
  for _, err in ipairs(logged) do
    lines[#lines + 1] = tostring(err)
  end
  for _, stage in ipairs(ok and weir.stats() or {}) do
    if stage.stage ~= "on_error" then
      lines[#lines + 1] = ("%s %d %d %d %d"):format(stage.stage, stage.input, stage.output, stage.dropped, stage.failed)
    end
  end
  return lines
end

local function spilled(run)
  run()
  local bytes = 0
  for _, stage in ipairs(weir.stats()) do
    bytes = bytes + (stage.spilled or 0)
  end
  return bytes
end

describe("a stage that holds rows", function()
  it("gives the same results and errors as when a handler may look at every column", function()
    local folder <close> = support.folder(true)
    for seed = 1, CASES do
      local function run(is_looked_at)
        math.randomseed(seed)
        local _ <close> = support.configured { memory = one_in(3) and 1 or 1 << 30 }
        local stream = random_holder(folder)
        return outcome(random_ending(), stream, is_looked_at)
      end
      assert.same(run(true), run(false), "seed " .. seed)
    end
  end)

  describe("with a wide column", function()
    local folder, wide, other

    setup(function()
      folder = support.folder()
      weir.range(400):map(function(n) return { id = n, n = n % 7, note = ("x"):rep(500) } end)
        :write_csv(folder:file("wide.csv"))
      wide = weir.csv(folder:file("wide.csv"), { types = { id = "integer", n = "integer" } })
      other = wide:rename { n = "m", note = "remark" }
    end)

    teardown(function()
      local _ <close> = folder
    end)

    it("spills it only if it can be seen", function()
      local _ <close> = support.configured { memory = 1 }
      for _, held in ipairs {
        wide:sort_by("n"),
        wide:over({ per = "n" }, { place = weir.rank("id") }),
        wide:join(other, { on = "id" }),
      } do
        local whole = spilled(function() held:collect() end)
        assert.is_true(spilled(function() held:take(300):select("id", "n"):collect() end) < whole / 3)
        assert.is_true(spilled(function() held:group_by({}, { n = weir.sum("n") }):collect() end) < whole / 3)
      end
    end)

    it("has it in the error of a later stage", function()
      for _, held in ipairs { wide:sort_by("n"), wide:join(other, { on = "id" }) } do
        local failing = held:filter(function(r) return 1 // (r.id - 9) end)
        assert.equal(500, #support.raises("callback", failing.count, failing).item.note)
        local item = support.raises("usage", held.sum, held, "note").item
        assert.same({ 500, "integer" }, { #(item.remark or item.note), math.type(item.id) })
      end
    end)

    it("has it in the error of a dotted name", function()
      local strict = setmetatable({}, { __index = function() error("no such field") end })
      local selected = weir.of({ id = 1, nested = strict }):join(wide, { on = "id" }):select("nested.x")
      assert.equal(500, #select(2, pcall(selected.collect, selected)).item.note)
    end)

    it("has it in the error of a sum whose column is not the number that `types` promised", function()
      local function spoil_n(r)
        r.n = "seven"
      end
      local files = { folder:file("without.csv", "id\n1\n"), folder:file("with.csv", "id,n\n2,3\n") }
      local uneven = weir.csv(files, { types = { id = "integer", n = "integer" } })
      for _, held in ipairs {
        uneven:join(weir.csv(folder:file("wide.csv"), { types = { id = "integer" } }), { on = "id" }),
        wide:filter(function(r) r.n = "seven"; return true end):sort_by("id"),
        wide:sort_by(function(r) spoil_n(r); return r.id end),
        wide:over({ frame = "all" }, { N = weir.first(function() return "seven" end) }),
      } do
        assert.equal(500, #support.raises("usage", held.sum, held, "n").item.note)
      end
    end)

    it("keeps it where a suffix gives it the name that is seen", function()
      assert.equal(500, #wide:join(wide, { on = "id", suffix = "_r" }):select("NOTE_R"):first().note_r)
    end)

    it("holds it under a checkpoint", function()
      local _ <close> = support.configured { memory = 1 }
      local saved = wide:sort_by("n"):select("id"):checkpoint(folder:file("state"))
      assert.is_true(spilled(function() saved:write_csv(folder:file("out.csv")) end) > 400 * 500)
    end)
  end)
end)
