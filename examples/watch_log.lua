-- Follows an access log, counts its requests by the minute, and runs a command for each minute with
-- many failures. The command is tried again if it fails.
-- Usage: lua5.4 watch_log.lua access.log MINUTES COMMAND [ARGUMENT ...]

local weir = require "weir"

local path, minutes = arg[1], tonumber(arg[2])

local function alert(message)
  weir.retry({ attempts = 5, delay = 50 }, function()
    weir.of(message .. "\n"):through_command(table.move(arg, 3, #arg, 1, {})):drain()
  end)
end

weir.lines(path, { follow = "start" })
  :filter_map(function(line)
    local minute, status = line:match('%[(.-:%d%d:%d%d):%d%d .-%] ".*" (%d%d%d) ')
    return minute and { minute = minute, failed = status >= "500" and 1 or 0 }
  end)
  :group_adjacent("minute")
  :take(minutes)
  :each(function(requests)
    local failed = weir.from(requests):sum("failed")
    local summary = ("%s: %d requests, %d failed"):format(requests[1].minute, #requests, failed)
    print(summary)
    if failed * 2 > #requests then
      alert(summary)
    end
  end)
