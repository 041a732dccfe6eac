local model = require "spec.task.model"
local support = require "spec.support"
local weir = require "weir"

local SEEDS = tonumber(os.getenv("WEIR_SEEDS") or "400")

local PLAIN = { "sleep", "sleep", "sleep", "yield", "cancel", "await", "status", "send", "receive", "fail" }
local NESTED = { "spawn", "spawn", "spawn", "submit", "submit", "timeout", "shield", "pcall", "pcall" }

local function random_program(depth)
  local program = {}
  for i = 1, math.random(depth == 0 and 10 or 4) do
    local kinds = math.random() < 0.75 - 0.2 * depth and NESTED or PLAIN
    program[i] = { kind = kinds[math.random(#kinds)], ms = math.random(4), pick = math.random(1000) }
    program[i].body = kinds == NESTED and random_program(depth + 1)
  end
  return program
end

--- What each step of the program saw, and when. Waits that might never end have a timeout.
local function trace(api, program)
  local log, tasks, steps, pool, channel = {}, {}, {}, nil, api.channel(0)
  local function perform(body, name)
    for i, step in ipairs(body) do
      local place, task = name .. "." .. i, tasks[step.pick % math.max(#tasks, 1) + 1]
      local seen = steps[step.kind](step, place, task)
      log[#log + 1] = ("%s %s %s @%d"):format(place, step.kind, tostring(seen), api.now())
    end
    return name
  end
  local function attempt(...)
    local returned, outcome = pcall(...)
    return not returned and outcome.code or outcome
  end
  function steps.sleep(step) api.sleep(step.ms) end
  function steps.yield() api.sleep(0) end
  function steps.cancel(_, _, task) return task and task:cancel() end
  function steps.await(step, _, task) return task and attempt(api.timeout, 2 * step.ms, task.await, task) end
  function steps.status(_, _, task) return task and task:status() .. " " .. pool:pending() end
  function steps.send(step, place) return attempt(api.timeout, step.ms, channel.send, channel, place) end
  function steps.receive(step) return attempt(api.timeout, step.ms, channel.receive, channel) end
  function steps.fail(step, place) return step.ms == 1 and error(place, 0) end
  function steps.spawn(step, place) table.insert(tasks, api.spawn(perform, step.body, place)) end
  function steps.submit(step, place) table.insert(tasks, (pool:submit(perform, step.body, place))) end
  function steps.timeout(step, place) return attempt(api.timeout, step.ms, perform, step.body, place) end
  function steps.shield(step, place) return api.shield(perform, step.body, place) end
  function steps.pcall(step, place) return attempt(perform, step.body, place) end
  local outcome = attempt(api.run, function()
    pool = api.pool { limit = 2, backlog = 1, on_error = "skip" }
    return perform(program, "main")
  end, { clock = "virtual" })
  for _, task in ipairs(tasks) do
    log[#log + 1] = task:status()
  end
  return table.concat(log, "\n") .. "\n" .. outcome
end

describe("the scheduler", function()
  it("does what a naive one does, in the same order and at the same times", function()
    local _ <close> = support.logged()
    local statuses = {}
    for seed = 1, SEEDS do
      math.randomseed(seed)
      local program = random_program(0)
      local expected = trace(model, program)
      assert.equal(expected, trace(weir, program), "seed " .. seed)
      for status in expected:gmatch("\n(%l+)%f[\n]") do
        statuses[status] = true
      end
    end
    assert.same({ done = true, failed = true, cancelled = true }, statuses)
  end)

  it("ends a chain of any length without using up the C stack", function()
    local function descend(depth)
      return depth > 0 and weir.spawn(descend, depth - 1) or weir.sleep(math.huge)
    end
    support.raises("timeout", support.virtually, function() weir.timeout(1, descend, 20000) end)
  end)
end)
