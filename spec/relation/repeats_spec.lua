local model = require "spec.relation.model"
local support = require "spec.support"
local weir = require "weir"

local raises, mentions = support.raises, support.mentions

local function position(row)
  return row.position
end

describe("distinct", function()
  it("keeps the first of each content, as it is, and counts the others as dropped", function()
    local row = { a = 1, b = { 2 } }
    local kept = weir.of(1, 1.0, "1", false, false, row, { b = { 2.0 }, a = 1 }, print, print):distinct():collect()
    assert.same({ 1, "1", false, row, print }, kept)
    assert.equal(row, kept[4])
    assert.equal(4, weir.stats()[2].dropped)
  end)

  it("takes rows for equal whatever their column order, but tells null from absent", function()
    local lines = {
      '{"a":1,"b":"x"}', '{"b":"x","a":1.0}', '{"a":1}', '{"a":1,"b":null}', '{"b":null,"a":1}', '{"a":1,"b":["x"]}',
      '{"a":1,"b":"x","c":2}', '{"a":1}', '{"a":1,"b":"x"}',
    }
    local kept = weir.jsonl(weir.of(table.concat(lines, "\n"))):distinct():map(weir.to_json):collect()
    assert.same({ lines[1], lines[3], lines[4], lines[6], lines[7] }, kept)
  end)

  it("remembers an item as it was, whatever happens to it later", function()
    local spoiled = weir.of({ n = 1 }, { n = 1 }):distinct():tap(function(r) r.n = 2 end)
    assert.equal(1, spoiled:count())
  end)

  it("is lazy", function()
    assert.same({ 1, 3, 6 }, weir.range(math.huge):distinct(function(i) return i // 3 end):take(3):collect())
  end)

  it("raises `limit` when it outgrows `memory`", function()
    local _ <close> = support.configured { memory = 100000 }
    local endless = weir.range(math.huge):distinct()
    mentions(raises("limit", endless.drain, endless), "distinct:", "`memory`")
  end)
end)

describe("dedupe", function()
  it("drops only neighbours", function()
    assert.same({ 1, 2, 1 }, weir.of(1, 1.0, 2, 2, 1):dedupe():collect())
    assert.equal(2, weir.stats()[2].dropped)
  end)

  it("does not take a new function for one that was collected", function()
    local functions = weir.range(50):map(function(i)
      collectgarbage(i % 10 == 0 and "collect" or "count")
      return function() return i end
    end)
    assert.equal(50, functions:dedupe():count())
    assert.equal(50, functions:distinct():count())
  end)
end)

describe("group_adjacent", function()
  local function half(i)
    return i // 2
  end

  it("gives an array for each run", function()
    assert.same({ { 1 }, { 2, 3 }, { 4 } }, weir.range(4):group_adjacent(half):collect())
    assert.same({}, weir.of():group_adjacent(half):collect())
    assert.same({ 1 }, weir.range(math.huge):group_adjacent(half):first())
    mentions(raises("usage", weir.of().group_adjacent, weir.of()), "a key must be")
  end)

  it("gives the run that it holds before a failure", function()
    local runs = weir.range(9):tap(function(i) assert(i < 3, "late") end):group_adjacent(half)
    assert.same({ { 1 }, { 2 }, "over" }, runs:recover(function() return weir.of("over") end):collect())
  end)
end)

describe("distinct, dedupe and group_adjacent", function()
  it("agree with a naive model, on items and on batches", function()
    for seed = 1, 30 do
      math.randomseed(seed)
      local keys = model.pick { {}, { "a" }, { "b" }, { "a", "b" } }
      local rows, seen, firsts, starts, last = {}, {}, {}, {}, nil
      for i = 1, model.pick { 3, 50, 2100 } do
        local like = i > 1 and math.random(2) == 1 and rows[i - 1] or { a = model.anything(), b = model.text() }
        rows[i] = { position = i, a = like.a, b = like.b }
        local key = model.key_of(like, keys)
        firsts[#firsts + 1] = not seen[key] and i or nil
        starts[#starts + 1] = key ~= last and i or nil
        seen[key], last = true, key
      end
      local plain = {}
      for i, row in ipairs(rows) do
        plain[i] = { a = row.a, b = row.b }
      end
      for _, source in ipairs { weir.from(rows), model.batched(plain) } do
        assert.same(firsts, source:distinct(keys):map(position):collect(), seed)
        assert.same(starts, source:dedupe(keys):map(position):collect(), seed)
        assert.same(starts, source:group_adjacent(keys):map(function(run) return run[1].position end):collect(), seed)
        assert.equal(#rows, source:distinct():dedupe():count())
      end
    end
  end)
end)
