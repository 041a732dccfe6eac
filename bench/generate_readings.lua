#!/usr/bin/env lua5.4
-- Writes readings.csv, whose columns are timestamps, UUIDs, floats, booleans and JSON.
-- Usage: lua5.4 generate_readings.lua DIR [READINGS=1000000] [SEED=1]
local dir = assert(arg[1], "usage: generate_readings.lua DIR [READINGS] [SEED]")
math.randomseed(math.tointeger(tonumber(arg[3] or 1)))

local random = math.random
local file <close> = assert(io.open(dir .. "/readings.csv", "wb"))
file:write("taken,sensor,level,is_valid,labels\n")
for i = 1, tonumber(arg[2] or 1000000) do
  local sensor = random(50000)
  local labels = random(4) == 1 and "" or ('"{""room"":""r%d"",""floor"":%d}"'):format(random(300), random(12))
  file:write(("%s.%06dZ,%08x-0000-4000-8000-%012x,%.17g,%s,%s\n"):format(
    os.date("!%Y-%m-%dT%H:%M:%S", 1767225600 + 7 * i), random(0, 999999), sensor * 40503, sensor,
    random() * 100 - 20, random(10) > 1, labels
  ))
end
