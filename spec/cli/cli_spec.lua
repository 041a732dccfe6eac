local on_terminal = require "spec.cli.terminal"
local support = require "spec.support"
local uv = require "luv"

local mentions, quote = support.mentions, support.quote
local WEIR = quote(uv.cwd() .. "/bin/weir")

local folder
local function in_folder(script)
  return ("cd %s; HOME=$PWD; export HOME; %s"):format(folder.path, (script:gsub("WEIR", WEIR)))
end

local function run(script)
  return support.shell(in_folder(script))
end

local function with_folder()
  before_each(function()
    folder = support.folder()
    folder:file("a.csv", "zip,price,name\n00501,1.50,東京\n10001,2,\27[31m\n")
  end)
  after_each(function()
    local _ <close> = folder
  end)
end

describe("weir", function()
  with_folder()

  it("runs a script with its own arguments, and finishes its tasks", function()
    folder:file("job.lua", 'weir.spawn(function() weir.sleep(5); print(arg[0], arg[2]) end); print(...)')
    assert.same({ "a\t--help\t--\njob.lua\t--help\n", 0 }, { run("WEIR run job.lua a --help --") })
  end)

  it("prints what code returns", function()
    assert.equal('1\n{"a":2}\nx\n', run([[WEIR -e 'weir.of(1, { a = 2 }, "x")']]))
    assert.equal("3\nb\n", run("WEIR -e 'local n = 3; return n, ...' -- b"))
  end)

  it("exits with 1 and one line on a failure, also of a task or of the last write", function()
    assert.same({ "weir: no.csv: cannot open: No such file or directory\n", 1 }, { run("WEIR show no.csv") })
    assert.same({ "weir: a b\n", 1 }, { run([[WEIR -e '_ = weir.spawn(error, "a\nb", 0)']]) })
    assert.equal(1, select(2, run("WEIR -e 1 >/dev/full")))
    assert.equal(1, select(2, run("WEIR run no.lua")))
    mentions(run("WEIR --traceback -e 'error(1)'"), "stack traceback")
    mentions(run("WEIR -e 'weir.channel():receive()'"), "nothing can wake")
  end)

  it("exits with 2 on wrong usage, and with 0 on --help and --version", function()
    for _, arguments in ipairs { "frob", "show", "show a.csv -n x", "--no", "</dev/null" } do
      assert.equal(2, select(2, run("WEIR " .. arguments)), arguments)
    end
    mentions(run("WEIR --help && WEIR convert --help && WEIR --version"), "Examples", "--encoding", "weir 0.")
  end)

  it("counts rows, and shows the last, whatever their types", function()
    folder:file("b.csv", "n\n" .. ("1\n"):rep(3000) .. "2\nx\n")
    assert.same({ "3002\n2\n", 0 }, { run("WEIR count b.csv && WEIR count - <a.csv") })
    for _, arguments in ipairs { "b.csv --tail 2", "--tail=2 b.csv", "--tail b.csv -n 2" } do
      assert.equal("n\n-\n2\nx\n", run("WEIR show " .. arguments), arguments)
    end
  end)

  it("picks, flattens and types columns", function()
    folder:file("b.json", '{"data":[{"id":1,"paid":{"at":"2026-07-01 12:00","cents":5}},{"id":2,"note":"x"}]}')
    local flags = "--at data --flatten --types paid.at=timestamp --zone Europe/Berlin --write-types paid.cents=scaled:2"
    local expected = "id,paid.at,paid.cents,note\n1,1782900000000,0.05,\n2,,,x\n"
    assert.equal(expected, run("WEIR convert b.json - --to csv " .. flags))
    assert.equal("note,id\n,1\nx,2\n", run("WEIR convert b.json - --to csv --at data --columns 'note, id'"))
    local piped = [[echo '[{"a":1},{"b":2}]' | WEIR convert - - --from json --to csv --columns all]]
    assert.equal("a,b\n1,\n,2\n", run(piped))
    mentions(run("WEIR show a.csv --columns prise"), '"price"')
    mentions(run("WEIR count b.json --at dat"), '"data"')
    mentions(run("WEIR show a.csv --zone Berlin"), '"Europe/Berlin"')
    mentions(run("WEIR convert no.json out.csv --write-types a=scaled"), '"scaled:2"')
  end)

  it("describes a function with its options, a method and a command", function()
    mentions(run("WEIR help csv"), "weir.csv(path, options)", "`skip_last?`", "`max_row?`")
    mentions(run("WEIR help map"), "Stream:map(", "Collection:map(")
    assert.does_not.match("Collection", run("WEIR help stream:map"))
    mentions(run("WEIR help show"), "--tail", "Stream:show(")
    mentions(run("WEIR help"), "Commands:", "format_time,", "weir.Stream")
    assert.same({ 'weir: nothing is named "groupby"; did you mean "group_by"?\n', 2 }, { run("WEIR help groupby") })
    local lines = [['help "round"' 'help(weir.csv)' 'help(weir.of().take)' 'help(weir.channel())' 'help(print)']]
    mentions(run("printf '%s\\n' " .. lines .. " | WEIR repl"), "halves away", "weir.csv(", "Stream:take(", "receive",
      "give a name in quotes")
  end)

  it("names the columns that a terminal hides, and shows one wide row a field a line", function()
    local names, cells = {}, {}
    for i = 1, 30 do
      names[i], cells[i] = i < 30 and "column_" .. i or "\27[2J", 1000000 + i
    end
    folder:file("b.csv", table.concat(names, ",") .. ("\n" .. table.concat(cells, ",")):rep(2))
    local screen = on_terminal(in_folder("WEIR show b.csv; WEIR show b.csv -n 1"))
    mentions(screen, "(22 more columns: column_9, column_10,", " \\x1B[2J)\n", "\ncolumn_29  1000029\n")
    for line in screen:gmatch("[^\n]+") do
      assert.is_true(#line <= 80, line)
    end
  end)

  it("takes the readers' options as flags", function()
    folder:file("b.csv", "name,\n 'a,b' ,x\\,y\n,\nNA,-\nTotal")
    local flags = [[--quote "'" --escape '\' --trim --no-title --skip-last 1 --keep-blank --null NA --null -]]
    local rows = '{"name":"a,b","":"x,y"}\n{"name":""}\n{"name":null,"":null}\n'
    assert.equal(rows, run("WEIR convert b.csv - " .. flags:gsub("%-%-null %-$", "--null=-")))
    folder:file("b.csv", 'a, b\n"1, 2\n')
    assert.equal('{"a":"\\"1","b":" 2"}\n', run("WEIR convert b.csv - --quote false --title false --no-trim"))
    assert.equal('{"a":"\\"1","b":"2"}\n', run("WEIR convert b.csv - --no-quote"))
    assert.equal("[NaN]\n", run("echo NaN | WEIR convert - - --from jsonl --to json --nan"))
  end)

  it("converts files whose columns differ, and a header alone from a pipe", function()
    folder:file("1.csv", "a,x\n1,1")
    folder:file("2.csv", "a,b\n2,3")
    assert.equal("a,x,b\n1,1,\n2,,3\n", run("WEIR convert '[12].csv' - --to csv"))
    assert.equal("a,b\n", run("echo 'a;b' | WEIR convert - - --to csv"))
  end)

  it("converts keys that differ only in letter case to one column, unless a row has both", function()
    folder:file("a.jsonl", '{"id":1,"to":2}\n{"ID":3,"to":4,"TO":5}\n')
    assert.equal("id,to,TO\n1,2,\n3,4,5\n", run("WEIR convert a.jsonl - --to csv"))
    assert.equal("id,to,TO\n1,2,\n3,4,5\n", run("cat a.jsonl | WEIR convert - - --from jsonl --to csv --columns all"))
  end)

  it("describes a column whose later cells are of another type", function()
    folder:file("b.csv", "n,m\n" .. ("1,1\n"):rep(2000) .. "1.5,x\n")
    assert.matches("\nn +number +2001 .*1%.5.*\nm +mixed +2001 ", run("WEIR describe b.csv"))
  end)

  it("prints nothing when a pipe closes while it waits for room", function()
    folder:file("big.csv", "n\n" .. ("1\n"):rep(200000))
    assert.equal('{"n":"1"}\n', run("WEIR convert big.csv - --to jsonl | (sleep 0.3; head -n 1)"))
    local code = [[weir.of(("x"):rep(1e6)):through_command { "sh", "-c", "sleep 0.1; exec <&-; sleep 0.1" }:count()]]
    assert.equal("0\n", run("WEIR -e " .. quote(code)))
  end)

  it("fails, and never hangs or aborts, with a standard descriptor closed", function()
    local output, status = run("timeout 20 WEIR -e 'weir.range(3)' >&-")
    mentions(output, "stdout", "Bad file descriptor")
    assert.equal(1, status)
    mentions(run("timeout 20 WEIR show - <&-"), "stdin", "Bad file descriptor")
    assert.same({ "a\n", 0 }, { run([[timeout 20 WEIR -e 'weir.lines(weir.command { "echo", "a" })' <&- 2>&-]]) })
  end)

  it("ends quietly into head", function()
    assert.equal("1\n0\n", run("(WEIR -e 'weir.range(math.huge)'; echo $? >status) | head -n 1; cat status"))
  end)

  it("cleans up on Ctrl-C and SIGTERM, whether it computes or waits", function()
    for signal, status in pairs { INT = 130, TERM = 143 } do
      for _, source in ipairs { "weir.range(math.huge)", "weir.interval(60000)" } do
        folder:file("job.lua", ([[
          local uv = require "luv"
          weir.concat(weir.of(1, 2):tap(function() uv.kill(uv.os_getpid(), %q) end), %s)
            :finally(function() weir.sleep(1); print("cleaned") end):write_lines("out")
        ]]):format("sig" .. signal:lower(), source))
        assert.same({ "cleaned\n", status }, { run("WEIR run job.lua") })
        assert.same({ "a.csv", "job.lua" }, folder:names())
      end
    end
  end)

  it("can be stopped between short runs, and between slow items", function()
    local prefix = 'local uv = require "luv"; uv.kill(uv.os_getpid(), "sigint"); '
    assert.same({ "", 130 }, { run("WEIR -e " .. quote(prefix .. "while true do weir.range(9):count() end")) })
    local slow = 'weir.range(9):tap(function() uv.sleep(20) end):write_lines("out")'
    assert.same({ "", 130 }, { run("WEIR -e " .. quote(prefix .. slow)) })
    assert.same({ "a.csv" }, folder:names())
  end)

  it("traces an error to the function that raised it", function()
    local prefix = "local function deep() error('boom') end local function outer() deep() end "
    for _, code in ipairs { "weir.of(1):map(outer):count()", "weir.spawn(outer)" } do
      mentions(run("WEIR --traceback -e " .. quote(prefix .. code)), "boom", "'deep'")
    end
  end)

  it("loses no row from a pipe, no header without rows, and no row that JSON cannot hold", function()
    assert.equal("a\n1\n", run([[echo '{"a":1}' | WEIR convert /dev/stdin - --from jsonl --to csv]]))
    assert.equal("a,b\n", run("echo 'a;b' >h.csv; WEIR convert h.csv - --to csv"))
    assert.equal(1, select(2, run("WEIR -e 'weir.of { n = 1 / 0 }'")))
  end)

  it("can be stopped in a loop that never calls it", function()
    local code = 'local uv = require "luv"; uv.sleep(300); uv.kill(uv.os_getpid(), "sigint"); while true do end'
    assert.equal(130, select(2, run("WEIR -e " .. quote(code))))
  end)

  it("converts without changing a value", function()
    run("WEIR convert a.csv a.jsonl.gz && WEIR convert a.jsonl.gz b.csv")
    assert.equal(support.read(folder:file("a.csv")), support.read(folder:file("b.csv")))
    folder:file("c.jsonl", '{"a":9007199254740993}\n{"b":0.30000000000000004}\n')
    assert.equal("a,b\n9007199254740993,\n,0.30000000000000004\n", run("WEIR convert c.jsonl - --to csv"))
    local options = "--skip 1 --separator ';' --types n=number"
    assert.equal('{"n":1.5}\n', run("printf 'x\\nn\\n1,5' | WEIR convert - - " .. options))
  end)

  local it_with_xlsx = require("weir").features.xlsx and it or pending

  it_with_xlsx("converts to a workbook and back, and spells its times out", function()
    run("WEIR convert a.csv a.xlsx --sheet May && WEIR convert a.xlsx a.zip --sheet May --to csv")
    assert.equal(support.read(folder:file("a.csv")), run("WEIR convert a.zip - --member a.csv --to csv"))
    folder:file("t.jsonl", '{"at":1500}\n{"day":"2026-12-25"}\n')
    run("WEIR convert t.jsonl t.xlsx --write-types at=timestamp --write-types day=date && WEIR convert t.xlsx u.xlsx")
    assert.equal("at,day\n1970-01-01T00:00:01.500Z,\n,2026-12-25\n", run("WEIR convert u.xlsx - --to csv"))
    mentions(run("WEIR show t.xlsx"), "1970-01-01T00:00:01.500Z")
    folder:file("f.jsonl", '{"at":"2026-01-01T00:00:00.123456789Z"}')
    mentions(run("WEIR convert f.jsonl f.xlsx --write-types at=timestamp"), "that a sheet holds", '"text"')
    folder:file("n.jsonl", '{"n":9007199254740993}')
    mentions(run("WEIR convert n.jsonl n.xlsx"), "column n", "9007199254740993")
  end)

  it_with_xlsx("keeps the clocks of --zone through a workbook and Parquet", function()
    local tokyo = "at\n2026-01-02T03:04:05+09:00\n"
    folder:file("t.csv", "at\n2026-01-02 03:04:05\n")
    run("WEIR convert t.csv t.xlsx --types at=timestamp --zone +09:00 && WEIR convert t.xlsx u.xlsx --zone +09:00")
    assert.equal(tokyo, run("WEIR convert u.xlsx - --to csv --zone +09:00"))
    run("WEIR convert u.xlsx u.parquet --zone +09:00")
    assert.equal("at\n2026-01-01T18:04:05Z\n", run("WEIR convert u.parquet - --to csv"))
    assert.equal(tokyo, run("WEIR convert u.parquet - --to csv --zone +09:00"))
  end)

  it("gives Parquet a column that only a late row of JSON has", function()
    folder:file("late.jsonl", ('{"n":1}\n'):rep(1 << 17) .. '{"n":2,"note":"late"}\n')
    run("WEIR convert late.jsonl late.parquet")
    mentions(run("WEIR show late.parquet --tail 1"), "note", "late")
    folder:file("mixed.jsonl", '{"a":1}\n[7]\n')
    run("WEIR convert mixed.jsonl mixed.parquet")
    assert.equal("a,1\n1,\n,7\n", run("WEIR convert mixed.parquet - --to csv"))
    folder:file("ragged.jsonl", "[1]\n[2,3]\n")
    run("WEIR convert ragged.jsonl ragged.parquet")
    assert.equal("1,2\n1,\n2,3\n", run("WEIR convert ragged.parquet - --to csv"))
  end)

  it("shows, describes, and tells what each stage did", function()
    mentions(run("WEIR show a.csv"), "00501", "\\x1B[31m")
    mentions(run("WEIR describe a.csv"), "distinct", "price")
    mentions(run("WEIR --stats show a.csv"), "lifted")
    mentions(run("WEIR show a.csv --stats"), "lifted")
    local stats = run([[WEIR --stats -e 'weir.range(9):filter(function(n) return n > 3 end):count()']])
    assert.matches("\nfilter +9 +6 +3 +0 +" .. tostring(os.getenv("WEIR_LIFT") ~= "0"), stats)
  end)

  it("names `types` when text is compared with a number", function()
    local code = 'weir.csv("a.csv"):filter(function(r) return r.price > 1 end):count()'
    mentions(run("WEIR -e " .. quote(code)), "attempt to compare", "`types`", "price", "a.csv:2")
  end)
end)

describe("on a terminal", function()
  with_folder()

  it("progress draws a bar, and nothing elsewhere", function()
    local code = quote 'weir.csv("a.csv", { types = { price = "integer" } }):progress():on_error("skip"):drain()'
    assert.matches("%[#+%] 100%%  %d+ B  1 rows  %S+/s  1 rejected", (on_terminal(in_folder("WEIR -e " .. code))))
    assert.equal("", run("WEIR -e " .. code))
  end)

  it("convert goes on from a checkpoint, and progress says so", function()
    local convert = "WEIR convert a.csv b.jsonl --types price=integer --checkpoint job"
    folder:file("a.csv", "price\n1\nx\n")
    assert.equal(1, select(2, run(convert)))
    folder:file("a.csv", "price\n1\n2\n")
    assert.equal('{"price":1}\n{"price":2}\n', run(convert .. " && cat b.jsonl"))
    local code = quote 'weir.csv("a.csv"):progress():checkpoint("job", { keep = true }):drain()'
    assert.not_matches("resumed", (on_terminal(in_folder("WEIR -e " .. code))))
    assert.matches("resumed", (on_terminal(in_folder("WEIR -e " .. code))))
  end)

  it("progress draws a bar after a run that could not start", function()
    local code = 'local rows = weir.csv("a.csv"):progress(); pcall(rows.drain, rows:rejects("a.csv")); rows:drain()'
    assert.matches("100%%", (on_terminal(in_folder("WEIR -e " .. quote(code)))))
  end)

  it("a long run draws one by itself, and takes it away", function()
    local command = in_folder("exec WEIR -e 'weir.range(math.huge):count()'")
    local screen, status = on_terminal(command, { " rows ", "\3" })
    assert.matches("\r\27%[K\r$", screen)
    assert.equal(130, status)
  end)

  it("the REPL keeps locals, takes several lines, completes, and prints tables", function()
    local screen, status = on_terminal(in_folder("exec WEIR"), {
      "weir> ", 'local orders = weir.csv("a.csv")\n',
      "weir> ", "orders:sel\t('name',\n",
      "  ... ", "'zip')\n",
      "weir> ", "local i = weir.flow():inlet(); i:insert { n = 7 }; return i:view()\n",
      "weir> ", "orders:cou\t()\n",
      "weir> ", "\4",
    })
    mentions(screen, "name      zip\n--------  -----\n東京      00501\n\\x1B[31m  10001\n", "n\n-\n7\n", "count()\n2\n")
    assert.equal(0, status)
    mentions(support.read(folder:file(".weir_history")), "orders:count()")
  end)

  for name, prefix in pairs { ["with readline"] = "", ["without"] = "LUA_INIT='package.preload.readline = error' " } do
    it("Ctrl-C stops the pipeline or the line, and not the REPL, " .. name, function()
      local screen, status = on_terminal(in_folder(prefix .. "exec env WEIR repl"), {
        "weir> ", "weir.range(math.huge):count()\n",
        " rows ", "\3",
        "weir> ", "half a line",
        "a line", "\3",
        "weir> ", "error(6 * 7)\n",
        "42", "",
        "weir> ", "\4",
      })
      mentions(screen, "interrupted")
      assert.equal(0, status)
    end)
  end
end)

describe("every object", function()
  it("says what it is", function()
    local weir = require "weir"
    local flow = weir.flow()
    for _, object in ipairs {
      weir.csv("a.csv"):take(1), weir.pipe(print), weir.channel(), weir.limiter(1, 1), weir.pool(), weir.sum("a"),
      weir.desc("a"), weir.reduced(1), flow, flow:inlet(), flow:inlet():distinct(), flow:inlet():view(),
    } do
      assert.matches("^weir%.", tostring(object))
      assert.does_not.match("0x", tostring(object))
    end
  end)
end)
