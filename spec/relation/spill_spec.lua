-- The other specs compare results in memory with naive models. These compare spilled ones with those.
local support = require "spec.support"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local SEEDS = tonumber(os.getenv("WEIR_SEEDS") or "4")
local ROWS = 2000

local function spilled()
  local bytes = 0
  for _, stage in ipairs(weir.stats()) do
    bytes = bytes + (stage.spilled or 0)
  end
  return bytes
end

--- All that can be seen of a run: its items, its failure, and what each stage counted.
local function outcome(stream)
  local lines = {}
  local ok, err = pcall(stream.each, stream, function(item)
    lines[#lines + 1] = support.exact(item)
  end)
  lines[#lines + 1] = not ok and tostring(err) or nil
  for _, stage in ipairs(ok and weir.stats() or {}) do
    lines[#lines + 1] = ("%s %d %d %d"):format(stage.stage, stage.input, stage.output, stage.dropped)
  end
  return lines
end

local function spills_alike(stream, label)
  local expected = outcome(stream)
  assert.equal(0, spilled())
  for _, settings in ipairs { { memory = 1, threads = 1 }, { memory = 20000, threads = 3 } } do
    local _ <close> = support.configured(settings)
    local actual = outcome(stream)
    assert(spilled() > 0, "nothing spilled")
    for i = 1, math.max(#expected, #actual) do
      if expected[i] ~= actual[i] then
        assert.equal(expected[i], actual[i], ("%s, line %d, memory %d"):format(label, i, settings.memory))
      end
    end
  end
  return expected
end

local key_makers = {
  function(n) return n end,
  function(n) return n % 2 == 0 and n // 2 or n // 2 + 0.0 end,
  function(n) return "a long key, number " .. n end,
  function(n) return n % 50 == 0 and weir.null or { n % 7, { n = n } } end,
}

--- With an even seed, one key that comes late has most of the rows.
local function random_rows(seed, count, key, value)
  local make, rows = key_makers[(seed + (seed - 1) // #key_makers) % #key_makers + 1], {}
  for i = 1, count do
    local is_hot = seed % 2 == 0 and i > count // 3 and math.random(10) > 1
    rows[i] = {
      [key] = make(is_hot and count + 1 or math.random(count)),
      [value] = math.random(20) > 1 and (math.random(2) == 1 and math.random(50) or math.random(200) / 4) or weir.null,
      [value .. "t"] = ("t"):rep(math.random(0, 3)) .. math.random(300),
    }
  end
  return rows
end

local function each_source(seed, rows, folder, name, f)
  weir.from(rows):write_jsonl(folder:file(name))
  f(weir.from(rows), ("seed %d, from an array"):format(seed))
  f(weir.jsonl(folder:file(name)), ("seed %d, from a file"):format(seed))
end

local function each_case(f)
  local folder <close> = support.folder()
  for seed = 1, SEEDS do
    math.randomseed(seed)
    each_source(seed, random_rows(seed, ROWS, "k", "v"), folder, "rows.jsonl", f)
  end
end

describe("spilling changes nothing", function()
  it("in group_by, for any aggregate", function()
    local function length(r) return #r.vt end
    each_case(function(source, label)
      spills_alike(source:group_by("k", {
        count = weir.count(), some = weir.count_if(function(r) return #r.vt > 3 end), sum = weir.sum("v"),
        mean = weir.mean("v"), min = weir.min("vt"), max = weir.max("v"), first = weir.first("v"),
        last = weir.last(function(r) return { r.vt } end), median = weir.median("v"), tenth = weir.quantile("v", 0.1),
        spread = weir.stddev("v"), link = weir.correlation("v", length), kinds = weir.count_distinct("v"),
        list = weir.list(function(r) return { r.v } end), ordered = weir.list("v", { by = weir.desc("vt") }),
        folded = weir.fold(function(n, r) return (n * 31 + #r.vt) % 1009 end, 7),
      }), label)
    end)
  end)

  it("in one group that holds every value, and in describe", function()
    each_case(function(source, label)
      local measures = { median = weir.median("v"), keys = weir.count_distinct("k"), all = weir.list("vt") }
      spills_alike(source:group_by({}, measures), label)
      spills_alike(source:describe(), label)
    end)
  end)

  it("in distinct, top and bottom", function()
    each_case(function(source, label)
      spills_alike(source:distinct(), label)
      spills_alike(source:distinct { "k", "vt" }, label)
      spills_alike(source:top(3, { by = "v", per = "k" }), label)
      spills_alike(source:bottom(ROWS // 4, { by = { "vt", weir.desc("v") }, per = "k" }), label)
    end)
  end)

  it("in over, pivot, tail, sample and an as-of join", function()
    local back = { sum = weir.sum("v"), median = weir.median("v"), was = weir.lag("vt") }
    back.kinds = weir.count_distinct("vt")
    each_case(function(source, label)
      spills_alike(source:over({ per = "k" }, back), label)
      spills_alike(source:over({ per = "k", frame = "all" }, back), label)
      spills_alike(source:over({ per = "k", frame = 9 }, { next = weir.lead("vt"), max = weir.max("v") }), label)
      spills_alike(source:over({}, { rank = weir.rank { "vt", "v" } }), label)
      spills_alike(source:pivot("k", { names = function(r) return #r.vt end, value = weir.mean("v") }), label)
      spills_alike(source:tail(ROWS // 2), label)
      spills_alike(source:sample(ROWS // 2, { seed = 1 }), label)
      local on = label:find("file") and "k" or nil
      spills_alike(source:join(source, { asof = "v", within = 0.5, suffix = "_", on = on }), label)
    end)
  end)

  for _, how in ipairs { "inner", "left", "right", "full", "semi", "anti" } do
    it(("in a %s join"):format(how), function()
      local folder <close> = support.folder()
      for seed = 1, SEEDS do
        math.randomseed(seed)
        local rights, lefts = random_rows(seed, ROWS, "id", "r"), random_rows(seed, ROWS, "k", "l")
        table.move(lefts, ROWS - 2, ROWS, ROWS // 3 + 1)
        lefts = table.move(lefts, 1, ROWS // 3 + 3, 1, {})
        lefts[9].extra, rights[ROWS].more = true, seed % 3 == 0 or nil
        weir.from(lefts):write_jsonl(folder:file("left.jsonl"))
        each_source(seed, rights, folder, "right.jsonl", function(right, label)
          local left = label:find("file") and weir.jsonl(folder:file("left.jsonl")) or weir.from(lefts)
          local combine = seed % 4 == 1 and #how > 4 and function(l, r) return { l or false, r or false } end or nil
          spills_alike(left:join(right, { on = "k", right_on = "id", how = how, combine = combine }), label)
        end)
      end
    end)
  end

  it("in the bytes that are written, when partitions must be split again", function()
    local folder <close> = support.folder()
    local path, out = folder:file("in.csv"), folder:file("out.csv")
    weir.range(40000):map(function(i) return { k = "key " .. i * 7919 % 30011, n = i } end):write_csv(path)
    local rows = weir.read(path)
    for _, stream in ipairs {
      rows:group_by("k", { n = weir.sum("n") }),
      rows:distinct("k"),
      rows:top(1, { by = "n", per = "k" }),
      rows:join(rows, { on = "k", suffix = "_r" }):map(function(r) r.gap = r.n - r.n_r; return r end),
    } do
      stream:write_csv(out)
      local expected = support.read(out)
      for _, threads in ipairs { 1, 2, 8 } do
        local _ <close> = support.configured { memory = 1, threads = threads }
        stream:write_csv(out)
        assert(spilled() > 0 and support.read(out) == expected, tostring(stream))
      end
    end
  end)

  it("when `take` ends a batch that a thread has filtered", function()
    local sorted = weir.range(30000):map(function(n) return { n = n } end):sort_by("n")
    local thirds = sorted:filter(function(r) return r.n % 3 == 0 end):take(9001)
    for _, memory in ipairs { 1 << 30, 20000 } do
      local _ <close> = support.configured { memory = memory, threads = 3 }
      assert.same({ { n = 27003 } }, thirds:top(1, { by = "n" }):collect())
      assert.equal(9001, weir.stats()[5].output)
    end
  end)

  it("in a failure, its place, and what comes before it", function()
    local LINES = 4000
    local folder <close> = support.folder()
    local function file_with(name, last_lines)
      local text = weir.range(LINES):map(function(i) return ('{"k":%d,"v":%d}\n'):format(i, i) end):collect()
      return weir.jsonl(folder:file(name, table.concat(text) .. last_lines .. '\n{"k":-1,"v":0}\n'))
    end
    local clean, mixed = file_with("clean.jsonl", ""), file_with("mixed.jsonl", ('{"k":%d,"v":"x"}'):format(LINES))
    local huge = file_with("huge.jsonl", ('{"k":%d,"v":%d}'):format(LINES - 5, math.maxinteger))
    local broken, texts = file_with("broken.jsonl", "{"), file_with("texts.jsonl", '{"k":"x","v":0}')
    local refused = { n = weir.sum(function(r) return r.k == LINES - 3 and "x" or 1 end) }
    for cause, stream in pairs {
      ["mixed.jsonl:4001: column v: \"x\" is text"] = mixed:group_by("k", { v = weir.sum("v") }),
      ["mixed.jsonl:4001: column v: cannot compare"] = mixed:group_by("k", { v = weir.max("v") }),
      ["does not fit"] = huge:group_by("k", { v = weir.sum("v") }),
      ["broken.jsonl:4001"] = broken:distinct("k"),
      ["broken.jsonl:4001:"] = broken:join(huge, { on = "v", how = "full", suffix = "_r" }),
      ["texts.jsonl:4001"] = texts:join(huge, { on = "k", how = "right", suffix = "_r" }),
      ["clean.jsonl:3997"] = clean:distinct("k"):group_by({}, refused),
      ["clean.jsonl:3997:"] = clean:join(huge, { on = "k", suffix = "_r" }):group_by({}, refused),
    } do
      local lines = spills_alike(stream, cause)
      mentions(lines[#lines], cause)
    end
  end)
end)

describe("spilling", function()
  local function as_row(i)
    return { k = i }
  end

  local function holders_of(rows)
    local many = weir.range(ROWS):map(as_row)
    return {
      rows:group_by("k"),
      rows:group_by({}, { median = weir.median("k") }),
      rows:distinct(),
      rows:top(1, { by = "k", per = "k" }),
      rows:describe(),
      rows:join(many, { on = "k" }),
      many:join(rows, { on = "k" }),
    }
  end

  it("takes an input that is known to end", function()
    local _ <close> = support.configured { memory = 10000 }
    local folder <close> = support.folder()
    local endless, bounded = weir.range(math.huge), weir.range(ROWS)
    local function count_up(i)
      return i, i + 1
    end
    for _, source in ipairs {
      endless,
      weir.unfold(1, count_up),
      endless:buffer(10),
      weir.concat(bounded, endless),
      weir.defer(function() return endless end),
      weir.of(1):flat_map(function() return endless end),
    } do
      for _, stream in ipairs(holders_of(source:map(as_row))) do
        mentions(raises("limit", stream.count, stream), "outgrew the", "known to end")
      end
    end
    bounded:map(tostring):write_lines(folder:file("numbers.txt"))
    for _, source in ipairs {
      weir.lines(folder:file("num*.txt")):map(tonumber),
      weir.unfold(1, count_up):take(ROWS),
      bounded:buffer(10),
      weir.concat(bounded, bounded),
      weir.zip(endless, bounded):map(function(pair) return pair[1] end),
      weir.defer(function() return bounded end),
      bounded:flat_map(function(i) return { i } end),
    } do
      for _, stream in ipairs(holders_of(source:map(as_row))) do
        assert(stream:count() > 0 and spilled() > 0, tostring(stream))
      end
    end
    local unopened = weir.defer(function() return bounded end):map(as_row)
    assert.equal(ROWS, unopened:join(bounded:map(as_row), { on = "k" }):count())
    local code = "weir.configure { memory = 10000 }; print(weir.lines('-'):distinct():count())"
    mentions(support.shell("seq 5000 | " .. support.lua_command(code)), "known to end")
  end)

  it("stops once a stream that is opened later may not end", function()
    local _ <close> = support.configured { memory = 10000, disk = 1 << 24 }
    local source = weir.of(ROWS, math.huge):flat_map(function(last) return weir.range(last) end)
    for _, stream in ipairs(holders_of(source:map(as_row))) do
      mentions(raises("limit", stream.count, stream), "known to end")
    end
  end)

  it("holds no more for rows of ever new shapes", function()
    local _ <close> = support.configured { memory = 10000 }
    local long = ("x"):rep(10000)
    local subsets = weir.range(ROWS):map(function(i)
      local row = { k = i }
      for bit = 0, 11 do
        row[long .. bit] = i >> bit & 1 == 1 or nil
      end
      return row
    end)
    assert.equal(2, weir.of({ k = 1 }, { k = 0 }):join(subsets, { on = "k", how = "left" }):count())
    local novel = weir.range(ROWS):map(function(i) return { k = i, [long .. i] = true } end)
    assert.equal(1, weir.of({ k = 1 }):join(novel, { on = "k" }):count())
    for _, stream in ipairs { novel:describe(), weir.of({ k = 1 }):join(novel, { on = "k", how = "left" }) } do
      mentions(raises("limit", stream.count, stream), "the names of the columns outgrew")
    end
  end)

  it("refuses what is no data, and says why", function()
    local _ <close> = support.configured { memory = 10000 }
    local rows = weir.range(ROWS):map(function(i) return { k = i, f = print } end)
    for _, stream in ipairs {
      rows:distinct("k"),
      rows:group_by("k", { f = weir.first("f") }),
      rows:top(1, { by = "k", per = "k" }),
      rows:join(weir.range(ROWS):map(as_row), { on = "k" }),
      weir.of({ k = 1 }):join(rows, { on = "k" }),
    } do
      mentions(raises("limit", stream.count, stream), "only data can be put on disk", "a function")
    end
  end)

  it("stops at `disk`, or at a full one, and leaves the output as it was", function()
    local folder <close> = support.folder()
    local out, rows = folder:file("out.csv", "old\n"), weir.range(5 * ROWS):map(as_row)
    local streams = holders_of(rows)
    streams[#streams + 1] = rows:sort_by("k")
    for _, stream in ipairs(streams) do
      for disk, cause in pairs { [0] = "raise `memory`", [3000] = "the 3000 bytes that it may spill" } do
        local _ <close> = support.configured { memory = 10000, disk = disk }
        mentions(raises("limit", stream.write_csv, stream, out), cause)
      end
    end
    local code = ([[
      weir.configure { memory = 10000 }
      local err = select(2, pcall(function() weir.range(99999):group_by(tostring):write_csv(%q) end))
      print(err.code, err.errno, err.message)]]):format(out)
    mentions(support.shell("ulimit -f 64; " .. support.lua_command(code)), "io\tEFBIG\tcannot write a temporary file")
    assert.equal("old\n", support.read(out))
    assert.same({ "out.csv" }, folder:names())
    raises("usage", weir.configure, { disk = -1 })
  end)

  it("uses a private file, which goes after a cancellation or a kill", function()
    local folder <close> = support.folder()
    local code = [[
      weir.configure { memory = 10000 }
      local function open() return io.popen("ls -l /proc/$PPID/fd | grep deleted"):read("a") end
      local distinct = weir.range(50000):distinct():drop(40000)
      weir.run(function()
        local task
        task = weir.spawn(distinct.each, distinct, function()
          local descriptor = open():match("(%d+) %->")
          io.write(io.popen("stat -L -c %a /proc/$PPID/fd/" .. descriptor):read("a"))
          task:cancel()
          weir.sleep(1)
        end)
        pcall(task.await, task)
      end)
      print("left: " .. open())
      io.stdout:flush()
      distinct:each(function() os.execute("kill -9 $PPID") end)]]
    local printed = support.shell(("TMPDIR=%s %s; :"):format(folder.path, support.lua_command(code)))
    assert.equal("600\nleft: \n", (printed:gsub("Killed\n", "")))
    assert.same({}, folder:names())
  end)

  it("shows in the statistics, and in explain after a run", function()
    local groups = weir.range(ROWS):map(as_row):group_by("k")
    assert.is_nil(groups:explain():find("spilled"))
    do
      local _ <close> = support.configured { memory = 10000 }
      groups:count()
    end
    mentions(groups:explain(), ("group_by: spilled %d bytes in its last run"):format(weir.stats()[3].spilled))
    groups:count()
    assert.is_nil(weir.stats()[3].spilled)
    assert.is_nil(groups:explain():find("spilled"))
  end)
end)
