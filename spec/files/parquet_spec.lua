-- spec/peers/parquet.lua checks the same against pyarrow and DuckDB.
local bytes = require "spec.files.parquet_bytes"
local model = require "spec.relation.model"
local support = require "spec.support"
local weir = require "weir"

local mentions, raises, null = support.mentions, support.raises, weir.null

local CASES = tonumber(os.getenv("WEIR_CASES") or "30")

--- Returns a function that makes values of one random type.
local function random_type(depth)
  local kind = math.random(depth > 0 and 7 or 5)
  local make
  if kind <= 5 then
    local spread = model.pick { 2, 300, math.maxinteger }
    make = function()
      local n = math.random(-spread, spread)
      return ({ n, n / 4, n > 0, ("%x"):format(n):rep(math.random(0, 3)), "\xFF" .. n })[kind]
    end
  else
    local first, second = random_type(depth - 1), random_type(depth - 1)
    make = function()
      local list = weir.array()
      for i = 1, kind == 6 and model.pick { 0, 1, 2, 11 } or 0 do
        list[i] = first()
      end
      return kind == 6 and list or { a = first(), b = second() }
    end
  end
  local nulls = model.pick { 0, 0.2, 0.95 }
  return function()
    if math.random() < nulls then
      return null
    end
    return make()
  end
end

local function numbered(count)
  return weir.range(count):map(function(n)
    return { n = n, half = n / 2, text = ("%06d"):format(n), odd = n % 2 == 1, gap = n % 1000 > 0 and n or null }
  end)
end

describe("Parquet", function()
  local folder, path

  before_each(function()
    folder = support.folder()
    path = folder:file("rows.parquet")
  end)

  after_each(function()
    local _ <close> = folder
  end)

  it("gives back rows of any types as they were written", function()
    for seed = 1, CASES do
      math.randomseed(seed)
      local makers, rows = { a = random_type(0), b = random_type(1), c = random_type(3) }, {}
      for i = 1, model.pick { 1, 9, 300 } do
        rows[i] = { a = makers.a(), b = makers.b(), c = makers.c() }
      end
      local options = { compression = model.pick { "zstd", "snappy", "gzip", "none" } }
      assert.equal(#rows, weir.from(rows):write_parquet(path, options))
      assert.equal(model.show(rows), model.show(weir.parquet(path):collect()), "seed " .. seed)
      weir.parquet(path):write_parquet(folder:file("copy.parquet"), { row_group = math.random(40) })
      assert.equal(model.show(rows), model.show(weir.read(folder:file("copy.parquet")):collect()), "seed " .. seed)
    end
  end)

  it("keeps the order of many rows, across pages, row groups and files", function()
    local rows = weir.range(150000):map(function(n) return { n = n, list = { n, n % 7 }, few = "k" .. n % 9 } end)
    rows:write_parquet(function(r) return folder:file(r.n <= 140000 and "a.parquet" or "b.parquet") end)
    local read = weir.parquet(folder:file("*.parquet"), { file = "from" }):over({}, { at = weir.count() })
    local good = read:filter(function(r) return r.n == r.at and r.list[2] == r.n % 7 and r.few == "k" .. r.n % 9 end)
    assert.same({ [folder:file("a.parquet")] = 140000, [folder:file("b.parquet")] = 10000 },
      good:group_by("from", { n = weir.count() }):to_map("from", "n"))
    assert.equal(3, weir.parquet(folder:file("a.parquet")):take(3):count())
  end)

  it("keeps the type that a column was read with, unless a stage changed it", function()
    local csv = folder:file("a.csv", "at,Day,cents,note\n2026-03-01T10:00:00.000001Z,01.03.2026,19.50,\n")
    local source = weir.csv(csv, { types = { "timestamp", day = "date:%d.%m.%Y", cents = "scaled:2" } })
    local function shown(rows)
      rows:write(path)
      return (support.shell("bin/weir convert " .. path .. " - --to csv"):match("\n(.*)\n"))
    end
    local at, whole = "2026-03-01T10:00:00.000001Z", "2026-03-01T10:00:00.000001Z,2026-03-01,19.5,"
    assert.equal(whole, shown(source))
    assert.equal(whole, shown(weir.parquet(path, { types = { cents = "scaled:2" } })))
    assert.equal(whole, shown(source:filter(function(r) return r.cents > 0 end):sort_by("at"):buffer(4)))
    assert.equal("19.5," .. at, shown(source:rename { cents = "sum" }:select("sum", "AT")))
    assert.equal(at .. ",1950,19.5", shown(source:group_by("at", { a = weir.sum("cents"), b = weir.max("cents") })))
    assert.equal("1,,19.5", shown(weir.of { k = 1, note = "" }:join(source:select("note", "cents"), { on = "note" })))
    local whole_units = source:map(function(r) r.cents = r.cents // 100; return r end)
    assert.equal(at .. ",19", shown(whole_units:select("at", "cents")))
    assert.equal("1950", shown(source:map(function(r) return { cents = r.cents } end)))
    assert.equal("1950", shown(source:over({}, { cents = weir.sum("cents") }):select("cents")))
  end)

  it("follows the types of nested columns through stages and `types`", function()
    local types = { times = "timestamp", ["paid.at"] = "timestamp" }
    weir.of({ times = { 1000 }, paid = { at = 2000, n = 3 }, price = 1.5 }):write_parquet(path, { types = types })
    local function copied(rows, as_text, options)
      rows:write_parquet(folder:file("copy.parquet"), options)
      return weir.parquet(folder:file("copy.parquet"), { types = { [as_text] = "text" } }):first()
    end
    local rows = weir.parquet(path)
    assert.equal("1970-01-01T00:00:01Z", copied(rows:explode("times"), "times").times)
    assert.equal("1970-01-01T00:00:02Z", copied(rows:flatten(), "paid.at")["paid.at"])
    assert.equal("3", copied(rows:cast { ["paid.n"] = "text" }, "price").paid.n)
    assert.equal("1.50", copied(rows:cast { PRICE = "scaled:2" }, "price").price)
    local retyped = copied(rows, "paid.at", { types = { ["paid.n"] = "text" } })
    assert.same({ at = "1970-01-01T00:00:02Z", n = "3" }, retyped.paid)
  end)

  it("takes `types`, `zone` and `columns` both ways", function()
    local types = { at = "timestamp", id = "integer", price = "scaled:2", ["user.born"] = "date" }
    weir.of { at = "2026-07-01 12:00", id = "7", price = 1950, user = { born = "2000-02-29" }, other = 1 }
      :write_parquet(path, { types = types, zone = "Europe/Berlin", columns = { "price", "at", "id", "user", "none" } })
    assert.equal('{"price":19.5,"at":1782900000000,"id":7,"user":{"born":"2000-02-29"},"none":null}',
      support.as_json(weir.parquet(path)))
    local options = { columns = { "ID", "price", "at" }, types = { id = "text", price = "scaled:3", at = "text" } }
    assert.equal('{"id":"7","price":19500,"at":"2026-07-01T10:00:00Z"}', support.as_json(weir.parquet(path, options)))
    for text, wrong in pairs {
      price = { columns = { "prize" } },
      ["after a dot"] = { types = { user = "text" } },
      ["for `types`"] = { types = { nothing = "text" } },
      already = { file = "id" },
    } do
      local rows = weir.parquet(path, wrong)
      mentions(raises("usage", rows.collect, rows), text)
    end
  end)

  describe("reads several files as one table:", function()
    local function write(name, row, types)
      weir.of(row):write_parquet(folder:file(name .. ".part.parquet"), { types = types })
    end
    local function parts(options)
      return weir.parquet(folder:file("*.part.parquet"), options)
    end

    it("a column is absent where a file lacks it, and has its first spelling", function()
      write("a", { id = 1 })
      write("b", { ID = 2, qty = 5 })
      write("c", { other = true })
      assert.same({ { id = 1 }, { id = 2, qty = 5 }, { other = true } }, parts():collect())
      assert.equal(5, parts():sum("qty"))
      assert.equal(2, parts():filter(function(r) return r.qty == nil end):count())
      assert.same({ {}, { qty = "5" }, {} }, parts({ columns = { "qty" }, types = { qty = "text" } }):collect())
      assert.equal("id,qty,other\n1,,\n2,5,\n,,true\n", table.concat(parts():encode("csv"):collect()))
      parts():write_parquet(path, { row_group = 1 })
      assert.same({ id = 2, qty = 5, other = null }, weir.parquet(path):collect()[2])
      local misspelt = parts { types = { qyt = "text" } }
      mentions(tostring(select(2, pcall(misspelt.count, misspelt))), "qyt")
    end)

    it("a writer takes the type that holds the values of all", function()
      local types = { at = "timestamp", day = "date", cents = "scaled:2" }
      write("a", { at = 1, n = 1, day = "2026-01-01", cents = 150 }, types)
      write("b", { at = 5, n = 2.5, day = "soon", cents = 1125 }, { cents = "scaled:3" })
      parts():write_parquet(path, { row_group = 1 })
      local rows = weir.parquet(path, { types = { at = "text", cents = "text" } }):collect()
      assert.same({ at = "1", n = 1.0, day = "2026-01-01", cents = "1.500" }, rows[1])
      assert.same({ at = "5", n = 2.5, day = "soon", cents = "1.125" }, rows[2])
    end)

    it("`file` never hides a column", function()
      write("a", { id = 1, n = 2 })
      local rows = parts { file = "id" }
      mentions(tostring(select(2, pcall(rows.sum, rows, "n"))), '"id"')
    end)
  end)

  it("writes the columns of a stream with no rows", function()
    weir.csv(folder:file("a.csv", "a,b\n"), { types = { b = "integer" } }):write_parquet(path)
    assert.same({ "a", "b" }, weir.parquet(path):columns())
    assert.same({ 0, 0 }, { weir.of():write_parquet(path), weir.parquet(path):count() })
  end)

  it("refuses a value that its column would change, and leaves the old file", function()
    weir.of { n = 0 }:write_parquet(path)
    for text, case in pairs {
      ['"x" does not fit a column of integers'] = { 1, "x" },
      ["2.5 does not fit"] = { 1, 2.5, row_group = 1 },
      ["0.5 does not fit"] = { math.maxinteger, 0.5 },
      ["9007199254740993"] = { 0.5, (1 << 53) + 1 },
      ["not UTF-8"] = { "a", "\xFF", row_group = 1 },
      ["column of lists"] = { { 1 }, { a = 1 } },
      ['"b" has no column'] = { { a = 1 }, { b = 1 }, row_group = 1 },
      ["column of decimals"] = { 1, 1.5, types = { n = "scaled:2" } },
    } do
      local rows = weir.of({ n = case[1] }, { n = case[2] })
      local err = raises("data", rows.write_parquet, rows, path, { row_group = case.row_group, types = case.types })
      mentions(err, text, "types")
      assert.equal("n", err.column)
    end
    assert.same({ { n = 0 } }, weir.parquet(path):collect())
    local late = weir.of({ a = 1 }, { b = 2 })
    raises("data", late.write_parquet, late, path, { row_group = 1 })
    late:write_parquet(path, { row_group = 1, columns = "all", types = { b = "integer" } })
    assert.same({ { a = 1, b = null }, { a = null, b = 2 } }, weir.parquet(path):collect())
    for _, row_group in ipairs { 1, 9 } do
      local options, arrays = { columns = { "x", "y" }, row_group = row_group }, weir.of({ 1, "a" }, { 2, "b" })
      arrays:write_parquet(path, options)
      assert.same({ { x = 1, y = "a" }, { x = 2, y = "b" } }, weir.parquet(path):collect())
      local uneven = weir.concat(arrays, weir.of { 3, "c", true })
      mentions(raises("data", uneven.write_parquet, uneven, path, options), "2 fields expected, 3 found")
    end
    mentions(raises("usage", late.write_parquet, late, path, { columns = { "a", "a" } }), "named twice")
    mentions(raises("usage", late.write, late, path .. ".gz"), "compression")
    mentions(raises("usage", late.write_parquet, late, path, { append = true }), "append")
    mentions(raises("usage", late.write_parquet, late, path, { compression = "lzo" }), "zstd")
  end)

  describe("reads only the columns that are used:", function()
    local rows

    before_each(function()
      weir.of({ a = 1, b = 2, bad = "x", user = { id = 3 } }):write_parquet(path)
      rows = weir.parquet(path, { types = { bad = "integer" } })
    end)

    it("a value in another makes no bad row", function()
      assert.equal(1, rows:count())
      assert.equal(3, rows:sum("user.id"))
      assert.same({ { B = 2 } }, rows:sort_by("a"):distinct("a"):take(5):select("B"):collect())
      assert.same({ 3 }, rows:rename { a = "c" }:map(function(r) return r.b + r.c end):collect())
      assert.equal(3, rows:map(function(r) r.c = r.a + r.b; return r end):over({}, { d = weir.sum("c") }):sum("d"))
      assert.equal(2, weir.concat(rows):join(rows, { on = "a", suffix = "_2" }):sum("b_2"))
    end)

    it("whatever may see a whole row gets it", function()
      for _, stream in ipairs {
        rows:filter(function(r) return weir.to_json(r) end):select("a"),
        rows:distinct():select("a"),
        rows:flatten():select("a"),
        rows:group_by(function(r) return r end),
        rows:group_by({}, { n = weir.fold(function(n) return n end, 0) }),
        rows:select("a"):on_error(error),
      } do
        assert.equal("bad", raises("data", stream.count, stream).column)
      end
    end)

    it("a misspelt name is still told which there are", function()
      mentions(raises("usage", weir.parquet(path).sum, weir.parquet(path), "usr"), '"user"')
    end)
  end)

  describe("passes over row groups", function()
    it("with the same rows, counts and errors as when it reads them", function()
      numbered(3000):write_parquet(path, { row_group = 400 })
      local function outcome(rows, f)
        local ok, result = pcall(rows.sum, rows:filter(f), "n")
        local stats = weir.stats()
        return { ok and result or result.line, stats[1].output, stats[#stats - 1].input, stats[#stats - 1].dropped }
      end
      for seed = 1, 4 * CASES do
        math.randomseed(seed)
        local function test()
          local n = 400 * math.random(0, 8) + math.random(-1, 1)
          local sides = model.pick {
            { "r.n", n }, { "r.half", n / 2 }, { ("'%06d'"):format(n), "r.text" }, { "r.gap", n }, { "r.n", "r.half" },
          }
          return model.pick { "r.odd", "r.gap ~= weir.null", "r.text == 5", "not r.odd" }, ("%s(%s %s %s)")
            :format(model.pick { "", "not " }, sides[1], model.pick { "<", "<=", ">", ">=", "==", "~=" }, sides[2])
        end
        local first = select(math.random(2), test())
        local code = ("%s %s %s"):format(first, model.pick { "and", "or" }, select(2, test()))
        local f = load("local weir = ... return function(r) return " .. code .. " end")(weir)
        assert.same(outcome(weir.parquet(path):drop(0), f), outcome(weir.parquet(path), f), code)
      end
    end)

    it("that a lifted filter would drop", function()
      numbered(3000):write_parquet(path, { row_group = 1000 })
      local whole = support.read(path)
      local rows, from = weir.parquet(folder:file("torn.parquet", "PAR1\xFF\xFF" .. whole:sub(7))), 2000
      local late = rows:filter(function(r) return r.gap ~= null and r.gap > from and r.half > 0 end)
      if late:explain():find("filter: lifted") then
        assert.equal(999, late:sum(function(r) return r.odd and r.n and r.text and 1 or 1 end))
      end
      from = 998
      raises("data", late.count, late)
    end)

    it("but not for a filter that changes on the way", function()
      numbered(3000):write_parquet(path, { row_group = 1000 })
      local last, count = 1000, 0
      weir.parquet(path):filter(function(r) return r.n <= last end):each(function(r)
        count, last = count + 1, r.n == 1000 and 2500 or last
      end)
      assert.equal(2500, count)
    end)
  end)

  it("gives the stages after a filter the cells of the rows that it keeps, however it decides", function()
    local all = numbered(12000):map(function(r)
      r.few, r.price = r.n % 5 > 0 and "k" .. r.n % 300 or null, r.n % 3 > 0 and r.n or null
      r.code = r.n % 2500 == 0 and "0x10" or "1"
      return r
    end)
    all:write_parquet(path, { types = { price = "scaled:2" }, row_group = 5000 })
    local rows, held = weir.parquet(path, { types = { price = "scaled:2" } }), weir.from(all:collect())
    for number, job in ipairs {
      function(s) return s:filter(function(r) return r.n % 97 == 0 end):collect() end,
      function(s) return s:filter(function(r) return r.n > 11000 end):sort_by("few"):select("gap", "few"):collect() end,
      function(s) return s:filter(function(r) return r.n % 20 == 0 and r.code + 0 > 0 end):collect() end,
      function(s)
        return s:filter(function(r) return r.odd end):filter(function(r) return r.few ~= "k7" end)
          :group_by("few", { price = weir.sum("price"), gap = weir.max("gap") }):collect()
      end,
      function(s)
        local step, seen = 50, {}
        s:filter(function(r) return r.n % step == 0 end):each(function(r)
          seen[#seen + 1], step = { r.text, r.few, r.price }, r.n % 1500 == 0 and step - 7 or step
        end)
        return seen
      end,
    } do
      assert.equal(model.show(job(held)), model.show(job(rows)), "job " .. number)
    end
  end)

  it("reads indices of every width, and finds one that its dictionary lacks", function()
    math.randomseed(1)
    for width = 0, 32 do
      local count, indices = math.min(1 << width, width == 17 and 66000 or 1500), {}
      for i = 1, math.random(64, 99) do
        indices[i] = math.random(count) - 1
      end
      local function read(entries)
        local claims = { entries = entries, rows = #indices, encoding = 8, data = bytes.packed_indices(width, indices) }
        return weir.parquet(folder:file("a", bytes.file(claims))):map(function(r) return r.n end):collect()
      end
      assert.same(indices, read(count))
      indices[math.random(#indices)] = (1 << width) - 1
      mentions(raises("data", read, math.min(count, (1 << width) - 1)), "dictionary lacks")
    end
  end)

  it("reads a decimal or a timestamp alike whatever else its page has", function()
    local function read(element, format, stored)
      local data = string.pack(format:rep(#stored), table.unpack(stored))
      local file = folder:file("a", bytes.file { element = element, rows = #stored, data = data })
      local bad = 0
      local rows = weir.parquet(file):on_error(function() bad = bad + 1 end)
      return model.show(rows:map(function(r) return r.n end):collect()), bad
    end
    local function decimal(physical, width, scale)
      return { physical, width, [6] = 5, [7] = scale, [8] = 18 }
    end
    local function timestamp(unit)
      return { 2, [10] = { [8] = { 1, { [unit] = {} } } } }
    end
    local most, last = 999999999999999, (1000 << 43) - 1
    for _, case in ipairs {
      { decimal(1, nil, 2), "<i4", { 1950, -1, -1 << 31 }, { 19.5, -0.01, -21474836.48 } },
      { decimal(7, 3, 1), ">i3", { 5, -1 << 23, 0 }, { 0.5, -838860.8, 0.0 } },
      { decimal(7, 9, 0), ">i9", { -most, 3 }, { -most, 3 } },
      { decimal(2, nil, 2), "<i8", { most, -7 }, { 9999999999999.99, -0.07 }, bad = math.maxinteger },
      { decimal(7, 16, 3), ">i16", { -most, 1 }, { -999999999999.999, 0.001 }, bad = math.mininteger + 1 },
      { timestamp(2), "<i8", { 2000, -1500, -3000, last }, { 2, -1.5, -3, last / 1000 }, bad = last + 2 },
      { timestamp(3), "<i8", { 2000000, -1000, last * 1000 }, { 2, -0.001, last / 1000 }, bad = 1001 },
    } do
      local element, format, stored, expected = table.unpack(case)
      assert.same({ model.show(expected), 0 }, { read(element, format, stored) })
      stored[#stored + 1] = case.bad
      assert.same({ model.show(expected), case.bad and 1 or 0 }, { read(element, format, stored) })
    end
    assert.same({ model.show {}, 1 }, { read(decimal(7, 9, 0), "c9", { "\1\0\0\0\0\0\0\0\1" }) })
  end)

  it("refuses a file that is damaged, claims too much or has a feature that it lacks", function()
    assert.same({ { n = 7 }, { n = 8 } }, weir.parquet(folder:file("a", bytes.file {})):collect())
    local long = { repetition = 2, rows = 1, values = 1 << 23, page_rows = 1 << 23, encoding = 5 }
    long.data = bytes.levels(1, 0, (1 << 23) - 1, 1) .. bytes.levels(1 << 23, 0)
    for text, case in pairs {
      ["not a Parquet file"] = { "data", "a,b\n1,2\n" },
      ["cut off"] = { "data", bytes.file {}:sub(1, -2) },
      encryption = { "data", bytes.file {}:sub(1, -2) .. "E" },
      ["longer than the file"] = { "data", bytes.file { footer = 1 << 31 } },
      ["values of a page"] = { "data", bytes.file { rows = 3 } },
      damaged = { "data", bytes.file { rows = 1 << 60, page_rows = 2 } },
      overlap = { "data", bytes.file { groups = 1000, data = ("\0"):rep(800), rows = 100 } },
      ["cannot be unpacked"] = { "data", bytes.file { codec = 6 } },
      LZO = { "data", bytes.file { codec = 3 } },
      ALP = { "data", bytes.file { encoding = 10 } },
      INTERVAL = { "data", bytes.file { converted = 21 } },
      ["256 MiB"] = { "limit", bytes.file { size = (1 << 31) - 1, codec = 6 } },
      ["64 deep"] = { "limit", bytes.file { depth = 100000 } },
      ["values in one column"] = { "limit", bytes.file(long) },
    } do
      local rows = weir.parquet(folder:file("a", case[2]))
      local err = raises(case[1], rows.collect, rows)
      mentions(err, text)
      assert.equal(folder:file("a"), err.file)
    end
    local endless = weir.parquet(folder:file("a", bytes.file { rows = 1 << 60, page_rows = 2 }))
    raises("data", endless.count, endless)
    mentions(raises("usage", weir.parquet, weir.of("PAR1")), "file")
    mentions(raises("usage", endless.count, weir.parquet("/dev/null")), "regular file")
    mentions(raises("usage", endless.count, weir.parquet(folder.path)), "folder", "*.parquet")
    weir.of(bytes.file {}):write_bytes(path .. ".gz")
    mentions(raises("data", endless.count, weir.read(path .. ".gz")), "unpacked first")
    assert.equal(2, weir.read(folder:file("pages.parquet.gz", bytes.file {})):count())
    local large = weir.of { n = math.maxinteger }
    mentions(raises("data", large.write_parquet, large, path, { types = { n = "scaled:2" } }), "18 digits")
  end)

  it("bounds what the indices of a dictionary stand for", function()
    local entry = ("x"):rep(1 << 17)
    local flat = bytes.file { entry = entry, rows = 2000, encoding = 8, data = bytes.first_entries(2000) }
    local list = { entry = entry, repetition = 2, rows = 1, values = 2000, page_rows = 2000, encoding = 8 }
    list.data = bytes.levels(1, 0, 1999, 1) .. bytes.levels(2000, 1) .. bytes.first_entries(2000)
    weir.configure { total_memory = weir.memory() + (200 << 20) }
    finally(function() weir.configure { total_memory = math.huge } end)
    assert.equal(2000, weir.parquet(folder:file("a", flat)):write_csv("/dev/null"))
    local rows = weir.parquet(folder:file("a", bytes.file(list)))
    mentions(raises("limit", rows.first, rows), "128 MiB")
  end)

  it("gives the rows before the damage", function()
    numbered(3000):select("n"):write_parquet(path, { row_group = 1000, compression = "none" })
    local whole = support.read(path)
    local at, count = whole:find(string.pack("<i8", 2001), 1, true), 0
    local rows = weir.parquet(folder:file("a", whole:sub(1, at - 9) .. ("\xFF"):rep(8) .. whole:sub(at)))
    raises("data", rows.each, rows, function() count = count + 1 end)
    assert.equal(2000, count)
  end)
end)
