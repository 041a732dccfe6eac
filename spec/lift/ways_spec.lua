-- Which way each function takes, and what follows from that.
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

-- busted's own globals are behind an __index function, which lifting never calls.
local error, ipairs, math, os, print, select, string, table, tonumber =
  error, ipairs, math, os, print, select, string, table, tonumber
local mentions, raises = support.mentions, support.raises

local function orders()
  local text = "id,tags,note\n1,\"a, b\",x-17\n2,,y-4\n3,c,z\n"
  return weir.csv(weir.of(text), { types = { id = "integer" } })
end

local function way(f, stage)
  local source = orders()
  return (source[stage or "map"](source, f):explain():match("\n[%w_]+: (.*)"):gsub("line %d+: ", ""))
end

describe("a function", function()
  local settings
  before_each(function()
    settings = support.configured { lift = true }
  end)
  after_each(function()
    local _ <close> = settings
  end)

  it("is lifted with patterns, loops, tables, helpers and inner functions", function()
    local function split(text, separator)
      local parts = {}
      for part in text:gmatch("[^" .. separator .. "]+") do
        table.insert(parts, part)
      end
      return parts
    end
    local RULES = { { "^x", "first" }, { "%d$", "numbered" } }
    local functions = {
      function(r) return table.concat(split(r.note, "-"), "+") end,
      function(r) local letter, number = table.unpack(split(r.note, "-")); return { letter, tonumber(number or 0) } end,
      function(r) return (r.note:gsub("(%a)(.*)", function(a, rest) return a:upper() .. rest end)) end,
      function(r) return (r.note:gsub("%a", { x = "ex", y = false })) end,
      function(r) for _, rule in ipairs(RULES) do if r.note:find(rule[1]) then return rule[2] end end return "" end,
      function(r) local n, steps = r.id, 0; repeat n, steps = n // 2, steps + 1 until n == 0; return steps end,
      function(r) local sum = 0; for i = #r.note, 1, -2 do sum = sum + r.note:byte(i) end return sum end,
      function(r) local seen = {}; for c in r.note:gmatch(".") do seen[c] = (seen[c] or 0) + 1 end return seen end,
      function(r) return select("#", string.find(r.note, "(%d)")) end,
      function(r) return weir.format_time(r.id * 86400500) .. weir.format_time(r.id, " %Y") end,
      function(r) return table.concat({ 1, 2 }, "", r.id, math.mininteger) .. table.concat({ 1, 2 }, "", r.id) end,
      function(r) return { math.rad(r.id * 17.3), math.deg(r.id) } end,
    }
    for i, f in ipairs(functions) do
      local expected = support.exact(weir.from(orders():collect()):map(f):collect())
      assert.equal(expected, support.exact(orders():map(f):collect()))
      assert.is_true(weir.stats()[3].lifted, "function " .. i)
    end
  end)

  it("is lifted in a flat_map, whose items keep their place", function()
    local folder <close> = support.folder()
    local path = folder:file("a.txt", "a b\n\nc d e\n")
    for _, lift in ipairs { true, false } do
      local _ <close> = support.configured { lift = lift }
      local words = weir.lines(path):flat_map(function(line)
        local found = {}
        for word in line:gmatch("%a") do
          found[#found + 1] = { word = word }
        end
        return found
      end)
      assert.equal(5, words:count())
      assert.same({ lift, 3, 5 }, { weir.stats()[2].lifted, weir.stats()[2].input, weir.stats()[2].output })
      local failing = words:tap(function(r) return r.word == "e" and error("no") end)
      local err = raises("callback", failing.drain, failing)
      assert.same({ path, 3 }, { err.file, err.line })
    end
    assert.equal(3000, weir.range(2):flat_map(function(n) return { ("x"):rep(n * 1000):byte(1, -1) } end):count())
    local wrong = orders():flat_map(function(r) return r end)
    mentions(raises("callback", wrong.drain, wrong), "must return an array or a stream")
  end)

  it("with an effect gets a narrow row, unless the row could be seen whole", function()
    local calls, kept = 0, {}
    local function bump(r) calls = calls + 1; r.n = r.id end
    assert.equal("lua (calls os.time) on a narrow row (at)", way(function(r) r.at = os.time(); return r end))
    assert.equal("lua (assigns to calls) on a narrow row (n, id)", way(function(r) bump(r); return r end))
    assert.equal("lua (calls print) on a narrow row (empty)", way(function() print() end, "tap"))
    mentions(way(function(r) kept[1] = r; return r end), "on the whole row (puts the row in a table)")
    mentions(way(function(r) kept = r; return kept end), "on the whole row (keeps the row in kept)")
    mentions(way(function(r) print(r); return r end), "on the whole row (hands the row to print)")
    mentions(way(function(r) return r[os.time()] end), "on the whole row (computes the name of a field)")
    mentions(way(function(r) bump = print; bump(r); return r end), "whole row (may replace a helper that gets the row)")
  end)

  it("gets a narrow row through methods, and through helpers that come after harmless calls", function()
    local total, Meter = 0, {}
    Meter.__index = Meter
    function Meter:add(r) self.sum = self.sum + r.id end
    local meter = setmetatable({ sum = 0 }, Meter)
    local function round(x) return math.floor(x + 0.5) end
    local function price(r) r.price = round(r.id * 1.5) end
    local function tally(r) total = total + r.price end
    local function count_words(r) for _ in r.note:gmatch("%w+") do total = total + 1 end end
    local function all(r) price(r); count_words(r); tally(r); meter:add(r); return r end
    assert.equal("lua (assigns to total) on a narrow row (price, id, note)", way(all))
    assert.same({ 10, 15, 6 }, { orders():map(all):sum("price"), total, meter.sum })
  end)

  it("sees a helper that an earlier call replaces", function()
    local helpers
    local function note_of(r) return r.note end
    local function swap(id) helpers.get = id == 2 and note_of or helpers.get end
    local function swap_on_y(letter) swap(letter == "y" and 2) end
    local function renew() helpers.get = note_of end
    local function via(r) local step = helpers.step; step(r.id); return helpers.get(r) end
    local functions = {
      function(r) swap(r.id); return helpers.get(r) end,
      function(r) string.gsub(r.note, "%a", swap_on_y); return helpers.get(r) end,
      function(r) if r.id == 2 then table.remove(helpers, 1) end return helpers[1](r) end,
      function(r) local found = via(r); helpers.step = renew; return found end,
    }
    for i, f in ipairs(functions) do
      local function id_of(r) return r.id end
      helpers = { id_of, note_of, get = id_of, step = math.abs }
      assert.same({ 1, "y-4", "z" }, orders():map(f):collect(), "function " .. i)
    end
  end)

  it("with an effect leaves the stages after it lifted", function()
    local total = 0
    local stream = orders()
      :map(function(r) total = total + r.id; return { id = r.id, total = total } end)
      :filter(function(r) return r.total > 1 end)
      :map(function(r) return r.total * 10 + r.id end)
    assert.same({ 32, 63 }, stream:collect())
    assert.same({ false, true, true }, { weir.stats()[3].lifted, weir.stats()[4].lifted, weir.stats()[5].lifted })
  end)

  it("gives the right result after a long loop, and can be interrupted in an endless one", function()
    local function triangle(n) local sum = 0; for i = 1, n do sum = sum + i end return sum end
    assert.same({ 1, 8796095119360 }, weir.range(1, 1 << 22, (1 << 22) - 1):map(triangle):collect())
    local code = 'local uv = require "luv"; uv.kill(uv.os_getpid(), "sigint");'
      .. "weir.range(5000):map(function(x) while x > 0 do x = x % 7 + 1 end return x end):count()"
    local command = support.quote(uv.cwd() .. "/bin/weir") .. " -e " .. support.quote(code)
    assert.equal(130, select(2, support.shell(command)))
  end)

  it("comes back from endless loops of slow operations, for items past a stop", function()
    local function greatest(x, ...) while x > 1 do x = math.max(...) end return x end
    local functions = {
      function(x) while x > 1 do x = 1e308 % (x * 1e-300) + 2 end return x end,
      function(x) while x > 1 do x = math.fmod(1e308, x * 1e-300) + 2 end return x end,
      function(x) return greatest(x, ("x"):rep(700):byte(1, x // x * -1)) end,
    }
    for _, f in ipairs(functions) do
      assert.equal("lifted", weir.range(2000):map(f):explain():match("map: (.*)"))
      assert.same({ 1 }, weir.range(2000):map(f):take(1):collect())
    end
  end)

  it("leaves a file's rows to the main thread where they take long, and loses none", function()
    local folder <close> = support.folder()
    local lines = weir.lines(folder:file("a.txt", ("1\n"):rep(400000) .. ("0\n"):rep(200000)))
    local _ <close> = support.configured { threads = 2 }
    local endless = lines:filter(function(line) while line == "0" do line = line:sub(1) end return true end)
    assert.equal(400000, endless:take(400000):count())
    local rows = ("1\n"):rep(150000)
    local slow = weir.lines(folder:file("b.txt", rows .. "3000000\n" .. rows .. rows)):map(function(line)
      local count = 0
      for _ = 1, tonumber(line) do count = count + 1 end
      return count
    end)
    assert.equal(3450000, slow:sum())
  end)

  it("fails with its file and line after steps that ran on other threads", function()
    local folder <close> = support.folder()
    local path = folder:file("a.csv", "n,pad\n" .. ("1,xxxxxxxx\n"):rep(60000) .. "0,x\n1,x\n")
    for _, threads in ipairs { 1, 2, 8 } do
      local _ <close> = support.configured { threads = threads }
      local stream = weir.csv(path):filter(function(r) return r.pad ~= "" end):select("n")
        :map(function(r) return r.n == "0" and error("zero") or os.time() end)
      local err = raises("callback", stream.drain, stream)
      assert.same({ path, 60002 }, { err.file, err.line })
    end
  end)

  it("shows its program to those who ask", function()
    local code = "print(weir.range(9):filter(function(x) return x % 2 == 0 end):explain())"
    local command = "WEIR_LIFT=1 WEIR_EXPLAIN=programs " .. support.lua_command(code)
    mentions(support.shell(command), "v0 = modulo(item, 2)", "keep")
  end)
end)

describe("a name that no row has", function()
  local function totalled()
    return orders():map(function(r) r.total = r.id > 5 and 1 or nil; return r end)
  end

  it("raises after a function whose fields are known", function()
    local source = totalled()
    mentions(raises("usage", source.sum, source, "revenue"), "revenue")
    local distinct, joined = source:distinct("customer"), source:join(weir.of { cust = 1 }, { on = "cust" })
    mentions(raises("usage", distinct.count, distinct), "customer")
    mentions(raises("usage", joined.count, joined), "cust")
    assert.equal(3, source:select("revenue"):count())
  end)

  it("goes to the log where the rows were free to have it", function()
    local lines = {}
    local _ <close> = support.configured { log = { error = function(err) lines[#lines + 1] = tostring(err) end } }
    assert.equal(0, weir.jsonl(weir.of('{"a":1}\n{"b":2}\n')):sum("revenue"))
    assert.equal(1, orders():map(function(r) return weir.from_json(weir.to_json(r)) end):distinct("who"):count())
    assert.equal(0, totalled():sum("total"))
    assert.equal(2, weir.jsonl(weir.of('{"a":1}\n{"b":2}\n')):sum("b"))
    assert.equal(3, #lines)
    mentions(lines[1], "sum", '"revenue"')
    mentions(lines[2], "distinct", '"who"')
  end)

  it("goes to the log once on a flow, whether the rows or the view came first", function()
    for stage, query in pairs {
      group_by = function(rows) return rows:group_by("a", { sum = weir.sum("who"), most = weir.max("who") }) end,
      join = function(rows) return rows:join(rows, { on = "a", right_on = "who", how = "anti" }) end,
      top = function(rows) return rows:top(5, { by = "b", per = "who" }) end,
    } do
      for _, is_early in ipairs { true, false } do
        local errors <close> = support.logged()
        local inlet = weir.flow():inlet()
        local view = is_early and query(inlet):view()
        inlet:load(weir.of({ a = 1 }, { a = 2, b = weir.null }))
        view = view or query(inlet):view()
        assert.equal(1, #errors)
        inlet:insert { a = 3 }
        assert.same({ 3, 1 }, { view:count(), #errors })
        mentions(errors[1], stage, '"who"')
      end
    end
  end)
end)
