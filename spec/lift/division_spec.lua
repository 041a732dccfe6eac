local weir = require "weir"

describe("lifted division by a constant", function()
  it("is exact on both sides of where it stops using a reciprocal", function()
    for _, divisor in ipairs { 1, 2, 3, 7, 10, 64, 1000003, (1 << 32) + 1, (1 << 62) + 1, math.maxinteger } do
      local function divide(x) return x // divisor .. " " .. x % divisor end
      local edge = (math.maxinteger // divisor) * 2
      for _, first in ipairs { -20, divisor - 41, math.min(edge, math.maxinteger - 20) - 20, math.maxinteger - 40 } do
        local expected = {}
        for x = first, first + 40 do
          expected[#expected + 1] = divide(x)
        end
        assert.same(expected, weir.range(first, first + 40):map(divide):collect())
      end
    end
  end)
end)
