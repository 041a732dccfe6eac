-- Follows logs of JSON lines, and appends the errors of each service and minute to a CSV file.
-- Kill it, rotate the logs, and start it again: no minute is lost, and none comes twice.
-- An event that is over 10 seconds behind another, in any of the logs, may be late, and then goes to the rejects.
-- Usage: lua5.4 log_agent.lua 'logs/*.log' errors.csv [MS_BETWEEN_SAVES]
local weir = require "weir"

local logs, report = arg[1], arg[2]

weir.jsonl(logs, { follow = "start", types = { at = "timestamp" } })
  :filter(function(event) return event.level == "error" end)
  :group_by_time("service", { time = "at", size = 60000, lateness = 10000, idle = 120000 }, { errors = weir.count() })
  :rejects(report .. ".rejects.jsonl")
  :checkpoint(report .. ".checkpoint", { every = tonumber(arg[3]) })
  :write_csv(report, { append = true, types = { start = "timestamp", stop = "timestamp" } })
