-- The Lua side of host.c.

local weir = require "weir"

local events, scores = weir.channel(1024), weir.flow():inlet()
local leaders = scores:group_by("player", { points = weir.sum("points") }):top(2, { by = "points" }):view()

weir.spawn(function()
  events:stream():finally(function() print("the scorer has stopped") end):each(function(event) scores:insert(event) end)
end)

return {
  score = function(player, points)
    assert(events:offer { player = player, points = points }, "the scorer is behind")
  end,
  leaders = function() return leaders:rows() end,
  poll = weir.poll,
  shutdown = weir.shutdown,
}
