-- Flows that are kept in a file.
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local function shown(rows)
  local texts = weir.from(rows):map(support.exact):collect()
  table.sort(texts)
  return texts
end

local function rows_in(path, name)
  local flow <close> = weir.flow { path = path }
  return flow:inlet { name = name }:collect()
end

local function execute(path, sql)
  return weir.sqlite(path, sql):collect()
end

-- spec/fixtures/flow-1.db holds what this stores, so it must not change.
local function store_every_kind(flow)
  local values, rows = flow:inlet { name = "values" }, flow:inlet { name = "rows\0\xFF", key = 1 }
  values:load {
    0, 0.0, -0.0, 1, 1.0, -1, 63, 64, -65, math.maxinteger, math.mininteger, 0.1, 5e-324, math.huge, -math.huge,
    (("<d"):unpack("\1\0\0\0\0\0\xF8\x7F")), true, false, weir.null, "", "1", "\0\xFF\xC3", ("long"):rep(1500),
    {}, weir.array(), weir.array { 1 }, { 1, { 2.0, { weir.null } } },
    { b = 1, a = { z = -0.0 }, [1] = "one", [2.5] = false, [true] = weir.null, [""] = {} },
  }
  values:insert("often", 1 << 40)
  values:load(weir.jsonl(weir.of('{"z":1,"a":{"y":[],"b":{}}}\n{"a":{"b":{},"y":[]},"z":2}\n')))
  values:load(weir.csv(weir.of("Price,name\n9,a\n10,\n")):map(function(row)
    row.added, row.name = 1, row.Price == "9" and row.name or nil
    return row
  end))
  rows:load(weir.csv(weir.of("b,2\na,1\n"), { header = false }))
  values:remove("often", (1 << 40) - 3)
  rows:delete("b")
  return values, rows
end

local function check_every_kind(path)
  local values, rows = store_every_kind(weir.flow())
  local flow <close> = weir.flow { path = path }
  local kept, kept_rows = flow:inlet { name = values.name }, flow:inlet { name = rows.name, key = 1 }
  assert.same(shown(values:collect()), shown(kept:collect()))
  assert.same(shown(rows:collect()), shown(kept_rows:collect()))
  assert.equal('["a","1"]', weir.to_json(kept_rows:get("a")))
  assert.equal("\1\0\0\0\0\0\xF8\x7F", ("<d"):pack(kept:filter(function(x) return x ~= x end):collect()[1]))

  local priced = kept:filter(function(row) return type(row) == "table" and row.price end)
  assert.equal(2, #priced:collect())
  mentions(raises("usage", priced.view, priced, { order = "price" }), "types")
  mentions(raises("usage", priced.view, priced, { by = "Prize" }), "did you mean")

  local told = false
  flow:subscribe(function() told = true end)
  kept:replace(values:collect())
  assert.is_false(told)
end

describe("a flow's file", function()
  local folder, path
  before_each(function()
    folder = support.folder()
    path = folder:file("flow.db")
  end)
  after_each(function()
    local _ <close> = folder
  end)

  local function store(rows)
    local flow <close> = weir.flow { path = path }
    flow:inlet { name = "a" }:load(rows)
  end

  it("gives every value back as it was", function()
    do
      local flow <close> = weir.flow { path = path, sync = true }
      store_every_kind(flow)
    end
    assert.same({ "flow.db" }, folder:names())
    check_every_kind(path)
  end)

  it("of version 1 is still read", function()
    check_every_kind(folder:file("old.db", support.read("spec/fixtures/flow-1.db")))
  end)

  it("agrees with a flow in memory through random changes, failures and reopenings", function()
    math.randomseed(5)
    local function inlets_of(flow)
      return { flow = flow, flow:inlet { name = "counted" }, flow:inlet { name = "keyed", key = "id" } }
    end
    local model, kept = inlets_of(weir.flow()), inlets_of(weir.flow { path = path })
    local function change(inlets, seed)
      math.randomseed(seed)
      return (pcall(inlets.flow.transaction, inlets.flow, function()
        for _ = 1, math.random(4) do
          local row = { id = math.random(6), n = ({ 1, 1.0, "x" })[math.random(3)] }
          inlets[1]:change(row, math.random(-1, 2))
          inlets[2]:update(row.id, function(old) return not (old and old.n == row.n) and row or nil end)
        end
        return math.random(20) == 1 and inlets[1]:replace {}
      end))
    end
    for seed = 1, 300 do
      assert.equal(change(model, seed), change(kept, seed))
      if seed % 15 == 0 then
        kept.flow:close()
        kept = inlets_of(weir.flow { path = path })
        for i = 1, 2 do
          assert.same(shown(model[i]:collect()), shown(kept[i]:collect()))
        end
      end
    end
    kept.flow:close()
  end)

  it("keeps named inlets until they are closed, whether or not they are opened", function()
    store { 1 }
    do
      local flow <close> = weir.flow { path = path }
      flow:inlet():insert(2)
      local closed = flow:inlet { name = "b" }
      closed:insert(3)
      closed:close()
      flow:inlet { name = "b" }:insert(4)
      flow:inlet { name = "c" }:close()
    end
    assert.same({ { name = "a" }, { name = "b" } }, execute(path, "select name from inlets order by 1"))
    assert.same({ { 1 }, { 4 } }, { rows_in(path, "a"), rows_in(path, "b") })
  end)

  it("takes nothing of a transaction that a stage refuses", function()
    do
      local flow <close> = weir.flow { path = path }
      local inlet = flow:inlet { name = "a" }
      inlet:map(function(n) return 1 // n end):view()
      raises("callback", inlet.load, inlet, { 1, 0 })
      inlet:insert(2)
    end
    assert.same({ 2 }, rows_in(path, "a"))
  end)

  it("stays in step with its flow when a quota stops a transaction", function()
    local flow = weir.flow { path = path }
    local inlet = flow:inlet { name = "a" }
    for round = 1, 10 do
      raises("quota", weir.quota, 2, function()
        for n = 1, math.huge do
          inlet:load(weir.range(50):map(function(i) return { round, n, i } end))
        end
      end)
    end
    inlet:insert("last")
    local rows = inlet:collect()
    flow:close()
    assert.same(shown(rows), shown(rows_in(path, "a")))
  end)

  it("refuses a key that its rows do not fit, and keeps them", function()
    store { { id = 1, n = 1 }, { id = 1, n = 2 } }
    local flow <close> = weir.flow { path = path }
    mentions(raises("data", flow.inlet, flow, { name = "a", key = "id" }), path, 'inlet "a"', "this key")
    assert.same({ id = 1, n = 2 }, flow:inlet { name = "a", key = "n" }:get(2))
  end)

  it("is refused untouched if it is newer, or not a flow's", function()
    store { 1 }
    execute(path, "pragma user_version = 2")
    weir.of { n = 1 }:write_sqlite(folder:file("other.db"), "rows")
    folder:file("text.csv", "a,b\n1,2\n")
    local busy = ('local f = weir.flow { path = %q }; f:inlet { name = "a" }:insert(1); os.exit(0)')
    support.shell(support.lua_command(busy:format(folder:file("logged.db"))))
    folder:file("logged.db", (support.read(folder:file("logged.db")):gsub("weir", "else", 1)))
    local function state()
      return weir.from(folder:names()):map(function(name) return name .. support.read(folder:file(name)) end):collect()
    end
    local before = state()
    assert.equal(5, #before)
    mentions(raises("data", weir.flow, { path = path }), path, "newer", "version 2")
    for _, name in ipairs { "other.db", "text.csv", "logged.db" } do
      mentions(raises("data", weir.flow, { path = folder:file(name) }), name, "not the file of a flow")
    end
    assert.is_true(table.concat(before) == table.concat(state()))
  end)

  it("that is damaged says so", function()
    for _, sql in ipairs {
      "update rows set value = cast(replace(value, 'ada', 'eda') as blob)",
      "update rows set value = x'00'",
      "update rows set value = 7",
      "update rows set count = 2 where id = 1",
      "update rows set value = (select min(value) from rows)",
      "delete from rows where id = 2",
    } do
      os.remove(path)
      store { "ada", "bob" }
      execute(path, sql)
      mentions(raises("data", rows_in, path, "a"), path, "damaged")
    end
    os.remove(path)
    store(weir.range(2000))
    folder:file("flow.db", support.read(path):sub(1, -4097))
    mentions(raises("io", rows_in, path, "a"), path)
  end)

  it("needs a path that can be a file", function()
    assert.equal("ENOENT", raises("io", weir.flow, { path = folder:file("no/flow.db") }).errno)
    assert.equal("EISDIR", raises("io", weir.flow, { path = folder.path }).errno)
    support.shell("mkfifo " .. support.quote(path))
    mentions(raises("io", weir.flow, { path = path }), "regular file")
    for _, options in ipairs { { path = "" }, { path = "a\0b" }, { path = 1 }, { sync = true } } do
      raises("usage", weir.flow, options)
    end
    local script = [[for _, name in ipairs { ":memory:", "file:x?mode=memory" } do
      for n = 1, 2 do
        local flow <close> = weir.flow { path = name }
        local inlet = flow:inlet { name = "a" }
        inlet:insert(n)
        io.write(#inlet:collect())
      end
    end]]
    assert.equal("1212", (support.shell("cd " .. folder.path .. " && " .. support.lua_command(script))))
  end)

  it("has one opener at a time, even after the first has read it as a file", function()
    local flow = weir.flow { path = path }
    flow:inlet { name = "a" }:insert(1)
    support.read(path)
    assert(uv.fs_symlink(path, folder:file("link.db")))
    mentions(raises("io", weir.flow, { path = path }), path, "in use")
    raises("io", weir.flow, { path = folder:file("link.db") })
    local other = support.lua_command(("print(pcall(weir.flow, { path = %q }))"):format(path))
    mentions(support.shell(other), "false", "in use")
    flow:inlet { name = "b" }:insert(2)
    flow:close()
    mentions(support.shell(other), "true")
    assert.same({ { 1 }, { 2 } }, { rows_in(path, "a"), rows_in(path, "b") })
  end)

  it("is given up by a flow that is collected", function()
    weir.flow { path = path }:inlet { name = "a" }:insert(1)
    collectgarbage()
    assert.same({ 1 }, rows_in(path, "a"))
  end)

  -- Transaction n replaces the one row of `last`, and has `entries` hold those of the last three.
  local WRITER = [[
    io.stdout:setvbuf("no")
    print(require("luv").os_getpid() // 1 | 0)
    local flow = weir.flow { path = %q }
    local last, entries = flow:inlet { name = "last", key = 1 }, flow:inlet { name = "entries" }
    local function entries_of(n)
      return weir.range(n %% 7 + 1):map(function(i) return { n, i, ("x"):rep(n * i %% 3000) } end)
    end
    local function write()
      local n = (last:get("n") or { "n", 0 })[2] + 1
      flow:transaction(function()
        last:upsert { "n", n }
        entries:load(entries_of(n))
        entries_of(n - 3):each(function(row) entries:remove(row, n > 3 and 1 or 0) end)
      end)
      return n
    end
  ]]

  local function last_whole_transaction()
    local n, expected = (rows_in(path, "last")[1] or { "n", 0 })[2], {}
    for recent = math.max(n - 2, 1), n do
      for i = 1, recent % 7 + 1 do
        expected[#expected + 1] = { recent, i, ("x"):rep(recent * i % 3000) }
      end
    end
    assert.same(shown(expected), shown(rows_in(path, "entries")))
    return n
  end

  it("has each transaction that returned, and none in part, after kill -9", function()
    math.randomseed(9)
    local command, known = "exec " .. support.lua_command(WRITER:format(path) .. "while true do print(write()) end"), 0
    for round = 1, tonumber(os.getenv("WEIR_SEEDS") or "16") do
      local is_new = round % 4 == 1
      if is_new then
        os.remove(path)
        known = 0
      end
      local child = assert(io.popen(command))
      local pid = child:read("n")
      for _ = 1, is_new and 0 or math.random(0, 200) do
        known = child:read("n")
      end
      local moment = uv.hrtime() + math.random(is_new and 8e6 or 5e5)
      repeat until uv.hrtime() > moment
      uv.kill(pid, "sigkill")
      for n in child:lines("n") do
        known = n
      end
      assert.same({ nil, "signal", 9 }, { child:close() })
      local found = last_whole_transaction()
      assert.is_true(found == known or found == known + 1, ("round %d: %d after %d"):format(round, found, known))
      known = found
    end
  end)

  -- A limit on the size of files stands for a full disk, since anybody can set one.
  it("changes nothing when the disk is full, and goes on once it is not", function()
    local script = WRITER:format(path) .. [[
      local view, told, n = entries:view(), 0, 0
      flow:subscribe(function() told = told + 1 end)
      local wrote, outcome = true, 0
      while wrote do
        n, wrote, outcome = outcome, pcall(write)
      end
      local count = view:count()
      assert(not pcall(entries.load, entries, weir.range(200):map(function(i) return ("x"):rep(20000) .. i end)))
      assert(outcome.code == "io" and outcome.file and told == n and view:count() == count)
      assert((last:get("n") or { "n", 0 })[2] == n)
      if goes_on then
        assert(os.execute("prlimit --fsize=100000000: --pid $PPID"))
        n = write()
      end
      print(n)
      os.exit(0)
    ]]
    math.randomseed(3)
    for round = 1, 6 do
      os.remove(path)
      local limit = ("trap '' XFSZ; prlimit --fsize=%d: "):format(math.random(40000, 900000))
      local output = support.shell(limit .. support.lua_command(("goes_on = %s;"):format(round % 2 == 0) .. script))
      assert.equal(last_whole_transaction(), tonumber(output:match("^%d+\n(%d+)\n$")), output)
    end
  end)

  it("that could not be made on a full disk is made later", function()
    local open = support.lua_command(("print(select(2, pcall(weir.flow, { path = %q })).code)"):format(path))
    for _, bytes in ipairs { 0, 50, 5000, 10000 } do
      os.remove(path)
      assert.equal("io\n", (support.shell(("trap '' XFSZ; prlimit --fsize=%d: %s"):format(bytes, open))))
      store { 1 }
      assert.same({ 1 }, rows_in(path, "a"))
    end
  end)
end)
