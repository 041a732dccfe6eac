-- Runs whole processes, and takes their time and peak memory.

local uv = require "luv"

local measure = {}

function measure.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

--- What a shell command prints. Raises if it fails.
function measure.output(command)
  local process = assert(io.popen(command))
  local output = process:read("a")
  assert(process:close(), "failed: " .. command)
  return output
end

function measure.is_installed(program)
  return os.execute("command -v " .. program .. " >/dev/null") == true
end

local function once(command, attempts)
  local started = uv.hrtime()
  local succeeded, output = pcall(measure.output, "/usr/bin/time -f %M -o peak " .. command)
  if not succeeded then
    return attempts > 1 and once(command, attempts - 1) or error(output, 0)
  end
  local seconds = (uv.hrtime() - started) / 1e9
  local peak <close> = assert(io.open("peak"))
  return { seconds = seconds, megabytes = peak:read("n") / 1024, output = output }
end

--- Runs the commands in turn, `rounds` times over. For each it returns its fastest run, with the
--- highest peak of all its runs, and all of those as `runs`. `attempts` may give, for a command,
--- how often a run is tried before its failure counts.
function measure.in_turn(commands, rounds, attempts)
  local results = {}
  for _ = 1, rounds do
    for i, command in ipairs(commands) do
      local run = once(command, attempts and attempts[i] or 1)
      local best = results[i] or { seconds = math.huge, megabytes = 0, runs = {} }
      table.insert(best.runs, run)
      best.seconds, best.output = math.min(best.seconds, run.seconds), run.output
      best.megabytes = math.max(best.megabytes, run.megabytes)
      results[i] = best
    end
  end
  return table.unpack(results)
end

return measure
