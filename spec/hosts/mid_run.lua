-- For states.c: uses each part of weir, and leaves all of it unfinished for the state's end.
package.path, package.cpath = "", ""
local weir = require "weir"

local path = os.tmpname()
weir.configure { threads = 4 }
weir.range(400000):map(function(n) return { n = n, key = n % 7 } end):write_csv(path)

local rows = weir.csv(path, { types = { n = "integer" } }):filter(function(r) return r.n % 2 == 0 end)
assert(rows:group_by("key", { count = weir.count() }):sum("count") == 200000)

local reading, sorted = rows:open(), rows:sort_by(weir.desc("n")):open()
assert(reading:await().n == 2 and sorted:await().n == 400000)

local function leave_unfinished(stream)
  local cursor = stream:map(function(r) return { n = r.n + 1 } end):open()
  for _ = 1, 9000 do
    cursor:await()
  end
  return cursor
end

local keys, few = weir.range(0, 6):map(function(n) return { key = tostring(n), m = n } end), rows:take(20000)
local cursors = { leave_unfinished(rows:join(keys, { on = "key" })) }
weir.configure { memory = 1 << 16 }
cursors[2] = leave_unfinished(few:group_by("n", { keys = weir.list("key") }))
cursors[3] = leave_unfinished(few:join(few:select("n"), { on = "n" }))
assert(#cursors == 3)
os.remove(path)

local inlet = weir.flow():inlet()
local view = inlet:distinct():view()
coroutine.wrap(function()
  inlet:insert("kept")
  weir.range(9):each(coroutine.yield)
end)()
assert(view:count() == 1 and not package.loaded.luv, "files and flows need no luv")

-- libuv closes descriptors unseen by ThreadSanitizer, which takes their reuse for a race.
if not arg[1] then
  return weir.run(function() weir.interval(1):buffer(4):take(9):drain() end, { clock = "virtual" })
end

package.cpath = arg[1]
weir.spawn(function() weir.interval(1):buffer(4):each(function(n) inlet:insert(n) end) end)
weir.spawn(function() weir.command({ "yes" }):each(function() weir.sleep(1) end) end)
while view:count() < 5 do
  weir.sleep(1)
end
