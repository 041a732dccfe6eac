local support = require "spec.support"
local weir = require "weir"

local as_json, mentions, raises = support.as_json, support.mentions, support.raises

describe("SQLite", function()
  local folder, path
  before_each(function()
    folder = support.folder()
    path = folder:file("a.db")
  end)
  after_each(function()
    local _ <close> = folder
  end)

  local function rows(sql, params)
    return as_json(weir.sqlite(path, sql or "select * from t", params))
  end

  local function write(items, options)
    return weir.from(items):write_sqlite(path, "t", options)
  end

  it("writes only its `columns`, in their order", function()
    write({}, { columns = { "b", "a" }, key = "a" })
    assert.equal(2, write({ { a = 1, b = "x", secret = print }, { a = 2 } }, { columns = { "a", "b" } }))
    write({ { a = 1, b = "not wanted" } }, { columns = { "a" }, key = "A" })
    write(weir.csv(weir.of("A,secret,b\n2,s,y\n")), { columns = { "a", "b" }, key = "a", types = { a = "integer" } })
    write({ { 3, "z" } }, { columns = { "a", "b" } })
    write({ { a = 4 } }, { columns = "all" })
    assert.equal('{"b":"x","a":1}\n{"b":"y","a":2}\n{"b":"z","a":3}\n{"b":null,"a":4}', rows())
    mentions(raises("usage", write, {}, { columns = { "b" }, key = "a" }), '"a"', "not among the columns")
  end)

  it("gives back every value as it was", function()
    local values = { "0042", "2.50", "", "a\0b", "\xFF\xFE", "é", math.maxinteger, math.mininteger, 2.0, 0.1 + 0.2 }
    table.move({ math.huge, weir.null, 7 }, 1, 3, #values + 1, values)
    assert.equal(#values, weir.from(values):map(function(v) return { v = v } end):write_sqlite(path, "t"))
    local back = weir.sqlite(path, "select v from t"):map(function(r) return r.v end):collect()
    assert.equal(support.exact(values), support.exact(back))
  end)

  it("keeps the order of columns, and numbers repeated names", function()
    weir.csv(weir.of("z,a\n1,2\n")):write_sqlite(path, "t")
    assert.equal('{"z":"1","a":"2","z_2":"1"}', rows("select *, z from t"))
  end)

  it("treats names and values as text, never as SQL", function()
    local name = 'x"); drop table t; -- %s @ ?'
    write { { a = 1 } }
    weir.of { [name] = "'); drop table t; --" }:write_sqlite(path, name, { key = name })
    assert.same({ "'); drop table t; --" }, weir.sqlite(path, ('select * from "%s"'):format(name:gsub('"', '""')))
      :map(function(r) return r[name] end):collect())
    assert.equal("", rows("select * from t where a = ?", { "1 or 1" }))
    assert.equal('{"a":1}', rows("select * from t where a = :a", { a = 1 }))
  end)

  it("upserts, leaving the columns that a row lacks, and truncates", function()
    write({ { id = 1, a = "x", b = 1 }, { id = 2, a = "y", b = 2 } }, { key = "id" })
    write({ { id = 2, a = "z" }, { id = 3 } }, { key = { "id" } })
    assert.equal('{"a":"x","b":1,"id":1}\n{"a":"z","b":2,"id":2}\n{"a":null,"b":null,"id":3}', rows())
    mentions(raises("data", write, { { id = weir.null } }, { key = "id" }), "column id", "null")
    mentions(raises("data", write, { { id = 1 } }), "UNIQUE")
    assert.equal(0, write({}, { truncate = true }))
    assert.equal("", rows())
  end)

  it("adds columns to a table of its own making, and to no other", function()
    write { { a = 1 }, { a = 2, c = 7 } }
    assert.equal('{"a":1,"c":null}\n{"a":2,"c":7}', rows())
    mentions(raises("usage", write, { { d = 1 } }), "no column named d")
    assert.equal(150, weir.range(150):map(function(n) return { ["c" .. n] = n } end):write_sqlite(path, "wide"))
  end)

  it("rolls back on a failure, up to the last commit", function()
    write { { n = 0 } }
    local failing = weir.range(10):map(function(n) return { n = n < 8 and n or error("no") } end)
    raises("callback", failing.write_sqlite, failing, path, "t", { truncate = true })
    assert.equal('{"n":0}', rows())
    raises("callback", failing.write_sqlite, failing, path, "t", { commit_every = 3 })
    assert.equal('{"last":6}', rows("select max(n) as last from t"))
  end)

  it("refuses what it would change, with the place", function()
    local source = weir.jsonl(folder:file("a.jsonl", '{"a":1}\n{"a":[1]}\n')):on_error("skip")
    mentions(raises("data", source.write_sqlite, source, path, "t"), "a.jsonl:2: column a:", "flatten")
    mentions(raises("data", write, { { a = 0 / 0 } }), "NaN")
    mentions(raises("data", write, { { a = 1, A = 2 } }), "cannot tell it from")
    mentions(raises("data", write, { 5 }), "not a row")
  end)

  it("names the cause of a bad query", function()
    mentions(raises("io", rows), "a.db")
    write { { a = 1 } }
    mentions(raises("usage", rows, "selec 1"), "syntax error")
    mentions(raises("usage", rows, "select 1; drop table t"), "one statement")
    mentions(raises("usage", rows, "select ?, ?", { 1 }), "parameter 2")
    mentions(raises("usage", rows, "select ?", { 1, 2 }), "no parameter 2")
    folder:file("a.db", ("not a database"):rep(100))
    mentions(raises("io", rows), "not a database")
  end)

  it("waits while another writer is at work, and gives up after a minute", function()
    support.virtually(function()
      weir.spawn(function() support.timed { 0, { n = 1 }, 500 }:write_sqlite(path, "t") end)
      weir.sleep(1)
      write { { n = 2 } }
      assert.is_true(weir.now() >= 500)
    end)
    local code = 'weir.defer(function() print("locked"); return weir.interval(1e6) end):write_sqlite(%q, "t")'
    weir.command({ "lua5.4", "-l", "weir", "-e", code:format(path) }):take(1):each(function()
      mentions(raises("io", support.virtually, function() write { { n = 3 } } end), "locked")
    end)
    assert.equal('{"n":1}\n{"n":2}', rows())
  end)

  it("reads and writes one file in one run, and lets go of it on an early stop", function()
    weir.range(100):map(function(n) return { n = n } end):write_sqlite(path, "t")
    assert.equal(100, weir.sqlite(path, "select * from t"):write_sqlite(path, "u", { commit_every = 10 }))
    assert.same({ n = 1 }, weir.sqlite(path, "select * from u"):first())
    assert.equal(1, support.virtually(function() return write { { n = 0 } } + weir.now() end))
  end)

  it("runs a statement that returns what it changes once, and stores it, while a reader holds the file", function()
    local function while_held(f)
      return support.virtually(function()
        weir.spawn(function() weir.sqlite(path, "select * from t"):take(1):each(function() weir.sleep(500) end) end)
        weir.sleep(1)
        return f()
      end)
    end
    write { { id = 1 }, { id = 2 }, { id = 3 } }
    assert.equal(3, while_held(function() return weir.sqlite(path, "delete from t returning id"):count() end))
    assert.equal("", rows())
    write { { id = 1 } }
    local inserting = weir.sqlite(path, "insert into t values (7), (8) returning id")
    assert.same({ id = 7 }, while_held(function() return inserting:first() end))
    assert.equal('{"id":1}\n{"id":7}\n{"id":8}', rows())
    raises("callback", inserting.each, inserting, function() error("no") end)
    assert.equal(3, weir.sqlite(path, "select * from t"):count())
    local cursor <close> = weir.sqlite(path, "select * from t"):open()
    cursor:await()
    mentions(raises("io", support.virtually, function() return inserting:first() end), "locked")
  end)

  it("copies many rows within one file, over the old ones", function()
    local many = weir.range(5000):map(function(n)
      return { n = n, s = ("x"):rep(1000), f = n % 2 == 0 and 0.5 or nil }
    end)
    many:write_sqlite(path, "t")
    many:write_sqlite(path, "u")
    local all = weir.sqlite(path, "select * from t")
    assert.equal(5000, all:write_sqlite(path, "u", { truncate = true }))
    assert.equal(rows(), rows("select * from u"))
    assert.equal(10000, weir.concat(all, all):write_sqlite(path, "t", { truncate = true }))
    assert.equal(5000 * 5001, all:sum("n"))
    weir.sqlite(path, "create table v (n unique)"):drain()
    assert.same({ n = 1 }, raises("data", all.write_sqlite, all:select("n"), path, "v").item)
    assert.equal("", rows("select * from v"))
  end)

  it("stores what it says it has", function()
    mentions(raises("usage", weir.of().write_sqlite, weir.of { a = 1 }, ":memory:", "t"), ":memory:")
    for n = 1, 2 do
      weir.of { id = 1, n = n }:write_sqlite(path, "excluded", { key = "id" })
    end
    assert.equal('{"id":1,"n":2}', rows("select * from excluded"))
  end)

  it("updates a row without the NOT NULL columns that it has already", function()
    folder:file("a.db", "")
    weir.sqlite(path, "create table t (id integer primary key, name not null, n)"):drain()
    write({ { id = 1, name = "Ann" }, { id = 1, n = 5 } }, { key = "id" })
    assert.equal('{"id":1,"name":"Ann","n":5}', rows())
    mentions(raises("data", write, { { id = 2, n = 5 } }, { key = "id" }), "NOT NULL")
  end)

  it("keeps booleans and blobs, given types", function()
    local options = { types = { paid = "boolean", data = "blob" } }
    local items = { { paid = false, data = "text" }, { paid = true, data = "" }, { paid = weir.null, data = "\0" } }
    write(items, options)
    assert.same(items, weir.sqlite(path, "select * from t", nil, options):collect())
    assert.equal('{"n":3}', rows("select count(*) as n from t where typeof(data) = 'blob'"))
    mentions(raises("data", write, { { paid = 2 } }, options), "column paid", "not a boolean")
    mentions(raises("data", as_json, weir.sqlite(path, "select 2 as paid, 1 as data", nil, options)), "column paid")
    mentions(raises("usage", as_json, weir.sqlite(path, "select 1 as payd, 1 as data", nil, options)), '"paid"')
    raises("usage", write, {}, { types = { a = "picture" } })
  end)

  it("logs a name in types that no row had", function()
    local errors <close> = support.logged()
    local options = { types = { Paid = "boolean", scna = "blob" } }
    weir.of({ scan = "a" }, { paid = true }):write_sqlite(path, "t", options)
    assert.equal(1, #errors)
    mentions(errors[1], "write_sqlite", '"scna"')
  end)

  it("creates the table for no rows, where the columns are known", function()
    weir.csv(weir.of("b,a\n1,2")):filter(function(r) return r.a == "" end):write_sqlite(path, "t")
    weir.sqlite(path, "select * from t"):write_sqlite(path, "u")
    assert.equal('{"name":"b"}\n{"name":"a"}', rows("select name from pragma_table_info('u')"))
  end)

  it("raises deadlock at once for a lock that the same run holds", function()
    local many = weir.range(3000):map(function(n) return { n = n } end)
    local nested = many:tap(function() many:write_sqlite(path, "b") end)
    raises("deadlock", nested.write_sqlite, nested, path, "a")
    raises("deadlock", many.fork, many, {
      function(branch) return branch:write_sqlite(path, "a") end,
      function(branch) return branch:write_sqlite(path, "b") end,
    })
    assert.same({}, weir.sqlite(path, "SELECT name FROM sqlite_schema"):collect())
  end)
end)

describe("a first try at SQLite", function()
  it("is told where the options go, and which functions to use", function()
    local options = { types = { paid = "boolean" } }
    support.mentions(support.raises("usage", weir.sqlite, "a.db", "select * from t", options), "nil, options")
    support.mentions(support.raises("usage", weir.read, "a.db"), "use weir.sqlite")
  end)
end)
