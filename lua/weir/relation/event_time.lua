-- Groups by windows of the items' own time.

local Crew = require "weir.concurrent.crew"
local arguments = require "weir.relation.arguments"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local groups = require "weir.relation.groups"
local lending = require "weir.concurrent.lending"
local quiet = require "weir.stream.quiet"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@class weir.TimeWindows
---@field time weir.Selector The item's time, in milliseconds.
---@field size? number How long each window is.
---@field every? number A window starts at each multiple of this; `size` unless given.
---@field gap? number In place of those two: windows are sessions, which stop this long after their last item.
---@field lateness? number How far the watermark stays behind the greatest time; 0 unless given.
---@field idle? number Once the source has been quiet for this long, the watermark follows the clock.

local NAME, MOST_WINDOWS_OF_AN_ITEM, LONGEST = "group_by_time", 100000, 2 ^ 52

local check_length = check.that("a number of milliseconds above 0", function(value)
  return type(value) == "number" and value > 0 and value < LONGEST
end)

---As an integer if it is whole, so that the bounds of windows are.
---@type weir.private.Check
local function length(caller, name, value)
  return math.tointeger(check_length(caller, name, value)) or value
end

local checks = { time = selector.check, size = length, every = length, gap = length, lateness = check.duration }
checks.idle = check.duration

---@param options any
---@return table
local function check_windows(options)
  local given = check.options(NAME, options, checks)
  if given.time == nil then
    errors.usage(NAME, 'give `time`, as in { time = "at", size = 60000 }')
  elseif (given.size ~= nil) == (given.gap ~= nil) or given.gap and given.every then
    errors.usage(NAME, "give either `size`, with `every` if windows are to slide, or `gap` for sessions")
  elseif given.every and given.size / given.every > MOST_WINDOWS_OF_AN_ITEM then
    errors.usage(NAME, "`size` can be at most %d times `every`", MOST_WINDOWS_OF_AN_ITEM)
  end
  given.every, given.lateness = given.every or given.size, given.lateness or 0
  return given
end

local SIGN = {}

---To be called as the consumer begins to wait.
---@param crew weir.private.Crew|table
local function set_alarm(crew)
  local due = quiet.deadline(crew.node, crew.clock:now())
  crew:forget(crew.alarm)
  crew.alarm = due and crew:at(due, function()
    quiet.tell(crew.node, math.max(crew.clock:now(), due))
    crew:emit(SIGN)
  end)
end

---@param crew weir.private.Crew|table
local function pump_with_signs(crew)
  local function forget_alarm()
    crew:forget(crew.alarm)
  end
  local terms = { lends = "always", lua_follows = crew.node.lua_follows }
  lending.pump(crew, crew.node.unwatched, terms, crew.is_awaited, function(item)
    forget_alarm()
    if quiet.tell(crew.node, crew.clock:now()) then
      crew:emit(SIGN)
    end
    crew:emit(item)
  end, forget_alarm)
  crew.ignores_consumer = false
  set_alarm(crew)
end

---A stream that reports when it is quiet. A followed file does that by itself; any other is read by a task of its own.
---@param stream weir.Stream
---@return weir.Stream
local function watched(stream)
  local source = streams.stages(stream)[1]
  if source.class == core.stages.follower then
    return stream
  end
  local signed = Crew.transform(stream, "idle", pump_with_signs, true)
  local stage = streams.stages(signed)[1]
  local take_next = stage.next
  stage.unwatched = stream
  function stage.next(node)
    if node.crew and #node.crew.out == 0 and not node.crew.has_ended then
      set_alarm(node.crew)
    end
    return take_next(node)
  end
  return streams.extend(signed, { name = "idle", class = core.stages.quiet, kind = "subset", sign = SIGN })
end

---A row for each key and window of time: the keys, `start`, `stop`, then the aggregates. A window is given when the
---watermark, the greatest time so far less `lateness`, reaches its `stop`. An item whose window has closed fails
---with `late`. Holds the windows that are open.
---@param keys weir.Keys
---@param windows weir.TimeWindows
---@param aggregates? table<string, weir.Aggregate>
---@return weir.Stream
function Stream:group_by_time(keys, windows, aggregates)
  streams.check(NAME, "self", self)
  local given, grouping = check_windows(windows), arguments.group_by(keys, aggregates, NAME)
  local names, key_count = { table.unpack(grouping.names) }, #grouping.keys
  for _, name in ipairs(names) do
    if name == "start" or name == "stop" then
      errors.usage(NAME, "two columns would be named %s", check.describe(name))
    end
  end
  table.insert(names, key_count + 1, "stop")
  table.insert(names, key_count + 1, "start")
  local stage = groups.stage(NAME, grouping)
  for name, value in pairs(given) do
    stage[name] = value
  end
  stage.steps[#stage.steps + 1] = selector.steps({ given.time })[1]
  stage.class, stage.kind, stage.group_names, stage.names = core.stages.group_by_time, "windows", grouping.names, names
  return streams.extend(given.idle and watched(self) or self, stage)
end
