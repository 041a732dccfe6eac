-- What errors suggest.
local support = require "spec.support"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

describe("advice", function()
  it("lists the known names in place of a far-fetched one", function()
    local two_rows = "Sales,,Costs\nday,n,m\n"
    for err, names in pairs {
      [raises("usage", weir.csv, "a.csv", { parallel = true })] = 'the options are "ca_file", "decimal"',
      [raises("usage", weir.of().count, weir.csv(weir.of(two_rows), { types = { day = "date" } }))] = '"Sales", ""',
      [raises("usage", weir.of().sum, weir.csv(weir.of(two_rows)), "day")] = 'the columns are "Sales", "", "Costs"',
    } do
      mentions(err, names)
      assert.not_matches("did you mean", tostring(err))
    end
    mentions(raises("usage", weir.csv, "a.csv", { types = { a = "float" } }), 'did you mean "number"')
  end)

  it("names null and weir.coalesce where Lua speaks of a userdata", function()
    local rows = weir.jsonl(weir.of('{"a":null}'))
    for _, f in ipairs {
      function(r) return 1 < r.a end,
      function(r) return r.a > 1 end,
      function(r) return r.a.b end,
      function(r) return r.a + 1 end,
      function(r) return math.floor(r.a) end,
    } do
      mentions(raises("callback", rows.count, rows:filter(f)), "userdata", "may be null", "weir.coalesce")
    end
  end)
end)
