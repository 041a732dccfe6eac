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

    for what, text in pairs {
      ["with a space after each separator"] = "id, name\n1, Ada\n2,  Bo\n",
      ["with a space before each quote"] = '"id", "name"\n"1", "Ada"\n"2", "Bo"\n',
      ["with spaces around each separator"] = 'id | name\n1  | "Ada" \n2  | Bo \n',
      ["with a hint of another separator"] = "sep=~\nid~name\n1~Ada\n2~Bo",
      ["with a quoted hint"] = '"sep=;"\nid;name\n1;Ada\n2;Bo',
      ["with a separator after the header alone"] = "id,name,\n1,Ada\n2,Bo\n",
      ["with a separator after some rows"] = "id,name,,\n1,Ada,\n2,Bo\n",
      ["under a quoted, padded title"] = '"Sales",""\n"id","name"\n"1","Ada"\n"2","Bo"\n',
      ["under a padded title of three lines"] = "Sales report,\nQ4,\nMade by Ann,\n,\nid,name\n1,Ada\n2,Bo\n",
    } do
      it("reads a file " .. what, function()
        assert.equal(rows, read(text))
      end)
    end

    it("keeps spaces unless the header has them and no separator is given", function()
      assert.equal('{"id":"1","name":" Ann"}', read("id,name\n1, Ann\n"))
      assert.equal('{"id":"1","name":" Ann"}', read("id, name\n1, Ann\n", { separator = "," }))
      assert.equal('{"id":"1","name":" Ann"}', read("id, name\n1, Ann\n", { trim = false }))
      assert.equal('{"id":"1","name":" Lee, Ann"}', read('id, name\n1, " Lee, Ann"\n'))
    end)

    it("never takes a header with a nameless column for a title", function()
      for text, count in pairs {
        ["name,\nann,1\nbob,3"] = 2,
        ["Name,\nAnn,1\nBob,3"] = 2,
        ["First name,\nAnn,1\nBob,3"] = 2,
        ["name,\nann,x\nbob,y"] = 2,
        ["name,\nann,1990\nbob,1985"] = 2,
        ["name;;\nann;1;2\nbob;3;4"] = 2,
        ["name,\nann,2026-01-02\nbob,2026-01-03"] = 2,
        ["name,\nann,\nbob,\ncy,vip\ndee,"] = 4,
        ["Name,\nAnn,\nBob,vip\nCy,"] = 3,
        ["id,\n1,\n2,\n3,late"] = 3,
        ["email,\n" .. ("a@example.org,\n"):rep(5) .. "b@example.org,bounced"] = 6,
      } do
        assert.equal(count, select(2, read(text):gsub("}", "")), text)
      end
    end)

    it("passes over a title above years or words, and tells the log", function()
      local told = {}
      local _ <close> = support.configured { log = { debug = function(line) told[#told + 1] = line end } }
      assert.equal('{"region":"n","2025":"1","2026":"2"}', read("Sales,,\nregion,2025,2026\nn,1,2\n"))
      mentions(told[1], "title", "Sales")
      assert.equal('{"Name":"Ann","City":"Oslo"}', read("Staff list,\nName,City\nAnn,Oslo\n"))
    end)

    it("passes over a title of single words, and one in another script", function()
      assert.equal('{"Name":"Ann","Team":"Red","N":"3"}', read("Report,,\nQ4,,\nName,Team,N\nAnn,Red,3"))
      assert.equal('{"Имя":"Аня","Итого 2026":"3"}', read("Отчёт о продажах;\nИмя;Итого 2026\nАня;3"))
    end)

    it("passes over a title with a date at its far end, but not a header with a gap", function()
      for _, top in ipairs { "Report,,2026-01-01\n,,\n", "Report,,Page 1\r\n\r\n", "Report,,2026-01-01\nQ4,,\n\n" } do
        assert.equal('{"id":"1","name":"ann","qty":"2"}', read(top .. "id,name,qty\n1,ann,2\n"))
      end
      assert.equal('{"a":"x","":"y","c":"z"}\n{"a":"1","":"2","c":"3"}', read("a,,c\nx,y,z\n1,2,3\n"))
      assert.equal('{"a":"x","":"y","c":"z"}\n{"a":"1","":"2","c":"3"}', read("a,,c\n\nx,y,z\n\n1,2,3\n"))
      assert.equal('{"a":"1","":"y","c":"z"}\n{"a":"2","":"2","c":"3"}', read("a,,c\n\n1,y,z\n2,2,3\n"))
    end)

    it("reads a file named .tsv that has another separator", function()
      local folder <close> = support.folder()
      assert.equal('{"a":1,"b":"x,y"}', as_json(weir.read(folder:file("a.tsv", "a;b\n1;x,y"))))
      assert.equal('{"a;b":"1;2"}', as_json(weir.read(folder:file("a.tsv", "a;b\n1;2"), { separator = "\t" })))
      assert.equal('{"Last, first":"Lee, Ann"}', as_json(weir.read(folder:file("a.tsv", "Last, first\nLee, Ann"))))
      assert.equal('{"a":"x,y"}', as_json(weir.read(folder:file("a.tsv", "a\nx,y"))))
    end)

    it("names skip and title where the file does not settle it", function()
      local text = "Staff,\nName,City\nAnn,Oslo\n"
      mentions(read(text), "usage line 1", "skip = 1", "title = false")
      assert.equal('{"Name":"Ann","City":"Oslo"}', read(text, { skip = 1 }))
      assert.equal('{"Staff":"Name","":"City"}\n{"Staff":"Ann","":"Oslo"}', read(text, { title = false }))
      mentions(read("Full name,\nAnn,vip\nBob,new\n"), "usage line 1", "title = false")
      mentions(read("Name,\nAnn,vip\nBob,3\n"), "usage line 1", "title = false")
      mentions(read("name\nAnn Lee\n\nSmith, John\nBo Ek\n"), "usage line 1")
    end)

    it("goes by the header, whatever the cells of the first row hold", function()
      assert.equal('{"id":"1","title":"A Film","genres":"a|b|c|d"}', read("id,title,genres\n1,A Film,a|b|c|d"))
      assert.equal('{"x":"12,5","y":"5,3","z":"2,35"}', read("x;y;z\n12,5;5,3;2,35"))
      assert.equal("2,5", weir.csv(weir.of(("c;"):rep(18) .. "kg,net\n" .. ("1;"):rep(18) .. "2,5")):first()["kg,net"])
    end)

    it("counts rows of empty cells as dropped, or keeps them", function()
      local text = "a,b\n1,2\n,\n\n3,4\n"
      assert.equal(2, weir.csv(weir.of(text)):count())
      assert.equal(1, weir.stats()[2].dropped)
      assert.equal('{"a":"1","b":"2"}\n{"a":"","b":""}\n{"a":"3","b":"4"}', read(text, { keep_blank = true }))
      assert.equal('["",""]\n["1","2"]', read(",\n1,2\n", { keep_blank = true, header = false }))
      assert.equal('{"a":"1"}\n{"a":""}\n{"a":"2"}', read("a\n1\n\n2\n", { keep_blank = true }))
      local folder <close> = support.folder()
      assert.equal(150000, weir.csv(folder:file("a.csv", "a,b\n" .. ("1,2\n,\n\n"):rep(150000))):count())
      assert.equal(150000, weir.stats()[1].dropped)
    end)

    it("leaves out a footer, whatever it holds", function()
      local options = { skip_last = 2, types = { id = "text" }, infer = true }
      assert.equal(rows, read('id,name\n1,Ada\n2,Bo\n\nTotal,2,x\n"End" of it\n,\n\n', options))
      assert.equal(rows, read('id,name\r1,Ada\r2,Bo\r"a\rb",c\r"open', options))
      assert.equal("", read("id,name\n1,Ada\n", options))
      local folder <close> = support.folder()
      folder:file("1.csv", "n\n" .. ("1\n"):rep(700000) .. "total\n")
      folder:file("2.csv", "n\n5\ntotal")
      assert.equal(700005, weir.read(folder:file("*.csv"), { skip_last = 1 }):sum("n"))
      assert.equal(2, weir.stats()[1].dropped)
    end)

    it("names quote where one would merge the rows of plain tab-separated text", function()
      local text = 'id\tt\n1\t"Open\n2\tb\n3\tsize 5"'
      mentions(read(text), "usage line 2", "quote = false")
      mentions(read('a\tb\tc\n1\t"x\ty\n2\tp\tq"\n'), "usage line 2", "quote = false")
      local three = '{"id":"1","t":"\\"Open"}\n{"id":"2","t":"b"}\n{"id":"3","t":"size 5\\""}'
      assert.equal(three, read(text, { quote = false }))
      assert.equal(1, weir.csv(weir.of(text), { quote = '"' }):count())
      assert.equal('{"id":"1","t":"two\\nlines"}', read('id\tt\n1\t"two\nlines"\n'))
    end)

    it("takes another quote, an escape, trim and several nulls", function()
      assert.equal([[{"a":"it's, so","b":"\"x\""}]], read("a,b\n'it''s, so',\"x\"\n", { quote = "'" }))
      local escaped = read('a,b,c\n"p\\"q\\\\",r\\,s\\\nt\\u,\\N\n', { escape = "\\", null = "\\N" })
      assert.equal([[{"a":"p\"q\\","b":"r,s\nt\\u","c":null}]], escaped)
      mentions(read('a\n"p\\"q"\n'), "set escape")
      assert.equal('{"a":"1","b":" x ","c":null}', read('a,b,c\n 1\t, " x " , NA \n', { trim = true, null = "NA" }))
      assert.equal('{"a":null,"b":null}', read("a,b\nNA,0\n", { null = { "NA", "0" }, types = { b = "integer" } }))
      raises("usage", weir.csv, "a.csv", { quote = ";", separator = ";" })
    end)

    it("names the format of a file that is not text", function()
      for format, start in pairs {
        Parquet = "PAR1\x15\x04\n", zip = "PK\3\4", zstd = "\x28\xB5\x2F\xFD", Arrow = "ARROW1\0\0", gzip = "\31\139\8",
      } do
        mentions(read(start .. "\xFF\0"), "usage", format)
        mentions(raises("usage", as_json, weir.jsonl(weir.of(start))), format)
      end
      assert.equal('{"PAR1":"1"}', read("PAR1\n1"))
    end)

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

    it("names decimal for a point of thousands among decimal commas, wherever they are", function()
      local folder <close> = support.folder()
      local options = { types = { n = "number" } }
      for _, pair in ipairs { { "1.111,11", "1.000" }, { "1.000", "3,25" }, { "1.000.000", "-12.500" } } do
        for _, gap in ipairs { 0, 300000 } do
          local filler = ("x\t2.5\n"):rep(gap)
          local text = ("d\tn\n%sa\t%s\n%sb\t%s\n%s"):format(filler, pair[1], filler, pair[2], filler)
          local numbers = weir.csv(folder:file("a.tsv", text), options)
          local err = raises("usage", numbers.count, numbers)
          mentions(err, "decimal")
          assert.equal(2 * gap + 3, err.line)
        end
      end
      assert.equal(5.875, weir.csv(weir.of("d\tn\na\t2.5\nb\t3,25\nc\t0.125"), options):sum("n"))
    end)

    it("reads counts since 1970 with a zone or a fraction, and leap seconds", function()
      assert.equal(1700000000000, cell("1700000000 +0100", "timestamp:%s %z"))
      assert.equal(1700000000000, cell("+0100 1700000000", "timestamp:%z %s"))
      assert.same({ -1500, -500 }, { cell("-1.500", "timestamp:%s.%f"), cell("-0.5", "timestamp:%s.%f") })
      for time, text in pairs { [-1500] = "-1.500", [-1] = "-0.001", [-2000] = "-2.000", [1500] = "1.500" } do
        assert.same({ text, time }, { weir.format_time(time, "%s.%f"), cell(text, "timestamp:%s.%f") })
      end
      assert.equal("-2", weir.format_time(-1500, "%s"))
      assert.equal(1700000000123, cell("1700000000123", "timestamp:%Q"))
      assert.equal(662688000000, cell("1990-12-31T23:59:60Z", "timestamp"))
      assert.equal(662688000250, cell("1990-12-31T15:59:60.25-08:00", "timestamp"))
      raises("data", cell, "1990-12-31T12:30:60Z", "timestamp")
    end)

    it("never changes a value to fit", function()
      for text, type_name in pairs { ["2.75"] = "integer", ["9223372036854775808"] = "integer", ["1x"] = "number" } do
        raises("data", cell, text, type_name)
      end
      raises("data", cell, "2026-02-30", "date")
      mentions(raises("data", cell, "46044", "date"), "spreadsheet")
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

  it("knows the columns of every file of a glob", function()
    local folder <close> = support.folder()
    folder:file("1.csv", "a,x\n1,1\n")
    folder:file("2.csv", "")
    folder:file("3.csv", "A;b\n2;3\n")
    local glob, out = folder:file("?.csv"), folder:file("out")
    assert.equal('{}\n{"b":"3"}', as_json(weir.csv(glob):select("b")))
    assert.equal(3, weir.csv(glob, { types = { b = "integer" } }):sum("b"))
    assert.equal(3, weir.read(glob):sum("b"))
    assert.equal(2, weir.csv(glob):group_by("b", { n = weir.count() }):count())
    mentions(raises("usage", as_json, weir.csv(glob, { types = { c = "integer" } })), '"c"')
    weir.csv(glob):write_csv(out)
    assert.equal("a,x,b\n1,1,\n2,,3\n", support.read(out))
    weir.csv(glob):map(function(r) r.c = select("#", r); return r end):without("x"):write_csv(out)
    assert.equal("a,b,c\n1,,1\n2,3,1\n", support.read(out))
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

  it("finds each of many columns, whatever their names share", function()
    local pieces, names, seen = { "a", "B", "b", "É", "é", "z", "_", ("p"):rep(130) }, {}, {}
    math.randomseed(1)
    while #names < 3000 do
      local name = ""
      for _ = 1, math.random(6) do
        name = name .. pieces[math.random(#pieces)]
      end
      local folded = name:lower():gsub("É", "é")
      names[#names + 1], seen[folded] = not seen[folded] and name or nil, true
    end
    local source = weir.csv(weir.of(table.concat(names, ",") .. "\n" .. table.concat(names, ",")))
    local row, selected = source:first(), source:select(names):first()
    for _, name in ipairs(names) do
      assert.same({ name, name }, { row[name:upper():gsub("é", "É")], selected[name] })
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
