local model = require "spec.relation.model"
local support = require "spec.support"
local weir = require "weir"

local as_json, mentions, raises, null = support.as_json, support.mentions, support.raises, weir.null

local CASES = tonumber(os.getenv("WEIR_CASES") or "20")

--- Calls `f` with a function that compares a transform of the rows with what is expected, in every way it can run.
local function each_case(make_row, f)
  for seed = 1, CASES do
    math.randomseed(seed)
    local rows = {}
    for i = 1, math.random(0, 80) do
      rows[i] = make_row()
      rows[i].position = i
    end
    f(rows, function(expected, transform)
      for _, memory in ipairs { 1 << 30, 1 } do
        for _, source in ipairs { weir.from(rows), model.batched(rows) } do
          local _ <close> = support.configured { memory = memory }
          assert.equal(model.show(expected), model.show(transform(source):collect()), "seed " .. seed)
        end
      end
    end)
  end
end

describe("pivot", function()
  it("agrees with a naive model", function()
    each_case(function()
      return { k = model.anything(), name = model.pick { "a", "b", 7, true, null }, v = model.number() }
    end, function(rows, check)
      local kind = model.pick { "sum", "count", "max", "list", "median" }
      local expected = model.group_by(rows, { "k" }, {})
      for _, name in ipairs(model.group_by(rows, { "name" }, {})) do
        for _, row in ipairs(expected) do
          local members = {}
          for _, member in ipairs(rows) do
            local is_in = member.name == name.name and model.key_of(member, { "k" }) == model.key_of(row, { "k" })
            members[#members + 1] = is_in and member or nil
          end
          local column = name.name == null and "null" or tostring(name.name)
          row[column] = model.group_by(members, {}, { v = { kind, "v" } })[1].v
        end
      end
      check(expected, function(source) return source:pivot("k", { names = "name", value = weir[kind]("v") }) end)
    end)
  end)

  local sales = weir.of({ k = "x", m = "feb", v = 1 }, { k = "y", m = "mar", v = 2 }, { k = "x", m = "jan", v = 3 })

  it("has its columns as first seen, and the start of a fold in an empty cell", function()
    local folded = weir.fold(function(n, r) return n + r.v end, 100)
    assert.equal('{"k":"x","feb":101,"mar":100,"jan":103}\n{"k":"y","feb":100,"mar":102,"jan":100}',
      as_json(sales:pivot("k", { names = "m", value = folded })))
    assert.equal('{"feb":1,"mar":1,"jan":1}', as_json(sales:pivot({}, { names = "m", value = weir.count() })))
  end)

  it("refuses names that would lose a value", function()
    for text, names in pairs { ["name of a key"] = { "k" }, ["two types"] = { 1, "1" }, ["a table"] = { {} } } do
      local rows = weir.from(names):map(function(name) return { k = 1, m = name } end)
      local stream = rows:pivot("k", { names = "m", value = weir.count() })
      mentions(raises("data", stream.collect, stream), text)
    end
    mentions(raises("usage", sales.pivot, sales, "k", { names = "m" }), "value")
    mentions(raises("usage", sales.pivot, sales, "k", { names = "m", value = "v" }), "an aggregate")
  end)
end)

describe("unpivot", function()
  it("agrees with a naive model", function()
    each_case(function()
      return { a = model.anything(), b = model.number(), c = model.text() }
    end, function(rows, check)
      local expected = {}
      for _, row in ipairs(rows) do
        for _, name in ipairs { "b", "a" } do
          expected[#expected + 1] = { position = row.position, c = row.c, name = name, value = row[name] }
        end
      end
      check(expected, function(source) return source:unpivot { "b", "a" } end)
    end)
  end)

  it("names its columns as asked, and refuses those that are missing or taken", function()
    local folder <close> = support.folder()
    local wide = weir.csv(folder:file("a.csv", "jan,name,feb\n1,ada,2\n"))
    local long = wide:unpivot({ "jan", "feb" }, { name = "month", value = "amount" })
    assert.equal('{"name":"ada","month":"jan","amount":"1"}\n{"name":"ada","month":"feb","amount":"2"}', as_json(long))
    assert.same({ "name", "month", "amount" }, long:filter(function() return false end):columns())
    for text, stream in pairs { already = wide:unpivot { "jan" }, mar = wide:unpivot({ "mar" }, { name = "m" }) } do
      mentions(raises("usage", stream.collect, stream), text)
    end
    raises("usage", wide.unpivot, wide, {})
  end)
end)

describe("the header after unpivot and over", function()
  it("has names that differ only in letter case as the rows do, also without rows", function()
    local function header(stream) return stream:encode("csv"):first():match("[^\n]*") end
    for _, text in ipairs { "Name,ab,AB\n1,2,3\n", "Name,ab,AB\n" } do
      local known, n = weir.csv(weir.of(text)):select("Name", "ab", "AB"), weir.count()
      assert.equal("Name,AB,name,value", header(known:unpivot("ab")))
      assert.equal("ab,AB,name,value", header(known:unpivot("NAME")))
      assert.equal("Name,ab,AB,Ab", header(known:over({}, { Ab = n, name = n })))
      assert.equal("Name,ab,AB,NAME", header(known:over({}, { NAME = n, Name = n })))
    end
  end)
end)

describe("explode", function()
  it("agrees with a naive model", function()
    each_case(function()
      local list = {}
      for i = 1, model.pick { 0, 1, 3, 70 } do
        list[i] = model.anything()
      end
      return { list = math.random(8) > 1 and list or null, t = model.text() }
    end, function(rows, check)
      local expected = {}
      for _, row in ipairs(rows) do
        for _, element in ipairs(row.list ~= null and row.list[1] ~= nil and row.list or { null }) do
          expected[#expected + 1] = { position = row.position, t = row.t, list = element }
        end
      end
      check(expected, function(source) return source:explode("list") end)
    end)
  end)

  it("fails only the row that has no list", function()
    local folder <close> = support.folder()
    local lines = '{"a":[1,2],"b":1}\n{"a":"x","b":2}\n{"b":3}\n{"a":{"c":1},"b":4}\n'
    local stream = weir.jsonl(folder:file("a.jsonl", lines)):explode("a")
    local err = raises("data", stream.collect, stream)
    assert.same({ 2, "a" }, { err.line, err.column })
    assert.same({ { a = 1, b = 1 }, { a = 2, b = 1 }, { a = null, b = 3 } }, stream:on_error("skip"):collect())
  end)

  it("puts the elements of a nested list in its place", function()
    local lines = { '{"o":{"n":1,"a":[{"s":1},{"s":2}]}}', '{"o":{"a":[]}}', '{"o":{"n":3}}', '{"o":4,"o.a":[5]}' }
    local expected = '{"o":{"n":1,"a":{"s":1}}} {"o":{"n":1,"a":{"s":2}}} '
      .. '{"o":{"a":null}} {"o":{"n":3}} {"o":4,"o.a":5}'
    local own = weir.from(lines):map(weir.from_json):collect()
    for _, source in ipairs { weir.jsonl(weir.of(table.concat(lines, "\n"))), weir.from(own) } do
      assert.equal(expected, table.concat(source:explode("o.a"):map(weir.to_json):collect(), " "))
      assert.equal(3, source:explode("o.a"):sum("o.a.s"))
    end
    assert.equal(lines[1], weir.to_json(own[1]))
    local sealed = weir.of { o = setmetatable({ a = { 1 } }, {}) }:explode("o.a")
    mentions(raises("data", sealed.collect, sealed), "metatable")
  end)

  it("keeps the elements of Lua's own list as they are", function()
    local object = setmetatable({}, { __name = "mine" })
    local rows = weir.of { list = { object, print } }:explode("list"):collect()
    assert.equal(object, rows[1].list)
    assert.equal(print, rows[2].list)
  end)
end)

describe("unflatten", function()
  local function random_value(depth)
    local kind, made = depth > 0 and math.random(3) or 1, {}
    for i = 1, kind > 1 and math.random(0, 3) or 0 do
      made[kind == 2 and i or "k" .. math.random(4)] = random_value(depth - 1)
    end
    return kind == 1 and model.pick { model.number(), model.text(), false } or made
  end

  it("undoes flatten", function()
    each_case(function() return { a = random_value(3), b = random_value(1) } end, function(rows, check)
      check(rows, function(source) return source:flatten():unflatten() end)
    end)
  end)

  it("keeps the order of names, and those that flatten cannot have made", function()
    local folder <close> = support.folder()
    local csv = "u.b,No.,t.2,u.a,t.1,n.0,n.1,e,a..b\n1,2,3,4,5,6,7,[],{}\n"
    assert.equal('{"u":{"b":"1","a":"4"},"No.":"2","t":["5","3"],"n":{"0":"6","1":"7"},"e":[],"a..b":{}}',
      as_json(weir.csv(folder:file("a.csv", csv)):unflatten()))
  end)

  it("lets a blank give way, and fails a row that has both a value and names below it", function()
    local folder <close> = support.folder()
    local stream = weir.csv(folder:file("a.csv", "id,a,a.b\n1,,x\n2,y,\n3,y,x\n")):unflatten()
    assert.equal('{"id":"1","a":{"b":"x"}}\n{"id":"2","a":"y"}', as_json(stream:on_error("skip")))
    local err = raises("data", stream.collect, stream)
    assert.same({ 4, "a" }, { err.line, err.column })
    stream = weir.of { [("a."):rep(300) .. "a"] = 1 }:unflatten()
    raises("limit", stream.collect, stream)
  end)
end)

describe("a dotted selector", function()
  local lines = {
    '{"user":{"name":"ada","tags":["x","y"],"a.b":{"c":1}}}',
    '{"user":{"name":"bob"},"user.name":"flat"}',
    '{"user":"text"}',
    '{"user":{"name":false}}',
  }

  local function each_source(f)
    local folder <close> = support.folder()
    f(weir.jsonl(folder:file("a.jsonl", table.concat(lines, "\n"))))
    f(weir.from(lines):map(weir.from_json))
  end

  it("reaches into tables, unless the row has a field of that name", function()
    each_source(function(source)
      for name, expected in pairs {
        ["user.name"] = { "ada", "flat", false },
        ["user.tags.2"] = { "y" },
        ["user.a.b.c"] = { 1 },
      } do
        assert.same(expected, source:group_by({}, { all = weir.list(name) }):first().all)
        assert.same(expected, source:select(name):filter_map(function(r) return r[name] end):collect())
      end
      assert.equal('{"user.tags.1":"x","user.name":"ada"}', as_json(source:select("user.tags.1", "user.name"):take(1)))
    end)
  end)

  it("works where the columns are known, and on flows", function()
    local known = weir.of { user = { name = "ada" } }:select("user")
    assert.equal("ada", known:max("user.name"))
    assert.equal("ada", known:select("user.name"):first()["user.name"])
    mentions(raises("usage", known.max, known, "usr.name"), "usr.name")
    local inlet = weir.flow():inlet()
    local counts, names = inlet:group_by("user.name", { n = weir.count() }):view(), inlet:select("user.name"):view()
    inlet:load(known)
    assert.same({ { ["user.name"] = "ada", n = 1 } }, counts:rows())
    assert.same({ { ["user.name"] = "ada" } }, names:rows())
    local users = inlet:select("user")
    assert.same(names:rows(), users:select("user.name"):collect())
    assert.equal(1, #users:view { by = "user.name", order = "user.name" }:rows("ada"))
    mentions(raises("usage", users.without, users, "user.name"), "unknown column")
  end)
end)
