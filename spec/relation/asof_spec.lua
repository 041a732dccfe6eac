local model = require "spec.relation.model"
local support = require "spec.support"
local weir = require "weir"

local mentions, raises, null = support.mentions, support.raises, weir.null

local CASES = tonumber(os.getenv("WEIR_CASES") or "40")

local function random_side(count, as_text)
  local rows = {}
  for i = 1, count do
    local time = as_text and model.text() or math.random(20) > 1 and model.number() or 0 / 0
    rows[i] = { position = i, k = model.pick { 1, 1.0, 2, 3, null }, time = time }
  end
  return rows
end

local function naive_match(left, rights, options)
  local best
  for _, right in ipairs(rights) do
    local keys_match = not options.on or left.k ~= null and left.k == right.k
    if keys_match and left.time ~= null and right.time ~= null and right.time <= left.time then
      best = (not best or right.time >= best.time) and right or best
    end
  end
  return best and (not options.within or left.time - best.time <= options.within) and best or nil
end

describe("an as-of join", function()
  it("agrees with a naive model, on Lua's rows and on batches, in memory and on disk", function()
    for seed = 1, CASES do
      math.randomseed(seed)
      local as_text = seed % 4 == 0
      local lefts, rights = random_side(math.random(0, 60), as_text), random_side(math.random(0, 60), as_text)
      local options = { asof = "time", on = seed % 3 > 0 and "k" or nil, how = model.pick { "inner", "left" } }
      options.suffix, options.within = "_right", not as_text and model.pick { 0, 2.5, 10, false } or nil
      local expected = {}
      for _, left in ipairs(lefts) do
        local right = naive_match(left, rights, options)
        local is_kept = right or options.how == "left"
        expected[#expected + 1] = is_kept and { left.position, right and right.position } or nil
      end
      for _, memory in ipairs { 1 << 30, 1 } do
        for _, source in ipairs { weir.from, model.batched } do
          local _ <close> = support.configured { memory = memory }
          local actual = source(lefts):join(source(rights), options):map(function(r)
            return { r.position, r.position_right ~= null and r.position_right or nil }
          end)
          assert.same(expected, actual:collect(), ("seed %d, memory %d"):format(seed, memory))
        end
      end
    end
  end)

  it("keeps the left time, and with a suffix the right one too", function()
    local trades = weir.of({ at = 5, sym = "a" }, { at = 1, sym = "a" })
    local quotes = weir.of({ at = 4, bid = 10, sym = "a" }, { at = 6, bid = 11, sym = "a" })
    local function joined(right, options)
      options.on, options.asof, options.how = "sym", "at", "left"
      return support.as_json(trades:join(right, options))
    end
    assert.equal('{"at":5,"sym":"a","bid":10}\n{"at":1,"sym":"a","bid":null}', joined(quotes, {}))
    mentions(joined(quotes, { suffix = "_quote" }), '{"at":5,"sym":"a","at_quote":4,"bid":10}')
    local renamed = quotes:rename { at = "quoted" }
    mentions(joined(renamed, { right_asof = "quoted" }), '{"at":5,"sym":"a","bid":10}')
    mentions(joined(renamed, { right_asof = "quoted", suffix = "_" }), '"quoted":4')
    assert.equal("1\n-1", joined(quotes, { combine = function(l, r) return r and l.at - r.at or -1 end }))
  end)

  it("refuses times that cannot be compared", function()
    local folder <close> = support.folder()
    local untyped = weir.csv(folder:file("a.csv", "t\n9\n10\n"))
    local numbers, dates = weir.of { t = 1 }, weir.of { t = "2026-01-01" }
    for text, stream in pairs {
      ["never match"] = numbers:join(dates, { asof = "t" }),
      ["`within` needs numbers"] = dates:join(dates, { asof = "t", within = 1 }),
      ["cannot compare"] = numbers:join(weir.concat(numbers, dates), { asof = "t" }),
      ["a boolean"] = weir.of { t = true }:join(numbers, { asof = "t" }),
      ["types"] = untyped:join(untyped, { asof = "t" }),
    } do
      mentions(raises("usage", stream.collect, stream), text)
    end
  end)

  it("refuses options that make no sense", function()
    local rows = weir.of()
    mentions(raises("usage", rows.join, rows, rows, { asof = "t", how = "full" }), '"inner" or "left"')
    mentions(raises("usage", rows.join, rows, rows, { on = "k", within = 5 }), "needs asof")
    raises("usage", rows.join, rows, rows, { asof = "t", within = -1 })
    local inlet = weir.flow():inlet()
    mentions(raises("usage", inlet.join, inlet, inlet, { on = "k", asof = "t" }), "asof")
  end)
end)
