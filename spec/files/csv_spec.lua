local support = require "spec.support"
local weir = require "weir"

local as_json, mentions, raises = support.as_json, support.mentions, support.raises

local function outcome(input, options)
  local lines = {}
  local read, err = pcall(function()
    weir.csv(input, options):on_error(function(bad)
      lines[#lines + 1] = tostring(bad) .. " <" .. bad.item .. ">"
    end):each(function(row)
      lines[#lines + 1] = weir.to_json(row)
    end)
  end)
  lines[#lines + 1] = not read and err.code .. " " .. tostring(err) or nil
  return table.concat(lines, "\n")
end

--- The rows and errors of a text, which must be the same however it is cut.
local function read(text, options)
  local whole = outcome(weir.of(text), options)
  for size = 1, math.min(#text, 70) do
    assert.equal(whole, outcome(support.chunks(text, size), options), "in chunks of " .. size)
  end
  return whole
end

local function cell(text, type_name, options)
  options = options or {}
  options.types, options.separator = { v = type_name }, options.separator or "|"
  return weir.csv(weir.of("k" .. options.separator .. "v\n1" .. options.separator .. text .. "\n"), options):first().v
end

describe("weir.csv", function()
  it("reads quotes, line breaks in them, and any line end", function()
    local rows = '{"k":"1","v":"p\\"q\\r\\né"}\n{"k":"2","v":"z"}'
    assert.equal(rows, read('k,v\r\n1,"p""q\r\né"\r\n2,z\r\n'))
    assert.equal(rows, read('k,v\r1,"p""q\r\né"\r2,z'))
    assert.equal(rows, read('"k","v"\n"1","p""q\r\né"\n2,"z"'))
  end)

  it("takes a quote that is not at a cell's start for text", function()
    assert.equal('{"a":"5\\" pipe","b":"x\\"\\"y"}\n{"a":"1","b":"2"}', read('a,b\n5" pipe,x""y\n1,2\n'))
  end)

  it("keeps codes as text", function()
    local rows = '{"c":"0042"}\n{"c":"+7"}\n{"c":"0x1F"}\n{"c":"3E2"}'
    assert.equal(rows, read("c\n0042\n+7\n0x1F\n3E2\n"))
    assert.equal(rows, read("c\n0042\n+7\n0x1F\n3E2\n", { infer = true }))
    assert.equal(42, cell("0042", "integer"))
  end)

  it("keeps the columns in order, trims their names and numbers repeats", function()
    assert.equal('{"z":"1","t":"2","t_3":"3","t_2":"4"}', read(" z ,t,t,t_2\n1,2,3,4\n"))
    assert.equal('{"id":"1","w\\"x":"2"}', read('\xEF\xBB\xBF"id","w""x"\n1,2\n'))
  end)

  it("reads files without a header", function()
    assert.equal('["1",2]\n["3",4]', read("1,2\n3,4\n", { header = false, types = { [2] = "integer" } }))
    assert.equal('{"a":"1,5","b":"2"}', read("x;y\n1,5;2\n", { header = { "a", "b" }, skip = 1, separator = ";" }))
    assert.equal('{"a":"1,5","b":"2,5"}', read("1,5;2,5\n", { header = { "a", "b" } }))
  end)

  it("has no rows in an empty file, or under a lone header", function()
    for _, text in ipairs { "", "\n\n", "a,b", "a,b\n", ",,\n  " } do
      assert.equal("", read(text))
    end
  end)

  it("reads the text of a null, unless it is quoted in a column of text", function()
    local options = { null = "NA", types = { n = "integer" } }
    assert.equal('{"s":null,"n":null}\n{"s":"NA","n":null}', read('s,n\nNA,NA\n"NA","NA"\n', options))
  end)

  describe("with a bad row", function()
    it("names the line and the counts of a ragged one, and goes on", function()
      local err = raises("data", function()
        weir.csv(weir.of("p,q\n1,2,3\n6\n")):drain()
      end)
      assert.same({ 2, "1,2,3" }, { err.line, err.item })
      mentions(err, "2 fields expected, 3 found")
      mentions(read("p,q\n1,2,3\n6\n7,8\n"), "line 2: 2", "line 3: 2 fields expected, 1 found <6>", '{"p":"7","q":"8"}')
    end)

    it("loses no later row to a quote that is never closed", function()
      assert.equal(
        'line 2: column b: the quote is never closed <1,"x>\n{"a":"2","b":"y"}\n{"a":"3","b":"z"}',
        read('a,b\n1,"x\n2,y\n3,"z"\n')
      )
      assert.equal('line 2: column b: the quote is never closed <1,"x>\n{"a":"2","b":"y"}', read('a,b\n1,"x\n2,y'))
      mentions(read('a,"b\n1,2\n'), "data line 1", "never closed")
      mentions(read('a,b\n"1"x,2\n3,4\n'), "line 2: column a: text follows the closing quote", '{"a":"3","b":"4"}')
    end)

    it("gives the file, the row's first line and the column of a bad cell, read or not", function()
      local folder <close> = support.folder()
      local path = folder:file("orders.csv", 'note,qty\n"a\nb",1\n\n"c\nd",x\n')
      local err = raises("data", function()
        weir.csv(path, { types = { qty = "integer" } }):count()
      end)
      assert.equal(path .. ':5: column qty: "x" is not an integer', tostring(err))
      assert.same({ path, 5, "qty", "csv" }, { err.file, err.line, err.column, err.stage })
    end)

    it("keeps every good row between bad ones", function()
      local lines = { "n,s" }
      for n = 1, 30000 do
        lines[n + 1] = n % 2 == 0 and n .. ",good" or n % 3 == 0 and "x,bad" or n
      end
      local folder <close> = support.folder()
      local rows = weir.csv(folder:file("a.csv", table.concat(lines, "\n")), { types = { n = "integer" } })
      assert.equal(15000 * 15001, rows:on_error("skip"):sum("n"))
      assert.equal(15000, weir.stats()[1].failed)
    end)

    it("never skips bytes that are not UTF-8, and names encoding", function()
      mentions(read("a,b\n1,2\n3,caf\xE9\n"), '{"a":"1","b":"2"}\nusage line 3', "encoding")
      mentions(read("a\0,\0b\0\n\0001\0,\0002\0\n\0"), "usage line 1", "encoding")
      assert.equal('{"a":"café"}', read("a\ncaf\xE9\n", { encoding = "CP1252" }))
    end)
  end)

  describe("at its limits", function()
    it("delivers a row longer than a block, and refuses one past max_row", function()
      local text = "a,b\n1,2\n3," .. ("x"):rep(300000)
      assert.equal(300000, #weir.csv(support.chunks(text, 100)):last().b)
      for _, input in ipairs { weir.of(text), weir.of(text .. "\n"), support.chunks(text, 100) } do
        mentions(outcome(input, { max_row = 70000 }), '{"a":"1","b":"2"}\nlimit line 3', "max_row")
      end
    end)

    it("reads 20,000 columns, and refuses 70,000", function()
      local row = weir.csv(weir.of(("c,"):rep(19999) .. "c\n" .. ("1,"):rep(19999) .. "2\n")):first()
      assert.equal("2", row.c_20000)
      mentions(outcome(weir.of(("c,"):rep(70000) .. "\n")), "limit", "65536 columns")
    end)
  end)

  describe("as people save it", function()
    local rows = '{"id":"1","name":"Ada"}\n{"id":"2","name":"Bo"}'
    for what, text in pairs {
      ["with semicolons"] = "id;name\n1;Ada\n2;Bo\n",
      ["with tabs"] = "id\tname\n1\tAda\n2\tBo\n",
      ["with bars"] = "id|name\n1|Ada\n2|Bo\n",
      ["with Excel's hint"] = "sep=;\r\nid;name\r\n1;Ada\r\n2;Bo\r\n",
      ["with blank rows"] = "\n;;;\nid;name\n\n1;Ada\n;\n ; ;\n2;Bo\n\n\n",
      ["with a separator after each row"] = "id,name,\n1,Ada,\n2,Bo,\n",
      ["under a title and a blank row"] = "Sales report\n\nid,name\n1,Ada\n2,Bo\n",
      ["under a title with a comma"] = "Sales, fourth quarter\n\nid,name\n1,Ada\n2,Bo\n",
      ["under a padded title"] = "Sales;\nid;name\n1;Ada\n2;Bo\n",
      ["under two lines of title"] = "Sales report\r\nMade on 25.12.2026\r\n\r\nid;name\r\n1;Ada\r\n2;Bo\r\n",
    } do
      it("reads a file " .. what, function()
        assert.equal(rows, read(text))
      end)
    end

    it("takes a quoted empty cell for a row", function()
      assert.equal('{"a":""}\n{"a":"x"}', read('a\n""\n\nx\n'))
    end)

    it("names skip for any other title", function()
      mentions(read("Sales report\nid,name\n1,Ada\n"), "usage line 1", "skip = 1")
      assert.equal(rows, read("Sales report\nid,name\n1,Ada\n2,Bo", { skip = 1 }))
    end)

    it("asks the rows which of two separators it is, and else the user", function()
      assert.equal('{"name":"a","price, net":"1"}', read("name;price, net\na;1\n"))
      mentions(read("a;b,c\n1;2,3\n"), "usage", "set separator")
    end)

    it("finds a column in another letter case, and gives it the spelling of types", function()
      local source = weir.csv(weir.of("NAME,Qty\nAda,2\n"), { types = { qty = "integer" } })
      assert.equal('{"NAME":"Ada","qty":2}', as_json(source))
      assert.same({ "Ada" }, source:map(function(r) return r.name end):collect())
    end)
  end)

  describe("with types", function()
    it("reads a cell that has one reading", function()
      for text, number in pairs { [" 12 "] = 12, ["12,50"] = 12.5, ["1,234.50"] = 1234.5, ["-1.5e3"] = -1500 } do
        assert.equal(support.exact(number + 0.0), support.exact(cell(text, "number")))
      end
      for _, text in ipairs { "2026-12-25", "25.12.2026", "Dec 25, 2026", "2026/12/25", "25 December 2026" } do
        assert.equal("2026-12-25", cell(text, "date"))
      end
      assert.equal(math.mininteger, cell("-9223372036854775808", "integer"))
      assert.same({ true, false }, { cell("TRUE", "boolean"), cell("no", "boolean") })
      assert.equal(weir.null, cell("", "integer"))
      assert.equal("", cell("", "text"))
    end)

    it("shows the option for a cell that has two", function()
      mentions(raises("usage", cell, "1,234", "number"), "decimal")
      mentions(raises("usage", cell, "1.234", "number", { separator = ";" }), "decimal")
      mentions(raises("usage", cell, "01/02/2026", "date"), "date:%d/%m/%Y")
      assert.equal(1.234, cell("1,234", "number", { decimal = "," }))
      assert.equal(1234, cell("1.234", "number", { decimal = "," }))
      assert.equal("2026-02-01", cell("01/02/2026", "date:%d/%m/%Y"))
    end)

    it("never changes a value to fit", function()
      for text, type_name in pairs { ["2.75"] = "integer", ["9223372036854775808"] = "integer", ["1x"] = "number" } do
        raises("data", cell, text, type_name)
      end
      raises("data", cell, "2026-02-30", "date")
    end)

    it("reads timestamps as milliseconds in UTC, which format_time writes", function()
      assert.equal(1798187400000, cell("2026-12-25T09:30:00+01:00", "timestamp"))
      assert.equal("2026-12-25T08:30:00Z", weir.format_time(1798187400000))
      assert.equal("1969-12-31T23:59:59.999Z", weir.format_time(-1))
      assert.equal("Friday 25 December", weir.format_time(1798187400000, "%A %d %B"))
      raises("usage", weir.format_time, math.maxinteger)
    end)

    it("names the nearest column or option", function()
      mentions(outcome(weir.of("qty\n1\n"), { types = { qtty = "integer" } }), "usage", '"qty"')
      mentions(raises("usage", weir.csv, "a.csv", { seperator = ";" }), '"separator"')
    end)

    it("infers them only where no text is lost, and never forces them on later rows", function()
      local text = "i,f,b,zip,none\n1,1.5,true,00501,\n,2,FALSE,7,\n"
      local rows = '{"i":1,"f":1.5,"b":true,"zip":"00501","none":""}\n{"i":null,"f":2.0,"b":false,"zip":"7","none":""}'
      assert.equal(rows, read(text, { infer = true }))
      local err = raises("data", function()
        weir.csv(weir.of("n\n" .. ("1\n"):rep(5000) .. "2.75\n"), { infer = true }):drain()
      end)
      assert.same({ 5002, "n" }, { err.line, err.column })
    end)
  end)

  it("matches the columns of several files by name", function()
    local folder <close> = support.folder()
    folder:file("1.csv", "id,name\n1,Ada\n")
    folder:file("2.csv", "Extra;NAME;ID\nx;Bo;2\n")
    assert.equal('{"id":1,"name":"Ada"}\n{"id":2,"name":"Bo","Extra":"x"}', as_json(weir.read(folder:file("*.csv"))))
  end)

  it("agrees with a naive writer on random cells", function()
    local pieces = { "a", "", ",", '"', "\n", "\r\n", "\r", "é", " ", ("x"):rep(61), ";", "12" }
    for seed = 1, 60 do
      math.randomseed(seed)
      local rows, lines = {}, {}
      for i = 1, math.random(40) do
        local cells = { "r" }
        rows[i] = { "r" }
        for j = 2, 4 do
          local text = pieces[math.random(#pieces)] .. pieces[math.random(#pieces)] .. pieces[math.random(#pieces)]
          local is_quoted = text:find('^"') or text:find("[,\r\n]") or math.random(4) == 1
          rows[i][j], cells[j] = text, is_quoted and '"' .. text:gsub('"', '""') .. '"' or text
        end
        lines[i] = table.concat(cells, ",") .. ({ "\n", "\r\n", "\r" })[math.random(3)]
      end
      for _, size in ipairs { 1, 63, 64, 65, 10000 } do
        local source = weir.csv(support.chunks(table.concat(lines), size), { header = false, separator = "," })
        assert.equal(as_json(weir.from(rows)), as_json(source), ("seed %d, size %d"):format(seed, size))
      end
    end
  end)

  it("reads a column of a wide file in any case, unless two match", function()
    for _, width in ipairs { 10, 65, 300 } do
      local names = weir.range(width):map(function(n) return "Übel" .. n end):collect()
      local cells = table.concat(weir.range(width + 2):collect(), ",")
      local row = weir.csv(weir.of(table.concat(names, ",") .. ",twin,TWIN\n" .. cells)):first()
      for n = 1, width do
        assert.equal(tostring(n), row["üBEL" .. n])
      end
      assert.same({ tostring(width + 2) }, { row.TWIN, row.Twin, row["übel0"], row.a, row[("z"):rep(20)] })
    end
  end)
end)
