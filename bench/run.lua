-- Runs each job beside its peer, checks that their answers agree, and prints a table.
-- Usage: run.lua DATA_FOLDER NODE_FOLDER [JOB ...]; `make bench` calls it.

local uv = require "luv"

local here = uv.fs_realpath(arg[0]):match("(.*)/")
package.path = here .. "/?.lua;" .. package.path

local duckdb = require "peers.duckdb"
local measure = require "measure"

local data, node_folder = arg[1], arg[2]
local quote = measure.quote

local ROUNDS = tonumber(os.getenv("ROUNDS") or "5")

local function lua(script, environment)
  return ("env %s lua5.4 %s"):format(environment or "", quote(here .. "/" .. script))
end

local function sql(statement)
  return "duckdb -csv -c " .. quote(statement)
end

local function duckdb_peer(statement)
  return { name = "DuckDB", command = sql(statement), installed = measure.is_installed("duckdb") }
end

-- Node finds packages beside the script, so the script goes to them.
local function node_peer(name, script, is_built_in)
  local copy = node_folder .. "/" .. script
  local package = node_folder .. "/node_modules/" .. (is_built_in and "" or name)
  local installed = uv.fs_stat(package) and measure.is_installed("node")
  return {
    name = name,
    command = "node " .. quote(copy),
    installed = installed and uv.fs_copyfile(here .. "/peers/" .. script, copy),
  }
end

local miller = {
  name = "Miller",
  installed = measure.is_installed("mlr"),
  command = [[mlr --csv filter '$status == "paid"' then put '$total = $qty * $price' ]]
    .. "then stats1 -a sum -f total -g country then sort -f country then rename total_sum,revenue orders.csv",
}

local function digest_of(make_statement)
  return function(_, path)
    return measure.output(sql(make_statement(path)))
  end
end

-- `answer` makes what must agree from a process's output, or from the file that it wrote. A job with
-- `phases` times each of them itself, and prints those seconds first.
local jobs = {
  { name = "chain", target = 2, peer = { name = "a Lua loop", command = lua("peers/chain.lua"), installed = true } },
  { name = "revenue", target = 3, peer = duckdb_peer(duckdb.revenue) },
  {
    name = "revenue, 1 thread",
    command = lua("jobs/revenue.lua", "WEIR_THREADS=1"),
    target = 2,
    peer = duckdb_peer("SET threads = 1; " .. duckdb.revenue),
  },
  { name = "events", target = 1.5, peer = duckdb_peer(duckdb.events) },
  { name = "convert", target = 2, peer = duckdb_peer(duckdb.convert), answer = digest_of(duckdb.converted_digest) },
  { name = "join", target = 2, peer = duckdb_peer(duckdb.join) },
  {
    name = "sort",
    target = 1.5,
    peer = duckdb_peer(duckdb.sort("orders.csv")),
    answer = digest_of(duckdb.sorted_digest),
  },
  {
    name = "spill",
    orders = 10300000,
    rounds = 1,
    peer = duckdb_peer(duckdb.sort("large/orders.csv")),
    answer = digest_of(duckdb.sorted_digest),
  },
  { name = "weblog", target = 2.5, peer = duckdb_peer(duckdb.weblog) },
  { name = "services", target = 2.5, peer = duckdb_peer(duckdb.services) },
  { name = "cities", target = 2.5, peer = duckdb_peer(duckdb.cities) },
  { name = "contacts", target = 2.5, peer = duckdb_peer(duckdb.contacts) },
  { name = "words", target = 2.5, peer = duckdb_peer(duckdb.words) },
  { name = "tags", target = 2.5, peer = duckdb_peer(duckdb.tags) },
  { name = "cards", target = 1.5, peer = duckdb_peer(duckdb.cards) },
  { name = "accounts", target = 1.5, peer = duckdb_peer(duckdb.accounts) },
  { name = "balance", target = 1.25, peer = duckdb_peer(duckdb.balance), answer = digest_of(duckdb.balance_digest) },
  { name = "gaps", target = 1.25, peer = duckdb_peer(duckdb.gaps) },
  { name = "running", target = 2, peer = duckdb_peer(duckdb.running), answer = digest_of(duckdb.running_digest) },
  { name = "moving", target = 2, peer = duckdb_peer(duckdb.moving) },
  { name = "ranked", peer = duckdb_peer(duckdb.ranked) },
  { name = "stamp", target = 1, peer = duckdb_peer(duckdb.stamp), answer = digest_of(duckdb.stamped_digest) },
  { name = "lots", target = 1, peer = duckdb_peer(duckdb.lots), answer = digest_of(duckdb.lots_digest) },
  { name = "opaque", target = 3, peer = miller },
  { name = "counted", target = 3, peer = miller },
  { name = "tasks", target = 1.5, peer = node_peer("p-queue", "tasks.mjs") },
  { name = "concurrent", target = 3, peer = node_peer("Readable.map", "concurrent.mjs", true) },
  { name = "awaited", target = 1.5, peer = node_peer("p-queue", "awaited.mjs") },
  { name = "enriched", target = 3, peer = node_peer("Readable.map", "enriched.mjs", true) },
}

local function after_two_phases(output)
  return output:match("^%S+%s+%S+(.*)")
end

for name in ("live feed podium"):gmatch("%a+") do
  jobs[#jobs + 1] = {
    name = name,
    rounds = 3,
    phases = { { name = name .. ": load", target = name == "live" and 8 }, { name = name .. ": change", target = 6 } },
    peer = node_peer("@tanstack/db-ivm", name .. ".mjs"),
    answer = after_two_phases,
  }
end

--- Adds a job whose peer is its own script without what is measured. The script takes a case and then a variant.
local function add_own_peer(job, script, case, ours, theirs)
  local command = ("%s %s "):format(lua(script), case)
  job.command, job.peer.command, job.peer.installed = command .. ours, command .. theirs, true
  jobs[#jobs + 1] = job
end

for name in ("joined summed"):gmatch("%a+") do
  local job = { name = "steps, " .. name, target = 0.8, peer = { name = "the load without" } }
  add_own_peer(job, "jobs/steps.lua", name, "with", "without")
end

for name in ("inboxes pages"):gmatch("%a+") do
  local phases = { { name = name .. ": one key", target = 0.5 }, { name = name .. ": all keys", target = 0.5 } }
  local job = { name = "watched", phases = phases, peer = { name = "one key watched" }, answer = after_two_phases }
  add_own_peer(job, "jobs/watched.lua", name, 10000, 1)
end

for name in ("revenue export"):gmatch("%a+") do
  for queue in ("buffer timeout merge fork"):gmatch("%a+") do
    local target = queue == "fork" and 0.5 or 0.67
    local job = { name = queue .. ", " .. name, target = target, peer = { name = "the job without" } }
    add_own_peer(job, "jobs/queued.lua", name, queue, "none")
  end
end

for name in ("revenue customers large"):gmatch("%a+") do
  local job = { name = "checkpoint, " .. name, target = 0.91, peer = { name = "the job without" } }
  add_own_peer(job, "jobs/saved.lua", name, "with", "without")
end

local function add_keyed_job(name, target, is_held)
  jobs[#jobs + 1] = {
    name = name .. (is_held and ", 48 MiB" or ""),
    command = ("%s %s %s"):format(lua("jobs/keys.lua"), name, is_held and 48 or ""),
    target = target,
    peer = duckdb_peer(duckdb.keyed(name, is_held and 200)),
    peer_attempts = is_held and 20 or 1, -- held so tightly, DuckDB now and then runs out of memory
    answer = digest_of(duckdb.unordered_digest),
  }
end

for name in ("combinations tokens firsts sessions channels longest"):gmatch("%a+") do
  add_keyed_job(name, 1.5)
end
add_keyed_job("owners", 2.5)
add_keyed_job("rated", 2.5)
add_keyed_job("devices", 3)
add_keyed_job("spread", 3)
for name in ("combinations tokens sessions channels"):gmatch("%a+") do
  add_keyed_job(name, 1, true)
end

--- Ours may be a fifth larger at most.
local function parquet_digest(_, path)
  assert(uv.fs_stat("weir.out").size <= 1.2 * uv.fs_stat("peer.out").size, "the file is too large")
  return measure.output(sql(duckdb.parquet_digest(path)))
end

local PARQUET_INPUTS = { revenue = "orders", days = "orders", refunds = "orders", fares = "trips", drivers = "trips" }

for name in ("revenue days refunds fares drivers orders visits"):gmatch("%a+") do
  local writes = not PARQUET_INPUTS[name]
  jobs[#jobs + 1] = {
    name = "parquet, " .. name,
    command = ("%s %s"):format(lua("jobs/parquet.lua"), name),
    input = PARQUET_INPUTS[name],
    target = writes and 1.5 or 1.25,
    peer = duckdb_peer(duckdb.parquet[name]),
    answer = writes and parquet_digest or nil,
  }
end

local postgres <close> = require("postgres")(here, lua)
table.move(postgres, 1, #postgres, #jobs + 1, jobs)

--- Whether two answers have the same words, and numbers that differ by no more than rounding.
local function agree(ours, theirs)
  local next_theirs = theirs:gmatch("[^,%s]+")
  for word in ours:gmatch("[^,%s]+") do
    local other = next_theirs()
    local a, b = tonumber(word), tonumber(other or "")
    local close = math.type(a) == "float" and b and math.abs(a - b) <= 1e-9 * math.abs(a)
    if word ~= other and not close then
      return false
    end
  end
  return ours:find("%S") ~= nil and next_theirs() == nil
end

local function generate(folder, orders)
  if not uv.fs_stat(folder .. "/customers.csv") then
    io.stderr:write(("generating %d orders\n"):format(orders))
    measure.output(("mkdir -p %s && %s %s %d"):format(folder, lua("generate.lua"), folder, orders))
  end
end

local function duration(seconds)
  return seconds < 1e-3 and ("%.1f us"):format(seconds * 1e6) or ("%.3f s"):format(seconds)
end

local function print_row(...)
  print(("| %-24s | %8s | %6s | %-16s | %8s | %7s | %6s | %6s |"):format(...))
end

local function report(job, ours, theirs)
  print_row(
    job.name,
    duration(ours.seconds),
    ("%.0f MB"):format(ours.megabytes),
    job.peer.name,
    theirs and duration(theirs.seconds) or "skipped",
    theirs and ("%.0f MB"):format(theirs.megabytes) or "missing",
    theirs and ("%.2fx"):format(theirs.seconds / ours.seconds) or "",
    job.target and job.target .. "x" or ""
  )
end

local function phase_of(result, number)
  local seconds = math.huge
  for _, run in ipairs(result.runs) do
    seconds = math.min(seconds, tonumber(run.output:match(("%S+%s+"):rep(number - 1) .. "(%S+)")))
  end
  return { seconds = seconds, megabytes = result.megabytes }
end

local function run(job)
  if job.orders then
    generate("large", job.orders)
  end
  if job.prepare then
    job.prepare()
  end
  if job.input and not uv.fs_stat(job.input .. ".parquet") then
    measure.output(sql(duckdb.parquet.inputs[job.input]))
  end
  local commands = { job.command or lua("jobs/" .. job.name .. ".lua"), job.peer.installed and job.peer.command or nil }
  local ours, theirs = measure.in_turn(commands, math.min(job.rounds or ROUNDS, ROUNDS), { 1, job.peer_attempts })
  if theirs then
    local answer = job.answer or tostring
    local a, b = answer(ours.output, "weir.out"), answer(theirs.output, "peer.out")
    assert(agree(a, b), ("%s: the answers differ\n%s\n%s"):format(job.name, a, b))
  end
  for number, phase in ipairs(job.phases or {}) do
    phase.peer = job.peer
    report(phase, phase_of(ours, number), theirs and phase_of(theirs, number))
  end
  if not job.phases then
    report(job, ours, theirs)
  end
  os.remove("weir.out")
  os.remove("peer.out")
end

assert(uv.fs_stat("/usr/bin/time"), "peak memory is taken with GNU time; `make peers` installs it")
measure.output("mkdir -p " .. quote(data))
assert(uv.chdir(data))
generate(".", 2000000)
if not uv.fs_stat("posts.csv") then
  io.stderr:write("generating text\n")
  measure.output(lua("generate_text.lua") .. " .")
end
if not uv.fs_stat("sites.csv") then
  io.stderr:write("generating keys\n")
  measure.output(lua("generate_keys.lua") .. " .")
end

local chosen = {}
for i = 3, #arg do
  chosen[arg[i]] = true
end
print_row("job", "weir", "peak", "peer", "its time", "peak", "ratio", "target")
print_row("---", "---:", "---:", "---", "---:", "---:", "---:", "---:")
for _, job in ipairs(jobs) do
  if #arg < 3 or chosen[job.name:match("%a+")] then
    run(job)
  end
end
