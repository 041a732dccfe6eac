local support = require "spec.support"
local weir = require "weir"
local workbooks = require "spec.files.workbooks"

local as_json, mentions, raises = support.as_json, support.mentions, support.raises
local DATE, TIMESTAMP, CLOCK, DURATION = workbooks.DATE, workbooks.TIMESTAMP, workbooks.CLOCK, workbooks.DURATION

if not weir.features.xlsx then
  return it("names the packages that workbooks take", function()
    mentions(raises("usage", weir.xlsx, "a.xlsx"), "libexpat1-dev")
    mentions(raises("usage", weir.of().write_xlsx, weir.of(), "a.xlsx"), "libexpat1-dev")
  end)
end

--- Saves a workbook whose one sheet has these rows, given as XML or for `workbooks.rows`.
local function save(folder, name, rows, book)
  book = book or {}
  book[1] = book[1] or { "Data", type(rows) == "string" and rows or workbooks.rows(rows) }
  return folder:file(name, workbooks.zip(workbooks.parts(book)))
end

local function read(rows, options, book)
  local folder <close> = support.folder()
  return as_json(weir.xlsx(save(folder, "a.xlsx", rows, book), options))
end

--- The values of one column of cells, as JSON.
local function column(cells, options, book)
  local rows = { { "x", "n" } }
  for i, cell in ipairs(cells) do
    rows[i + 1] = { cell, i }
  end
  return (read(rows, options, book):gsub('{"x":(.-),"n":%d+}', "%1"):gsub("\n", " "))
end

local function many(count, row, ...)
  local rows = weir.range(count):map(function() return row end):collect()
  return table.move({ ... }, 1, select("#", ...), count + 1, rows)
end

describe("weir.xlsx", function()
  it("keeps the type of each cell", function()
    assert.equal('1 2.5 3 1e+20 9007199254740993 "007" true false null 4 "a" ""', column {
      1, 2.5, "<c><v>3.0E0</v></c>", 1e20, "<c><v>9007199254740993</v></c>", "007", '<c t="b"><v>1</v></c>',
      '<c t="b"><v>0</v></c>', false, "<c><f>2*2</f><v>4</v></c>", '<c t="str"><f>B1</f><v>a</v></c>', "",
    })
  end)

  it("trims shared and inline text only when asked", function()
    local book = { strings = "<si><t>\t b c\u{A0}\n</t></si><si><t> </t></si>" }
    local shared, spaces = '<c t="s"><v>0</v></c>', '<c t="s"><v>1</v></c>'
    local rows = { { "x", "y" }, { " a ", shared }, { "  ", spaces }, { " NA", 5 }, { " ", "d" } }
    assert.equal('{"x":"a","y":"b c"}\n{"x":null,"y":5}\n{"x":"","y":"d"}',
      read(rows, { trim = true, null = "NA" }, book))
    mentions(read(rows, { null = "NA" }, book), '{"x":" a ",', '{"x":"  ","y":" "}', '{"x":" NA",')
  end)

  it("reads shared and inline strings, with their runs and escapes but not their hints", function()
    local texts = '<t> a &amp; b_x000D__x005F_x0041_ _xD83D__xDE00_ _xD83D_</t>'
    local runs = "<r><rPr><b/></rPr><t>東</t></r>\n<r><t>京</t></r><rPh><t>トウ</t></rPh><phoneticPr/>"
    local expected = '" a & b\\r_x0041_ 😀 _xD83D_" "東京"'
    local book = { strings = ("<si>%s</si><si>%s</si>"):format(runs, texts) }
    assert.equal(expected, column({ '<c t="s"><v>1</v></c>', '<c t="s"><v>0</v></c>' }, nil, book))
    local inline = '<c t="inlineStr"><is>%s</is></c>'
    assert.equal(expected, column { inline:format(texts), inline:format(runs) })
  end)

  it("reads dates and times by their styles, in both date systems", function()
    assert.equal('"2026-12-25" "1900-02-28" "1900-03-01"', column { { 46381, DATE }, { 59, DATE }, { 61, DATE } })
    local from_1904 = { properties = 'date1904="1"' }
    assert.equal('"2026-12-25" "1904-01-01"', column({ { 44919, DATE }, { 0, DATE } }, nil, from_1904))
    assert.equal("43200000 86400000", column { { 25569.5, TIMESTAMP }, { 25570, DATE } })
    assert.equal("0 100", column { { 25569, DATE }, { 25569 + 0.1 / 86400, DATE } })
    assert.equal("39600000", column({ { 25569.5, TIMESTAMP } }, { zone = "Europe/Berlin" }))
    assert.equal('"12:00:00" "00:00:01.500" "36:00:00"',
      column { { 0.5, CLOCK }, { 1.5 / 86400, CLOCK }, { 1.5, DURATION } })
    local iso = '<c t="d"><v>%s</v></c>'
    assert.equal('"2026-12-25" 1000 "12:30:00"',
      column { iso:format "2026-12-25", iso:format "1970-01-01T00:00:01Z", iso:format "12:30:00" })
    mentions(raises("data", column, { { 60, DATE } }), "60", '"number"')
    mentions(raises("data", column, { { 1e300, TIMESTAMP } }), "no day")
  end)

  it("tells the formats of times from those of numbers", function()
    for format, expected in pairs {
      ["DD.MM.YYYY"] = '"1970-01-02"', ["[$-F800]dddd\\,\\ mmmm\\ dd"] = '"1970-01-02"', ["mmm"] = '"1970-01-02"',
      ['yyyy"年"m"月";@'] = '"1970-01-02"', ["m/d/yy h:mm AM/PM"] = "86400000", ["yyyy-mm-dd hh:mm:ss.000"] = "86400000",
      ["[hh]:mm"] = '"613680:00:00"', ['0.0 "days"'] = "25570", ["[Red]#,##0\\ \\d_m"] = "25570", ["General"] = "25570",
      ["0.00 USD"] = "25570", ["0.00E+00"] = "25570", ["@"] = "25570",
    } do
      assert.equal(expected, column({ { 25570, 5 } }, nil, { formats = { format } }), format)
    end
  end)

  it("gives a column the type that `types` names", function()
    local function typed(type_name, ...)
      return column({ ... }, { types = { x = type_name } })
    end
    assert.equal('"1" "2.5" "true" "2026-12-25" "1970-01-01T12:00:00Z"',
      typed("text", 1, 2.5, '<c t="b"><v>1</v></c>', { 46381, DATE }, { 25569.5, TIMESTAMP }))
    assert.equal("1.0 12.5 46381.0 null", typed("number", 1, "12,50", { 46381, DATE }, " "))
    assert.equal("1950 5997 200", typed("scaled:2", 19.5, 19.99 * 3 + 1e-14, "2"))
    assert.equal(('"2026-12-25" '):rep(3):sub(1, -2), typed("date", 46381, "25.12.2026", { 46381, TIMESTAMP }))
    assert.equal('"2026-12-25" "2026-12-25"', typed("date:%Y%m%d", 20261225, { 46381, DATE }))
    assert.equal("86400000000000", typed("timestamp:ns", { 25570, DATE }))
    assert.equal('{"a":"1","B":2.0}', read({ { "a", "b" }, { 1, 2 } }, { types = { "text", B = "number" } }))
    for type_name, cell in pairs { integer = 2.5, ["scaled:2"] = 1.005, date = { 46381.5, TIMESTAMP } } do
      assert.equal("x", raises("data", typed, type_name, cell).column)
    end
    mentions(raises("usage", read, { { "price" }, { 1 } }, { types = { prize = "number" } }), "prize", "price")
  end)

  it("takes an error, or a formula with no value, for a bad row", function()
    local folder <close> = support.folder()
    local missing = '<c t="e"><f>X()</f><v>#N/A</v></c>'
    local rows = { { "a", "b" }, { 1, 2 }, {}, { "x,y", missing }, { "<c><f>1</f><v/></c>" }, { 3 } }
    local path = save(folder, "a.xlsx", rows)
    local err = raises("data", as_json, weir.xlsx(path))
    assert.same({ path, 4, "b", '"x,y",#N/A' }, { err.file, err.line, err.column, err.item })
    assert.equal('{"a":1,"b":2}\n{"a":3,"b":null}', as_json(weir.xlsx(path):on_error("skip")))
    err = raises("data", as_json, weir.xlsx(path, { null = "#N/A" }))
    assert.equal(5, err.line)
    mentions(err, "no stored value")
  end)

  it("lets no later cell pass for a time that it is not", function()
    local function with_last(cell)
      local rows = many(1200, { { 46381, DATE } }, { cell })
      rows[1] = { "x" }
      return read(rows):match("[^\n]*$")
    end
    assert.equal('{"x":"Total"}', with_last("Total"))
    mentions(raises("data", with_last, 5), ":1201:", "plain number")
    mentions(raises("data", with_last, { 46381.5, DATE }), "2026-12-25 12:00:00", '"timestamp"')
  end)

  it("finds the table under a title, among blank rows and columns", function()
    local expected = '{"Region":"north","2026":1}\n{"Region":"south","2026":null}'
    local formula = '<c t="str"><f>""</f><v></v></c>'
    local rows = {
      {}, { false, "Sales, December" }, {}, { false, " Region ", 2026, false }, { false, "north", 1 },
      { formula, false }, { false, "south" }, {}, { false, "Total", '<c t="e"><v>#REF!</v></c>' }, { false, formula },
    }
    assert.equal(expected, read(rows, { skip_last = 1 }))
    assert.equal(expected, read(rows, { skip = 3, skip_last = 1, title = false }))
    assert.equal(3, select(2, read(rows, { skip_last = 1, keep_blank = true }):gsub("{", "")))
    assert.equal('{"r":"north","n":1}\n{"r":"south","n":null}',
      read(rows, { skip = 4, skip_last = 1, header = { "r", "n" } }))
    assert.equal('[null,"north",1]\n[null,"south",null]', read(rows, { skip = 4, skip_last = 1, header = false }))
    local doubt = raises("usage", read, { {}, { "Staff" }, { "Name", "City" }, { "Ann", "Oslo" } })
    mentions(doubt, "a.xlsx:2:", "skip = 2", "title = false")
    assert.equal("", read {})
  end)

  it("places sparse cells, and loses none that has no name above it", function()
    local function cell(place, number)
      return ('<x:c r="%s"><x:v>%d</x:v></x:c>'):format(place, number)
    end
    local sparse = ('<x:row r="900000">%s%s</x:row>'):format(cell("A900000", 1), cell("XFD900000", 2))
    assert.equal('{"":1,"t":null,"t_2":null,"_2":2}', read(workbooks.rows { { false, "t", "t" } } .. sparse))
    local rows = many(1100, { 1 }, { 2, false, "note" })
    assert.equal('[2,null,"note"]', read(rows, { header = false }):match("[^\n]*$"))
    mentions(raises("data", read, rows, { header = { "a" } }), "column C")
    rows[1] = { "a" }
    assert.equal('{"a":2,"":"note"}', read(rows):match("[^\n]*$"))
  end)

  it("picks a sheet by name or position, and else the first that shows", function()
    local function sheet(name, state, kind)
      return { name, workbooks.rows { { "in" }, { name } }, state = state, kind = kind }
    end
    local book = { sheet("Lists", "hidden"), sheet("Chart", nil, "chartsheet"), sheet("May"), sheet("June ") }
    for wanted, name in pairs { [false] = "May", [1] = "Lists", [3] = "June ", june = "June ", ["2"] = "May" } do
      assert.equal(('{"in":"%s"}'):format(name), read(nil, { sheet = wanted or nil }, book))
    end
    mentions(raises("usage", read, nil, { sheet = "July" }, book), "July", '"Lists", "May", "June "')
  end)

  it("matches the columns of several files by name", function()
    local folder <close> = support.folder()
    save(folder, "1.xlsx", { { "a", "day" }, { 1, { 46381, DATE } } })
    save(folder, "2.xlsx", { { "b", "A" }, { 3, 2 } })
    folder:file("~$2.xlsx", "the owner")
    weir.read(folder:file("*.xlsx"), { types = { b = "number" } }):write(folder:file("all.csv"))
    assert.equal("a,day,b\n1,2026-12-25,\n2,,3.0\n", support.read(folder:file("all.csv")))
    assert.equal(folder:file("2.xlsx"), weir.xlsx(folder:file("*.xlsx"), { file = "from" }):last().from)
  end)

  it("says what a file is that is no workbook", function()
    local folder <close> = support.folder()
    local whole = support.read(save(folder, "a.xlsx", { { "a" }, { 1 } }))
    for bytes, cause in pairs {
      ["a,b\n1,2\n"] = "not an xlsx", ["\xD0\xCF\x11\xE0" .. ("\0"):rep(600)] = "xls", [whole:sub(1, -9)] = "cut off",
      [whole:gsub("<v>1<", "<v>2<")] = "CRC",
    } do
      mentions(raises("data", as_json, weir.xlsx(folder:file("b.xlsx", bytes))), "b.xlsx", cause)
    end
    mentions(raises("usage", as_json, weir.xlsx(folder:file("b.xlsx", workbooks.zip { ["a.csv"] = "" }))), "a.csv")
    raises("io", as_json, weir.xlsx(folder:file("none.xlsx")))
    raises("usage", weir.xlsx, "-")
  end)

  it("refuses what no spreadsheet writes", function()
    for rows, cause in pairs {
      ['<row r="2"/><row r="2"/>'] = "order", ['<row><c r="B1"/><c r="A1"/></row>'] = "order", ["<row>"] = "XML",
      ['<row><c t="s"><v>0</v></c></row>'] = "shared string", ['<row><c t="?"/></row>'] = "type",
    } do
      mentions(raises("data", read, rows), cause)
    end
    for rows, cause in pairs {
      ['<row r="1048577"/>'] = "1048576", ['<row><c r="XFE1"/></row>'] = "16384", [("<a>"):rep(200000)] = "nests",
      [workbooks.rows { { ("x"):rep(101) } }] = "max_row",
    } do
      mentions(raises("limit", read, rows, { max_row = 100 }), cause)
    end
    local shared, book = '<c t="s"><v>0</v></c>', { strings = "<si><t>" .. ("x"):rep(60) .. "</t></si>" }
    mentions(raises("limit", read, { { shared, shared } }, { max_row = 100 }, book), "max_row")
    local folder <close> = support.folder()
    local parts = workbooks.parts { { "Data", "" } }
    parts["xl/sharedStrings.xml"] = '<!DOCTYPE sst [<!ENTITY a "b">]><sst/>'
    mentions(raises("data", as_json, weir.xlsx(folder:file("a.xlsx", workbooks.zip(parts)))), "a.xlsx", "document type")
  end)
end)

describe("a long shared string", function()
  it("is not copied for many rows at once", function()
    local folder <close> = support.folder()
    local rows = workbooks.rows { { "a" } } .. workbooks.rows { { '<c t="s"><v>0</v></c>' } }:rep(1000)
    local path = save(folder, "a.xlsx", rows, { strings = "<si><t>" .. ("x"):rep(1 << 17) .. "</t></si>" })
    weir.configure { total_memory = weir.memory() + (64 << 20) }
    finally(function() weir.configure { total_memory = math.huge } end)
    assert.equal(1000, weir.xlsx(path):write_csv("/dev/null"))
  end)
end)

describe("write_xlsx", function()
  local function round_trip(rows, options, reading)
    local folder <close> = support.folder()
    rows:write_xlsx(folder:file("a.xlsx"), options)
    return as_json(weir.read(folder:file("a.xlsx"), reading))
  end

  local function sheet_of(path, part)
    return (support.shell(("unzip -p %s %s"):format(path, part or "xl/worksheets/sheet1.xml")))
  end

  it("writes what reads back the same", function()
    math.randomseed(18)
    local pieces = { "a", " ", "\n", "\r", "\0", "\27", "_", "_x0041", "_x000A_", "<&>\"", "é😀", "\u{FFFF}", "=1+1" }
    local function value()
      local kind, text = math.random(6), ""
      for _ = 1, math.random(0, 4) do
        text = text .. pieces[math.random(#pieces)]
      end
      return ({ weir.null, text, text, math.random(-(1 << 53), 1 << 53), math.random() / 3 ^ math.random(0, 60),
        math.random(2) == 1 })[kind]
    end
    local rows = weir.from(weir.range(5000):map(function() return { a = value(), ["b c"] = value() } end):collect())
    assert.is_true(as_json(rows) == round_trip(rows))
    assert.equal('[1,"a"]\n[2,"b"]', round_trip(weir.of({ 1, "a" }, { 2, "b" }), nil, { header = false }))
    for _, text in ipairs { '{"":1}', '{"Big sales":"Name","":"City"}\n{"Big sales":"Ann","":2}' } do
      assert.equal(text, round_trip(weir.jsonl(weir.of(text))))
    end
    assert.equal("", round_trip(weir.of { weir.null }))
  end)

  it("writes text as text, never as a formula", function()
    local folder <close> = support.folder()
    weir.of({ x = "=1+1" }):write(folder:file("a.xlsx"), { sheet = 'Q&A "1"' })
    mentions(sheet_of(folder:file("a.xlsx")), '<c r="A2" t="inlineStr"><is><t>=1+1</t></is></c>')
    assert.equal(1, weir.xlsx(folder:file("a.xlsx"), { sheet = 'Q&A "1"' }):count())
    for _, name in ipairs { "", "a/b", "'a", ("x"):rep(32) } do
      raises("usage", round_trip, weir.of(), { sheet = name })
    end
  end)

  it("writes dates, times and amounts as a sheet's own", function()
    local types = { d = "date", t = "timestamp", p = "scaled:2", n = "number:%.1f", f = "date:%d.%m.%Y", w = "date:%V" }
    local rows = weir.of(
      { d = "1900-02-28", t = 1500, p = 1950, n = 0.26, f = "2026-12-25", w = "2026-12-25" },
      { d = "9999-12-31", t = "1970-01-01T01:00:00+01:00" })
    assert.equal('{"d":"1900-02-28","f":"2026-12-25","n":0.3,"p":19.5,"t":1500,"w":"52"}\n'
      .. '{"d":"9999-12-31","f":null,"n":null,"p":null,"t":0,"w":null}', round_trip(rows, { types = types }))
    local zoned = { types = { t = "timestamp" }, zone = "Asia/Tokyo" }
    assert.equal('{"t":32400000}', round_trip(weir.of { t = 0 }, zoned))
    assert.equal('{"t":0}', round_trip(weir.of { t = 0 }, zoned, { zone = "Asia/Tokyo" }))
  end)

  it("keeps the types that columns were read with, beneath its own", function()
    local folder <close> = support.folder()
    local types = { d = "date:%d/%m/%Y", t = "timestamp", p = "scaled:2", u = "timestamp" }
    weir.csv(weir.of("d,t,p,u\n01/02/2026,1970-01-02 12:00,19.50,1970-01-02 00:00\n"), { types = types })
      :write(folder:file("a.xlsx"), { types = { u = "integer" } })
    weir.read(folder:file("a.xlsx")):write(folder:file("b.xlsx"))
    weir.read(folder:file("b.xlsx")):write_xlsx(function() return folder:file("c.xlsx") end)
    local counts = weir.xlsx(folder:file("c.xlsx"), { types = { d = "number", t = "number" } })
    assert.equal('{"d":46054.0,"t":25570.5,"p":19.5,"u":86400000}', as_json(counts))
  end)

  it("names the value that a sheet cannot hold, and leaves the old file", function()
    local folder <close> = support.folder()
    local path = folder:file("a.xlsx", "old")
    for cause, case in pairs {
      ["9007199254740993"] = { (1 << 53) + 1 }, ["32767"] = { ("😀"):rep(16384) }, NaN = { 0 / 0 }, table = { { 1 } },
      ["UTF-8"] = { "\xFF" }, ["1899-12-31"] = { "1899-12-31", "date" }, [".000500"] = { 0.5, "timestamp" },
      ["12345678901234.56"] = { 1234567890123456, "scaled:2" },
    } do
      local rows = weir.of { x = case[1] }
      mentions(raises("data", rows.write_xlsx, rows, path, { types = { x = case[2] } }), "column x", cause)
    end
    local wide = weir.of(weir.range(16385):collect())
    mentions(raises("limit", wide.write_xlsx, wide, path), "16384")
    assert.same({ { "a.xlsx" }, "old" }, { folder:names(), support.read(path) })
    raises("usage", wide.write_xlsx, wide, path .. ".gz")
    raises("usage", wide.write_xlsx, wide, path, { append = true })
  end)

  it("takes its columns as write_csv does", function()
    local rows = weir.of({ a = 1 }, { b = 2 })
    mentions(raises("data", round_trip, rows), "column b")
    assert.equal('{"a":1,"b":null}\n{"a":null,"b":2}', round_trip(rows, { columns = "all" }))
    assert.equal('{"b":null}\n{"b":2}', round_trip(rows, { columns = { "b" } }))
    local folder <close> = support.folder()
    assert.equal(0, weir.csv(weir.of("a,b\n")):write(folder:file("a.xlsx")))
    weir.read(folder:file("a.xlsx")):write(folder:file("a.csv"))
    assert.equal("a,b\n", support.read(folder:file("a.csv")))
    assert.equal("", round_trip(weir.of()))
  end)

  it("leaves out the header if told to", function()
    local folder <close> = support.folder()
    weir.of({ a = 1, b = "x" }, { a = 2, b = "y" }):write_xlsx(folder:file("a.xlsx"), { header = false })
    assert.same({ { 1, "x" }, { 2, "y" } }, weir.xlsx(folder:file("a.xlsx"), { header = false }):collect())
  end)

  it("writes one workbook a key", function()
    local folder <close> = support.folder()
    weir.range(400):map(function(n) return { n = n } end)
      :write_xlsx(function(r) return folder:file(r.n % 40 .. ".xlsx") end)
    assert.equal(400 * 401 // 2, weir.xlsx(folder:file("*.xlsx")):sum("n"))
  end)
end)

describe("an empty first sheet", function()
  local table_sheet = { "Orders", workbooks.rows { { "n" }, { 1 } } }

  it("gives no rows, and tells the log of the other sheets", function()
    local folder <close> = support.folder()
    local log <close> = support.logged()
    local empty = save(folder, "a.xlsx", nil, { { "Sheet1", "" }, table_sheet })
    local full = save(folder, "b.xlsx", nil, { table_sheet, { "Sheet2", "" } })
    for i, paths in ipairs { { empty }, { empty, full }, { full, empty } } do
      assert.equal(#paths - 1, weir.xlsx(paths):count())
      assert.equal(i, #log)
      mentions(log[i], "a.xlsx", '"Sheet1" is empty', "Orders")
    end
  end)

  it("is no news if it was asked for, or is the only one", function()
    local log <close> = support.logged()
    assert.equal("", read(nil, { sheet = 1 }, { { "Sheet1", "" }, table_sheet }))
    assert.equal("", read(""))
    assert.equal('{"n":1}', read(nil, nil, { table_sheet, { "Sheet2", "" } }))
    assert.equal(0, #log)
  end)
end)

describe("what a workbook cannot be", function()
  it("comes with a way out", function()
    local folder <close> = support.folder()
    local nested = weir.of { user = { name = "ada" } }
    mentions(raises("data", nested.write_xlsx, nested, folder:file("a.xlsx", "")), "column user", "use flatten")
    mentions(raises("usage", weir.read, "old.xls"), "save it as xlsx")
  end)
end)
