-- Jobs with many keys. Usage: keys.lua JOB [MEMORY_IN_MIB]
local weir = require "weir"

weir.configure { memory = arg[2] and tonumber(arg[2]) << 20 }

local visits = weir.csv("visits.csv", {
  types = { site = "integer", hour = "integer", session = "integer", clicks = "integer", seconds = "number" },
})
local sessions = weir.csv("sessions.csv", { types = { id = "integer", cost = "number" } })
local sites = weir.csv("sites.csv", { types = { site = "integer", rate = "number" } })

local jobs = {}

function jobs.combinations()
  return visits:group_by(
    { "region", "device", "visitor", "site", "hour", "session" },
    { seconds = weir.sum("seconds"), visits = weir.count() }
  )
end

function jobs.tokens()
  return visits:group_by("token", { clicks = weir.sum("clicks"), longest = weir.max("seconds") })
end

function jobs.firsts()
  return visits:select("visitor", "hour"):distinct()
end

function jobs.sessions()
  return visits:join(sessions, { on = "session", right_on = "id" })
end

function jobs.channels()
  return visits
    :join(sessions, { on = "token", right_on = "name" })
    :group_by("channel", { clicks = weir.sum("clicks"), cost = weir.sum("cost") })
end

function jobs.longest()
  return visits:select("visitor", "seconds"):top(2, { by = "seconds", per = "visitor" })
end

function jobs.owners()
  return visits
    :join(sites, { on = "site" })
    :group_by("owner", { fees = weir.sum(function(r) return r.clicks * r.rate end) })
end

function jobs.rated()
  return visits:join(sites, { on = "site", how = "left" })
end

function jobs.devices()
  return visits:group_by({ "region", "device" }, { clicks = weir.sum("clicks"), seconds = weir.mean("seconds") })
end

function jobs.spread()
  return visits:group_by("site", { middle = weir.median("seconds"), spread = weir.stddev("seconds") })
end

jobs[arg[1]]():write_csv("weir.out")
