local support = require "spec.support"
local weir = require "weir"

local MIB = 1 << 20

local function settled()
  collectgarbage()
  collectgarbage()
  return weir.memory()
end

local function capped(room)
  return support.configured { total_memory = settled() + room }
end

local function numbers_file(folder, name)
  local path = folder:file(name)
  weir.range(150000):map(function(n) return { n = n, text = "row " .. n } end):write_csv(path)
  return path
end

describe("weir.memory", function()
  it("counts what a run holds, until it is closed", function()
    local before = settled()
    local cursor = weir.range(200000):sort_by():open()
    cursor:await()
    assert.is_true(weir.memory() - before > MIB)
    cursor:close()
    assert.equal(before, settled())
  end)

  it("counts a flow, until it is collected", function()
    local before = settled()
    local function load_flow()
      local inlet = weir.flow():inlet()
      inlet:load(weir.range(100000))
      return weir.memory() - before
    end
    assert.is_true(load_flow() > MIB)
    assert.equal(before, settled())
  end)

  it("counts what the workers hold", function()
    local folder <close> = support.folder()
    local path = numbers_file(folder, "numbers.csv")
    local function held_with(threads)
      local _ <close> = support.configured { threads = threads }
      local before = settled()
      local cursor <close> = weir.csv(path):drop(100000):open()
      cursor:await()
      return weir.memory() - before
    end
    assert.is_true(held_with(4) > 2 * held_with(1))
  end)
end)

describe("total_memory", function()
  it("stops a run with `limit`, which nothing skips, and leaves the state usable", function()
    local _ <close> = capped(4 * MIB)
    local before, endless = weir.memory(), weir.range(math.huge):distinct():on_error("skip")
    support.mentions(support.raises("limit", endless.count, endless), "distinct", "total_memory")
    assert.equal(before, settled())
    assert.equal(1000, weir.range(1000):distinct():count())
  end)

  it("undoes the transaction of a flow that passes it", function()
    local inlet = weir.flow():inlet()
    local view = inlet:distinct():view()
    inlet:insert("kept")
    local _ <close> = capped(8 * MIB)
    support.mentions(support.raises("limit", inlet.load, inlet, weir.range(1e7)), "total_memory")
    inlet:insert("later")
    assert.equal(2, view:count())
    assert.equal(1000, weir.range(1000):distinct():count())
  end)

  it("has a sort spill below it", function()
    local _ <close> = capped(16 * MIB)
    assert.equal(1000000, weir.range(1000000):sort_by(weir.desc(function(n) return n end)):first())
  end)

  it("gives a file job its result or `limit`, whatever the cap", function()
    local folder <close> = support.folder()
    local rows = weir.csv(numbers_file(folder, "numbers.csv"), { types = { n = "integer" } })
    local outcomes = {}
    for bits = 8, 25 do
      local _ <close> = capped(1 << bits)
      local before = weir.memory()
      local returned, result = pcall(rows.sum, rows, "n")
      outcomes[returned and result or result.code] = true
      assert.equal(before, settled())
    end
    assert.same({ limit = true, [150000 * 150001 // 2] = true }, outcomes)
  end)

  it("must be a positive count", function()
    support.raises("usage", weir.configure, { total_memory = 0 })
  end)
end)
