-- The three best scores of each game, while scores change. Prints as live.lua does.

local weir = require "weir"

local SCORES, GAMES, CHANGES = 200000, 4000, 20000

local function score(id, round)
  return { id = id, game = id % GAMES, points = (id * 7919 + round * 104729) % 1000003 }
end

local scores = weir.flow():inlet { key = "id" }
local told, checksum = 0, 0

scores:top(3, { by = "points", per = "game" }):view():subscribe(function(changes)
  for _, change in ipairs(changes) do
    told, checksum = told + change.delta, checksum + change.delta * change.row.points
  end
end)

local started = weir.now()
scores:load(weir.range(SCORES):map(function(id) return score(id, 0) end))

local loaded = weir.now()
for i = 1, CHANGES do
  scores:upsert(score(i * 7, 1))
end

print((loaded - started) / 1000, (weir.now() - loaded) / 1000 / CHANGES, told, checksum)
