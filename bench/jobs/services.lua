local weir = require "weir"

local function parse(line)
  local hour, level, service, message = line:match("T(%d%d):.-Z (%a+)%s+%[(.-)%] (.-) |")
  return {
    hour = hour,
    level = level,
    service = service,
    kind = message:gsub('%b""', "_"):gsub("%s+", "-"),
    took = tonumber(line:match("took=(%d+)ms$") or "0"),
  }
end

weir.lines("service.log")
  :filter(function(line) return not line:find("DEBUG", 1, true) end)
  :map(parse)
  :group_by({ "hour", "level", "service", "kind" }, { slowest = weir.max("took") })
  :sort_by("hour", "level", "service", "kind")
  :write_csv("-")
