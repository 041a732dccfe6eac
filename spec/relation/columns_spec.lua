local support = require "spec.support"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises

local rows = weir.csv(weir.of("id,Name,qty\n1,Ada,2\n2,Bo,\n"))

--- The result as JSON, which must be the same for batches and for rows in Lua.
local function result(source, query)
  local json = support.as_json(query(source))
  assert.equal(json, support.as_json(query(weir.from(source:collect()))))
  return json
end

describe("the column transforms", function()
  it("select in the order given, and in its spelling", function()
    assert.equal('{"qty":"2","name":"Ada"}', result(rows:take(1), function(s) return s:select("qty", "name") end))
    assert.equal('["c","a"]', result(weir.of { "a", "b", "c" }, function(s) return s:select(3, 1) end))
  end)

  it("leave out and rename in place", function()
    assert.equal('{"key":"1","id":"Ada"}', result(rows:take(1), function(s)
      return s:without("qty"):rename { id = "key", name = "id" }
    end))
    mentions(raises("usage", rows.drain, rows:rename { id = "qty" }), '"qty" already')
  end)

  it("leave the user's table as it was, and what is in it the same object", function()
    local row = { a = {}, b = 1 }
    assert.equal(row.a, weir.of(row):without("b"):first().a)
    assert.equal(1, row.b)
  end)

  it("name the nearest column where the columns are known", function()
    for _, stream in ipairs { rows:select("nane"), rows:without("nane"), rows:cast { nane = "text" } } do
      mentions(raises("usage", stream.drain, stream), '"Name"')
    end
    assert.equal("{}", support.as_json(weir.of({ a = 1 }):select("b")))
  end)

  it("cast without changing a value", function()
    assert.equal('{"id":1.0,"qty":2}\n{"id":2.0,"qty":null}', result(rows, function(s)
      return s:cast({ id = "number", qty = "integer" }):without("name")
    end))
    assert.equal('{"a":"0.30000000000000004","b":3}', result(weir.of { a = 0.1 + 0.2, b = 3.0 }, function(s)
      return s:cast { a = "text", b = "integer" }
    end))
    local folder <close> = support.folder()
    local err = raises("data", rows.drain, weir.csv(folder:file("a.csv", "Name\nAda\n")):cast { name = "integer" })
    assert.same({ 2, "Name" }, { err.line, err.column })
    raises("data", rows.drain, weir.of({ a = 2.5 }):cast { a = "integer" })
    raises("data", rows.drain, weir.of({ a = (1 << 53) + 1 }):cast { a = "number" })
  end)

  it("flatten nested tables, and refuse names that would run together", function()
    local nested = weir.jsonl(weir.of('{"z":{"b":1,"a":[true,{"c":null}]},"e":[],"f":{}}\n{"z":2}\n'))
    assert.equal('{"z.b":1,"z.a.1":true,"z.a.2.c":null,"e":"[]","f":"{}"}\n{"z":2}', result(nested, nested.flatten))
    mentions(raises("data", rows.drain, weir.of({ a = { b = 1 }, ["a.b"] = 2 }):flatten()), '"a.b"')
  end)
end)

describe("describe", function()
  it("sums up each column", function()
    local source = weir.jsonl(weir.of('{"n":1,"s":"b"}\n{"n":2.5,"s":null}\n{"n":1,"s":"a","x":[]}\n'))
    assert.equal(table.concat({
      '{"column":"n","type":"number","count":3,"nulls":0,"distinct":2,"min":1,"max":2.5,"mean":1.5}',
      '{"column":"s","type":"text","count":2,"nulls":1,"distinct":2,"min":"a","max":"b","mean":null}',
      '{"column":"x","type":"table","count":1,"nulls":2,"distinct":1,"min":null,"max":null,"mean":null}',
    }, "\n"), result(source, source.describe))
  end)
end)

describe("a number with two readings", function()
  local text = '{"n":"1,500"}\n{"n":2.5}\n'

  it("is settled by the decimal of cast", function()
    local numbers = weir.jsonl(weir.of(text))
    mentions(raises("usage", numbers.drain, numbers:cast { n = "number" }), "set decimal")
    for decimal, first in pairs { ["."] = "1500.0", [","] = "1.5" } do
      local json = result(numbers, function(s) return s:cast({ n = "number" }, { decimal = decimal }) end)
      assert.equal('{"n":' .. first .. '}\n{"n":2.5}', json)
    end
  end)

  it("is settled by that of a JSON reader", function()
    assert.equal(400, weir.jsonl(weir.of(text), { types = { n = "scaled:2" }, decimal = "," }):sum("n"))
  end)
end)

describe("a dotted name in rows of CSV", function()
  local function table_of(text)
    return weir.csv(weir.of(text), { infer = true })
  end

  it("must be a column, since no cell is a table", function()
    local flat = table_of("a,b\n1,x\n")
    local kept = flat:filter(function(r) return r.a > 0 end):sort_by("a"):without("b")
    for _, stream in ipairs { flat:select("a.x"), kept:select("a.x"), flat:cast { ["a.x"] = "text" } } do
      mentions(raises("usage", stream.drain, stream), 'unknown column "a.x"')
    end
    assert.equal('{"a.x":2}', support.as_json(table_of("a,a.x\n1,2\n"):select("a.x")))
  end)

  it("reaches into a table that a stage has made", function()
    local function nest(r)
      r.a = { x = r.a }
      return r
    end
    for _, stream in ipairs { table_of("a\n1\n"):map(nest), table_of("a\n1\n"):filter(nest),
      table_of("a.x\n1\n"):unflatten() } do
      assert.equal('{"a.x":1}', support.as_json(stream:select("a.x")))
    end
  end)
end)

describe("the `null` of cast", function()
  it("makes null of those texts, in the columns that are cast", function()
    local source = weir.csv(weir.of("n,s,other\nNA,-,NA\n-999,na,-\n2,x,\n"))
    assert.equal('{"n":null,"s":null,"other":"NA"}\n{"n":null,"s":"na","other":"-"}\n{"n":2,"s":"x","other":""}',
      result(source, function(s) return s:cast({ n = "integer", s = "text" }, { null = { "NA", "-", "-999" } }) end))
  end)

  it("reaches into nested tables, and takes only text", function()
    local source = weir.jsonl(weir.of('{"a":{"b":"0"}}\n{"a":{"b":0}}\n'))
    assert.equal('{"a":{"b":null}}\n{"a":{"b":0}}',
      result(source, function(s) return s:cast({ ["a.b"] = "integer" }, { null = "0" }) end))
    mentions(raises("usage", rows.cast, rows, { id = "integer" }, { null = 0 }), "cast", "null")
  end)
end)
