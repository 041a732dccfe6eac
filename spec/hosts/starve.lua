-- For starve.c. A job returns its `run`, and a `check` of the outcome, which raises if that is unsound.
local weir = require "weir"

weir.configure { threads = 1, log = { error = function() end } }

local function expect(expected, returned, outcome)
  local text = tostring(outcome)
  assert(returned and outcome == expected or not returned and (text:find("memory") or text:find("hook")), text)
end

-- A job of tasks. However it ends, a shutdown leaves none, and then the job works.
local function of_tasks(work, expected)
  local function run()
    return weir.run(work, { clock = "virtual" })
  end
  return run, function(...)
    expect(expected, ...)
    assert(weir.shutdown() and not weir.poll(), "a task is left")
    assert(run() == expected)
  end
end

local jobs = {}

function jobs.file()
  local path = os.tmpname()
  local input, output = path .. ".csv.gz", path .. ".jsonl"
  weir.of("id,name,price", "1,ada,1.5", '2,"b,b",2', "3,ada,4"):write_lines(input)
  weir.of("old"):write_lines(output)
  local function run()
    weir.read(input)
      :filter(function(r) return r.price > 1 end)
      :map(function(r) r.name = r.name:upper(); return r end)
      :join(weir.jsonl(weir.of('{"name":"ADA","tags":[1]}')), { on = "name", how = "left" })
      :distinct()
      :group_by("name", { total = weir.sum("price") })
      :sort_by("name")
      :write(output)
  end
  return run, function(returned, outcome)
    local written = table.concat(weir.lines(output):collect())
    assert(os.remove(path) and os.remove(input) and os.remove(output))
    expect(nil, returned, outcome)
    local whole = '{"name":"ADA","total":5.5}{"name":"B,B","total":2.0}'
    assert(written == whole or written == "old" and not returned, written)
  end
end

function jobs.workbook()
  local path = os.tmpname()
  local book, packed = path .. ".xlsx", path .. ".csv.zip"
  local function run()
    weir.of({ a = "x", t = 0 }, { a = 2 }):write_xlsx(book, { types = { t = "timestamp" } })
    weir.xlsx({ book, book }, { types = { a = "text" } }):write(packed)
    return table.concat(weir.lines(packed):collect(), " ")
  end
  return run, function(...)
    assert(os.remove(path))
    os.remove(book)
    os.remove(packed)
    expect("a,t x,0 2, x,0 2,", ...)
  end
end

function jobs.parquet()
  local path = os.tmpname()
  local function run()
    weir.of({ a = "x", n = { 1, 2 } }, { a = "y", r = { b = 0.5 } }):write_parquet(path, { compression = "none" })
    return table.concat(weir.parquet(path):filter(function(r) return r.a ~= "z" end):encode("jsonl"):collect())
  end
  return run, function(...)
    assert(os.remove(path))
    expect('{"a":"x","n":[1,2],"r":null}\n{"a":"y","n":null,"r":{"b":0.5}}\n', ...)
  end
end

function jobs.encode()
  local options = { types = { t = "timestamp", p = "scaled:2" }, zone = "Europe/Berlin", columns = "all" }
  local function run()
    local text = '{"x":["\\n"],"rows":[{"t":0},{"p":150}]}'
    return table.concat(weir.json(weir.of(text), { at = "rows", file = "f" }):encode("csv", options):collect())
  end
  return run, function(...) expect("t,f,p\n1970-01-01T01:00:00+01:00,,\n,,1.50\n", ...) end
end

function jobs.spill()
  weir.configure { memory = 1 }
  local rows = weir.range(40):map(function(n) return { k = n % 30, n = n } end)
  local measures = { all = weir.list("n"), kinds = weir.count_distinct("n"), median = weir.median("n") }
  local function run()
    return weir.concat(rows:take(2), rows)
      :group_by("k", measures)
      :join(rows:distinct("k"), { on = "k", how = "full" })
      :top(1, { by = "n", per = "k" })
      :sum("n")
  end
  return run, function(...) expect(465, ...) end
end

-- The stages that relate rows to each other, in memory or on disk.
local function of_windows(memory)
  weir.configure { memory = memory }
  local rows = weir.range(6):map(function(n) return { k = n % 2, n = n, ["a.text"] = ("long text " .. n):rep(2) } end)
  local sliding = { low = weir.min("a.text"), middle = weir.median("n"), following = weir.lead("n") }
  local function run()
    return rows:over({ per = "k", frame = 2 }, sliding)
      :over({ per = "n", frame = "all" }, { place = weir.rank("n"), all = weir.list("middle") })
      :join(rows:select("k", "n"), { on = "k", asof = "n", suffix = "_right" })
      :tail(5)
      :sample(5)
      :pivot("k", { names = "n_right", value = weir.first("all") })
      :sum(function(r) return r.k == 0 and r["6"][1] or r["5"][1] end)
  end
  return run, function(...) expect(9, ...) end
end

function jobs.windows()
  return of_windows(1 << 30)
end

function jobs.spilled_windows()
  return of_windows(1)
end

function jobs.nested()
  local text = '{"a.list":["1","2"],"a.x":3,"y":4}'
  local function total(rows)
    return rows:unflatten():explode("a.list"):cast { ["a.list"] = "integer" }:unpivot { "y" }:sum("a.list")
  end
  local function run()
    return total(weir.jsonl(weir.of(text))) + total(weir.of(weir.from_json(text)))
  end
  return run, function(...) expect(6, ...) end
end

function jobs.pipe()
  local function run()
    return weir.range(5):through(weir.pipe(function(p)
      for n in p.await, p do
        p:yield(n .. "!")
      end
    end)):batch(2):map(table.concat):reduce(function(all, text) return all .. text end, "")
  end
  return run, function(...) expect("1!2!3!4!5!", ...) end
end

function jobs.pool()
  local function work()
    local pool, tasks, total = weir.pool { limit = 2 }, {}, 0
    for n = 1, 4 do
      tasks[n] = pool:submit(function()
        weir.sleep(n)
        return n
      end)
    end
    for _, task in ipairs(tasks) do
      total = total + task:await()
    end
    return total
  end
  return of_tasks(work, 10)
end

function jobs.queues()
  local function slowly(n)
    return weir.timeout(9, function() weir.sleep(n); return n end)
  end
  return of_tasks(function()
    local numbers = weir.merge(weir.range(3):map_concurrent(slowly, { limit = 2 }), weir.of(4)):timeout(99):buffer(1)
    return numbers:fork { sum = numbers.sum, first = numbers.first }.sum
  end, 10)
end

function jobs.flow()
  local flow = weir.flow()
  local orders, people = flow:inlet { key = "id" }, flow:inlet()
  local totals = orders:map(function(r) return { name = r.name, n = r.n * 2 } end)
    :join(people:distinct(), { on = "name" })
    :group_by("team", { total = weir.sum("n"), most = weir.max("n") })
  local views = { totals:top(2, { by = "total" }):view(), orders:view() }
  local function state()
    return weir.to_json(views[1]:rows()) .. views[2]:count()
  end
  people:insert { name = "ada", team = "a" }
  orders:upsert { id = 1, name = "ada", n = 1 }
  local before = state()
  local function change()
    people:insert { name = "bob", team = "b" }
    for id = 1, 20 do
      orders:upsert { id = id, name = id % 2 == 0 and "ada" or "bob", n = id }
    end
  end
  return function() flow:transaction(change) end, function(returned, outcome)
    expect(nil, returned, outcome)
    if not returned then
      assert(state() == before, state())
      flow:transaction(change)
    end
    assert(state() == '[{"team":"a","most":40,"total":220},{"team":"b","most":38,"total":200}]20', state())
  end
end

function jobs.views()
  local links = weir.flow():inlet { key = "id" }
  links:load { { id = 1, to = 2 }, { id = 2, to = 3 } }
  local paths = links:iterate(function(known)
    local function combine(a, b) return { id = a.id, to = b.to } end
    return known:join(links, { on = "to", right_on = "id", combine = combine })
  end)
  local view = paths:view { by = "id", order = weir.desc("to") }
  local sizes = paths:group_by("id", { n = weir.count() }):view()
  local function work()
    view:subscribe(function() end, 7)()
    links:update(3, function() return { id = 3, to = 4 } end)
    return #sizes:why { id = 1, n = 3 } .. weir.to_json(view:slice(1, 2, 1)) .. #view:rows()
  end
  return work, function(returned, outcome)
    local expected = '3[{"id":1,"to":4},{"id":1,"to":3}]6'
    expect(expected, returned, outcome)
    assert(view:count() == 3 or view:count() == 6)
    assert(work() == expected)
  end
end

return jobs[...]()
