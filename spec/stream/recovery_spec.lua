local support = require "spec.support"
local weir = require "weir"

local raises, mentions = support.raises, support.mentions

local function fail_on(bad)
  return function(x)
    if x == bad then
      error("bad " .. x, 0)
    end
    return x
  end
end

describe("an error", function()
  it("wraps a string from a callback, with the stage and the item", function()
    local err = raises("callback", weir.of().drain, weir.range(3):filter(fail_on(2)))
    assert.same({ "bad 2", "filter", 2 }, { err.message, err.stage, err.item })
    assert.equal("<filter: bad 2>", "<" .. err .. ">")
  end)

  it("is one line with no control bytes", function()
    local err = raises("callback", weir.of().each, weir.of("a\n  b\27[0m"), error)
    assert.equal("each: a b\\x1B[0m", tostring(err))
  end)

  it("reaches the caller unchanged if it is no string, or comes from a nested run", function()
    for _, value in ipairs { {}, 42, false } do
      assert.same({ false, value }, { pcall(weir.of().each, weir.of(value), error) })
    end
    local err = raises("callback", weir.of().each, weir.of(1), function() weir.of(2):map(fail_on(2)):drain() end)
    assert.equal("map: bad 2", tostring(err))
  end)

  it("arrives after the items before it, held ones included", function()
    local seen = {}
    raises("callback", weir.of().each, weir.range(9):map(fail_on(4)):batch(2), function(x) seen[#seen + 1] = x end)
    assert.same({ { 1, 2 }, { 3 } }, seen)
  end)

  it("gives an error as one line that a terminal will not act on", function()
    local failing = weir.of(1):map(function() error("a  b \n  c\27[2J\u{9B}2J é", 0) end)
    assert.equal("map: a  b c\\x1B[2J\\xC2\\x9B2J é", tostring(select(2, pcall(failing.drain, failing))))
  end)
end)

describe("on_error", function()
  it("drops the item and goes on, leaving held items alone", function()
    assert.same({ { 1, 3 }, { 4 } }, weir.range(4):map(fail_on(2)):batch(2):on_error("skip"):collect())
  end)

  it("hands its function each error, in turn with the items", function()
    local log = {}
    local function note(x) log[#log + 1] = tostring(x) end
    weir.range(3):tap(fail_on(2)):on_error(note):each(note)
    assert.same({ "1", "tap: bad 2", "3" }, log)
  end)

  it("reaches every input upstream, and the nearest one gets the error", function()
    local flawed = weir.range(3):map(fail_on(2))
    local stream = weir.zip(weir.concat(flawed, flawed), weir.of(1, 2):flat_map(function() return flawed end))
    assert.same({ { 1, 1 }, { 3, 3 }, { 1, 1 }, { 3, 3 } }, stream:on_error("skip"):on_error(error):collect())
  end)

  it("does not reach downstream, the sink, a source's own failure or past recover", function()
    raises("callback", weir.of().drain, weir.range(3):on_error("skip"):map(fail_on(2)))
    raises("callback", weir.of().each, weir.range(3):on_error("skip"), fail_on(2))
    raises("callback", weir.of().drain, weir.unfold("x", error):on_error("skip"))
    local recovered = weir.range(3):map(fail_on(2)):recover(function() return weir.of("instead") end)
    assert.same({ 1, "instead" }, recovered:on_error("skip"):collect())
  end)

  it("never skips wrong usage", function()
    raises("usage", weir.of().drain, weir.of(1):map(function() return weir.range("x") end):on_error("skip"))
  end)

  it("ends the run if its function raises", function()
    local stream = weir.range(3):map(fail_on(2)):on_error(function() error("too many", 0) end)
    assert.equal("on_error: too many", tostring(raises("callback", stream.drain, stream)))
  end)

  it('takes only "skip" or a function', function()
    mentions(raises("usage", weir.of().on_error, weir.of(), "ignore"), '"skip"')
  end)
end)

describe("recover", function()
  it("goes on with another stream once the failed one is closed", function()
    local log = {}
    local stream = weir.range(3):finally(function(err) log[#log + 1] = err.message end):map(fail_on(2))
    assert.same({ 1, "bad 2" }, stream:recover(function() return weir.from(log) end):collect())
  end)

  it("is not called without a failure upstream, nor twice", function()
    assert.same({ 1 }, weir.of(1):recover(error):collect())
    raises("callback", weir.of().each, weir.of(2):recover(weir.of), fail_on(2))
    local flawed = weir.of(2):map(fail_on(2))
    raises("callback", weir.of().drain, flawed:recover(function() return flawed end))
  end)
end)

describe("finally", function()
  local function logged(stream, log, name)
    return stream:finally(function(err) log[#log + 1] = name .. " " .. tostring(err) end)
  end

  it("is called once, sources first, at the end, on a stop and on a failure anywhere", function()
    local log = {}
    local stream = logged(logged(weir.range(3), log, "a"), log, "b")
    stream:drain()
    stream:take(0):drain()
    raises("callback", stream.each, stream, fail_on(1))
    assert.same({ "a nil", "b nil", "a nil", "b nil", "a each: bad 1", "b each: bad 1" }, log)
  end)

  it("fails a run that had succeeded, and the other cleanup still runs", function()
    local log = {}
    local stream = logged(weir.range(3):finally(function() error("in cleanup", 0) end), log, "b")
    assert.equal("finally: in cleanup", tostring(raises("callback", stream.first, stream)))
    assert.same({ "b finally: in cleanup" }, log)
  end)

  it("never hides the first error: its own goes to the log", function()
    local logged_errors = {}
    local function note(err) table.insert(logged_errors, err.message) end
    local _ <close> = support.configured { log = { error = note } }
    local stream = weir.range(3):finally(function() error("in cleanup", 0) end)
    assert.equal("bad 1", raises("callback", stream.each, stream, fail_on(1)).message)
    assert.same({ "in cleanup" }, logged_errors)
  end)
end)
