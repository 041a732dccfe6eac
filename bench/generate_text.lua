#!/usr/bin/env lua5.4
-- Writes the inputs of the jobs on text: access.log, service.log, contacts.csv, prose.txt and posts.csv.
-- Usage: lua5.4 generate_text.lua DIR [LINES=1000000] [SEED=1]
local dir = assert(arg[1], "usage: generate_text.lua DIR [LINES] [SEED]")
local lines = math.tointeger(tonumber(arg[2] or 1000000))
math.randomseed(math.tointeger(tonumber(arg[3] or 1)))

local random = math.random

local function pick(list)
  return list[random(#list)]
end

local function write(name, header, make_line)
  local file <close> = assert(io.open(dir .. "/" .. name, "wb"))
  file:write(header)
  for id = 1, lines do
    file:write(make_line(id), "\n")
  end
end

local function repeated(count, make, separator)
  local parts = {}
  for i = 1, count do
    parts[i] = make()
  end
  return table.concat(parts, separator)
end

local function capital(word)
  return (word:gsub("^%l", string.upper))
end

local syllables = { "a", "be", "con", "di", "er", "fa", "go", "hi", "in", "ly", "mo", "ne", "or", "pre", "st", "tu" }
local vocabulary = {}
for i = 1, 30000 do
  vocabulary[i] = repeated(random(i < 100 and 2 or 5), function() return pick(syllables) end)
end

--- One of the first `count` words. As in real text, a few are common and most are rare.
local function word(count)
  return vocabulary[math.floor((count or #vocabulary) ^ random())]
end

local function clock()
  return ("%02d:%02d:%02d"):format(random(0, 23), random(0, 59), random(0, 59))
end

local methods = { "GET", "GET", "GET", "GET", "GET", "POST", "POST", "PUT", "DELETE" }
local paths = {
  "/", "/products/%d", "/products/%d/reviews?page=%d", "/users/%d/orders/%d", "/search?q=%d&sort=price",
  "/static/app.%d.js", "/api/v2/cart/%d", "/about",
}
local codes = { 200, 200, 200, 200, 200, 200, 301, 304, 404, 500 }
local agents = {
  "Mozilla/5.0 (X11; Linux x86_64; rv:128.0) Gecko/20100101 Firefox/128.0",
  "Mozilla/5.0 (iPhone; CPU iPhone OS 17_5 like Mac OS X) Mobile/15E148",
  "curl/8.5.0",
}
write("access.log", "", function()
  if random(1000) == 1 then
    return "-- log rotated --"
  end
  local code = pick(codes)
  return ('10.%d.%d.%d - - [%02d/Mar/2026:%s +0000] "%s %s HTTP/1.1" %d %s "-" "%s"'):format(
    random(0, 255), random(0, 255), random(254), random(31), clock(), pick(methods),
    pick(paths):format(random(99999), random(500)), code, code == 304 and "-" or random(50000), pick(agents)
  )
end)

local levels = { "DEBUG", "INFO", "INFO", "INFO", "INFO", "WARN", "WARN", "ERROR" }
local services = { "auth", "billing", "search", "mail-queue", "cart" }
local messages = {
  'user "%s" signed in', 'no such key "%s" (tried 3 replicas)', 'query for "%s" was slow (cache cold)',
  'sent "%s" to   the printer',
}
write("service.log", "", function()
  local took = random(4) > 1 and (" took=%dms"):format(random(2000)) or ""
  return ("2026-03-%02dT%s.%03dZ %-5s [%s] %s | request=%08x%s"):format(
    random(31), clock(), random(0, 999), pick(levels), pick(services), pick(messages):format(word()),
    random(0, 0xffffffff), took
  )
end)

local function digits(count)
  return ("%0" .. count .. "d"):format(random(0, math.tointeger(10 ^ count) - 1))
end

local cities = {
  "New York", "new york", " NEW  YORK ", "St. Louis", "st louis ", "San Jose", "san  jose", "Winston-Salem",
  "winston salem", "Boston", "  boston", "Salt Lake City", "SALT LAKE  CITY.",
}
local amounts = { "$%d.%02d", '"$1,%03d.%02d"', "USD %d.%02d", " %d.%02d ", "%d.%02d $", "n/a" }
local phones = { "(%d) %s-%s", "%d-%s-%s", "+1 %d %s %s", "%d.%s.%s", "%d%s%s", "%d %s" }
local domains = { "example.com", "Example.COM", "example.org", "mail.example.net", "shop.example" }
write("contacts.csv", "id,city,spent,phone,email,card,account\n", function(id)
  return table.concat({
    id,
    pick(cities),
    pick(amounts):format(random(999), random(0, 99)),
    pick(phones):format(random(201, 260), digits(3), digits(4)),
    pick { "%s.%s@%s", " %s+%s@%s ", "<%s_%s@%s>", "%s %s at %s" }:format(word(), word(), pick(domains)),
    random(3, 6) .. digits(15),
    random(1, 999999999999),
  }, ",")
end)

write("prose.txt", "", function()
  return capital(repeated(random(0, 16), function()
    return word() .. pick { "", "", "", "", "", "", ",", "." }
  end, " "))
end)

write("posts.csv", "id,views,tags\n", function(id)
  local tags = repeated(random(6), function() return word(500) end, pick { ",", ", " })
  return ('%d,%d,"%s"'):format(id, random(5000), tags)
end)
