-- Runs input past the limits on size, and awkward input within them, under caps on memory and processor time.
-- A case fails if it outgrows a cap, or does not end as it should.
-- Usage: limits.lua FOLDER; `make limits` calls it.

local uv = require "luv"
local weir = require "weir"

local script = uv.fs_realpath(arg[0])
package.path = script:match("(.*)/") .. "/?.lua;" .. package.path
local measure = require "measure"

local MOST_SECONDS, WIDEST = 10, 65536

--- Bytes that begin with `first`, and go on with `text` for so many MiB, or without end.
local function repeated(first, text, megabytes)
  local block = text:rep((1 << 20) // #text)
  return weir.concat(weir.of(first), weir.range(megabytes or math.huge):map(function() return block end))
end

local function refuses(cause, stream)
  local _, err = pcall(stream.drain, stream)
  assert(type(err) == "table" and err.message:find(cause, 1, true), tostring(err))
end

local function numbered(count, make)
  return weir.range(count):map(make)
end

--- One row of as many columns as there may be.
local function widest_csv(prefix)
  local names = numbered(WIDEST - 1, function(n) return ("%s%05d"):format(prefix, n) end):collect()
  return weir.csv(weir.of("id,", table.concat(names, ","), "\n", ("1,"):rep(WIDEST - 1), "1\n"))
end

--- Groups, joins and loads a flow by keys that a weak hash would send to one place.
local function with_keys(key_of)
  return function()
    local count = 1 << 16
    local rows, inlet = numbered(count, function(n) return { k = key_of(n) } end), weir.flow():inlet { key = "k" }
    assert(rows:group_by("k"):count() == count and rows:join(rows, { on = "k" }):count() == count)
    inlet:load(rows)
    assert(inlet:group_by("k"):view():count() == count)
  end
end

local function mixed_numbers(n)
  local numbers = {}
  for bit = 1, 17 do
    numbers[bit] = n >> bit - 1 & 1 == 0 and 0.5 or ~string.unpack("i8", string.pack("d", 0.5))
  end
  return numbers
end

local function save(path, bytes)
  assert(assert(io.open(path, "w")):write(bytes):close())
  return path
end

local function contents(path)
  local file <close> = assert(io.open(path))
  return file:read("a")
end

--- So many members of 1 MiB.
local function bomb(ending, megabytes)
  return function()
    weir.lines(repeated("", ("x"):rep(63) .. "\n", 1)):write_lines("member" .. ending)
    assert(weir.lines(save("bomb" .. ending, contents("member" .. ending):rep(megabytes))):count() == megabytes << 14)
  end
end

local function wide_windows()
  refuses("window", weir.lines(save("wide.zst", "\x28\xB5\x2F\xFD\0\xA8\1\0\0")))
  local xz = "\xFD7zXZ\0\0\0\xFF\x12\xD9\x41\2\0\x21\1\x28\0\0\0\xE6\xA0\x11\xB3"
  refuses("window", weir.lines(save("wide.xz", xz)))
end

--- An archive whose directory lists the same bytes again and again.
local function overlapping_members()
  local count = 60000
  weir.lines(repeated("", ("x"):rep(63) .. "\n", 16)):write_lines("one.zip")
  local front, entry = contents("one.zip"):match("^(.*)(PK\1\2.*)PK\5\6")
  local entries = numbered(count, function(n) return entry:sub(1, -8) .. ("%07d"):format(n) end):collect()
  local ending = string.pack("<c8I2I2I4I4I2", "PK\5\6", count, count, #entry * count, #front, 0)
  refuses("claim", weir.lines(save("many.zip", front .. table.concat(entries) .. ending), { member = "*" }))
end

--- Files of a few bytes, whose claims would take gigabytes. The cap has room for the largest page that is allowed.
local function parquet_claims()
  local bytes = dofile(script:match("(.*)/") .. "/../spec/files/parquet_bytes.lua")
  local levels = bytes.levels(1, 0, (1 << 25) - 1, 1) .. bytes.levels(1 << 25, 0)
  for cause, claims in pairs {
    ["256 MiB"] = { size = (1 << 31) - 1, codec = 6 },
    ["cannot be unpacked"] = { size = 1 << 28, codec = 6 },
    ["64 deep"] = { depth = 100000 },
    ["in one column"] = { repetition = 2, rows = 1, values = 1 << 25, page_rows = 1 << 25, data = levels },
    damaged = { rows = 1 << 60, page_rows = 2 },
  } do
    weir.of(bytes.file(claims)):write_bytes("claims.parquet")
    refuses(cause, weir.parquet("claims.parquet"))
  end
end

--- A workbook with a part that is made as by `repeated`. With `is_noisy`, it packs little better than real rows.
local function swollen(cause, part, first, text, megabytes, is_noisy)
  return function()
    local parts = dofile(script:match("(.*)/") .. "/../spec/files/workbooks.lua").parts { { "Data", "" } }
    measure.output("rm -rf book book.xlsx && mkdir -p book/_rels book/xl/_rels book/xl/worksheets")
    for name, xml in pairs(parts) do
      save("book/" .. name, xml)
    end
    local noise = is_noisy and numbered(1500, function() return ("%x"):format(math.random(1 << 60)) end):collect()
    repeated(first, text, megabytes):map(function(block)
      return noise and block ~= first and block .. table.concat(noise) or block
    end):write_bytes("book/xl/" .. part)
    measure.output("cd book && zip -qr ../book.xlsx . && cd .. && rm -r book")
    weir.configure { memory = 128 << 20 }
    refuses(cause, weir.xlsx("book.xlsx"))
  end
end

local SHEET, SHEET_START = "worksheets/1.xml", "<worksheet><sheetData>"

local function widest_sheet()
  local names = numbered(16384, function(n) return "c" .. n end):collect()
  numbered(5000, function(n) return { [names[n]] = n } end):write_xlsx("wide.xlsx", { columns = names })
  assert(weir.xlsx("wide.xlsx", { title = false }):sum("c7") == 7)
end

local function longest_sheet()
  local endless = numbered(math.huge, function(n) return { n = n } end)
  assert(select(2, pcall(endless.write_xlsx, endless, "long.xlsx")).message:find("1048576"))
  endless:take((1 << 20) - 1):write_xlsx("long.xlsx")
  assert(weir.xlsx("long.xlsx"):count() == (1 << 20) - 1)
end

local function endless_rounds()
  local inlet = weir.flow():inlet()
  inlet:insert(1)
  local endless = inlet:iterate(function(known) return known:map(function(n) return n + 1 end) end)
  assert(select(2, pcall(endless.view, endless)).message:find("max_rounds"))
end

local function endless_groups()
  weir.configure { memory = 32 << 20 }
  local endless = numbered(math.huge, function(n) return { k = n } end)
  refuses("memory` with", endless:group_by("k"))
  refuses("memory` with", endless:group_by({}, { all = weir.list(function(r) return { ("x"):rep(500) .. r.k } end) }))
  refuses("memory` with", endless:distinct("k"))
  refuses("memory` with", endless:describe())
  refuses("memory` with", endless:top(1, { by = "k", per = "k" }))
  refuses("memory` with", weir.of({ k = 1 }):join(endless, { on = "k" }))
end

local function ragged_join()
  local ragged = numbered(50000, function(n) return { id = n, ["c" .. n] = n } end)
  assert(weir.of({ id = 0 }):join(ragged, { on = "id", how = "left" }):count() == 1)
  assert(ragged:join(weir.of { id = 0 }, { on = "id", how = "full" }):count() == 50001)
end

local function widest_rows()
  assert(widest_csv("c"):join(widest_csv("c"), { on = "id", suffix = "_2" }):count() == 1)
  assert(weir.concat(widest_csv("c"), widest_csv("C")):write_csv("/dev/null") == 2)
end

local function cancelled_waiters()
  local channel = weir.channel(0)
  local tasks = numbered(20000, function() return weir.spawn(channel.receive, channel) end):collect()
  weir.sleep(0)
  for i = 1, #tasks // 2 do
    tasks[i]:cancel()
  end
  for _ = 1, #tasks // 2 do
    assert(channel:offer(true))
  end
end

local function opens_itself()
  local endless
  endless = weir.defer(function() return endless end)
  refuses("nested", endless)
end

local function doubled_unions()
  local inlet = weir.flow():inlet()
  inlet:insert(1)
  local doubled = weir.range(70):reduce(function(collection) return collection:union(collection) end, inlet)
  assert(select(2, pcall(doubled.view, doubled)).code == "overflow")
end

local function long_flat_names()
  refuses("names", weir.jsonl(weir.of('{"', ("k"):rep(100000), '":[', ("0,"):rep(40000), "0]}")):flatten())
end

local function past(cause, read, ...)
  local bytes = repeated(...)
  return function() refuses(cause, read(bytes)) end
end

-- The name, the cap in MB, and the case.
local cases = {
  { "an endless CSV cell", 256, past("max_row", weir.csv, 'a\n"', "x") },
  { "an endless CSV header", 256, past("columns", weir.csv, "", "a,") },
  { "an endless line", 256, past("max_row", weir.lines, "", "x") },
  { "an endless line of JSON", 256, past("max_row", weir.jsonl, "[", "0,") },
  { "endless nesting", 256, past("max_row", weir.json, "", "[") },
  { "10 MiB of nesting", 96, past("nested", weir.jsonl, "", "[", 10) },
  { "endless groups, with `memory` at 32 MiB", 160, endless_groups },
  { "an `iterate` that never settles", 96, endless_rounds },
  { "a `defer` that returns itself", 256, opens_itself },
  { "a union with itself, 70 times", 64, doubled_unions },
  { "`flatten` of a 100 kB key over 40,000 elements", 64, long_flat_names },
  { "Parquet files that claim gigabytes", 384, parquet_claims },
  { "1 GiB from 3 MB of gzip", 64, bomb(".gz", 1024) },
  { "1 GiB from 120 kB of zstd", 64, bomb(".zst", 1024) },
  { "1 GiB from 300 kB of xz", 64, bomb(".xz", 1024) },
  { "256 MiB from 12 kB of bzip2", 64, bomb(".bz2", 256) },
  { "zstd and xz that ask for windows of 2 and 4 GiB", 64, wide_windows },
  { "a zip of 60,000 files that share 16 MiB", 128, overlapping_members },
  { "a sheet of 128 MiB in 130 kB", 64, swollen("times its size", SHEET, SHEET_START, " ", 128) },
  { "a sheet that nests without end", 64, swollen("nests", SHEET, SHEET_START, "<a>", 30) },
  { "a sheet with an endless tag", 64, swollen("too long", SHEET, SHEET_START .. '<row r="', "1", 30) },
  { "a sheet with endless rows", 64, swollen("1048576", SHEET, SHEET_START, "<row/>", 30) },
  { "a sheet with an endless cell", 256, swollen("max_row", SHEET, SHEET_START .. "<row><c><v>", "1", 80, true) },
  { "endless shared strings, with `memory` at 128 MiB", 128,
    swollen("shared strings", "sharedStrings.xml", "<sst><si><t>", "x", 60, true) },
  { "endless styles", 128, swollen("entries", "styles.xml", "<styleSheet><cellXfs>", "<xf/>", 30) },
  { "a sparse sheet of 16,384 columns", 128, widest_sheet },
  { "one row more than a sheet holds, and all that it does", 64, longest_sheet },
  { "keys that are multiples of 2^32", 256, with_keys(function(n) return n << 32 end) },
  { "keys that differ in their last bytes", 256, with_keys(function(n) return ("x"):rep(60) .. n end) },
  { "keys that repeat themselves, nested", 256, with_keys(function(n) return { n, { n } } end) },
  { "keys of integers and floats with opposite bits", 256, with_keys(mixed_numbers) },
  { "outer joins of 50,000 shapes", 128, ragged_join },
  { "65,536 columns, joined and in two cases", 128, widest_rows },
  { "10,000 waiters behind as many cancelled ones", 128, function() weir.run(cancelled_waiters) end },
}

if arg[1] == "--run" then
  return cases[tonumber(arg[2])][3]()
end

measure.output("mkdir -p " .. measure.quote(arg[1]))
assert(uv.chdir(arg[1]))
print("| case | cap | time | peak |\n| --- | ---: | ---: | ---: |")
for number, case in ipairs(cases) do
  local caps = ("prlimit --data=%d --cpu=%d"):format(case[2] << 20, MOST_SECONDS)
  local result = measure.in_turn({ ("%s lua5.4 %s --run %d"):format(caps, measure.quote(script), number) }, 1)
  print(("| %s | %d MB | %.2f s | %.0f MB |"):format(case[1], case[2], result.seconds, result.megabytes))
end
