-- Jobs for the specs of checkpoints. Each takes `it`: `it.input(name)` and `it.output(name)` give paths, and
-- `it.trip(stream)` and `it.saved(stream)` add a step that may stop the run, and the checkpoint.
local weir = require "weir"

local jobs = { list = {} }

local TYPES = { id = "integer", group = "integer", at = "integer", price = "number" }

--- Writes the files that the jobs read, with so many rows.
function jobs.write_inputs(folder, count)
  math.randomseed(count)
  local rows = {}
  for id = 1, count do
    local price = math.random(20) == 1 and weir.null or math.random(10000) / 100 * (id % 97 == 0 and 1e30 or 1)
    local note = ({ "plain", 'a "quote"', "two\nlines", "long " .. ("x"):rep(30) })[math.random(4)]
    rows[id] = { id = id, group = math.random(count // 10), at = 10 * id - math.random(60), price = price, note = note }
  end
  local all = weir.from(rows)
  for _, name in ipairs { "rows.csv", "rows.csv.gz", "rows.csv.zip", "rows.jsonl", "rows.json", "rows.xlsx" } do
    all:write(folder .. "/" .. name)
  end
  all:write_parquet(folder .. "/rows.parquet", { row_group = count // 7 })
  all:write_csv(function(row) return ("%s/part-%d.csv"):format(folder, row.id * 4 // count) end)
  weir.range(count):map(function(id) return id % 9 == 0 and "{broken" or ('{"id":%d}'):format(id) end)
    :write_lines(folder .. "/broken.jsonl")
  local wide <close> = assert(io.open(folder .. "/wide.txt", "wb"))
  wide:write("\xFF\xFE", (weir.range(count):map(function(id) return id .. "\r\n" end):text():gsub(".", "%0\0")))
end

local function add(name, job, memory)
  jobs.list[#jobs.list + 1], jobs[name] = name, { run = job, memory = memory }
end

local function rows_of(it)
  return it.trip(weir.csv(it.input("rows.csv"), { types = TYPES }))
end

--- A job from the CSV file through some stages to JSON lines; with `spills`, a second one past `memory`.
local function through(name, stages, spills)
  local function job(it)
    return it.saved(it.trip(stages(rows_of(it), it))):write_jsonl(it.output("out.jsonl"))
  end
  add(name, job)
  if spills then
    add(name .. ", spilled", job, 30000)
  end
end

for _, name in ipairs { "rows.csv", "rows.csv.gz", "rows.csv.zip", "rows.jsonl", "rows.json", "rows.xlsx",
  "rows.parquet", "part-*.csv" } do
  add("from " .. name, function(it)
    return it.saved(it.trip(weir.read(it.input(name)))):write_jsonl(it.output("out.jsonl"))
  end)
end

add("from a file in UTF-16", function(it)
  return it.saved(it.trip(weir.lines(it.input("wide.txt"), { encoding = "UTF-16" }))):write_lines(it.output("out.txt"))
end)

add("from a CSV with a footer", function(it)
  return it.saved(it.trip(weir.csv(it.input("rows.csv"), { skip_last = 2 }))):write_csv(it.output("out.csv"))
end)

add("from a filtered Parquet file", function(it)
  local rows = weir.parquet(it.input("rows.parquet")):filter(function(row) return row.id > 700 end)
  return it.saved(it.trip(rows)):write_parquet(it.output("out.parquet"))
end)

add("from ranges and an array", function(it)
  local all = weir.concat(weir.range(1500), weir.of(0.5, 1.5), weir.range(0.1, 90, 0.1):sort_by())
  return it.saved(it.trip(all):drop(3):take(2300):enumerate()):collect()
end)

add("from each file of a glob", function(it)
  local rows = weir.files(it.input("part-*.csv")):flat_map(function(path) return weir.csv(path) end)
  return it.saved(it.trip(rows)):write_csv(it.output("out.csv"))
end)

for _, name in ipairs { "out.csv", "out.json", "out.csv.gz", "out.jsonl.zst", "out.csv.zip", "out.parquet",
  "out.xlsx" } do
  add("to " .. name, function(it)
    return it.saved(rows_of(it)):write(it.output(name))
  end)
end

for _, name in ipairs { "old.csv", "new.jsonl.gz" } do
  add("appending to " .. name, function(it)
    return it.saved(rows_of(it):select("id", "note")):write(it.output(name), { append = true })
  end)
end

for _, appends in ipairs { false, true } do
  add(appends and "appending to a file for each key" or "to a file for each key", function(it)
    local start = it.output("key-")
    local function path_of(row) return start .. row.id // 200 .. ".csv" end
    return it.saved(rows_of(it)):write_csv(path_of, { append = appends })
  end)
end

add("to all columns", function(it)
  local rows = rows_of(it):map(function(row) return { ["c" .. row.id // 500] = row.id } end)
  return it.saved(rows):write_csv(it.output("out.csv"), { columns = "all" })
end)

add("with rejects", function(it)
  local rows = it.trip(weir.jsonl(it.input("broken.jsonl"))):map(function(row)
    return row.id % 7 ~= 0 and row or error("a seventh", 0)
  end)
  return it.saved(rows:rejects(it.output("bad.jsonl"))):write_csv(it.output("out.csv"))
end)

add("to SQLite, by key", function(it)
  local path = it.output("out.db")
  local count = it.saved(rows_of(it)):write_sqlite(path, "rows", { key = "id", truncate = true })
  weir.sqlite(path, "SELECT * FROM rows ORDER BY id"):write_csv(it.output("out.csv"))
  return count
end)

add("to SQLite, with columns that come late", function(it)
  local path = it.output("out.db")
  local rows = rows_of(it):map(function(row) return { id = row.id, [("c%d"):format(row.id // 500)] = 1 } end)
  it.saved(rows):write_sqlite(path, "rows", { key = "id" })
  return weir.sqlite(path, "SELECT * FROM rows ORDER BY id"):write_csv(it.output("out.csv"))
end)

add("to a sum", function(it) return it.saved(rows_of(it)):sum("price") end)
add("to a map", function(it) return it.saved(rows_of(it)):to_map("group", "id") end)
add("to the last", function(it) return it.saved(rows_of(it)):last() end)
add("to the columns", function(it) return it.saved(rows_of(it)):columns() end)

add("to a table that shares its parts", function(it)
  return it.saved(rows_of(it)):reduce(function(state, row)
    state.lists[row.id % 3 + 1] = state.lists[row.id % 3 + 1] or {}
    state.latest = state.latest or state.lists[row.id % 3 + 1]
    state.latest[#state.latest + 1] = row.id
    return state
  end, { lists = {} })
end)

local AGGREGATES = {
  n = weir.count(), sum = weir.sum("price"), least = weir.min("price"), first = weir.first("note"),
  kinds = weir.count_distinct("note"), middle = weir.median("price"), spread = weir.stddev("price"),
  link = weir.correlation("id", "price"), ids = weir.list("id", { by = "note" }),
}

local FOLDS = {
  sum = weir.fold(function(sum, row) return sum + row.id end, 0),
  ids = weir.fold(function(ids, row) return { row.id, ids[1] } end, {}),
}

through("group_by", function(rows) return rows:group_by("group", AGGREGATES) end, true)
through("group_by with folds", function(rows) return rows:group_by("group", FOLDS) end, true)
through("sort_by", function(rows) return rows:sort_by("note", "group") end, true)
through("top", function(rows) return rows:top(3, { by = "price", per = "group" }) end, true)
through("distinct", function(rows) return rows:distinct { "group", "note" } end, true)
through("describe", function(rows) return rows:describe() end, true)
through("tail and sample", function(rows) return rows:tail(1500):sample(900, { seed = 1 }) end, true)
through("pivot", function(rows) return rows:pivot("group", { names = "note", value = weir.sum("id") }) end, true)
through("over", function(rows) return rows:over({ per = "group" }, AGGREGATES) end, true)
through("over a frame", function(rows) return rows:over({ per = "note", frame = 5 }, AGGREGATES) end)
through("over with folds", function(rows) return rows:over({ per = "note" }, FOLDS) end)

through("over with later rows", function(rows)
  return rows:over({ per = "group" }, { before = weir.lag("note", 2), after = weir.lead("id") })
end, true)

for _, how in ipairs { "left", "full", "anti" } do
  through(how .. " join", function(rows, it)
    local right = rows_of(it):filter(function(row) return row.id % 3 == 0 end):select("id", "at")
    return rows:join(right, { on = "group", right_on = "id", how = how, suffix = "_2" })
  end, true)
end

through("loose items into a join and a sort", function(rows, it)
  local function loose(row) return select(2, pcall(assert, { id = row.id, inner = { row.note } })) end
  local right = rows_of(it):group_by("group", { n = weir.count() })
  return rows:map(loose):join(right, { on = "id", right_on = "group", how = "right" }):sort_by("n")
end)

through("neighbours", function(rows)
  return rows:dedupe("note"):select("id", "note"):unpivot { "note" }
    :group_adjacent(function(row) return row.id // 9 end):flat_map(function(run) return run end):sliding(2):batch(7)
end)

through("scan", function(rows)
  return rows:scan(function(sum, row) return sum + row.id end, 0):drop_while(function(sum) return sum < 99 end)
end)

through("sliding windows", function(rows)
  return rows:group_by_time("note", { time = "at", size = 300, every = 100, lateness = 20 }, AGGREGATES)
    :on_error("skip")
end)

through("sessions", function(rows)
  return rows:group_by_time("note", { time = "at", gap = 40, lateness = 100, idle = 60000 }, FOLDS)
end)

return jobs
