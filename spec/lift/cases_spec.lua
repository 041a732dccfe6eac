-- The ways in which lifted code could differ from calling the function.
local support = require "spec.support"
local weir = require "weir"

-- busted's own globals are behind an __index function, which lifting never calls.
local ipairs, math, table, tonumber = ipairs, math, table, tonumber
local mentions, raises = support.mentions, support.raises

local function rows(...)
  return weir.jsonl(weir.of(table.concat({ ... }, "\n") .. "\n"))
end

local function verdict(f)
  return weir.range(3):map(f):explain():match("map: (.*)")
end

describe("lifting", function()
  local settings
  before_each(function()
    settings = support.configured { lift = true }
  end)
  after_each(function()
    local _ <close> = settings
  end)

  it("takes twenty typical functions of a row", function()
    local rates, skipped, limit = { DE = 0.19, US = 0 }, { test = true }, 100
    local function round(x) return math.floor(x * 100 + 0.5) / 100 end
    local functions = {
      function(r) return r.status == "paid" and r.qty > 0 end,
      function(r) r.total = r.qty * r.price; return r end,
      function(r) r.total = round(r.qty * r.price * (1 + rates[r.country])); return r end,
      function(r) return not skipped[r.status] end,
      function(r) return { id = r.id, month = r.day:sub(1, 7) } end,
      function(r) return r.day >= "2026-06" and r.day < "2026-07" end,
      function(r) r.name = r.user.first .. " " .. r.user.last; return r end,
      function(r) r.email = r.email:lower(); r.user = nil; return r end,
      function(r) return r.email:find("@example.com", 1, true) ~= nil end,
      function(r) return weir.coalesce(r.discount, 0) * r.price end,
      function(r) if r.price > limit then return "high" elseif r.price > 10 then return "mid" end return "low" end,
      function(r) return tonumber(r.zip) or -1 end,
      function(r) return r.zip * 2 end,
      function(r) return #r.email > 5 and #r.tags > 0 end,
      function(r) return ("%s-%05d"):format(r.country, r.id) end,
      function(r) return r.country:upper():byte() end,
      function(r) return math.max(0, math.min(r.qty, 5)) end,
      function(r) return r.status:match("^%s*(.-)%s*$") end,
      function(r) return r.email:match("@(.+)$") end,
      function(r) local n = 0; for _ in ipairs(r.tags) do n = n + 1 end return n end,
    }
    local source = rows('{"id":7,"day":"2026-06-05","country":"DE","qty":2,"price":12.5,"status":"paid","zip":"501",'
      .. '"email":"A@example.com","user":{"first":"Ada","last":"L"},"tags":["x"],"discount":null}')
    for i, f in ipairs(functions) do
      assert.equal(support.exact(f(source:first())), support.exact(source:map(f):first()))
      assert.is_true(weir.stats()[3].lifted, "function " .. i)
    end
  end)

  it("makes no Lua table between a file and an aggregate or a writer", function()
    local folder <close> = support.folder()
    local source = weir.csv(folder:file("a.csv", "k,n\n" .. ("a,1\nb,2\n"):rep(50000)), { types = { n = "integer" } })
      :filter(function(r) return r.k == "a" end):map(function(r) r.m = r.n * 2; return r end)
    collectgarbage("stop")
    local before = collectgarbage("count")
    local sum, written = source:group_by("k", { s = weir.sum("m") }):first().s, source:write_jsonl(folder:file("out"))
    local kilobytes = collectgarbage("count") - before
    collectgarbage("restart")
    assert.same({ 100000, 50000 }, { sum, written })
    assert.is_true(kilobytes < 500, kilobytes .. " kB")
  end)

  it("says why a function stays in Lua, and on which line", function()
    local calls, seen = 0, {}
    local line = debug.getinfo(1, "l").currentline + 1
    assert.equal(("lua (line %d: assigns to calls)"):format(line), verdict(function(x) calls = calls + 1; return x end))
    mentions(verdict(function(x) seen[x] = true; return seen[1] end), "writes to seen")
    mentions(verdict(function(x) return math.random(x) end), "calls math.random")
    mentions(verdict(function(x) return ("a"):find("[" .. 1) or x end), "malformed")
    mentions(verdict(function(x) local t = { 2, x }; table.sort(t, math.max); return t end), "table.sort")
    mentions(verdict(function() return seen end), "uses seen as a value")
    mentions(verdict(os.date), "not written in Lua")
    mentions(verdict(setmetatable({}, { __call = print })), "not written in Lua")
    local function recurse(x) return x > 0 and recurse(x - 1) or 0 end
    mentions(verdict(recurse), "too deep")
    assert.equal("lifted", verdict(load(string.dump(function(x) return x * 2 end, true))))
    assert.equal("lifted", verdict(math.abs))
    mentions(weir.of(1):map(math.abs):explain(), "its items come from Lua")
  end)

  it("lifts nothing under a hook", function()
    debug.sethook(function() end, "", 1000000)
    local text = verdict(function(x) return x end)
    debug.sethook()
    mentions(text, "hook")
  end)

  it("raises Lua's own error, for the first item that fails and none past a stop", function()
    local source = rows("1", "2", "0"):map(function(x) return 6 // x end)
    assert.same({ 6, 3 }, source:take(2):collect())
    assert.equal(0, weir.stats()[3].failed)
    mentions(raises("callback", source.drain, source), "cases_spec.lua:", "attempt to")
    local failing = source:tap(function(y) return y == 6 and error("second stage") end)
    mentions(raises("callback", failing.drain, failing), "second stage")
  end)

  it("raises for a result that nothing uses, and shows the half-written row once", function()
    local source = rows('{"qty":1}'):map(function(r) r.qty = r.qty + 1; r.t = r.qty * r.price; r.t = 0; return r end)
    assert.equal('{"qty":2}', weir.to_json(raises("callback", source.count, source).item))
  end)

  it("sees an upvalue change, if only in its subtype", function()
    local k, seen = 1, {}
    weir.range(2, 4):map(function(x) return x * k end):each(function(y)
      seen[#seen + 1], k = tostring(y), #seen == 0 and 1.0 or 5
    end)
    assert.same({ "2", "3.0", "20" }, seen)
  end)

  it("sees a lookup table change, large or small", function()
    for _, size in ipairs { 0, 1000 } do
      local seen = {}
      for i = 1, size do
        seen[-i] = true
      end
      local fresh = rows("1", "1", "2"):filter(function(x) return not seen[x] end):tap(function(x) seen[x] = true end)
      assert.same({ 1, 2 }, fresh:collect())
    end
  end)

  it("sees what another task changes during a long run", function()
    local limit = { 0 }
    local first = weir.run(function()
      weir.spawn(function() limit[1] = math.huge end)
      return weir.range(math.huge):find(function(x) return x < limit[x // x] end)
    end)
    assert.is_true(first > 1)
  end)

  it("knows a library function by what it is, not by its name", function()
    local own = { math = { floor = math.ceil }, string = { upper = string.lower } }
    local code = "return function(x) return math.floor(x / 2) .. string.upper('Ab') .. ('c'):upper() end"
    local f = load(code, "", "t", own)()
    assert.equal("1abC", weir.range(1):map(f):first())
    assert.is_true(weir.stats()[2].lifted)
  end)

  it("runs no __index of the globals for a branch that is not taken", function()
    local strict = setmetatable({}, { __index = function() error("undeclared") end })
    local heir = setmetatable({}, { __index = { math = math } })
    assert.equal("lifted", verdict(load("return function(x) return math.abs(x) or typo end", "", "t", heir)()))
    assert.same({ 1 }, weir.range(1):map(load("return function(x) return x or typo end", "", "t", strict)()):collect())
  end)

  it("follows a changed string metatable", function()
    local metatable = getmetatable("")
    local add = metatable.__add
    metatable.__add = function(a, b) return a .. b end
    local sum = rows('"1"'):map(function(x) return x + "2" end):collect()
    metatable.__add = add
    assert.same({ "12" }, sum)
  end)

  it("keeps a table that a result holds twice one table, and an upvalue's table its own", function()
    local shared = { [1] = {} }
    local row = rows('{"t":{},"k":1}'):map(function(r) return { a = r.t, b = r.t, c = shared[r.k] } end):first()
    assert.is_true(row.a == row.b and row.c == shared[1] and getmetatable(row) == nil)
  end)

  it("reads and writes one column under two spellings", function()
    local source = weir.csv(weir.of("Qty\n1\n")):map(function(r) r.qty = 5; r.twice = r.QTY * 2; return r end)
    assert.equal('{"Qty":5,"twice":10}', support.as_json(source))
  end)

  it("reads long names, and constants past the first 255", function()
    local name, constants = ("a"):rep(41), {}
    for i = 1, 257 do
      constants[i] = ("if r.n == %d.5 then return 0 end"):format(i)
    end
    local unused = table.concat(constants, " ")
    local f = load(("local r = ...; if false then %s end; return r.%s + 0.25"):format(unused, name))
    assert.same({ 1.25 }, rows(('{"%s":1}'):format(name)):map(f):collect())
  end)

  it("folds from the left", function()
    assert.equal(0.0, rows("1e16", "1.0", "-1e16"):reduce(function(sum, x) return sum + x end, 0))
    assert.is_true(weir.stats()[3].lifted)
    assert.equal(5000, weir.range(5000):reduce(function(best, x) return x > best and x or best end, 0))
  end)

  it("goes on after a filter that runs in Lua, with the same calls, results and failures", function()
    local csv = weir.csv(weir.of("Name,n\nada,1\nbob,\neve,3\nzed,4\n"), { types = { n = "integer" } })
    local json = rows('{"name":"ada","n":1,"t":[1]}', '{"n":2}', "7", '{"name":"eve","n":3,"t":{}}')
    local log, scale, kept
    local function note(...)
      log[#log + 1] = support.exact { ... }
      return true
    end
    local filters = {
      function(r) scale = scale + 1; return note(r.name, r.absent) and r.n > 1 end,
      function(r) for _ = 1, 2 do note(r.NAME, r.n) end return r.name end,
      function(r) if r.t then r.t[1] = "changed" end return note() end,
      function(r) r.n = 9; return note() end,
      function(r) kept[#kept + 1] = r; return true end,
      function(r) kept[#kept + 1] = { r }; return true end,
      function(r) kept[r] = true; return true end,
      function(r) return note(r) end,
      function(r) return (function() return note(r) end)() end,
      function(r) local same = r; return note(same.n, r == same) end,
      function(...) return note(...) end,
    }
    local function outcome(source, f, lift)
      local _ <close> = support.configured { lift = lift }
      log, scale, kept = {}, 0, {}
      local stream = source:filter(f):map(function(r) r.n = r.n * scale; return r end)
        :on_error(function(err, item) note(err.message, err.line, item) end):take(3)
      local results = support.exact(stream:collect())
      return { results, log, support.exact(kept), weir.stats()[2].dropped }, stream:explain()
    end
    for number, f in ipairs(filters) do
      for _, source in ipairs { csv, json } do
        local lifted, plan = outcome(source, f, true)
        assert.same((outcome(source, f, false)), lifted)
        assert.equal(number <= 4, plan:find("map: lifted") ~= nil, number)
      end
    end
  end)
end)
