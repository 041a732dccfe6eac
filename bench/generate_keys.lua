#!/usr/bin/env lua5.4
-- Writes the benchmark inputs with many keys: visits.csv, sessions.csv and sites.csv.
-- Usage: lua5.4 generate_keys.lua DIR [VISITS=3000000] [SEED=1]
local dir = assert(arg[1], "usage: generate_keys.lua DIR [VISITS] [SEED]")
local visits = math.tointeger(tonumber(arg[2] or 3000000))
math.randomseed(math.tointeger(tonumber(arg[3] or 1)))

local random = math.random
local SITES = 5000

local function token(session)
  return ("s-%012x"):format(session * 2654435761 % (1 << 48))
end

local log <close> = assert(io.open(dir .. "/visits.csv", "wb"))
log:write("region,device,visitor,site,hour,session,token,clicks,seconds\n")
for _ = 1, visits do
  local session = random(visits + visits // 10)
  log:write(("r%03d,d%02d,u%09d,%d,%d,%d,%s,%d,%d.%03d\n"):format(
    random(100), random(40), random(visits // 20), random(SITES + SITES // 10), random(0, 23), session, token(session),
    random(15), random(0, 99), random(0, 999)
  ))
end

local order = {}
for i = 1, visits do
  local place = random(i)
  order[i] = order[place]
  order[place] = i
end
local sessions <close> = assert(io.open(dir .. "/sessions.csv", "wb"))
sessions:write("id,name,channel,campaign,cost\n")
for _, id in ipairs(order) do
  sessions:write(("%d,%s,c%d,campaign %d,%d.%02d\n"):format(
    id, token(id), random(8), random(900), random(9), random(0, 99)
  ))
end

local sites <close> = assert(io.open(dir .. "/sites.csv", "wb"))
sites:write("site,owner,rate\n")
for site = 1, SITES do
  sites:write(("%d,owner %d,0.%02d\n"):format(site, random(50), random(99)))
end
