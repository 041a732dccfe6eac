local driver = require "spec.checkpoint.driver"
local support = require "spec.support"
local weir = require "weir"

local mentions, raises, read = support.mentions, support.raises, support.read

local function append(path, text)
  assert(io.open(path, "ab")):write(text):close()
end

--- Runs a stream into a file of lines, and fails at the item with this number, if any.
local function write_failing(stream, folder, number, options)
  local trip = driver.countdown(number, function() error("down", 0) end)
  return stream:tap(function() trip() end):checkpoint(folder:file("job"), options):write_lines(folder:file("out.txt"))
end

local function fail_at(number, stream, folder)
  mentions(raises("callback", write_failing, stream, folder, number), "down")
end

describe("checkpoint", function()
  it("saves as the run fails, and goes on from that very item", function()
    local folder <close> = support.folder()
    local path = folder:file("a.txt", weir.range(3000):map(function(n) return n .. "\n" end):text())
    local function run(stream, number)
      local log <close> = assert(io.open(folder:file("seen"), "ab"))
      local trip = driver.countdown(number, function() error("down", 0) end)
      stream:checkpoint(folder:file("job")):each(function(item)
        trip()
        log:write(item, "\n")
      end)
    end
    for _, stream in ipairs { weir.lines(path), weir.range(3000), weir.from(weir.range(3000):collect()) } do
      folder:file("seen", "")
      raises("callback", run, stream, 1500)
      assert.same({ "a.txt", "job", "seen" }, folder:names())
      run(stream)
      assert.equal(read(path), read(folder:file("seen")))
      assert.same({ "a.txt", "seen" }, folder:names())
    end
  end)

  it("is not saved once the rejects could not be written", function()
    local folder <close> = support.folder()
    local path = folder:file("in", "1\nx\n2\n")
    local function job(name)
      return weir.jsonl(path):rejects(folder:file(name), { max = 1 })
    end
    raises("io", write_failing, job("no/folder"), folder)
    folder:file("bad", "stale\n")
    assert.equal(2, write_failing(job("bad"), folder))
    assert.same({ 2 }, weir.jsonl(folder:file("bad")):map(function(row) return row.line end):collect())
  end)

  it("saves as the run is cancelled, and every so often", function()
    local folder <close> = support.folder()
    local function run(log, options)
      weir.range(5):checkpoint(folder:file("job"), options):each(function(n)
        weir.sleep(10)
        log:write(n)
      end)
    end
    local log <close> = io.tmpfile()
    support.virtually(function()
      raises("timeout", weir.timeout, 25, run, log)
      run(log)
    end)
    log:seek("set")
    assert.equal("12345", log:read("a"))
    local versions = weir.range(20):map(function() return weir.sleep(2) or read(folder:file("job")) end):distinct()
    assert.is_true(versions:checkpoint(folder:file("job"), { every = 1 }):count() > 1)
  end)

  it("goes on after a bad row has been corrected, with the right line numbers", function()
    local folder <close> = support.folder()
    local function run(content)
      local rows = weir.csv(folder:file("a.csv", content), { types = { n = "integer" } })
      return rows:checkpoint(folder:file("job")):sum("n")
    end
    assert.equal(4, raises("data", run, "n\n1\n2\nx\ny\n").line)
    assert.equal(5, raises("data", run, "n\n1\n2\n3\ny\n").line)
    assert.equal(10, run("n\n1\n2\n3\n4\n"))
  end)

  it("remembers how a column spells its numbers", function()
    local folder <close> = support.folder()
    local function run(content)
      local rows = weir.csv(folder:file("a.csv", content), { types = { n = "number" } })
      return rows:checkpoint(folder:file("job"), { keep = true }):sum("n")
    end
    assert.equal(1.0, run("n,m\n1.000,a\n"))
    mentions(raises("usage", run, 'n,m\n1.000,a\n"2,5",b\n'), "decimal comma")
  end)

  it("leaves nothing behind if the run fails before its first item", function()
    local folder <close> = support.folder()
    raises("io", write_failing, weir.lines(folder:file("none.txt")), folder)
    assert.same({}, folder:names())
  end)

  it("gives the same sample in each run, with no seed", function()
    local folder <close> = support.folder()
    fail_at(50, weir.range(1000):sample(100), folder)
    write_failing(weir.range(1000):sample(100), folder)
    local numbers = weir.lines(folder:file("out.txt")):map(tonumber)
    assert.same(numbers:distinct():sort_by():collect(), numbers:collect())
    assert.equal(100, numbers:count())
  end)

  it("leaves the statistics of its own run", function()
    local folder <close> = support.folder()
    write_failing(weir.range(3), folder)
    assert.same({ "range", 3 }, { weir.stats()[1].stage, weir.stats()[1].output })
  end)
end)

describe("checkpoint refuses, before it touches the output,", function()
  local function refusal(code, stream, folder, options)
    local before = folder:names()
    local err = raises(code, write_failing, stream, folder, nil, options)
    assert.same(before, folder:names())
    return err
  end

  it("a source or a stage that it cannot save", function()
    local folder <close> = support.folder()
    local numbers = weir.range(3)
    support.shell("mkfifo " .. folder:file("fifo"))
    for name, stream in pairs {
      unfold = weir.unfold(1, function() end),
      from = weir.from(pairs {}),
      command = weir.command { "true" },
      buffer = numbers:buffer(2),
      map_concurrent = numbers:map_concurrent(tostring),
      zip = weir.zip(numbers, numbers),
      retry = numbers:retry(),
      interval = numbers:join(weir.interval(1), { on = tostring }),
      lines = weir.lines("-"),
      jsonl = weir.jsonl(weir.of("1")),
      csv = weir.csv(folder:file("fifo")),
    } do
      mentions(refusal("usage", stream, folder), name .. " cannot be saved")
    end
    local saved = numbers:checkpoint(folder:file("job"))
    mentions(raises("usage", saved.write_lines, saved, "-"), "write_lines cannot be saved")
    mentions(raises("usage", saved.write_lines, saved, "/dev/null"), "not a regular file")
    assert.same({ "fifo" }, folder:names())
  end)

  it("a place that is not directly before the sink", function()
    local folder <close> = support.folder()
    local saved = weir.range(3):checkpoint(folder:file("job"))
    for _, stream in ipairs { saved, saved:take(1), saved:buffer(1), weir.concat(saved) } do
      mentions(refusal("usage", stream, folder), "directly before")
    end
    mentions(raises("usage", saved.open, saved), "directly before")
  end)

  it("a function that assigns to something outside it", function()
    local folder <close> = support.folder()
    local prelude = [[
      local total, seen, state = 0, {}, { counts = {} }
      local Counter = {}
      Counter.__index = Counter
      function Counter:add() self.n = 1 end
      local counter, handlers = setmetatable({}, Counter), { function() total = 1 end }
      local function note(list, x) list[#list + 1] = x end
      local function counts() return state.counts end
      return function(x) %s; return x end
    ]]
    for body, name in pairs {
      ["total = total + x"] = "total",
      ["last = x"] = "last",
      ["seen[x] = true"] = "seen",
      ["local own = state.counts; own.n = x"] = "state.counts",
      ["local own = x > 1 and seen or {}; own.n = x"] = "seen",
      ["table.insert(seen, x)"] = "seen",
      ["note(seen, x)"] = "seen",
      ["counts().n = x"] = "state.counts",
      ["counter:add()"] = "counter",
      ["handlers[x]()"] = "total",
      ["pcall(function() total = x end)"] = "total",
      ["for _, inner in pairs(state) do inner.n = x end"] = "state",
    } do
      local f = assert(load(prelude:format(body)))()
      mentions(refusal("usage", weir.range(3):map(f), folder), "`" .. name .. "`", "map", "`over`", "`scan`")
    end
    for _, body in ipairs {
      "local own = {}; note(own, x); table.insert(own, total); own.n = seen[x]",
      "local sum = 0; (function() sum = sum + x end)()",
      "local copy = {}; for key, value in pairs(state) do copy[key] = value end",
      "io.write(''); io.stdout:flush(); x = tostring(x):gsub('.', { a = 'b' })",
      "do local own = seen; x = own[1] or x end; local new = {}; new.n = x",
    } do
      assert.equal(3, write_failing(weir.range(3):map(assert(load(prelude:format(body)))()), folder))
    end
    local failures = {}
    mentions(raises("usage", write_failing, weir.range(3):on_error(function(err) failures[1] = err end), folder),
      "`failures`")
    assert.is_nil(failures[1])
  end)

  it("stages, functions or their values that have changed", function()
    local folder <close> = support.folder()
    local function job(code, limit, count)
      local keeps = load(("local limit = ...\nreturn function(n) return %s end"):format(code))(limit)
      return weir.range(count or 9):filter(keeps)
    end
    fail_at(3, job("n > limit", 1), folder)
    mentions(refusal("usage", job("n >= limit", 1), folder), "filter", "has changed", "remove the checkpoint")
    mentions(refusal("usage", job("n > limit", 2), folder), "filter", "a value that its function uses")
    mentions(refusal("usage", job("n > limit", 1, 10), folder), "range")
    mentions(refusal("usage", job("n > limit", 1):take(9), folder), "stages have changed")
    mentions(refusal("usage", job("n > limit", 1), folder, { keep = true }), "`keep`")
    assert.equal(8, write_failing(job("\n-- moved\nn > limit", 1):progress(), folder))
  end)

  it("another function of Lua's own, another database or another key", function()
    local folder <close> = support.folder()
    fail_at(3, weir.range(9):map(math.floor), folder)
    mentions(refusal("usage", weir.range(9):map(math.ceil), folder), "map", "has changed")
    local trip = driver.countdown(3, error)
    local saved = weir.range(9):map(function(n) return trip() or { a = n, b = n } end):checkpoint(folder:file("load"))
    assert.is_false(pcall(saved.write_sqlite, saved, folder:file("a.db"), "t", { key = "a" }))
    mentions(raises("usage", saved.write_sqlite, saved, folder:file("b.db"), "t", { key = "a" }), "has changed")
    mentions(raises("usage", saved.write_sqlite, saved, folder:file("a.db"), "t", { key = "b" }), "has changed")
  end)

  it("another function of weir's own, wherever it stands", function()
    local texts = weir.of("1", "2", "3", "4")
    for _, job in ipairs {
      function(f) return texts:map(f) end,
      function(f) return texts:map(function(text) return f(text) end) end,
      function(f) return texts:distinct(f) end,
      function(f)
        local by_kind = { text = f }
        return texts:map(function(text) return by_kind.text(text) end)
      end,
    } do
      local folder <close> = support.folder()
      fail_at(3, job(weir.to_json), folder)
      mentions(refusal("usage", job(weir.from_json), folder), "stage 2", "has changed")
      assert.equal(4, write_failing(job(weir.to_json), folder))
    end
  end)

  it("other types or another zone for a database", function()
    local folder <close> = support.folder()
    local trip = driver.countdown(3, error)
    local saved = weir.range(9):map(function(n) return trip() or { a = n } end):checkpoint(folder:file("job"))
    local function load(options)
      return saved:write_sqlite(folder:file("a.db"), "t", options)
    end
    local types = { a = "timestamp" }
    assert.is_false(pcall(load, { types = types }))
    for _, options in ipairs { {}, { types = types, zone = "+01:00" }, { types = types, columns = { "a" } } } do
      mentions(raises("usage", load, options), "write_sqlite", "has changed")
    end
  end)

  it("another path for rejects, once the unfinished job has any", function()
    local folder <close> = support.folder()
    local path, keep = folder:file("in", "1\n2\nx\n3\n4\ny\n"), { keep = true }
    local function job(name)
      return weir.jsonl(path):rejects(folder:file(name))
    end
    raises("callback", write_failing, job("a"), folder, 2, keep)
    raises("callback", write_failing, job("b"), folder, 3, keep)
    mentions(refusal("usage", job("c"), folder, keep), "rejects", folder:file("b"), "remove the checkpoint")
    assert.equal(4, write_failing(job("b"), folder, nil, keep))
    append(path, "z\n")
    write_failing(job("c"), folder, nil, keep)
    assert.same({ 2, 1 }, { weir.lines(folder:file("b")):count(), weir.lines(folder:file("c")):count() })
  end)

  it("input that has changed where it was already read", function()
    local folder <close> = support.folder()
    local numbers = weir.range(5000):map(function(n) return { n = n } end)
    for _, name in ipairs { "a.csv", "a.jsonl.gz", "a.json", "a.parquet" } do
      local path = folder:file(name)
      local rows = weir.read(path):map(function(row) return row.n end)
      numbers:write(path)
      fail_at(4000, rows, folder)
      numbers:map(function(row) return { n = row.n == 2345 and 2354 or row.n } end):write(path)
      mentions(refusal("usage", rows, folder), name, "already read has changed")
      os.remove(path)
      mentions(refusal("usage", rows, folder), name, "has gone")
      numbers:write(path)
      assert.equal(5000, write_failing(rows, folder))
    end
    fail_at(3, weir.of(1, 2, 3), folder)
    mentions(refusal("usage", weir.of(1, 5, 3), folder), "already read")
    assert.equal(4, write_failing(weir.of(1, 2, 4, 5), folder))
  end)

  it("an output that has changed", function()
    local folder <close> = support.folder()
    local trip = driver.countdown(3, error)
    local saved = weir.range(5):tap(function() trip() end):checkpoint(folder:file("job"))
    assert.is_false(pcall(saved.write_lines, saved, folder:file("out"), { append = true }))
    mentions(raises("usage", saved.write_lines, saved, folder:file("out", "1\n7\n"), { append = true }), "output")
  end)

  it("a file that is damaged, foreign or from a newer weir", function()
    local folder <close> = support.folder()
    local numbers = weir.range(3000):sort_by()
    fail_at(2000, numbers, folder)
    local whole = read(folder:file("job"))
    for at = 1, #whole, 29 do
      folder:file("job", whole:sub(1, at - 1) .. string.char(whole:byte(at) ~ 4) .. whole:sub(at + 1))
      mentions(refusal("data", numbers, folder), "damaged")
      folder:file("job", whole:sub(1, at - 1))
      mentions(refusal("data", numbers, folder), "damaged")
    end
    folder:file("job", (whole:gsub("1", "2", 1)))
    mentions(refusal("data", numbers, folder), "newer weir")
    folder:file("job", whole)
    local journal = read(folder:file("job.held/1"))
    folder:file("job.held/1", journal:sub(1, -2))
    mentions(refusal("data", numbers, folder), "damaged")
    folder:file("job.held/1", journal:sub(1, 99) .. "!" .. journal:sub(101))
    mentions(refusal("data", numbers, folder), "damaged")
    folder:file("job.held/1", journal)
    assert.equal(3000, write_failing(numbers, folder))
  end)

  it("a checkpoint that another run has", function()
    local folder <close> = support.folder()
    local code = ("weir.range(1):checkpoint(%q):drain()"):format(folder:file("job"))
    weir.range(1):checkpoint(folder:file("job")):each(function()
      mentions(raises("io", load("local weir = ...; " .. code), weir), "another run")
      mentions(support.shell(support.lua_command(code)), "another run")
    end)
  end)
end)

describe("a checkpoint's state", function()
  it("must be data", function()
    local folder <close> = support.folder()
    for text, state in pairs { ["a function"] = { print }, metatable = setmetatable({}, {}) } do
      local saved = weir.range(1e7):checkpoint(folder:file(text), { every = 0 })
      mentions(raises("usage", saved.reduce, saved, function(kept) return kept end, state), "reduce", text)
    end
  end)
end)

describe("checkpoint with keep", function()
  local KEEP = { keep = true }

  --- Returns a function that runs a job on the CSV files of a folder, and says how many rows it has read.
  local function nightly(folder, finish)
    return function(number)
      local log <close> = io.tmpfile()
      local trip = driver.countdown(number, function() error("down", 0) end)
      local rows = weir.csv(folder:file("day-*"), { infer = true }):tap(function()
        trip()
        log:write(".")
      end)
      local result = finish(rows, function(stream) return stream:checkpoint(folder:file("job"), KEEP) end)
      return result, log:seek()
    end
  end

  it("reads only new files and added lines, and its totals cover all", function()
    local folder <close> = support.folder()
    local run = nightly(folder, function(rows, saved)
      saved(rows:group_by("k", { sum = weir.sum("n") }):sort_by("k")):write_csv(folder:file("totals.csv"))
      return read(folder:file("totals.csv"))
    end)
    folder:file("day-2.csv", "k,n\nb,1\na,2")
    assert.same({ "k,sum\na,2\nb,1\n", 2 }, { run() })
    assert.same({ "k,sum\na,2\nb,1\n", 0 }, { run() })
    append(folder:file("day-2.csv"), "\r\nb,3\n")
    weir.of({ k = "c", n = 4 }):write_csv(folder:file("day-1.csv.gz"))
    assert.same({ "k,sum\na,2\nb,4\nc,4\n", 2 }, { run() })
    os.remove(folder:file("day-2.csv"))
    weir.of({ k = "c", n = 5 }, { k = "a", n = 6 }):write_csv(folder:file("day-1.csv.gz"), { append = true })
    raises("callback", run, 2)
    assert.same({ "k,sum\na,8\nb,4\nc,9\n", 1 }, { run() })
    assert.same({ "day-1.csv.gz", "job", "totals.csv" }, folder:names())
  end)

  it("knows a file that was renamed, packed or named in another way", function()
    local folder <close> = support.folder()
    local function sum(glob, command)
      support.shell(("cd %s; %s"):format(folder.path, command or ":"))
      return weir.lines(folder.path .. glob):map(tonumber):checkpoint(folder:file("job"), KEEP):sum()
    end
    assert.equal(1, sum("/a*", "echo 1 >a.log"))
    assert.equal(3, sum("/./a*", "echo 2 >>a.log"))
    assert.equal(7, sum("/a*", "echo 4 >>a.log; mv a.log a.log.1; : >a.log"))
    assert.equal(15, sum("/a*", "echo 8 >>a.log; mv a.log.1 a.log.2; gzip a.log.2"))
    assert.equal(31, sum("/a*", "cp a.log a.log.1; echo 16 >a.log"))
    assert.equal(63, sum("/a*", "rm a.log.2.gz; gzip <a.log.1 >a.log.2.gz; cp a.log a.log.1; echo 32 >a.log"))
    assert.equal(64, sum("/a*", "rm a*; echo 1 >a.log-20260101"))
    assert.equal(65, sum("/a*", "echo 1 >a.log-20260102; rm a.log-20260101"))
  end)

  it("takes a folder that was emptied, and a name that is then used again", function()
    local folder <close> = support.folder()
    local run = nightly(folder, function(rows, saved) return saved(rows:rejects(folder:file("bad"))):sum("n") end)
    raises("io", run)
    folder:file("day-1", "n\n1\n")
    run()
    os.remove(folder:file("day-1"))
    assert.same({ 1, 0 }, { run() })
    folder:file("day-1", "n\n1\n")
    assert.same({ 1, 0 }, { run() })
    os.remove(folder:file("day-1"))
    run()
    folder:file("day-1", "n\n2\n")
    assert.same({ 3, 1 }, { run() })
  end)

  it("may write to another name each time, unless that would leave out the earlier rows", function()
    local function twice(finish, options, name)
      local folder <close> = support.folder()
      for day = 1, 2 do
        folder:file("day-" .. day, ("k\n%d\n"):format(day))
        nightly(folder, function(rows, saved)
          return saved(finish(rows)):write_csv(folder:file(name and name[day] or "out-" .. day), options)
        end)()
      end
      return { read(folder:file("out-1")), not name and read(folder:file("out-2")) or nil }
    end
    local function totals(rows) return rows:group_by({}, { sum = weir.sum("k") }) end
    local function all(rows) return rows end
    assert.same({ "sum\n1\n", "sum\n3\n" }, twice(totals))
    assert.same({ "sum\n1\n", "sum\n3\n" }, twice(totals, { append = true }))
    assert.same({ "k\n1\n", "k\n2\n" }, twice(all, { append = true }))
    assert.same({ "sum\n3\n" }, twice(totals, { append = true }, { "out-1", "./out-1" }))
    assert.same({ "k\n1\n2\n" }, twice(all, nil, { "out-1", "./out-1" }))
    mentions(raises("usage", twice, all), "earlier rows", "out-1", "`append`")
  end)

  it("counts the rejects of each run by themselves", function()
    local folder <close> = support.folder()
    local run = nightly(folder, function(rows, saved)
      return saved(rows:rejects(folder:file("bad"), { max = 1 })):count()
    end)
    for day = 1, 3 do
      folder:file("day-" .. day, "a,b\n1,2\n1,2,3\n")
      assert.equal(day, (run()))
    end
    folder:file("day-4", "a,b\n1,2\n1,2,3\n1,2,3\n")
    raises("limit", run)
  end)

  it("gives an appending writer only the new rows, wherever the file has gone", function()
    local folder <close> = support.folder()
    local run = nightly(folder, function(rows, saved)
      return saved(rows:distinct("k")):write_csv(folder:file("all.csv"), { append = true })
    end)
    folder:file("day-1", "k\na\nb\n")
    assert.equal(2, (run()))
    folder:file("day-2", "k\nb\nc\n")
    assert.same({ 1, "k\na\nb\nc\n" }, { run(), read(folder:file("all.csv")) })
    os.remove(folder:file("all.csv"))
    folder:file("day-3", "k\nd\n")
    assert.same({ 1, "k\nd\n" }, { run(), read(folder:file("all.csv")) })
  end)

  it("takes back the windows that only the end of the input had closed", function()
    local folder <close> = support.folder()
    local run = nightly(folder, function(rows, saved)
      local counts = rows:group_by_time({}, { time = "t", size = 10 }, { n = weir.count() }):select("start", "n")
      saved(counts):write_csv(folder:file("counts.csv"), { append = true })
      return read(folder:file("counts.csv"))
    end)
    folder:file("day-1", "t\n1\n11\n")
    assert.equal("start,n\n0,1\n10,1\n", (run()))
    assert.equal("start,n\n0,1\n10,1\n", (run()))
    folder:file("day-2", "t\n12\n21\n")
    assert.equal("start,n\n0,1\n10,2\n20,1\n", (run()))
  end)

  it("gives any other writer the old rows and the new", function()
    for _, name in ipairs { "all.json", "all.csv.gz", "all.parquet" } do
      local folder <close> = support.folder()
      local run = nightly(folder, function(rows, saved) return saved(rows):write(folder:file(name)) end)
      for day = 1, 3 do
        folder:file("day-" .. day, ("k\n%d\n"):format(day))
        assert.same({ day, 1 }, { run() })
      end
      assert.same({ 1, 2, 3 }, weir.read(folder:file(name)):map(function(row) return row.k end):collect())
      folder:file(name, "lost")
      assert.equal(name == "all.parquet", (pcall(run)))
    end
  end)

  it("reads the right side of a join anew, and each input of concat on", function()
    local folder <close> = support.folder()
    local run = nightly(folder, function(rows, saved)
      local all = weir.concat(rows, weir.csv(folder:file("more")))
      return support.as_json(weir.from(saved(all:join(weir.csv(folder:file("names")), { on = "k" })):collect()))
    end)
    folder:file("day-1", "k\na\n")
    folder:file("more", "k\n")
    folder:file("names", "k,name\na,old\n")
    run()
    folder:file("names", "k,name\na,new\nb,bee\n")
    append(folder:file("more"), "b\n")
    append(folder:file("day-1"), "a\n")
    assert.equal('{"k":"a","name":"old"}\n{"k":"a","name":"new"}\n{"k":"b","name":"bee"}', (run()))
  end)

  it("refuses a last line that has been continued, and what it would have to take back", function()
    local folder <close> = support.folder()
    local run = nightly(folder, function(rows, saved) return saved(rows):count() end)
    folder:file("day-1", "k\nab")
    run()
    append(folder:file("day-1"), "c\n")
    mentions(raises("usage", run), "day-1:2", "continued")
    local numbers = weir.range(3)
    mentions(raises("usage", write_failing, numbers:join(numbers, { on = 1, how = "full" }), folder, nil, KEEP), "full")
    mentions(raises("usage", write_failing, weir.concat(numbers:sort_by()), folder, nil, KEEP), "sort_by", "concat")
  end)
end)
