local weir = require "weir"

weir.lines("access.log")
  :filter_map(function(line)
    local method, path, status, size = line:match('^%S+ %S+ %S+ %[[^%]]+%] "(%u+) (%S+) [^"]*" (%d+) (%S+)')
    if not method then
      return nil
    end
    local route = path:gsub("%?.*", ""):gsub("%d+", ":id")
    return { method = method, route = route, status = tonumber(status), bytes = tonumber(size) or 0 }
  end)
  :group_by({ "method", "route", "status" }, { hits = weir.count(), bytes = weir.sum("bytes") })
  :sort_by("method", "route", "status")
  :write_csv("-")
