local cluster = require "spec.postgres.cluster"
local database = require "spec.postgres.database"
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local json, query, value = database.json, database.query, database.value
local mentions, raises = support.mentions, support.raises

local function failure(code, stream)
  return raises(code, stream.collect, stream)
end

describe("weir.postgres", function()
  before_each(database.empty)

  it("gives each type as Parquet's is given", function()
    database.run("create type mood as enum ('ok', 'so so')", "create domain counts as integer[]")
    local cases = {
      ["true"] = true, ["(-32768)::int2"] = -32768, ["(-9223372036854775808)::int8"] = math.mininteger, ["7::oid"] = 7,
      ["0.1::float4"] = 0.1, ["0.1::float8 + 0.2::float8"] = 0.1 + 0.2, ["3::float8"] = 3.0,
      ["5e-324::float8"] = 5e-324, ["'-Infinity'::float8"] = -math.huge, ["'Infinity'::numeric"] = math.huge,
      ["19.50::numeric(8, 2)"] = 19.5, ["12::numeric(8)"] = 12, ["12::numeric"] = 12, ["-0.125"] = -0.125,
      ["''"] = "", ["'Größe'::varchar"] = "Größe", ["null::int"] = weir.null, ["'\\x00ff'::bytea"] = "\0\255",
      ["date '0001-02-03'"] = "0001-02-03", ["time '14:30'"] = "14:30:00", ["time '14:30:00.25'"] = "14:30:00.250",
      ["timestamp '1970-01-01 00:00:01.5'"] = 1500, ["timestamptz '1969-12-31 23:59:59.999750Z'"] = -0.25,
      ["timestamptz '1880-01-01 00:00Z'"] = -2840140800000, ["interval '1 day'"] = "1 day", ["'ok'::mood"] = "ok",
      ["'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11'::uuid"] = "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    }
    local odd = " options='-c TimeZone=America/St_Johns -c DateStyle=German -c bytea_output=escape"
      .. " -c extra_float_digits=-5' client_encoding=LATIN1"
    for sql, expected in pairs(cases) do
      local row = weir.postgres(database.conninfo() .. odd, ("select %s as x"):format(sql)):first()
      assert.equal(support.exact(expected), support.exact(row.x), sql)
    end
    assert.equal('{"x":["{1,2}","{3}"]}', json("select array['{1,2}'::counts, '{3}'::counts] x"))
    local nan = value("select 'NaN'::numeric")
    assert.is_true(nan ~= nan)
    assert.equal(
      '{"j":{"b":[1,2.5,null],"a":{}},"s":"x","e":[],"m":[[1,null],[3,4]],"t":["","NULL","a,\\"b\\"\\\\}"],'
        .. '"u":["so so"],"d":[5],"js":[{"k":1}],"ts":[1000]}',
      json([[select '{"b":[1,2.5,null],"a":{}}'::json j, '"x"'::jsonb s, '{}'::int[] e, '{{1,NULL},{3,4}}'::int[] m,
        array['', 'NULL', 'a,"b"\}'] t, array['so so'::mood] u, '{5}'::counts d, array['{"k":1}'::jsonb] js,
        array[to_timestamp(1)] ts]])
    )
  end)

  it("gives the same rows however the statement is spelled", function()
    local texts = { "", "\\N", "\\.", "\\", "N", "a\tb\\t\n\r\b\f\v\1", weir.null, ("Größe\\"):rep(20000) }
    database.run("create table t (n serial, a text, b text)")
    query("insert into t (a, b) select x, x from unnest($1::text[]) x", { texts }):count()
    for sql, params in pairs {
      ["select a, b from t order by n"] = {}, ["-- all\n(SELECT a, b from t order by n) -- rows"] = {},
      ["with u as (table t) select a, b from u order by n ;\n"] = {}, ["select a, b from t order by n; -- end"] = {},
      ["/* all */ select a, b from t order by n"] = {}, ["select a, b from t where n > $1 order by n"] = { 0 },
    } do
      assert.same(texts, query(sql, params):map(function(r) return r.a == r.b and r.b end):collect(), sql)
    end
    assert.equal("UTF8", value("show client_encoding"))
  end)

  it("makes a bad row of a value that would change, and reads it by `types`", function()
    for sql, text in pairs {
      ["1 / 3.0"] = "0.33333333333333333333", ["1e19::numeric"] = "10000000000000000000",
      ["1e50::numeric"] = "1" .. ("0"):rep(50), ["date 'infinity'"] = "infinity",
      ["date '0044-03-15 BC'"] = "0044-03-15 BC", ["timestamp '12000-01-01'"] = "12000-01-01 00:00:00",
      ["'[1e999]'::json"] = "[1e999]",
    } do
      local err = failure("data", query(("select %s as x"):format(sql)))
      mentions(err, "postgres:1: column x", '"text"')
      assert.equal(text, value(("select %s as x"):format(sql), nil, { types = { x = "text" } }))
    end
    mentions(failure("data", query("select '[0:1]={1,2}'::int[]")), "[:]")
    local rows = query("select n, case when n % 1000 = 0 then 1 / 3.0 else n end as x from generate_series(1, 3000) n")
    local lines = {}
    assert.equal(2997, rows:on_error(function(err) lines[#lines + 1] = err.line .. "=" .. err.item.n end):count())
    assert.same({ "1000=1000", "2000=2000", "3000=3000" }, lines)
  end)

  it("takes `types` and `zone`", function()
    local types = { a = "scaled:2", B = "integer", c = "timestamp:ns", d = "scaled:1", e = "blob" }
    local sql = "select 19.5 a, '007' b, to_timestamp(1) c, array[1.5] d, 'x'::bytea e, timestamp '1970-01-01 01:00' f"
    assert.equal('{"a":1950,"b":7,"c":1000000000,"d":[15],"e":"x","f":0}',
      json(sql, nil, { types = types, zone = "+01:00" }))
    mentions(failure("usage", query("select 1 as total", nil, { types = { totl = "text" } })), '"total"')
  end)

  it("knows its columns and their types without a row", function()
    local folder <close> = support.folder()
    query("select 1 a, 2 a where false"):write_csv(folder:file("a.csv"))
    assert.equal("a,a_2\n", support.read(folder:file("a.csv")))
    local rows = query([[select to_timestamp(1) t, 1.50::numeric(6, 2) d, 0.1::float4 f, '{"a":1}'::json j,
      '{{1}}'::int[] m, gen_random_uuid() is null b, n from (values (1), (2.5)) v (n)]])
    rows:write_parquet(folder:file("a.parquet"))
    local back = weir.parquet(folder:file("a.parquet"), { types = { t = "text", d = "text" } }):first()
    assert.equal('{"t":"1970-01-01T00:00:01Z","d":"1.50","f":0.1,"j":{"a":1},"m":[[1]],"b":false,"n":1.0}',
      weir.to_json(back))
  end)

  it("binds parameters as the types that the statement gives them", function()
    local text = "'; drop table t; -- \\ \t"
    local sql = [[select $1::text a, $2::int b, $3::bytea c, $4::text[] d, $5::jsonb e, $6::timestamptz f, $7::bool g,
      $8::float8 h, 2 = any($9) i]]
    local params = { text, weir.null, "\0\255", { text, weir.null }, { k = 1 }, 1500.25, false, 0.1, { 1, 2 } }
    local row = query(sql, params):first()
    assert.same({ a = text, b = weir.null, c = "\0\255", d = { text, weir.null }, e = { k = 1 }, f = 1500.25, g = false,
      h = 0.1, i = true }, row)
    mentions(failure("usage", query("select $1::int")), "$1 has no value")
    mentions(failure("usage", query("select 1", { 1 })), "no parameter $1")
    mentions(failure("data", query("select $1::text", { "a\0b" })), "parameter $1", "NUL")
  end)

  it("raises `database` with the server's code, after the rows before", function()
    local err = failure("database", query("select * from nowhere"))
    assert.same({ "42P01", 'postgres: relation "nowhere" does not exist' }, { err.sqlstate, tostring(err) })
    local count = 0
    local rows = query("select 1 / (3 - n) from generate_series(1, 5) n")
    err = failure("database", rows:tap(function() count = count + 1 end))
    assert.same({ "22012", 2 }, { err.sqlstate, count })
    assert.equal("42601", failure("database", query("select 1; select 2")).sqlstate)
    failure("usage", query(" "))
    failure("usage", query("copy (select 1) to stdout"))
    raises("usage", query, "select 1 \0")
  end)

  it("streams, and cancels the query at an early stop", function()
    assert.equal(5000 * 5001 // 2, query("select generate_series(1, 5000) n"):sum("n"))
    assert.equal(3, query("select generate_series(1, 1e15::int8)"):take(3):count())
    assert.equal(3, query("select generate_series(1, $1::int8)", { 1 << 50 }):take(3):count())
    local sleeper = "select repeat('x', 9000), pg_sleep(n / 3 * 100) from generate_series(1, 3) n"
    assert.equal(9000, #query(sleeper):first()["repeat"])
    database.await_sessions(0)
  end)

  it("lets other tasks run, and can be cancelled", function()
    weir.run(function()
      local task = weir.spawn(value, "select pg_sleep(100)")
      database.await_sessions(1, "wait_event = 'PgSleep'")
      task:cancel()
      raises("cancelled", task.await, task)
    end)
    database.await_sessions(0)
    local doubled = weir.range(20):map_concurrent(function(n) return value("select 2 * $1::int", { n }) end)
    assert.equal(420, doubled:sum())
  end)

  it("commits what changes rows when its run ends or stops, and not when that fails", function()
    database.run("create table t (n int)")
    local insert = query("insert into t select generate_series(1, 20000) returning n")
    assert.equal(1, insert:first().n)
    failure("callback", insert:map(function() error("no") end))
    assert.equal(20000, value("select count(*) from t"))
    local long = "with d as (delete from t where n > 5) select generate_series(1, 50000) n"
    assert.equal(1, query(long):first().n)
    assert.equal(5, value("select count(*) from t"))
    database.run("vacuum t")
  end)

  it("raises when the connection is lost", function()
    for last, params in pairs { ["1e15"] = {}, ["$1"] = { 1 << 50 } } do
      local cursor <close> = query(("select generate_series(1, %s::int8)"):format(last), params):open()
      cursor:await()
      database.run([[select pg_terminate_backend(pid) from pg_stat_activity
        where application_name = 'weir' and pid <> pg_backend_pid()]])
      local err = raises("database", function()
        while cursor:await() do end
      end)
      assert.truthy(err.sqlstate == "57P01" or err.sqlstate == "08006")
    end
  end)

  it("gives up on a server that never answers, when it is cancelled", function()
    local folder <close> = support.folder()
    local silent = uv.new_pipe()
    assert(silent:bind(folder:file(".s.PGSQL.5432")))
    assert(silent:listen(1, function() end))
    failure("timeout", weir.postgres(("host=%s port=5432 user=x"):format(folder.path), "select 1"):timeout(20))
    silent:close()
    uv.run("nowait")
  end)

  it("shows no password, and prints no notice", function()
    local shared = cluster.shared()
    local user, host = shared.password_user, shared.folder:gsub("/", "%%2F")
    database.run("drop role if exists " .. user, ("create role %s login password 'sesame'"):format(user))
    local function url(password, more)
      return ("postgresql://%s:%s@%s:5432/postgres%s"):format(user, password, host, more or "")
    end
    local rows = weir.postgres(url("sesame"), "select 1 as n")
    assert.equal(1, rows:first().n)
    local shown = { support.printed(function() rows:explain() end), rows:explain(), weir.to_json(weir.stats()) }
    for conninfo, code in pairs {
      [url("sesame2")] = "database", [url("open@sesame")] = "usage", [url("sesame/x")] = "usage",
      [url("sesame%zz")] = "usage", [url("sesame", "?nonsense=1")] = "usage",
      [("host=%s/none password=sesame"):format(shared.folder)] = "database",
      [("host=%s user= password=sesame"):format(shared.folder)] = "usage",
      [("host=%s;user=a;password=sesame"):format(shared.folder)] = "usage",
      [("host=%s dbname=%s"):format(shared.folder, url("sesame"))] = "usage",
      [url("password=sesame")] = "database",
      [("host=%s password=open sesame"):format(shared.folder)] = "usage",
    } do
      shown[#shown + 1] = raises(code, function() weir.postgres(conninfo, "select 1"):first() end).message
      shown[#shown + 1] = raises(code, function() weir.of({ n = 1 }):write_postgres(conninfo, "t") end).message
    end
    shown[#shown + 1] = raises("usage", weir.postgres, "", "select 1", "password=sesame host=h").message
    assert.is_nil(table.concat(shown):find("sesame"))
    local code = ("weir.postgres(%q, 'drop table if exists t'):count()"):format(database.conninfo())
    assert.equal("", support.shell(support.lua_command(code)))
  end)

  it("is not loaded before its first use", function()
    local code = 'print(package.loaded["weir.postgres_core"], package.loaded["weir.postgres.query"])'
    assert.equal("nil\tnil\n", support.shell(support.lua_command(code)))
  end)
end)
