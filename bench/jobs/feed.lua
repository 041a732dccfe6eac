-- Posts joined with their authors by name, and counted by city and topic. Prints as live.lua does.

local weir = require "weir"

local POSTS, AUTHORS, CHANGES = 300000, 20000, 20000
local TOPICS = { "lua", "c", "sql", "web", "news", "art", "food" }

local function post(id)
  return { id = id, author = "user" .. id * 7919 % AUTHORS, topic = TOPICS[id % 7 + 1], likes = id * 31 % 500 }
end

local function author(n)
  return { author = "user" .. n, city = "city" .. n % 200 }
end

local flow = weir.flow()
local posts, authors = flow:inlet(), flow:inlet()
local told, checksum = 0, 0

posts:filter(function(r) return r.likes >= 50 end)
  :join(authors, { on = "author" })
  :group_by({ "city", "topic" }, { best = weir.max("likes"), posts = weir.count() })
  :view()
  :subscribe(function(changes)
    for _, change in ipairs(changes) do
      local row = change.row
      told, checksum = told + change.delta, checksum + change.delta * #row.city * (row.best + row.posts)
    end
  end)

local started = weir.now()
flow:transaction(function()
  authors:load(weir.range(0, AUTHORS - 1):map(author))
  posts:load(weir.range(POSTS):map(post))
end)

local loaded = weir.now()
for i = 1, CHANGES do
  flow:transaction(function()
    posts:remove(post(i * 13))
    posts:insert(post(POSTS + i))
  end)
end

print((loaded - started) / 1000, (weir.now() - loaded) / 1000 / CHANGES, told, checksum)
