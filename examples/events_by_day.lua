-- Flattens nested JSON events into one CSV for each day.
-- Usage: lua5.4 events_by_day.lua events.jsonl FOLDER

local weir = require "weir"

local events, folder = table.unpack(arg)

local count = weir.jsonl(events)
  :flatten()
  :cast { time = "timestamp" }
  :write_csv(function(event)
    return ("%s/%s.csv"):format(folder, weir.format_time(event.time, "%Y-%m-%d"))
  end, { columns = { "time", "type", "user.id", "user.country" } })

print(count .. " events written")
