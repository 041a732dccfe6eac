local support = require "spec.support"
local weir = require "weir"

local ROWS = 30000

local QUEUES = {
  buffer = function(s, job) return job(s:buffer(3)) end,
  timeout = function(s, job) return job(s:timeout(1e5)) end,
  merge = function(s, job) return job(weir.merge(weir.of(), s)) end,
  fork = function(s, job) return s:fork { job = job, all = s.drain, few = s.first }.job end,
  ["all of them"] = function(s, job) return weir.merge(s:timeout(1e5):buffer(0)):fork { job = job }.job end,
}

local floor = math.floor

local function number_of(r)
  return r.n
end

local function is_even(r)
  return floor(r.n) % 2 == 0
end

describe("a file's batches", function()
  local folder, rows
  setup(function()
    folder = support.folder()
    local path = folder:file("rows.csv")
    weir.range(ROWS):map(function(n) return { n = n, k = "k" .. n % 7, pad = ("x"):rep(60) } end):write_csv(path)
    rows = weir.csv(path, { types = { n = "integer" } })
  end)
  teardown(function()
    local _ <close> = folder
  end)

  local function broken(r)
    return r.n == 20001 and r.k + 1 or r.n
  end

  local JOBS = {
    function(s) return support.as_json(weir.from(s:filter(is_even):group_by("k", { n = weir.sum("n") }):collect())) end,
    function(s) return s:map(function(r) r.n = r.n * 2; return r end):drop(9000):take(5000):sum("n") end,
    function(s) return s:tap(tostring):sum("n") end,
    function(s) return s:map(broken):on_error("skip"):sum() end,
    function(s) return tostring(select(2, pcall(s.sum, s:map(broken)))) end,
    function(s)
      s:write_jsonl(folder:file("out.jsonl"))
      return support.read(folder:file("out.jsonl"))
    end,
  }

  for name, through in pairs(QUEUES) do
    it("give the same results and errors through " .. name, function()
      local _ <close> = support.configured { threads = 3 }
      for _, source in ipairs { rows, rows:filter(function(r) return r.n % 5 > 0 end) } do
        for number, job in ipairs(JOBS) do
          assert(job(source) == through(source, job), "job " .. number)
        end
      end
    end)

    it("stay lifted through " .. name, function()
      local _ <close> = support.configured { lift = true }
      assert.is_true(through(rows, function(s)
        s:filter(is_even):drain()
        return weir.stats()[#weir.stats() - 1].lifted
      end))
    end)

    it("are closed once through " .. name .. ", however the run ends", function()
      local closed = 0
      local source = rows:finally(function() closed = closed + 1 end)
      local failing = weir.concat(source, weir.of(1):map(error))
      assert.equal(5000, through(source, function(s) return s:take(5000):count() end))
      support.raises("callback", through, source, function(s) s:map(broken):drain() end)
      assert.is_false((pcall(through, failing, rows.drain)))
      assert.equal(3, closed)
      local endless = weir.range(math.huge)
      support.raises("timeout", weir.timeout, 15, through, endless, endless.drain)
    end)

    it("leave Lua's own values as they are through " .. name, function()
      local sorted = weir.range(3000):map(function(n) return { n = -n, f = print } end):sort_by("n")
      local first = through(sorted, function(s) return s:drop(2500):first() end)
      assert.same({ n = -500, f = print }, first)
    end)
  end

  it("leave nothing open, whenever a run through two queues is cancelled", function()
    for name, outer in pairs(QUEUES) do
      for turns = 1, 20 do
        local open = 0
        local source = weir.defer(function()
          open = open + 1
          return weir.range(math.huge):finally(function() open = open - 1 end)
        end)
        local task = weir.spawn(outer, source:timeout(1e5):buffer(0), source.drain)
        for _ = 1, turns do
          weir.poll()
        end
        task:cancel()
        support.raises("cancelled", task.await, task)
        assert.same({ 0, false }, { open, (weir.poll()) }, ("%s after %d turns"):format(name, turns))
      end
    end
  end)

  it("lose nothing in a merge, and keep each input's order", function()
    local odd = rows:filter(function(r) return r.n % 2 == 1 end):map(number_of)
    local last = { [0] = 0, -1 }
    local merged = weir.merge(odd, rows:filter(is_even):map(number_of)):collect()
    for _, n in ipairs(merged) do
      assert(n == last[n % 2] + 2)
      last[n % 2] = n
    end
    assert.same({ ROWS, 1, 2, 3, 4 }, { #merged, table.unpack(merged, 1, 4) })
  end)

  it("outlast a merge's other input, which fails", function()
    local late = weir.concat(weir.range(20000):map(function(n) return { n = n } end), weir.of("x"):map(error))
    local merged = weir.merge(rows, late, rows):filter(is_even)
    support.raises("callback", merged.count, merged)
  end)

  it("are not read further ahead than Lua could tell", function()
    local source, seen = support.counted()
    local cursor <close> = source:flat_map(function() return weir.range(2000) end):buffer(5000):open()
    support.virtually(function()
      cursor:await()
      weir.sleep(1)
      assert.equal(3, seen.asked)
      cursor:close()
    end)
  end)

  it("go item by item to the branches of a fork, if one runs Lua", function()
    local a, b, most = 0, 0, 0
    rows:fork {
      a = function(s) s:each(function() a = a + 1; most = math.max(most, a - b) end) end,
      b = function(s) s:each(function() b = b + 1 end) end,
    }
    assert.same({ ROWS, ROWS, 1 }, { a, b, most })
  end)
end)
