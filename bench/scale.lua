-- Runs each case at one size and at ten times that, to show cliffs in time and growth in memory.
-- Usage: scale.lua FOLDER [CASE ...]; `make scale` calls it.

local uv = require "luv"
local weir = require "weir"

local script = uv.fs_realpath(arg[0])
package.path = script:match("(.*)/") .. "/?.lua;" .. package.path
local measure = require "measure"

local function write_rows(path, count, width, cell)
  local names = weir.range(width):map(function(i) return "c" .. i end):collect()
  local rest = ("," .. cell):rep(width - 1)
  weir.concat(weir.of(table.concat(names, ",")), weir.range(count):map(function(n) return n .. rest end))
    :write_lines(path)
end

local function convert(path)
  return weir.read(path):filter(function(r) return r.c1 % 2 == 0 end):write_jsonl("/dev/null")
end

local function open_descriptors()
  local count = 0
  for _ in uv.fs_scandir_next, uv.fs_scandir("/proc/self/fd") do
    count = count + 1
  end
  return count
end

local function soak(_, count)
  local inlet, pool, at_first = weir.flow():inlet { key = "id" }, weir.pool { limit = 4 }, nil
  local view <close> = inlet:group_by("group", { total = weir.sum("n") }):view()
  weir.range(count):buffer(256):batch(100):buffer(4):each(function(numbers)
    pool:submit(function()
      weir.sleep(0)
      for _, n in ipairs(numbers) do
        inlet:upsert { id = n % 1000, group = n % 10, n = n }
      end
    end)
    at_first = at_first or open_descriptors()
  end)
  pool:wait()
  assert(view:count() == 10 and open_descriptors() == at_first)
end

local function views_on_own_inlets(_, count)
  local flow, views = weir.flow(), {}
  for n = 1, count do
    local inlet = flow:inlet()
    inlet:insert(n)
    views[n] = inlet:view()
  end
  assert(views[count]:rows()[1] == count)
end

local function unsubscribing(_, count)
  local view, leave = weir.flow():inlet():view(), {}
  for n = 1, count do
    leave[n] = view:subscribe(print)
  end
  for n = 1, count do
    leave[n]()
  end
end

local function nested_concat(_, count)
  local stream = weir.of()
  for n = 1, count do
    stream = weir.concat(stream, weir.of(n))
  end
  assert(stream:count() == count)
end

local function rows_of(width, cell)
  return function(path, count) write_rows(path, count, width, cell) end
end

local function spilling(make_stream)
  return function(path)
    weir.configure { memory = 48 << 20 }
    return make_stream(weir.read(path)):write_csv("/dev/null")
  end
end

local cases = {
  { name = "rows", size = 1000000, file = "a.csv", make = rows_of(8, "some text"), run = convert },
  { name = "200 columns", size = 20000, file = "a.csv", make = rows_of(200, "12.5"), run = convert },
  { name = "10 kB cells", size = 4000, file = "a.csv", make = rows_of(2, ("x"):rep(10000)), run = convert },
  {
    name = "groups",
    size = 100000,
    file = "a.csv",
    make = rows_of(2, "1"),
    run = function(path) return weir.read(path):group_by("c1", { total = weir.sum("c2") }):count() end,
  },
  {
    name = "spilled groups, with `memory` at 48 MiB",
    size = 2000000,
    file = "a.csv",
    make = rows_of(2, "1"),
    run = spilling(function(rows) return rows:group_by("c1", { total = weir.sum("c2") }) end),
  },
  {
    name = "spilled join, likewise",
    size = 2000000,
    file = "a.csv",
    make = rows_of(2, "some text"),
    run = spilling(function(rows) return rows:join(rows, { on = "c1", suffix = "_right" }) end),
  },
  {
    name = "keys of one JSON object",
    size = 100000,
    file = "a.json",
    make = function(path, count)
      local members = weir.range(count):map(function(n) return ('%s"k%d":1'):format(n == 1 and "{" or ",", n) end)
      weir.concat(members, weir.of("}")):write_bytes(path)
    end,
    run = function(path) return weir.json(path):write_jsonl("/dev/null") end,
  },
  {
    name = "copy within SQLite",
    size = 20000,
    file = "a.db",
    make = function(path, count)
      weir.range(count):map(function(n) return { n = n, text = ("x"):rep(500) } end):write_sqlite(path, "a")
    end,
    run = function(path) return weir.sqlite(path, "select * from a"):write_sqlite(path, "b", { truncate = true }) end,
  },
  { name = "views, each on its own inlet", size = 4000, run = views_on_own_inlets },
  { name = "unsubscribing", size = 20000, run = unsubscribing },
  { name = "nested `concat`", size = 4000, run = nested_concat },
  { name = "soak", size = 10000000, run = soak },
}

if arg[1] == "--run" then
  local case = cases[tonumber(arg[2])]
  return case.run(case.file, tonumber(arg[3]))
end

measure.output("mkdir -p " .. measure.quote(arg[1]))
assert(uv.chdir(arg[1]))
print("| case | size | time | peak | time at 10x | peak at 10x |\n| --- | ---: | ---: | ---: | ---: | ---: |")
for number, case in ipairs(cases) do
  if #arg < 2 or table.concat(arg, " ", 2):find(case.name:match("%w+"), 1, true) then
    local cells = { case.name, case.size }
    for _, size in ipairs { case.size, case.size * 10 } do
      if case.make then
        case.make(case.file, size)
      end
      local command = ("lua5.4 %s --run %d %d"):format(measure.quote(script), number, size)
      local result = measure.in_turn({ command }, case.make and 3 or 1)
      cells[#cells + 1] = ("%.2f s | %.0f MB"):format(result.seconds, result.megabytes)
      os.remove(case.file or "")
    end
    print("| " .. table.concat(cells, " | ") .. " |")
  end
end
