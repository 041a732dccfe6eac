local support = require "spec.support"
local weir = require "weir"

local raises = support.raises

describe("reduce", function()
  it("folds from the left, and stops at a reduced value", function()
    assert.equal("abc", weir.of("b", "c"):reduce(function(text, x) return text .. x end, "a"))
    assert.equal(5, weir.of():reduce(error, 5))
    assert.equal(10, weir.range(math.huge):reduce(function(sum, x)
      return x == 5 and weir.reduced(sum) or sum + x
    end, 0))
  end)

  it("takes any accumulator, nil and false too", function()
    assert.is_false(weir.of(1):reduce(function() return weir.reduced(false) end))
    assert.is_nil(weir.of(1):reduce(function() end, 1))
  end)
end)

describe("to_map", function()
  local rows = weir.of({ id = "a", n = 1 }, { id = "b" }, { id = "a", n = 3 })

  it("keeps the last item or value of each key", function()
    assert.same({ a = { id = "a", n = 3 }, b = { id = "b" } }, rows:to_map("id"))
    assert.same({ a = 3, b = weir.null }, rows:to_map("id", "n"))
    assert.same({ [2] = -1, [4] = -2 }, weir.range(2):to_map(function(x) return 2 * x end, function(x) return -x end))
    assert.same({ x = "y" }, weir.of({ "x", "y" }):to_map(1, 2))
  end)

  it("refuses a key that a table cannot have, and an item with no fields", function()
    assert.same({ id = "b" }, raises("data", rows.to_map, rows, "n").item)
    raises("data", rows.to_map, rows, function() return 0 / 0 end)
    support.mentions(raises("data", rows.to_map, weir.range(1), "id"), '1 has no field "id"')
  end)

  it("reads a field through __index", function()
    local object = setmetatable({}, { __index = { id = "inherited" } })
    assert.equal(object, weir.of(object):to_map("id").inherited)
  end)
end)

describe("text", function()
  it("joins strings, and nothing else", function()
    assert.equal("a\0b", weir.of("a", "\0", "b"):text())
    assert.equal("", weir.of():text())
    assert.equal(2, raises("data", weir.of().text, weir.of("a", 2)).item)
  end)
end)

describe("first, last, find, any and all", function()
  local function is_large(x) return x > 2000 end

  it("read no further than they must", function()
    local endless = weir.range(math.huge)
    assert.equal(1, endless:first())
    assert.equal(2001, endless:find(is_large))
    assert.is_true(endless:any(is_large))
    assert.is_false(endless:all(function(x) return x < 2000 end))
  end)

  it("have an answer for nothing", function()
    local empty = weir.of()
    assert.same({ nil, nil, nil, false, true }, {
      empty:first(), empty:last(), empty:find(is_large), empty:any(is_large), empty:all(is_large),
    })
  end)

  it("find false, and first and last pass over nulls", function()
    local stream = weir.of(weir.null, false, 3, weir.null)
    assert.same({ false, 3 }, { stream:first(), stream:last() })
    assert.is_true(stream:any(function(x) return x == false end))
    assert.equal(weir.null, stream:find(function(x) return x == weir.null end))
    assert.is_false(stream:all(function() return weir.null end))
  end)
end)

describe("iter", function()
  it("closes the run when the loop is left, and tells finally of an error", function()
    local log = {}
    local stream = weir.range(math.huge):finally(function(err) log[#log + 1] = err or "closed" end)
    for x in stream:iter() do
      if x == 3 then
        break
      end
    end
    assert.is_false(pcall(function()
      for _ in stream:iter() do
        error("in the loop", 0)
      end
    end))
    assert.same({ "closed", "in the loop" }, log)
  end)

  it("goes on returning nil after the end", function()
    local next_item = weir.of(false):iter()
    assert.same({ false }, { next_item(), next_item(), next_item() })
  end)

  it("cannot be advanced from its own callback", function()
    local next_item
    next_item = weir.of(1):tap(function() next_item() end):iter()
    raises("usage", next_item)
  end)

  it("can be closed from its own callback", function()
    local closed, loop = 0, nil
    local stream = weir.range(5):finally(function() closed = closed + 1 end):tap(function()
      local _ <close> = loop[4]
    end)
    loop = { stream:iter() }
    assert.is_nil(loop[1]())
    assert.equal(1, closed)
  end)
end)

describe("weir.stats", function()
  it("counts what each stage of the last run did", function()
    weir.concat(weir.range(3000), weir.of(0))
      :filter(function(x) return x % 3 == 0 end)
      :map(function(x) return 6000 // (x % 1500) end)
      :on_error("skip")
      :drop(8)
      :drain()
    local lines = {}
    for i, s in ipairs(weir.stats()) do
      lines[i] = table.concat({ s.stage, s.input, s.output, s.dropped, s.failed }, " ")
    end
    assert.same({
      "range 0 3000 0 0",
      "of 0 1 0 0",
      "concat 3001 3001 0 0",
      "filter 3001 1001 2000 0",
      "map 1001 998 0 3",
      "on_error 998 998 3 0",
      "drop 998 990 8 0",
      "drain 990 0 0 0",
    }, lines)
  end)

  it("describes the outer run once a nested one has finished, and a run that failed", function()
    weir.of(1):each(function() weir.range(2):drain() end)
    assert.equal("of", weir.stats()[1].stage)
    assert.is_false(pcall(weir.of().drain, weir.range(9):map(error)))
    assert.equal(1, weir.stats()[2].failed)
  end)
end)

describe("weir.configure", function()
  it("names the nearest option, and checks values", function()
    support.mentions(raises("usage", weir.configure, { thraeds = 2 }), '"thraeds"', '"threads"')
    raises("usage", weir.configure, { threads = 0 })
    raises("usage", weir.configure, { log = { error = 5 } })
  end)
end)

describe("weir.coalesce", function()
  it("replaces nil and null, but not false", function()
    assert.same({ 1, 1, false }, { weir.coalesce(nil, 1), weir.coalesce(weir.null, 1), weir.coalesce(false, 1) })
  end)
end)
