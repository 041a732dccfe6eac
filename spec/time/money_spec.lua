local support = require "spec.support"
local weir = require "weir"

local exact, mentions, raises = support.exact, support.mentions, support.raises

local function cell(text, type_name, decimal)
  return weir.csv(weir.of("n\tv\n1\t" .. text .. "\n"), { types = { v = type_name }, decimal = decimal }):first().v
end

describe("a scaled integer", function()
  it("is read exactly, from any spelling of a number", function()
    local cents = { ["19.50"] = 1950, ["19.5"] = 1950, ["19"] = 1900, ["-.05"] = -5, ["1.234,50"] = 123450,
      ["1,234.5"] = 123450, [" 12,5 "] = 1250, ["1.5e3"] = 150000, ["125e-2"] = 125, ["0.1000"] = 10,
      ["0e99999999999999999999"] = 0, ["92233720368547758.07"] = math.maxinteger,
      ["-92233720368547758.08"] = math.mininteger, [""] = weir.null }
    for text, expected in pairs(cents) do
      assert.equal(exact(expected), exact(cell(text, "scaled:2")), text)
    end
    assert.equal(123400, cell("1.234", "scaled:2", ","))
  end)

  it("is never rounded, wrapped or guessed", function()
    for _, text in ipairs { "19.505", "0.001", "1e-3", "1e-99999999999999999999" } do
      mentions(raises("data", cell, text, "scaled:2"), "more decimals")
    end
    for _, text in ipairs { "92233720368547758.08", "1e400" } do
      mentions(raises("data", cell, text, "scaled:2"), "too large")
    end
    mentions(raises("data", cell, "10", "scaled:18"), "too large")
    raises("data", cell, "inf", "scaled:2")
    mentions(raises("usage", cell, "1,234", "scaled:3"), "decimal")
    for _, name in ipairs { "scaled", "scaled:", "scaled:19", "scaled:-1", "decimal" } do
      mentions(raises("usage", cell, "1", name), '"scaled:2"')
    end
  end)

  it("is cast from a number as that is written", function()
    local function cast(value)
      return weir.of({ v = value }):cast({ v = "scaled:2" }):first().v
    end
    assert.same({ 1900, 1999, 2000, 7 }, { cast(19), cast(19.99), cast(20.0), cast("0.07") })
    raises("data", cast, 0.1 + 0.2)
    mentions(raises("data", cast, 12345678901234567.89), "float")
  end)

  it("comes back from its text, at every scale", function()
    local folder <close> = support.folder()
    math.randomseed(3)
    for scale = 0, 18 do
      local rows = { { v = math.mininteger }, { v = 0 } }
      for bits = 0, 63 do
        rows[#rows + 1] = { v = math.random(0) // (1 << bits) }
      end
      local options = { types = { v = "scaled:" .. scale }, separator = ({ ",", ";" })[scale // 2 % 2 + 1] }
      weir.from(rows):write_csv(folder:file("a.csv"), options)
      assert.same(rows, weir.csv(folder:file("a.csv"), options):collect())
    end
  end)
end)

describe("round", function()
  it("goes by the number as it is written, halves away from zero", function()
    local cases = { { 2.675, 2, 2.68 }, { -2.675, 2, -2.68 }, { 1.005, 2, 1.01 }, { 2.5, nil, 3 }, { -0.5, 0, -1 },
      { 0.49999999999999994, nil, 0 }, { -0.001, 2, 0.0 }, { 1250, -2, 1300 }, { -1249.9, -2, -1200 }, { 7, 2, 7 },
      { 1e300, nil, 1e300 }, { 1.5e-300, 300, 2e-300 }, { 0.1, math.maxinteger, 0.1 }, { 5, math.mininteger, 0 },
      { 5.5, math.mininteger, 0 }, { math.maxinteger, 0, math.maxinteger }, { math.huge, 1, math.huge } }
    for _, case in ipairs(cases) do
      assert.equal(exact(case[3]), exact(weir.round(case[1], case[2])))
    end
    raises("overflow", weir.round, math.maxinteger, -1)
    raises("overflow", weir.round, 1.7e308, -308)
    raises("usage", weir.round, "1")
    raises("usage", weir.round, 1, 0.5)
  end)

  it("agrees with arithmetic on integers", function()
    math.randomseed(9)
    for i = 1, 20000 do
      local units, decimals = math.random(1, 10 ^ math.random(14) // 1) * 10 + (i % 2 == 0 and 5 or i % 10), i % 9 + 1
      local digits = math.max(decimals - math.random(2), 0)
      local step = math.tointeger(10 ^ (decimals - digits))
      local x, expected = tonumber(units .. "e-" .. decimals), tonumber((units + step // 2) // step .. "e-" .. digits)
      assert(weir.round(x, digits) == expected and weir.round(-x, digits) == -expected, units .. " " .. decimals)
    end
  end)
end)
