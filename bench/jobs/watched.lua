-- watched.lua JOB KEYS: upserts under a view of 10,000 keys, of which so many have a subscriber. First they
-- are all of the first key, whose subscriber is told; then of all keys, so that with one subscriber hardly
-- anybody is. Prints the seconds of one upsert of each kind, and how many changes the first subscriber got.
local weir = require "weir"

local USERS, ROWS, CHANGES = 10000, 200000, 100000
local watched = math.tointeger(arg[2])

local jobs = {
  inboxes = {
    row = function(id, round) return { id = id, to = id % USERS, round = round } end,
    view = function(inlet) return inlet:view { by = "to" } end,
    key = function(user) return user end,
  },
  pages = {
    row = function(id, round)
      return { id = id, owner = "user" .. id % USERS, due = (id * 7919 + round * 31) % 100003, is_open = true }
    end,
    view = function(inlet)
      return inlet:filter(function(r) return r.is_open end):view { by = "owner", order = weir.desc("due") }
    end,
    key = function(user) return "user" .. user end,
  },
}

local job, inlet, told = jobs[arg[1]], weir.flow():inlet { key = "id" }, {}
inlet:load(weir.range(0, ROWS - 1):map(function(id) return job.row(id, 0) end))
local view = job.view(inlet)
for user = 0, watched - 1 do
  view:subscribe(function(changes) told[user] = (told[user] or 0) + #changes end, job.key(user))
end

local function time_upserts(stride)
  local started = weir.now()
  for round = 1, CHANGES do
    inlet:upsert(job.row(round * stride % ROWS, round))
  end
  return (weir.now() - started) / 1000 / CHANGES
end

print(time_upserts(USERS), time_upserts(7919), told[0])
