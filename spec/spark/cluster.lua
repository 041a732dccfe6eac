-- Run by `make test-spark`, on a cluster of two executors on this machine.
local jobs = require "spec.spark.jobs"
local support = require "spec.support"

local mentions = support.mentions

local CLUSTER = "--master 'local-cluster[2,1,1024]' -- --conf " .. table.concat({
  "spark.driver.host=127.0.0.1",
  "spark.driver.bindAddress=127.0.0.1",
  "spark.ui.enabled=false",
  "spark.master.rest.enabled=false",
  "spark.sql.files.maxPartitionBytes=100000",
}, " --conf ")

describe("weir spark", function()
  local folder
  before_each(function()
    folder = support.folder()
  end)
  after_each(function()
    local _ <close> = folder
  end)

  local function run(job, glob)
    return jobs.run(folder, ("%s --input '%s' --output out %s"):format(job, glob, CLUSTER))
  end

  for _, ending in ipairs { "jsonl", "csv", "csv.gz" } do
    it("gives revenue by customer from " .. ending, function()
      local expected = jobs.write_orders(folder, ending)
      assert.same({ "", 0 }, { run(jobs.REVENUE, "orders*") })
      assert.same(expected, jobs.lines(folder, "out"))
      assert.truthy(support.read(folder:file("out/part-00003")))
    end)
  end

  it("gives the same rows when a task's weir is killed once", function()
    local expected = jobs.write_orders(folder, "jsonl")
    folder:file("job.lua", ([[
      local uv, job = require "luv", dofile(%q)
      local reduce = job.reduce
      function job.reduce(rows)
        return reduce(rows):tap(function() return os.remove(%q) and uv.kill(uv.os_getpid(), "sigkill") end)
      end
      return job
    ]]):format(jobs.REVENUE, folder:file("fuse", "")))
    assert.same({ "", 0 }, { run("job.lua", "orders*") })
    assert.same(expected, jobs.lines(folder, "out"))
    assert.is_nil(io.open(folder:file("fuse")))
  end)

  it("carries values through the shuffle, and brings equal keys together, whatever the job prints", function()
    local rows = {
      '{"k":1,"v":9007199254740993}',
      '{"k":1.0,"v":0.30000000000000004}',
      '{"k":1,"v":"a\\nb\\r\\t\u{2028}é"}',
      '{"k":null,"v":[null,{},[],-0.0]}',
      '{"v":2.0}',
    }
    for i, name in ipairs { "a.jsonl", "_b.jsonl", "c {1}.jsonl", "d.jsonl", "e.jsonl" } do
      folder:file(name, rows[i] .. "\n")
    end
    folder:file("job.lua", [[
      return {
        map = function(rows) return rows:tap(print) end,
        key = "k",
        reduce = function(rows)
          return rows:join(rows:group_by("k", { n = weir.count() }), { on = "k", how = "left" })
        end,
      }
    ]])
    assert.same({ "", 0 }, { run("job.lua", "*.jsonl") })
    jobs.run(folder, "job.lua --input '*.jsonl' --output alone --master none >/dev/null")
    assert.same(jobs.lines(folder, "alone"), jobs.lines(folder, "out"))
    for _, row in ipairs(rows) do
      mentions(table.concat(jobs.lines(folder, "out")), row:sub(1, -2))
    end
  end)

  it("fails with the Lua message, and commits nothing", function()
    jobs.write_orders(folder, "csv")
    folder:file("job.lua", "return { map = function(s) return s:tap(function(r) assert(r.n < 8000, 'boom') end) end }")
    local output, status = run("job.lua", "orders*")
    mentions(output, "weir: ", "boom", "orders6001.csv:2001")
    assert.equal(1, status)
    assert.equal("", support.shell("find " .. folder.path .. " -name _SUCCESS -o -path '*/out/part-*'"))
  end)

  it("uses the running weir and local files, whatever the PATH and the default file system", function()
    folder:file("a.jsonl", '{"a":1}\n')
    folder:file("job.lua", "return { map = function(rows) return rows end }")
    local command = "bin/weir -q spark %s --input %s --output %s --master local -- %s"
    local conf = CLUSTER:match("%-%-conf.*") .. " --conf spark.hadoop.fs.defaultFS=viewfs:///"
      .. " --conf spark.hadoop.fs.viewfs.mounttable.default.link./none=file://" .. folder.path
    local job, input = folder:file("job.lua"), folder:file("a.jsonl")
    assert.same({ "", 0 }, { support.shell(command:format(job, input, folder:file("out"), conf)) })
    assert.same({ '{"a":1}' }, jobs.lines(folder, "out"))
  end)

  it("refuses a URL that matches a file which Spark would pass over", function()
    folder:file("a.jsonl", "1\n")
    folder:file("_x.jsonl", "2\n")
    folder:file("job.lua", "return { map = function(rows) return rows end }")
    mentions(run("job.lua", "file://" .. folder:file("*.jsonl")), "weir: Spark would pass over", "_x.jsonl")
  end)

  it("fails on bytes that are not UTF-8, which Spark would replace", function()
    folder:file("a.jsonl", '{"a":"\xE9"}\n')
    folder:file("job.lua", "return { map = function(rows) return rows end }")
    mentions(run("job.lua", "a.jsonl"), "UTF-8", "a.jsonl")
  end)
end)
