local generator = require "spec.lift.generator"
local support = require "spec.support"
local weir = require "weir"

local compile, exact = generator.compile, generator.exact

-- What each role makes of an item and its function's result. Nil drops it.
local ROLES = {
  map = function(_, result)
    return result == nil and error("nil") or result
  end,
  filter_map = function(_, result)
    return result
  end,
  filter = function(item, result)
    if result and result ~= weir.null then
      return item
    end
  end,
  tap = function(item)
    return item
  end,
}

local function in_a_loop(items, role, f)
  local outcomes = {}
  for _, item in ipairs(items) do
    local returned, output = pcall(function()
      return ROLES[role](item, f(item))
    end)
    if not returned or output ~= nil then
      outcomes[#outcomes + 1] = returned and exact(output) or "failed on " .. exact(item)
    end
  end
  return outcomes
end

local function in_weir(source, role, f)
  local outcomes = {}
  local stream = source[role](source, f):on_error(function(err)
    outcomes[#outcomes + 1] = "failed on " .. exact(err.item)
  end)
  stream:each(function(item)
    outcomes[#outcomes + 1] = exact(item)
  end)
  return outcomes
end

local CASES = tonumber(os.getenv("WEIR_CASES") or "") or 600

describe("lifting a random function", function()
  it("changes no result and no failure", function()
    local _ <close> = support.configured { lift = true }
    local lifted = 0
    for seed = 1, CASES do
      math.randomseed(seed)
      local text, role = generator.source(), ({ "map", "filter_map", "filter", "tap" })[seed % 4 + 1]
      local source = weir.jsonl(weir.of(generator.rows(40, seed % 3 > 0)))
      local expected = in_a_loop(source:collect(), role, compile(text))
      local context = ("seed %d, %s:\n%s"):format(seed, role, text)
      assert.same(expected, in_weir(source, role, compile(text)), context)

      -- With no Lua between the items, it hands on whole batches.
      local kept = {}
      for i, lift in ipairs { false, true } do
        weir.configure { lift = lift }
        kept[i] = exact(source[role](source, compile(text)):on_error("skip"):collect())
      end
      lifted = lifted + (weir.stats()[3].lifted and 1 or 0)
      assert.equal(kept[1], kept[2], context)
    end
    assert.is_true(lifted > 0.75 * CASES, lifted .. " were lifted")
  end)

  it("changes no key and no fold", function()
    local _ <close> = support.configured { lift = true }
    for seed = 1, CASES // 2 do
      math.randomseed(seed)
      local text = generator.source()
      local source = weir.jsonl(weir.of(generator.rows(40, seed % 3 > 0)))
      local outcomes = {}
      for i, lift in ipairs { false, true } do
        weir.configure { lift = lift }
        local f = compile(text)
        local function fold(last, row)
          return f(row, last)
        end
        local keys = source:group_by({}, { keys = weir.list(compile(text)) }):on_error("skip"):first().keys
        local _, folded = pcall(source.reduce, source, fold, 0)
        outcomes[i] = { exact(keys), getmetatable(folded) and folded.code and tostring(folded) or exact(folded) }
      end
      assert.same(outcomes[1], outcomes[2], ("seed %d:\n%s"):format(seed, text))
    end
  end)
end)
