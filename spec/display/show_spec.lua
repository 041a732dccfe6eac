local support = require "spec.support"
local weir = require "weir"

local function shown(stream, n, options)
  return support.printed(function()
    stream:show(n, options)
  end)
end

describe("show", function()
  it("aligns wide characters, puts numbers right, and tells null from absent", function()
    local rows = weir.jsonl(weir.of('{"name":"東京","n":1.5}\n{"name":"e\\u0301","n":null,"t":[1]}\n'))
    assert.equal("name     n  t\n----  ----  ---\n東京   1.5\ne\u{301}     null  [1]\n", shown(rows))
  end)

  it("gives a field a line on request, and no line to an absent one", function()
    local rows = weir.jsonl(weir.of('{"name":"a\\n","n":null}\n{"n":2}'))
    assert.equal("name  a\\n\nn     null\n\nn     2\n", shown(rows, 5, { vertical = true }))
  end)

  it("escapes what a terminal would act on, and cuts long cells", function()
    assert.equal("value\n--------------------\n\\x1B[2J\\n\\xFF\\u{9B}.\n", shown(weir.of("\27[2J\n\xFF\u{9B}.")))
    support.mentions(shown(weir.of(("x"):rep(100))), ("x"):rep(39) .. "…\n")
  end)

  it("says when there are more rows or none, and asks a user's source for no more than it shows", function()
    assert.equal("value\n-----\n    1\n(more rows follow)\n", shown(weir.range(math.huge), 1))
    assert.equal("(no rows)\n", shown(weir.of()))
    local source, seen = support.counted()
    shown(source, 2)
    assert.equal(2, seen.asked)
  end)
end)

describe("histogram", function()
  local function bars(stream)
    return (support.printed(function() stream:histogram() end):gsub("█", "#"))
  end

  it("orders text by frequency, with nulls last", function()
    local half, full = ("#"):rep(20), ("#"):rep(40)
    local expected = ("b     2  %s\na     1  %s\nnull  1  %s\n"):format(full, half, half)
    assert.equal(expected, bars(weir.of(weir.null, "a", "b", "b")))
  end)

  it("puts many numbers in bins", function()
    local lines = weir.lines(weir.of(bars(weir.range(0, 99)))):collect()
    assert.same({ 10, "90 to 100  10  " .. ("#"):rep(40) }, { #lines, lines[10] })
  end)
end)
