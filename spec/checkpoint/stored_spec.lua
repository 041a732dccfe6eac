-- Checkpoints that the first release with them has left. Every later one must go on from these very files.
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local FIXTURES = "spec/fixtures/checkpoint-1/"
local jobs = dofile(FIXTURES .. "jobs.lua")

describe("a checkpoint of version 1", function()
  --- Runs a job in a copy of its folder, after a shell command. Without `options` it has no checkpoint.
  --- Returns its result with the files that it leaves, and how many rows it has read.
  local function run(name, command, options)
    local folder <close>, home, rows = support.folder(), uv.cwd(), 0
    assert.same({ "", 0 }, { support.shell(("cp -R %s%s/. %s && cd %s && %s")
      :format(FIXTURES, name, folder.path, folder.path, command)) })
    local _ <close> = setmetatable({}, { __close = function() uv.chdir(home) end })
    local count = coroutine.wrap(function() -- a checkpoint cannot see into it
      while true do
        rows = rows + 1
        coroutine.yield()
      end
    end)
    assert(uv.chdir(folder.path))
    local left = {}
    left.result = weir.timeout(20000, jobs[name], function(stream) return stream:tap(count) end, function(stream)
      return options and stream:checkpoint("job", options) or stream
    end)
    for _, file in ipairs(folder:names()) do
      left[file] = support.read(file)
    end
    return left, rows
  end

  local ANEW = "rm -rf job job.held .weir-* out.* bad.jsonl"

  for name, result in pairs { joined = 38, grouped = 3, sorted = 38, sessions = 26 } do
    it("resumes a job that was killed: " .. name, function()
      local resumed, rows = run(name, ":", {})
      assert.same(run(name, ANEW), resumed)
      assert.same({ result, 19 }, { resumed.result, rows }) -- of 38
    end)
  end

  it("reads only what is new after a job with keep", function()
    local more = "echo 41,410,north,2.5,tea >>day-2.csv; head -3 day-1.csv >day-3.csv"
    local resumed, rows = run("nightly", more, { keep = true })
    resumed.job = nil
    assert.same(run("nightly", ANEW .. "; " .. more), resumed)
    assert.same({ 3, 3 }, { resumed.result, rows })
  end)

  it("goes on following a log that has since been rotated", function()
    local rotate = "echo 5,c >>app.log; mv app.log app.log.1; printf 'at\\n250\\n350\\n' >app.log"
    local resumed, rows = run("followed", rotate, {})
    assert.same({ "start,stop,n\n0,100,2\n100,200,2\n200,300,1\n", 3 }, { resumed["out.csv"], rows })
  end)
end)
