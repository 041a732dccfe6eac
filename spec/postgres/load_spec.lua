local database = require "spec.postgres.database"
local support = require "spec.support"
local weir = require "weir"

local json, mentions, null, raises, value = database.json, support.mentions, weir.null, support.raises, database.value

local function write(rows, options, name)
  return weir.from(rows):write_postgres(database.conninfo(), name or "t", options)
end

local function declared()
  return value([[select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' order by attnum)
    from pg_attribute where attrelid = 't'::regclass and attnum > 0]])
end

local function numbered(first, last)
  return weir.range(first, last):map(function(n) return { n = n } end)
end

describe("write_postgres", function()
  before_each(database.empty)

  it("makes a table by the first values that are not null, which gains the columns of later rows", function()
    local rows = weir.jsonl(weir.of('{"z":1,"late":null,"never":null,"f":1.5}\n{"z":2.0,"late":true,"f":2}\n'
      .. '{"s":"","j":{"a":[1]},"Z":3}\n'))
    assert.equal(3, write(rows))
    assert.equal("z bigint, late boolean, never text, f double precision, s text, j jsonb", declared())
    assert.equal('{"z":1,"late":null,"f":1.5,"s":null,"j":null}\n{"z":2,"late":true,"f":2.0,"s":null,"j":null}\n'
      .. '{"z":3,"late":null,"f":null,"s":"","j":{"a":[1]}}', json("select z, late, f, s, j from t order by z"))
  end)

  it("writes only its `columns`, in their order", function()
    assert.equal(2, write({ { a = 1, b = "x", secret = print }, { a = 2 } }, { columns = { "b", "a" }, key = "a" }))
    assert.equal("b text, a bigint", declared())
    local read = weir.csv(weir.of("A,secret,b\n2,s,y\n"), { types = { A = "integer" } })
    write(read, { columns = { "a", "b" }, key = "a" })
    write({ { 3, "z" } }, { columns = { "a", "b" } })
    assert.equal('{"b":"x","a":1}\n{"b":"y","a":2}\n{"b":"z","a":3}', json("select * from t order by a"))
    mentions(raises("usage", write, {}, { columns = { "b" }, key = "a" }), '"a"', "not among the columns")
  end)

  it("commits at each save of a checkpoint, and truncates only once", function()
    local folder <close> = support.folder()
    local function load_until(last)
      local trip = require("spec.checkpoint.driver").countdown(last, error)
      local rows = numbered(1, 3000):tap(function() trip() end):checkpoint(folder:file("job"))
      return pcall(rows.write_postgres, rows, database.conninfo(), "t", { truncate = true })
    end
    write { { n = 0 } }
    assert.is_false((load_until(1200)))
    assert.equal(1199, value("select count(*) from t"))
    assert.same({ true, 3000 }, { load_until() })
    assert.equal(3000 * 3001 // 2, value("select sum(n)::bigint from t"))
  end)

  it("still adds columns, and chooses their types, once it has resumed", function()
    local folder <close> = support.folder()
    local function load_until(last)
      local trip = require("spec.checkpoint.driver").countdown(last, error)
      local rows = weir.of({ n = 1, s = "x", open = weir.null }, { n = 2 }, { n = 3, s = "y", open = 5, late = true })
      rows = rows:tap(function() trip() end):checkpoint(folder:file("job"))
      return pcall(rows.write_postgres, rows, database.conninfo(), "t", { key = "n" })
    end
    assert.is_false((load_until(3)))
    assert.same({ true, 3 }, { load_until() })
    assert.equal('{"s":"x","open":null,"late":null}\n{"s":"y","open":5,"late":true}',
      json("select s, open, late from t where n <> 2 order by n"))
  end)

  it("makes columns by `types`, and stores what they read back", function()
    local types = { a = "scaled:2", b = "blob", d = "date:%d.%m.%Y", i = "integer", n = "number", s = "text",
      t = "timestamp" }
    write({ { a = -1950, b = "\0\255\\", d = "2026-02-01", i = "7", n = 1, s = 5, t = 1500.25 } }, { types = types })
    assert.equal("a numeric(19,2), b bytea, d date, i bigint, n double precision, s text, t timestamp with time zone",
      declared())
    assert.same({ a = -19.5, b = "\0\255\\", d = "2026-02-01", i = 7, n = 1.0, s = "5", t = 1500.25 },
      database.query("select * from t"):first())
    local logged <close> = support.logged()
    write({ { i = 1 } }, { types = { other = "text" } })
    mentions(logged[1], 'no row has the field "other"')
  end)

  it("makes a table for no rows, if their columns are known", function()
    assert.equal(0, write({}))
    assert.equal(null, value("select to_regclass('t')::text"))
    write(weir.csv(weir.of("a,b\n")), { types = { b = "integer" }, key = "a" })
    assert.equal("a text, b bigint", declared())
  end)

  it("keeps text and names as they are", function()
    database.run('create schema "s.1"')
    local texts = { "", "\\N", "\\.", "a\tb\nc\r\\", "'); drop table t; --", "NULL", "Größe 😀", ("long "):rep(100000) }
    local name, column = { "s.1", 't"; --' }, 'a "b" @#?& %s'
    for _, key in ipairs { false, "n" } do
      write(weir.range(#texts):map(function(n) return { n = n, [column] = texts[n] } end), { key = key or nil }, name)
      local stored = database.query('select * from "s.1"."t""; --" order by n')
      assert.same(texts, stored:map(function(r) return r[column] end):collect())
      database.run('drop table "s.1"."t""; --"')
    end
    database.run('drop schema "s.1"')
    raises("usage", write, { { n = 1 } }, nil, ("x"):rep(64))
    raises("usage", write, { { [("x"):rep(64)] = 1 } })
    raises("usage", write, { { n = 1 } }, nil, { "public" })
  end)

  it("writes back whatever a query gives", function()
    database.run("create type mood as enum ('ok')", [[create table source as select 1::int2 i, 1.50::numeric(5, 2) d,
      'NaN'::float8 nan, '-Infinity'::float4 inf, date '2026-01-02' as day, time '01:02:03.000004' clock,
      timestamp '2026-01-02 03:04:05.678901' wall, now() moment, gen_random_uuid() u, '{"a": [1, "\t"]}'::jsonb j,
      '{{1,NULL},{3,4}}'::int[] m, array['', 'NULL', E'"\\\t{'] texts, '{}'::text[] nothing, array['\x00'::bytea] blobs,
      array[now()] moments, array['[1]'::jsonb] js, array['ok'::mood] moods, interval '1 day' span, false b]],
      "create table t (like source)")
    for _, zone in ipairs { "UTC", "Asia/Kolkata" } do
      write(database.query("select * from source", nil, { zone = zone }), { truncate = true, zone = zone })
      assert.equal(value("select source::text from source"), value("select t::text from t"))
    end
  end)

  it("fits untyped text to the columns of an existing table, in any letter case", function()
    database.run("create table t (id int, day date, note text, j json)")
    write(weir.csv(weir.of('ID,Day,Note,j\n1,25.12.2026,,"[1]"\n,,x,\n')))
    assert.equal('{"id":1,"day":"2026-12-25","note":"","j":[1]}\n{"id":null,"day":null,"note":"x","j":null}',
      json("table t"))
    mentions(raises("usage", write, { { day = "01/02/2026" } }), "column day")
    mentions(raises("usage", write, { { nots = "" } }), 'did you mean "note"')
    mentions(raises("data", write, { { id = 1 }, { id = 1, ID = 2 } }), "the same column")
  end)

  it("gives the server no date or time that it could misread", function()
    database.run("create table t (day date, start timestamptz)")
    local types = { day = "date:%d/%m/%Y", start = "date" }
    write({ { day = "2026-02-01", start = "1970-01-02" } }, { types = types, zone = "+01:00" })
    assert.equal('{"day":"2026-02-01","start":82800000}', json("table t"))
  end)

  it("takes no number for a time of day or an interval", function()
    database.run("create table t (a time, b timetz, c interval, d interval[])")
    for _, row in ipairs { { a = 1500 }, { b = 1500 }, { c = 1.5 }, { d = { 1500 } } } do
      mentions(raises("data", write, { row }), "no unit")
    end
    mentions(raises("data", value, "select now() - $1::interval", { 1500 }), "no unit")
    write { { a = "15:00", c = "1500 ms" } }
    assert.equal('{"a":"15:00:00","c":"00:00:01.5"}', json("select a, c from t"))
  end)

  it("copies any JSON exactly if it is read as text", function()
    database.run("create table t (j jsonb)")
    local source = [[select unnest(array['"123"', '""', 'null', null, '0.10000000000000000001']::jsonb[]) j]]
    write(database.query(source, nil, { types = { j = "text" } }))
    assert.equal(json(("select j::text from (%s) s"):format(source)), json("select j::text from t"))
  end)

  it("refuses a value that would change, with its place", function()
    for message, rows in pairs {
      ["2.5 does not fit among integers, as the column's first value was"] = '{"x":1}\n{"x":2.5}',
      ["5 does not fit among text"] = '{"x":"a"}\n{"x":5}',
      ['"1" does not fit among booleans'] = '{"x":true}\n{"x":"1"}',
      ["9007199254740993 does not fit among floats"] = '{"x":0.5}\n{"x":9007199254740993}',
      ["use flatten"] = '{"x":1}\n{"x":[1]}',
      ["has a NUL byte"] = '{"x":"a"}\n{"x":"\\u0000"}',
    } do
      local folder <close> = support.folder()
      local err = raises("data", write, weir.jsonl(folder:file("a.jsonl", rows)))
      mentions(err, message)
      assert.same({ 2, "x" }, { err.line, err.column })
    end
    mentions(raises("data", write, { { x = "\255" } }), '"blob"')
    mentions(raises("data", write, { { x = 1001 } }, { types = { x = "timestamp:ns" } }), "microsecond")
    mentions(raises("data", write, { { x = 1 }, 5 }), "5 is not a row")
    mentions(raises("data", write, { { x = 1 }, { 5 } }), "need names")
    mentions(raises("data", write, { { x = 1 }, {} }), "no columns")
    mentions(raises("data", write, { { x = 1 } }, { key = "id" }), "column id: the key is missing")
    assert.equal(null, value("select to_regclass('t')::text"))
  end)

  it("says which row the server refused", function()
    database.run("create table t (id int primary key, n int check (n > 0))")
    for _, key in ipairs { false, "id" } do
      local rows = { { id = 1 }, { id = 2, n = 1 }, { id = 3, n = "x" } }
      local err = raises("database", write, rows, { key = key or nil })
      mentions(err, "write_postgres: row 3, column n: invalid input")
      assert.equal("22P02", err.sqlstate)
      assert.equal("23514", raises("database", write, { { id = 1, n = 0 } }, { key = key or nil }).sqlstate)
    end
    assert.equal("42P10", raises("database", write, { { n = 1 } }, { key = "n" }).sqlstate)
    assert.equal(0, value("select count(*) from t"))
  end)

  it("gives absent columns their defaults, and null ones null", function()
    database.run("create table t (id int generated always as identity, a text default 'a?', b int default 2)")
    write({ { id = 9, a = "x", b = 1 }, { a = null }, { b = null } })
    assert.equal('{"id":9,"a":"x","b":1}\n{"id":1,"a":null,"b":2}\n{"id":2,"a":"a?","b":null}', json("table t"))
  end)

  it("updates by key as one row after another would", function()
    database.run("create table t (k int, l text, a int not null default -1, b int, c int default -3, unique (k, l))")
    local model = {}
    math.randomseed(21)
    for round = 1, 12 do
      local rows = {}
      local repeats_keys = round % 5 < 3
      for i = 1, math.random(200) do
        local row = { k = repeats_keys and math.random(10 * round) or i, l = math.random(2) == 1 and "x" or "y" }
        for column in ("abc"):gmatch(".") do
          row[column] = math.random(3) <= round % 4 and (column ~= "a" and math.random(5) == 1 and null or i) or nil
        end
        local key = row.k .. row.l
        rows[i], model[key] = row, model[key] or { a = -1, b = null, c = -3 }
        for column, cell in pairs(row) do
          model[key][column] = cell
        end
      end
      assert.equal(#rows, write(rows, { key = { "k", "l" }, commit_every = round % 3 == 0 and 70 or nil }))
      local stored = {}
      database.query("table t"):each(function(row) stored[row.k .. row.l] = row end)
      assert.same(model, stored)
    end
  end)

  it("updates with a row that lacks a column which needs a value", function()
    database.run("create domain needed as text not null", "create domain label as needed",
      "create table t (id int primary key, name label, n int)")
    write({ { id = 1, name = "a" }, { id = 1, n = 1 } }, { key = "id" })
    database.run("drop table t", "create table t (id int primary key, name text not null, n int)")
    write({ { id = 1, name = "a" }, { id = 1, n = 1 } }, { key = "id" })
    write({ { id = 1, n = 2 } }, { key = "id" })
    assert.equal('{"id":1,"name":"a","n":2}', json("table t"))
  end)

  it("leaves the table as it was when it fails, or as of the last commit", function()
    write(numbered(1, 3))
    local failing = numbered(11, 30000):tap(function(r) return r.n == 25011 and error("no") end)
    raises("callback", write, failing, { truncate = true })
    assert.equal(3, value("select count(*) from t"))
    raises("callback", write, failing, { truncate = true, commit_every = 10000 })
    assert.equal('{"min":11,"count":20000}', json("select min(n), count(*) from t"))
    write({}, { truncate = true })
    assert.equal(0, value("select count(*) from t"))
  end)

  it("commits as soon as `commit_every` rows have come", function()
    write(numbered(0, 0))
    local seen = {}
    write(numbered(1, 5):tap(function(r) seen[r.n] = value("select count(*) from t") end), { commit_every = 2 })
    assert.same({ 1, 1, 3, 3, 5 }, seen)
  end)

  it("copies a table onto itself", function()
    write(numbered(1, 30000))
    local doubled = database.query("table t"):map(function(r) r.n = 2 * r.n; return r end)
    assert.equal(30000, write(doubled, { truncate = true }))
    assert.equal(30000 * 30001, value("select sum(n) from t"))
  end)

  it("hears of a bad row before an endless stream ends", function()
    database.run("create table t (n int, padding text)")
    local padding = ("x"):rep(100000)
    raises("database", write, weir.range(math.maxinteger):map(function() return { n = "x", padding = padding } end))
  end)

  it("raises when the connection is lost", function()
    write(numbered(1, 1))
    local rows = numbered(1, 50000):tap(function(r) return r.n == 20000 and database.end_other_sessions() end)
    raises("database", write, rows)
    assert.equal(1, value("select count(*) from t"))
  end)

  it("waits for a lock as a task does, and can be cancelled there", function()
    write(numbered(1, 1), { key = "n" })
    weir.run(function()
      local holder = weir.spawn(database.run, "do 'begin lock t; perform pg_sleep(100); end'")
      database.await_sessions(1, "wait_event = 'PgSleep'")
      local writer = weir.spawn(write, numbered(2, 2))
      database.await_sessions(1, "wait_event_type = 'Lock'")
      writer:cancel()
      database.await_sessions(1)
      holder:cancel()
    end)
    assert.equal(1, value("select count(*) from t"))
  end)
end)
