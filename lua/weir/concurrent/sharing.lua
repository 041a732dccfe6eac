-- One pass over a stream for several consumers.
local Broadcast = require "weir.concurrent.broadcast"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local run = require "weir.stream.run"
local scheduler = require "weir.task.scheduler"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

local MOST_TURNS_TO_GATHER = 100

---Lets the consumers that start in this instant come first.
local function gather()
  wait.until_time(wait.now())
  for _ = 1, MOST_TURNS_TO_GATHER do
    if not scheduler.has_ready() then
      break
    end
    scheduler.yield()
  end
end

---One run feeds all current consumers, at the pace of the slowest. Those that start in the same
---instant see everything. It stops after the last leaves, and starts afresh for a newcomer. Holds one
---item, or the `replay` last ones, which a newcomer gets first.
---@param options? {replay?: integer}
---@return weir.Stream
function Stream:share(options)
  local replay = check.options("share", options, { replay = check.count }).replay or 0
  local current
  return streams.source {
    name = "share",
    class = core.stages.outlet,
    shares = true,
    inputs = { streams.check("share", "self", self) },
    kind = "shared",
    next = function(node)
      if not node.member then
        current = current and not current.crew.has_ended and current or Broadcast.start(node, replay, gather)
        node.broadcast, node.member = current, current:join()
      end
      return node.broadcast:next(node.member)
    end,
    close = function(node, failed, err)
      if node.member and node.broadcast:leave(node.member) then
        current = current ~= node.broadcast and current or nil
        node.broadcast.crew:stop(failed, err)
      end
    end,
  }
end

---Runs one function of a fork, whose stream holds up the others until it is run or cannot be.
---@param broadcast weir.private.Broadcast
---@param member weir.private.Member
---@param f function
---@return any
local function run_branch(broadcast, member, f)
  local reader
  local function leave()
    if broadcast:leave(member) then
      broadcast.crew:stop()
    end
  end
  local result = f(streams.source {
    name = "fork",
    class = core.stages.outlet,
    shares = true,
    kind = "branch",
    relayed = broadcast.crew.node.inputs,
    next = function(node)
      reader = reader or node
      if reader ~= node then
        errors.usage("fork", "a branch's stream can be run only once, while its function runs")
      end
      member.node = node
      return broadcast:next(member)
    end,
    close = function(node)
      reader = reader or node
      if reader == node then
        broadcast:give_back(member)
        leave()
      end
    end,
  })
  reader = reader or true
  leave()
  return result
end

---Gives each function a stream of the items, in one pass, and returns their results by name. Each
---runs in a task, and may run its stream once. The first failure cancels the rest. Holds one item.
---@param branches table<any, fun(stream: weir.Stream): any>
---@return table
function Stream:fork(branches)
  local names, results = {}, {}
  for name, f in pairs(check.table("fork", "the argument", branches)) do
    names[#names + 1] = check.callable("fork", "the branch " .. check.describe(name), f) and name
  end
  table.sort(names, function(a, b)
    return tostring(a) < tostring(b)
  end)
  local function run_branches(node)
    node.broadcast = Broadcast.start(node, 0)
    weir.run(function()
      for _, name in ipairs(names) do
        weir.spawn(function(member)
          results[name] = run_branch(node.broadcast, member, branches[name])
        end, node.broadcast:join())
      end
    end)
  end
  run.to_end(streams.source {
    name = "fork",
    class = core.stages.generator,
    inputs = { streams.check("fork", "self", self) },
    kind = "shared",
    next = run_branches,
    close = function(node, failed, err)
      return node.broadcast and node.broadcast.crew:stop(failed, err)
    end,
  })
  return results
end
