-- The progress bar of a run, on standard error. There is one at a time.
local config = require "weir.config"
local core = require "weir.core"
local plan = require "weir.stream.plan"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---@class weir.private.Meter
---@field is_asked_for boolean By `progress`. It then shows at once, and stays. Otherwise it is for long runs only.
---@field is_resumed? boolean
---@field tally weir.private.Tally The last stage's.
---@field readers weir.private.Node[]
---@field rows integer
---@field started number
---@field next_draw number
---@field is_drawn? boolean

local meters = {}

local STDOUT, STDERR = 1, 2
local MS_BEFORE_LONG, MS_BETWEEN_DRAWS, BAR_WIDTH = 500, 100, 20

---@type weir.private.Meter?
local active

---Draws a bar on standard error while the stream runs, if that is a terminal: bytes, rows, their rate,
---the time left, and rejects.
---@return weir.Stream
function Stream:progress()
  return streams.extend(self, { name = "progress", shows_progress = true })
end

---@param meter weir.private.Meter
---@param line string
local function draw(meter, line)
  if line ~= "" or meter.is_drawn then
    io.stderr:write("\r", line:sub(1, (core.terminal_width(STDERR) or 1) - 1), "\27[K\r")
  end
  meter.is_drawn = line ~= ""
end

---Gives a run its meter, if it is to have one.
---@param stream weir.Stream
---@param last weir.private.Node
---@param is_outermost boolean
---@param is_resumed? boolean From a checkpoint.
function meters.prepare(stream, last, is_outermost, is_resumed)
  local is_asked_for = streams.shows_progress(stream)
  if active or not (is_asked_for or config.shows_progress and is_outermost) or not core.terminal_width(STDERR) then
    return
  end
  local now = core.now()
  last.meter = {
    is_asked_for = is_asked_for,
    is_resumed = is_resumed,
    tally = last.tally,
    readers = {},
    rows = 0,
    started = now,
    next_draw = is_asked_for and now or now + MS_BEFORE_LONG,
  }
  -- The first item that reaches a sink on the same screen ends a bar that nobody asked for.
  if not is_asked_for and (last.path == "-" or last.name == "each") and core.terminal_width(STDOUT) then
    local function erase()
      draw(last.meter, "")
      last.meter.next_draw = math.huge
    end
    table.insert(last.step_nodes, 1, { role = "tap", call = erase, name = last.name, tally = last.tally })
  end
end

---For a run that is sure to stop it again.
---@param meter? weir.private.Meter
function meters.start(meter)
  active = meter or active
end

---@param reader weir.private.Node
function meters.add_reader(reader)
  local meter = plan.last_node(reader).meter
  if meter then
    table.insert(meter.readers, reader)
  end
end

---@param amount number
---@return string
local function rounded(amount)
  local power = math.min(math.floor(math.log(math.max(amount, 1), 1000)), 4)
  return (power > 0 and "%.1f %s" or "%.0f %s"):format(amount / 1000 ^ power, ("kMGT"):sub(power, power))
end

---@param tally weir.private.Tally?
---@return integer rejects
---@return integer rows At the widest point, as far as its stages have finished.
local function count(tally)
  local rejects, rows = 0, 0
  while tally do
    rejects, rows = rejects + tally.failed, math.max(rows, tally.output)
    for _, tallies in pairs(tally.inputs) do
      local more, others = count(tallies[#tallies])
      rejects, rows = rejects + more, math.max(rows, others)
    end
    tally = tally.before
  end
  return rejects, rows
end

---@param meter weir.private.Meter
---@return string
local function describe(meter)
  local read, total, seconds = 0, 0, math.max(core.now() - meter.started, 1) / 1000
  for _, reader in ipairs(meter.readers) do
    read, total = read + (reader.bytes_read or 0), total + (reader.bytes_total or reader.bytes_read and 0 / 0 or 0)
  end
  local rejects, rows = count(meter.tally)
  local share, parts = total > 0 and math.min(read / total, 1) or 0 / 0, {}
  rows = math.max(rows, meter.rows)
  if share == share then
    local filled = math.floor(share * BAR_WIDTH)
    parts[1] = ("[%s%s] %3.0f%%"):format(("#"):rep(filled), ("-"):rep(BAR_WIDTH - filled), math.floor(share * 100))
  end
  parts[#parts + 1] = read > 0 and rounded(read) .. "B" or nil
  parts[#parts + 1] = ("%s rows  %s/s"):format(rounded(rows):gsub(" ", ""), (rounded(rows / seconds):gsub(" ", "")))
  parts[#parts + 1] = share > 0 and share < 1 and ("%.0f s left"):format(seconds / share - seconds) or nil
  parts[#parts + 1] = rejects > 0 and rejects .. " rejected" or nil
  parts[#parts + 1] = meter.is_resumed and "resumed" or nil
  return table.concat(parts, "  ")
end

---Called every few milliseconds of any run.
---@param rows integer At that run's widest point.
function meters.tick(rows)
  local meter = active
  if meter then
    meter.rows = math.max(meter.rows, rows)
    if core.now() >= meter.next_draw then
      meter.next_draw = core.now() + MS_BETWEEN_DRAWS
      draw(meter, describe(meter))
    end
  end
end

---@param meter? weir.private.Meter
function meters.stop(meter)
  if meter then
    draw(meter, meter.is_asked_for and describe(meter) or "")
    io.stderr:write(meter.is_asked_for and "\n" or "")
    active = nil
  end
end

return meters
