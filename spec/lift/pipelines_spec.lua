-- Random pipelines of functions, with and without effects, against the same run in plain Lua.
local generator = require "spec.lift.generator"
local support = require "spec.support"
local weir = require "weir"

local exact = generator.exact

local CASES = tonumber(os.getenv("WEIR_CASES") or "") or 300

local STAGES = {
  { "map", "r" }, { "map", "r" }, { "filter_map", "C and r or nil" }, { "filter", "C" }, { "tap", "V" },
  { "map", "{ a = N, b = r.b, c = r.c, n = r.n, s = T, t = r.t }" }, { "flat_map", "{ pair(N, T), pair(r.a, V) }" },
  { "flat_map", "L" }, { "map", "V" },
}

local SINKS = {
  function(stream) return stream:collect() end,
  function(stream) return stream:take(5):collect() end,
  function(stream) return stream:count() end,
  function(stream) return stream:group_by("n", { rows = weir.count(), total = weir.sum("a") }):collect() end,
  function(stream) return stream:sort_by("s"):collect() end,
  function(stream, _, key) return stream:group_by({}, { keys = weir.list(key) }):collect() end,
  function(stream, folder)
    local path = folder:file("out.jsonl")
    stream:select("a", "s", "k", "stamp"):write_jsonl(path)
    return weir.bytes(path):text()
  end,
}

local function random_plan(effects)
  local plan = { sink = SINKS[math.random(#SINKS)], skips = math.random(4) > 1 }
  for i = 1, math.random(3) do
    local stage = STAGES[math.random(#STAGES)]
    plan[i] = { stage[1], generator.source { result = stage[2], effects = effects and math.random(3) > 1, depth = 1 } }
  end
  plan.key = generator.source { result = "T", effects = effects and math.random(2) == 1, depth = 1 }
  return plan
end

local function describe_plan(seed, plan)
  local lines = { "seed " .. seed }
  for i, stage in ipairs(plan) do
    lines[i + 1] = stage[1] .. ": " .. stage[2]:match("seen = 1, {}, {}%s*(.*)")
  end
  return table.concat(lines, "\n")
end

-- All that the run gave and did, in its order.
local function outcome(source, plan, folder, settings)
  local outside = { log = {}, kept = {}, count = 0 }
  local function note_error(err)
    table.insert(outside.log, { err.message, err.stage, err.file, err.line, exact(err.item) })
  end
  settings.log = { error = note_error }
  local _ <close> = support.configured(settings)
  local stream = source
  for _, stage in ipairs(plan) do
    stream = stream[stage[1]](stream, generator.compile(stage[2], outside))
  end
  stream = plan.skips and stream:on_error(note_error) or stream
  local returned, result = pcall(plan.sink, stream, folder, generator.compile(plan.key, outside))
  if not returned then
    note_error(result)
  end
  return exact { returned and result, outside }, stream:explain()
end

local function assert_same_text(expected, actual, context)
  if expected ~= actual then
    local at = 1
    while expected:byte(at) == actual:byte(at) do
      at = at + 1
    end
    at = math.max(1, at - 200)
    assert.equal(expected:sub(at, at + 400), actual:sub(at, at + 400), context)
  end
end

describe("a random pipeline", function()
  it("has the same results, effects, errors and places of errors, in the same order", function()
    local folder <close> = support.folder()
    local narrow = 0
    for seed = 1, CASES do
      math.randomseed(seed)
      local source, plan = weir.jsonl(folder:file("in.jsonl", generator.rows(30, seed % 4 > 0))), random_plan(true)
      local actual, explained = outcome(source, plan, folder, { lift = true })
      assert_same_text(outcome(source, plan, folder, { lift = false }), actual, describe_plan(seed, plan))
      narrow = narrow + (explained:find("narrow row") and 1 or 0)
    end
    assert.is_true(narrow > CASES // 4, narrow .. " had a narrow row")
  end)

  it("is the same on 1, 2 and 8 threads", function()
    local folder <close> = support.folder()
    math.randomseed(0)
    local rows = generator.rows(600, true):gsub("}\n", (',"padding":"%s"}\n'):format(("x"):rep(1500)))
    local source = weir.jsonl(folder:file("in.jsonl", rows)):without("padding")
    for seed = 1, CASES // 12 do
      math.randomseed(seed)
      local plan = random_plan(seed % 2 == 0)
      plan.skips = true
      local expected = outcome(source, plan, folder, { lift = false, threads = 1 })
      for _, threads in ipairs { 1, 2, 8 } do
        local actual = outcome(source, plan, folder, { lift = true, threads = threads })
        assert_same_text(expected, actual, threads .. " threads, " .. describe_plan(seed, plan))
      end
    end
  end)
end)
