local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local function append(path, text)
  assert(io.open(path, "ab")):write(text):close()
end

local function content_of(path)
  local file <close> = io.open(path, "rb")
  return file and file:read("a") or ""
end

local function wait_until(condition)
  weir.timeout(60000, function()
    while not condition() do
      weir.sleep(5)
    end
  end)
end

describe("a followed file with a checkpoint", function()
  --- Follows until the output is as long as expected, and is then cancelled.
  local function assert_comes_to(expected, folder, stream)
    local out = folder:file("out.jsonl")
    local job = weir.spawn(function()
      stream:checkpoint(folder:file("job"), { every = 5 }):write_jsonl(out, { append = true })
    end)
    wait_until(function() return #content_of(out) >= #expected + 1 or job:status() == "failed" end)
    weir.sleep(10)
    job:cancel()
    support.raises("cancelled", job.await, job)
    assert.equal(expected, (content_of(out):gsub("\n$", ""):gsub("\n", " ")))
  end

  it("goes on in the middle of a line, and of a quoted cell", function()
    local folder <close> = support.folder()
    local path = folder:file("a.csv", '\xEF\xBB\xBFa;b\r\n1;x\r\n2;"y\n')
    local rows = weir.csv(path, { follow = "start", types = { a = "integer" } }):rejects(folder:file("bad.jsonl"))
    assert_comes_to('{"a":1,"b":"x"}', folder, rows)
    append(path, 'z"\r\nthree;\r\n4;w\r\n')
    assert_comes_to('{"a":1,"b":"x"} {"a":2,"b":"y\\nz"} {"a":4,"b":"w"}', folder, rows)
    assert.equal(5, weir.jsonl(folder:file("bad.jsonl")):first().line)
  end)

  it("starts at the end only once", function()
    local folder <close> = support.folder()
    local path = folder:file("a.log", "old\n")
    local lines = weir.lines(path, { follow = "end" }):checkpoint(folder:file("job"))
    local job = weir.spawn(lines.write_jsonl, lines, folder:file("out.jsonl"), { append = true })
    wait_until(function() return content_of(folder:file("job")):find("identity") end)
    job:cancel()
    pcall(job.await, job)
    append(path, "new\n")
    assert_comes_to('"new"', folder, weir.lines(path, { follow = "end" }))
  end)

  for way, rotate in pairs {
    renamed = "mv a.log a.log.1",
    ["renamed twice"] = "mv a.log a.log.2; echo c >a.log.1",
    ["given any name"] = "mv a.log kept",
    ["copied and cut"] = "cp a.log a-2026-01-01.log; : >a.log",
    packed = "mv a.log a.log.2; gzip a.log.2; echo c | gzip >a.log.1.gz",
  } do
    for _, name in ipairs { "a.log", "*.log" } do
      it(("finds a file that was %s while it was down, by %s"):format(way, name), function()
        local folder <close> = support.folder()
        folder:file("a.log.3", "older\n")
        local lines = weir.lines(folder:file(name), { follow = "start" })
        folder:file("a.log", "a\n")
        assert_comes_to('"a"', folder, lines)
        support.shell(("cd %s; echo b >>a.log; %s; echo d >>a.log"):format(folder.path, rotate))
        assert_comes_to(rotate:find("echo c") and '"a" "b" "c" "d"' or '"a" "b" "d"', folder, lines)
        append(folder:file("a.log"), "e\n")
        assert_comes_to(rotate:find("echo c") and '"a" "b" "c" "d" "e"' or '"a" "b" "d" "e"', folder, lines)
      end)
    end
  end

  for way, rotate in pairs {
    ["copied and cut"] = "cp a.csv a.csv.1; : >a.csv",
    ["renamed and packed"] = "mv a.csv a.csv.1; gzip a.csv.1",
    packed = "gzip a.csv",
  } do
    for _, start in ipairs { "", "k\n" } do
      it(("finds a file that had no rows yet, and was %s: %d bytes"):format(way, #start), function()
        local folder <close> = support.folder()
        local rows = weir.csv(folder:file("*.csv"), { follow = "start" })
        folder:file("a.csv", start)
        folder:file("a.csv.9", "k\nolder\n")
        folder:file("b.csv", "k\na\n")
        assert_comes_to('{"k":"a"}', folder, rows)
        folder:file("a.csv", "k\nb\n")
        support.shell(("cd %s; %s; printf 'k\\nc\\n' >>a.csv"):format(folder.path, rotate))
        assert_comes_to('{"k":"a"} {"k":"b"} {"k":"c"}', folder, rows)
      end)
    end
  end

  it("reads the files of a glob that came and were rotated while it was down, and no mere copy", function()
    local folder <close> = support.folder()
    local lines = weir.lines(folder:file("*.log"), { follow = "start" })
    folder:file("a.log", "a\n")
    assert_comes_to('"a"', folder, lines)
    support.shell(("cd %s; echo b >>a.log; cp a.log a.log.1; echo c >b.log.1; echo e >b.log; echo d | gzip >c.log.gz")
      :format(folder.path))
    assert_comes_to('"a" "b" "c" "d" "e"', folder, lines)
  end)

  it("keeps the header of a table that was cut while it was down, with or without a title", function()
    for _, top in ipairs { "k;n\n", "\xEF\xBB\xBFReport\r\n\r\nk;n\r\n" } do
      local folder <close> = support.folder()
      local rows = weir.csv(folder:file("a.csv", top .. "a;1\n"), { follow = "start" }):map(function(r) return r.k end)
      assert_comes_to('"a"', folder, rows)
      support.shell(("cd %s; cp a.csv a.csv.2; echo 'b;2' >a.csv.1; : >a.csv"):format(folder.path))
      assert_comes_to('"a" "b"', folder, rows)
      append(folder:file("a.csv"), "c;3\n")
      assert_comes_to('"a" "b" "c"', folder, rows)
      support.shell(("cd %s; cp a.csv a.csv.0; printf 'k;n\\nd;4\\n' >a.csv"):format(folder.path))
      assert_comes_to('"a" "b" "c" "d"', folder, rows)
    end
  end)

  it("says so if the file has gone, and goes on with the new one", function()
    local folder <close> = support.folder()
    local logged <close> = support.logged()
    local lines = weir.lines(folder:file("a.log", "a\n"), { follow = "start" })
    assert_comes_to('"a"', folder, lines)
    folder:file("a.log", "other\n")
    assert_comes_to('"a" "other"', folder, lines)
    support.mentions(logged[1], "a.log", "gone or changed")
  end)
end)

describe("the log agent", function()
  it("loses and repeats nothing across kills and rotations", function()
    local folder <close> = support.folder()
    local report, minute, expected = folder:file("errors.csv"), 0, { "service,start,stop,errors" }
    local function log_minutes(count)
      for _ = 1, count do
        local errors = math.random(40)
        for i = 1, errors + 20 do
          local event = { at = weir.format_time(minute * 60000 + 11000 + i), service = "shop" }
          event.level = i <= errors and "error" or "info"
          append(folder:file("a.log"), weir.to_json(event) .. (i == errors + 20 and "\n{torn\n" or "\n"))
        end
        expected[#expected + 1] = ("shop,%s,%s,%d"):format(weir.format_time(minute * 60000),
          weir.format_time(minute * 60000 + 60000), errors)
        minute = minute + 1
      end
    end
    local function run_until(condition)
      local has_ended = false
      local process = uv.spawn("lua5.4", { args = { "examples/log_agent.lua", folder:file("*.log"), report, "2" } },
        function() has_ended = true end)
      local is_met, err = pcall(condition)
      process:kill("sigkill")
      wait_until(function() return has_ended end)
      process:close()
      assert(is_met, err)
    end
    local function has_caught_up()
      return #content_of(report) >= #table.concat(expected, "\n", 1, #expected - 1) + 1
    end
    math.randomseed(20)
    for round = 1, 8 do
      run_until(function()
        log_minutes(3)
        wait_until(round % 2 == 1 and has_caught_up or os.time)
        weir.sleep(math.random(30))
        log_minutes(2)
        weir.sleep(math.random(5))
      end)
      log_minutes(1)
      os.rename(folder:file("a.log"), folder:file(round % 3 == 0 and "a.log." .. 9 - round or "a.log"))
    end
    run_until(function() wait_until(has_caught_up); weir.sleep(20) end)
    assert.equal(table.concat(expected, "\n", 1, #expected - 1) .. "\n", content_of(report))
    assert.is_true(weir.jsonl(report .. ".rejects.jsonl"):count() >= minute - 1)
    assert.is_true(weir.jsonl(report .. ".rejects.jsonl"):count() <= minute)
  end)
end)
