local driver = require "spec.checkpoint.driver"
local jobs = require "spec.checkpoint.jobs"
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local SEEDS, ROWS, FEW_ROWS = tonumber(os.getenv("WEIR_SEEDS")) or 1, 2500, 60

-- No on_error skips this.
local STOP = select(2, pcall(weir.range, "stop"))

local function new_outputs()
  local folder = support.folder(true)
  folder:file("old.csv", "note,id\nfirst,0")
  folder:file("out.csv", "as it was\n")
  return folder
end

--- What is in a folder. Where a member of a packed file ends depends on when it was saved.
local function contents_of(folder)
  local contents = {}
  for _, name in ipairs(folder:names()) do
    local path = folder:file(name)
    local is_packed = name:find("%.gz$") or name:find("%.zst$")
    contents[name] = name == "out.db" or is_packed and weir.lines(path):encode("lines"):text() or support.read(path)
  end
  return contents
end

--- The bytes of each file, and `true` for each folder, by path.
local function files_under(path, found)
  for name, kind in uv.fs_scandir_next, uv.fs_scandir(path) do
    found[path .. "/" .. name] = kind == "directory" or support.read(path .. "/" .. name)
    if kind == "directory" then
      files_under(path .. "/" .. name, found)
    end
  end
  return found
end

local function restore(path, files)
  for name in pairs(files_under(path, {})) do
    os.remove(name)
  end
  uv.fs_mkdir(path .. "/job.held", tonumber("700", 8))
  for name, bytes in pairs(files) do
    if bytes ~= true then
      assert(io.open(name, "wb")):write(bytes):close()
    end
  end
end

describe("a job with a checkpoint", function()
  local inputs

  setup(function()
    inputs = support.folder()
    jobs.write_inputs(inputs.path, ROWS)
  end)

  teardown(function()
    local _ <close> = inputs
  end)

  --- The result and the files of one unbroken run without a checkpoint, and how often it could have been stopped.
  local function unbroken(name, from)
    local outputs <close>, calls = new_outputs(), 0
    local result = driver.run(name, (from or inputs).path, outputs.path, nil, function() calls = calls + 1 end)
    return support.exact(result), contents_of(outputs), calls
  end

  local function assert_as_unbroken(expected, outputs, seed)
    local found = contents_of(outputs)
    for _, contents in ipairs { expected, found } do
      for name in pairs(contents) do
        assert(expected[name] == found[name], ("%s differs, with seed %d"):format(name, seed))
      end
    end
  end

  for _, name in ipairs(jobs.list) do
    it("ends as an unbroken one does, after failures: " .. name, function()
      local result, contents, calls = unbroken(name)
      for seed = 1, SEEDS do
        math.randomseed(seed, #name)
        local outputs <close>, outcome = new_outputs(), nil
        for attempt = 1, math.huge do
          local count = attempt < 6 and math.random(calls // 3) or nil
          local trip = driver.countdown(count, function() error(STOP) end)
          local has_ended
          has_ended, outcome = pcall(driver.run, name, inputs.path, outputs.path, { every = seed % 3 * 2 }, trip)
          if has_ended then
            break
          end
          assert(count and outcome == STOP, tostring(outcome))
        end
        assert(result == support.exact(outcome), "the result differs, with seed " .. seed)
        assert_as_unbroken(contents, outputs, seed)
      end
    end)
  end

  --- What a kill would leave just after each save. Some items are slow, so that saves fall at many kinds of moment.
  local function states_after_saves(name, from, outputs)
    local rename, states = uv.fs_rename, {}
    local _ <close> = setmetatable({}, { __close = function() uv.fs_rename = rename end })
    uv.fs_rename = function(old, new)
      local is_done = rename(old, new)
      states[#states + 1] = files_under(outputs.path, {})
      return is_done
    end
    driver.run(name, from.path, outputs.path, { every = 0 }, coroutine.wrap(function()
      repeat uv.sleep(math.random(0, 1)) until coroutine.yield()
    end))
    return states
  end

  local SAVED = { "from part-*.csv", "appending to old.csv", "to out.csv.zip", "with rejects", "sort_by", "describe",
    "tail and sample", "left join", "neighbours" }

  for _, name in ipairs(os.getenv("WEIR_SEEDS") and jobs.list or SAVED) do
    it("ends so from each of its saves: " .. name, function()
      local few <close> = support.folder(true)
      local outputs <close> = new_outputs()
      jobs.write_inputs(few.path, FEW_ROWS)
      local result, contents = unbroken(name, few)
      local states = states_after_saves(name, few, outputs)
      assert.is_true(#states > 1)
      for number, state in ipairs(states) do
        restore(outputs.path, state)
        local outcome = driver.run(name, few.path, outputs.path, {}, driver.countdown())
        assert(result == support.exact(outcome), "the result differs, after save " .. number)
        assert_as_unbroken(contents, outputs, number)
      end
    end)
  end

  local function command(name, outputs, ...)
    local words = { "lua5.4 spec/checkpoint/driver.lua", support.quote(name), inputs.path, outputs.path, ... }
    return table.concat(words, " ") .. "; exit $?"
  end

  --- Whether a kill came too late: the checkpoint has gone, and the outputs are whole. A new run would start again.
  local function had_finished(expected, outputs)
    if io.open(outputs:file("job")) then
      return false
    end
    os.execute("rm -rf " .. outputs:file("job.held"))
    return support.exact(contents_of(outputs)) == support.exact(expected)
  end

  --- Runs `next_command(attempt)` until one gets to the end.
  local function assert_survives(name, seed, next_command)
    local result, contents, calls = unbroken(name)
    local outputs <close> = new_outputs()
    math.randomseed(seed, #name)
    for attempt = 1, math.huge do
      local printed, status = support.shell(next_command(outputs, attempt, calls))
      if status == 0 then
        assert(result == printed, printed)
        break
      elseif status == 137 and had_finished(contents, outputs) then
        break
      end
      assert(status == 137 or printed:find("File too large"), printed)
    end
    assert_as_unbroken(contents, outputs, seed)
  end

  -- In the foreground, `timeout` waits until the process has let go of the checkpoint.
  local KILL_AFTER = "timeout --foreground --preserve-status -s KILL 0.0%d %s"

  local KILLED = { "from part-*.csv", "to out.csv.gz", "to out.parquet", "appending to a file for each key",
    "with rejects", "group_by, spilled", "left join", "over", "sessions" }

  for _, name in ipairs(os.getenv("WEIR_SEEDS") and jobs.list or KILLED) do
    it("ends so after being killed at any moment: " .. name, function()
      for seed = 1, SEEDS do
        assert_survives(name, seed, function(outputs, attempt, calls)
          local way = attempt > 8 and 0 or math.random(3)
          return way == 1 and command(name, outputs, 0, "items", math.random(calls // 3))
            or way == 2 and command(name, outputs, 1, "disk", math.random(12))
            or way == 3 and KILL_AFTER:format(math.random(10, 60), command(name, outputs, 1))
            or command(name, outputs, 5000)
        end)
      end
    end)
  end

  for _, name in ipairs { "to a file for each key", "appending to old.csv" } do
    it("ends so after a kill at each step of its start and its end: " .. name, function()
      local _, contents = unbroken(name)
      for step = 1, math.huge, name:find("key") and 4 or 1 do
        local outputs <close> = new_outputs()
        local _, status = support.shell(command(name, outputs, 5000, "disk", step))
        if status == 0 then
          break
        end
        assert.same({ "2500", 0 }, { support.shell(command(name, outputs, 5000)) })
        assert_as_unbroken(contents, outputs, step)
      end
    end)
  end

  for _, name in ipairs { "to out.csv", "appending to new.jsonl.gz", "sort_by", "to a map" } do
    it("ends so after the disk has been full: " .. name, function()
      assert_survives(name, 1, function(outputs, attempt)
        return ("ulimit -f %d; %s"):format(3 ^ attempt // 1 | 0, command(name, outputs, 1))
      end)
    end)
  end
end)
