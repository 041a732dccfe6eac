local jobs = require "spec.spark.jobs"
local support = require "spec.support"
local weir = require "weir"

local mentions = support.mentions

describe("weir spark, with no Spark", function()
  it("runs a job in this process", function()
    local endings = { "jsonl", "csv", "csv.gz" }
    for ending, part in pairs { ["jsonl.zst"] = "zstd", parquet = "zstd", xlsx = "xlsx" } do
      endings[#endings + 1] = weir.features[part] and ending or nil
    end
    for _, ending in ipairs(endings) do
      local folder <close> = support.folder()
      local expected = jobs.write_orders(folder, ending)
      assert.same({ "", 0 }, { jobs.run(folder, jobs.REVENUE .. " --input 'orders*' --output out --master none") })
      assert.same(expected, jobs.lines(folder, "out"))
    end
  end)

  it("fails with the cause, and leaves no output", function()
    local folder <close> = support.folder()
    folder:file("a.csv", "n\n1\n")
    for job, cause in pairs {
      ["return 1"] = "must return a table",
      ["return { map = print, reduec = print }"] = 'did you mean "reduce"',
      ["return { map = function() end }"] = "the result of the job's map",
      ["return { map = function(s) return s end, key = 'm' }"] = 'column "m"',
      ["return { map = function(s) return s:map(function() error('boom') end) end }"] = "job.lua:1: boom",
    } do
      folder:file("job.lua", job)
      local output, status = jobs.run(folder, "job.lua --input a.csv --output out --master none")
      mentions(output, cause)
      assert.equal(1, status)
      assert.same({ "a.csv", "job.lua" }, folder:names())
    end
    mentions(jobs.run(folder, jobs.REVENUE .. " --input a.csv --output a.csv --master none"), "exists already")
  end)

  it("says how to get Spark", function()
    local folder <close> = support.folder()
    local script = "ln -s /bin/sh $(command -v lua5.4) %s; PATH=%s bin/weir -q spark %s --input %s --output %s"
    local input = folder:file("a.csv", "n\n1\n")
    mentions(support.shell(script:format(folder.path, folder.path, jobs.REVENUE, input, folder:file("out"))), "pyspark")
  end)
end)
