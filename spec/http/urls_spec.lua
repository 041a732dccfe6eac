local servers = require "spec.http.servers"
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local raises, mentions, as_json = support.raises, support.mentions, support.as_json

describe("a URL for a reader's path", function()
  local server, nginx, folder

  local function rows(count)
    return weir.range(1, count):map(function(i)
      return { id = i, code = ("%x"):format(i * 0x9E3779B97F4A7C15), note = ("%x"):format(i * 0xC2B2AE3D27D4EB4F) }
    end):select { "id", "code", "note" }
  end

  setup(function()
    nginx = servers.nginx()
    folder = nginx.folder
    server = servers.scripted(folder.path)
    for _, ending in ipairs {
      "csv", "tsv", "jsonl", "json", "parquet", "xlsx", "csv.gz", "jsonl.zst", "csv.xz", "csv.bz2", "csv.zip",
    } do
      rows(300):write(folder:file("a." .. ending))
    end
    rows(40000):write_parquet(folder:file("big.parquet"), { row_group = 10000, compression = "none" })
    folder:file("a.txt", "one\ntwo\n")
    folder:file("b.csv", "id,extra\n301,x\n")
    support.shell(("cd %s && zip -q one.zip a.csv && zip -q0 two.zip a.csv b.csv big.parquet"):format(folder.path))
  end)

  teardown(function()
    server.stop()
    nginx.stop()
  end)

  local function count_of(stream)
    return stream:count()
  end

  --- The bytes of the bodies that nginx sends meanwhile. It logs an answer before it takes the next request.
  local function bytes_sent(f)
    weir.http(nginx.url .. "/authorization")
    local before, sum = #support.read(folder:file("sent.log")), 0
    f()
    weir.http(nginx.url .. "/authorization")
    for count in support.read(folder:file("sent.log")):gmatch("%d+ (%d+)", before + 1) do
      sum = sum + tonumber(count)
    end
    return sum
  end

  it("gives what the file does, in every format and packing, however it is served", function()
    for _, name in ipairs {
      "a.csv", "a.tsv", "a.jsonl", "a.json", "a.txt", "a.parquet", "a.xlsx", "a.csv.gz", "a.jsonl.zst", "a.csv.xz",
      "a.csv.bz2", "a.csv.zip", "one.zip",
    } do
      local expected = as_json(weir.read(folder:file(name)))
      local options = { ca_file = nginx.ca_file, headers = { ["X-Key"] = "sesame" } }
      for _, base in ipairs { nginx.secure_url .. "/private/", nginx.url .. "/moved/", nginx.url .. "/whole/" } do
        assert.equal(expected, as_json(weir.read(base .. name .. "?v=[1].txt#x", options)), base .. name)
      end
      assert.equal(expected, as_json(weir.read(server.url .. "/" .. name .. "?cut=1000")), name)
    end
    local packed = support.read(folder:file("a.csv.xz"))
    assert.equal(packed, table.concat(weir.bytes(nginx.url .. "/a.csv.xz"):collect()))
    folder:file("empty", "")
    assert.equal(0, weir.lines(nginx.url .. "/empty"):count())
    mentions(raises("data", count_of, weir.parquet(nginx.url .. "/empty")), "/empty: this is not a Parquet file")
  end)

  it("can stand in a list, and names its rows and their faults", function()
    local both = weir.csv({ nginx.url .. "/a.csv?key=1", folder:file("b.csv"), nginx.url .. "/b.csv" }, { file = "of" })
    local all = both:collect()
    assert.same({ 302, nginx.url .. "/a.csv", "x" }, { #all, all[1].of, all[302].extra })
    assert.equal(302, both:count())
    local err = raises("data", count_of, weir.csv(nginx.url .. "/b.csv?key=1", { types = { extra = "integer" } }))
    assert.same({ nginx.url .. "/b.csv", 2 }, { err.file, err.line })
    assert.equal(600, weir.xlsx { nginx.url .. "/a.xlsx", nginx.url .. "/moved/a.xlsx" }:count())
    mentions(raises("data", count_of, weir.xlsx(nginx.url .. "/a.csv")), "/a.csv: this is not an xlsx workbook")
  end)

  it("downloads an archive once for all its members", function()
    local members
    local sent = bytes_sent(function()
      members = weir.csv(nginx.url .. "/two.zip?key=1", { member = "*.csv", file = "of" }):collect()
    end)
    assert.same({ 301, nginx.url .. "/two.zip/b.csv" }, { #members, members[301].of })
    assert.equal(uv.fs_stat(folder:file("two.zip")).size, sent)
    assert.equal(1, weir.read(nginx.url .. "/two.zip", { member = "b.*" }):count())
    local _ <close> = support.configured { disk = 1000 }
    mentions(raises("limit", count_of, weir.xlsx(nginx.url .. "/a.xlsx")), "/a.xlsx: ", "`disk`")
  end)

  it("is known to end, so that a stage may spill", function()
    rows(20000):write_csv(folder:file("big.csv"))
    local _ <close> = support.configured { memory = 1 << 18 }
    assert.equal(20000, weir.csv(nginx.url .. "/big.csv"):sort_by("code"):count())
  end)

  it("unpacks what the server packs, once", function()
    local expected = as_json(rows(300))
    assert.equal(expected, as_json(weir.read(server.url .. "/a.csv.gz?encoding=gzip&cut=1000")))
    for _, name in ipairs { "a.csv", "a.xlsx", "a.parquet" } do
      local options = { headers = { ["Accept-Encoding"] = "gzip" } }
      assert.equal(expected, as_json(weir.read(nginx.url .. "/gzip/" .. name, options)))
    end
  end)

  it("raises http for a status of 400 and up", function()
    for _, name in ipairs { "a.csv", "a.parquet", "a.xlsx" } do
      local err = raises("http", count_of, weir.read(nginx.url .. "/private/" .. name):on_error("skip"))
      assert.same({ 403, nginx.url .. "/private/" .. name }, { err.status, err.file })
    end
    raises("timeout", count_of, weir.lines(server.url .. "/raw?hang=1", { timeout = 10 }))
  end)

  it("goes at its consumer's pace, which is no lack of progress", function()
    local function sent()
      weir.sleep(60)
      return weir.http(server.url .. "/notes"):json().endless
    end
    local lines <close> = weir.lines(server.url .. "/endless", { timeout = 1000 }):open()
    lines:await()
    local before, now = -1, sent()
    while now > before do
      assert.is_true(now < 64 << 20)
      before, now = now, sent()
    end
    weir.sleep(1100)
    local count = now // 1024 + 2000
    assert.equal(count, lines:rest():take(count):count())
  end)

  describe("whose body is cut short", function()
    local function bytes(query)
      return table.concat(weir.bytes(server.url .. "/a.csv?" .. query):collect())
    end

    it("goes on by a range", function()
      local whole = support.read(folder:file("a.csv"))
      for _, query in ipairs { "cut=997", "cut=997&framing=chunked", "cut=997&validator=old", "cut=" .. #whole - 1 } do
        assert.equal(whole, bytes(query))
      end
    end)

    it("raises unless the server shows that the file is the same", function()
      for query, expected in pairs {
        ["validator=none"] = "cannot show", ["validator=weak"] = "cannot show", ["validator=fresh"] = "cannot show",
        ["validator=none&framing=chunked"] = "cannot show", ["later=changed"] = "has changed",
        ["validator=old&later=changed"] = "has changed", ["later=whole"] = "no ranges", ["later=shifted"] = "no ranges",
        ["later=empty"] = "sends no more", ["later=gone"] = "404",
      } do
        mentions(raises("io", bytes, "cut=997&" .. query), "/a.csv: the answer was cut short after 997 bytes", expected)
      end
    end)

    it("never gives the row that was cut", function()
      local seen = {}
      raises("io", function()
        weir.lines(server.url .. "/a.txt?cut=6&validator=none"):on_error("skip"):each(function(line)
          seen[#seen + 1] = line
        end)
      end)
      assert.same({ "one" }, seen)
    end)
  end)

  describe("of Parquet", function()
    it("fetches only the columns and the row groups that are needed", function()
      local _ <close> = support.configured { lift = true }
      local size = uv.fs_stat(folder:file("big.parquet")).size
      for share, job in pairs {
        [1.1] = function(all) return all:map(function(r) return r.id .. r.code .. r.note end):collect() end,
        [0.55] = function(all) return all:map(function(r) return r.note end):collect() end,
        [0.4] = function(all) return as_json(all:filter(function(r) return r.id > 39990 end)) end,
        [0.39] = function(all) return as_json(all:take(3)) end,
        [0.3] = count_of,
      } do
        local result
        local sent = bytes_sent(function() result = job(weir.parquet(nginx.url .. "/big.parquet")) end)
        assert.is_true(weir.to_json(job(weir.parquet(folder:file("big.parquet")))) == weir.to_json(result))
        assert.is_true(sent < share * size, ("%d of %d bytes, for %s"):format(sent, size, share))
      end
    end)

    it("is read from any server, with a long footer, and with other files", function()
      local function digest(path)
        return weir.parquet(path):map(function(r) return r.id * r.code:byte(-1) + r.note:byte(2) end):sum()
      end
      local expected = digest(folder:file("big.parquet"))
      for _, query in ipairs { "cut=100000", "validator=none", "from=0&later=whole", "framing=close" } do
        assert.equal(expected, digest(server.url .. "/big.parquet?" .. query))
      end
      rows(600):write_parquet(folder:file("long.parquet"), { row_group = 1 })
      assert.equal(digest(folder:file("long.parquet")), digest(nginx.url .. "/long.parquet"))
      weir.of({ extra = 1 }):write_parquet(folder:file("b.parquet"))
      local all = weir.parquet { nginx.url .. "/big.parquet", folder:file("a.parquet"), nginx.url .. "/b.parquet" }
      assert.same({ 40301, 1 }, { all:count(), all:last().extra })
    end)

    it("takes nothing that was not fetched for data, whatever the footer says", function()
      local function length_field(length)
        return string.char(0x16, length << 1 & 127 | 128, length >> 6 & 127 | 128, length >> 13)
      end
      rows(20000):select { "code" }:write_parquet(folder:file("lie.parquet"), { compression = "none" })
      local whole = support.read(folder:file("lie.parquet"))
      local chunk = #whole - 12 - ("<I4"):unpack(whole, -8)
      local lie = whole:gsub("\x16[\128-\255][\128-\255].", { [length_field(chunk)] = length_field(chunk - 1000) })
      assert.is_true(lie ~= whole)
      folder:file("lie.parquet", lie)
      local all = weir.parquet(nginx.url .. "/lie.parquet")
      mentions(raises("data", all.collect, all), "/lie.parquet", "no valid size")
    end)

    it("raises if the file changes, after the rows before", function()
      local count = 0
      local err = raises("io", function()
        weir.parquet(server.url .. "/big.parquet?from=3&later=changed"):each(function() count = count + 1 end)
      end)
      mentions(err, "/big.parquet: the file changed while it was being read")
      assert.equal(10000, count)
    end)
  end)

  it("leaves no descriptor open after an early stop or a failure", function()
    local function open_files()
      local listing = support.shell(("ls -l /proc/%d/fd"):format(uv.os_getpid() // 1))
      return select(2, listing:gsub("deleted", "")), select(2, listing:gsub("socket", ""))
    end
    collectgarbage("stop")
    finally(function() collectgarbage("restart") end)
    local files = open_files()
    for _, name in ipairs { "big.parquet", "a.xlsx", "one.zip" } do
      assert.equal(1, weir.read(nginx.url .. "/" .. name):first().id)
      assert.is_false(pcall(function() weir.read(server.url .. "/" .. name .. "?cut=99&later=gone"):count() end))
    end
    local files_after, sockets = open_files()
    for _ = 1, 5 do
      weir.lines(server.url .. "/endless"):first()
    end
    assert.same({ files, true }, { files_after, select(2, open_files()) <= sockets })
  end)

  it("shows no password or query, and is refused where only a file will do", function()
    local function secret(name)
      return nginx.url:gsub("//", "//ann:secret@") .. "/" .. name .. "?key=secret"
    end
    local said = { weir.read(secret("a.csv")):explain(), tostring(weir.read(secret("a.parquet"))) }
    for expected, f in pairs {
      ["cannot tell the format"] = function() weir.read(secret("export")) end,
      ["differ in format"] = function() weir.read { secret("a.csv"), secret("a.json") } end,
      ["is for a .zip"] = function() weir.csv(secret("a.csv"), { member = "a" }):count() end,
      ["pick with `member`"] = function() weir.csv(secret("two.zip")):count() end,
      ["there is no sheet"] = function() weir.xlsx(secret("a.xlsx"), { sheet = "other" }):count() end,
      ["unknown column"] = function() weir.parquet(secret("a.parquet"), { columns = { "other" } }):count() end,
      ["the path cannot be a URL"] = function() weir.of(1):write(secret("a.json")) end,
      ["lines: the path cannot be a URL"] = function() weir.lines(secret("a.txt"), { follow = "end" }) end,
      ['URL: " http://127'] = function() weir.csv(" " .. secret("a.csv")):count() end,
      ['URL: "ftp://127'] = function() weir.parquet { (secret("a.parquet"):gsub("http", "ftp")) }:count() end,
      ['URL: "postgresql://db/shop"'] = function() weir.sqlite("postgresql://a:secret@db/shop", "select 1"):count() end,
      ["line break"] = function() weir.csv(secret("a.csv"), { headers = { A = "secret\n" } }) end,
      ['is for a URL; did you mean "header"'] = function() weir.csv("a.csv", { headers = { "secret" } }) end,
    } do
      said[#said + 1] = tostring(raises("usage", f))
      mentions(said[#said], expected)
    end
    mentions(said[1], nginx.url .. "/a.csv")
    assert.is_nil(table.concat(said):find("secret"))
  end)

  it("works on the command line", function()
    local function command(line, ...)
      return (support.shell("bin/weir " .. line:format(...)))
    end
    local private = ("-H 'X-Key: sesame' --ca-file %s %s/private"):format(nginx.ca_file, nginx.secure_url)
    assert.equal("300\n", command("count %s/one.zip", private))
    assert.equal(command("show -n 2 %s", folder:file("a.parquet")), command("show -n 2 '%s/a.parquet?v=1'", nginx.url))
    folder:file("export", '{"a":1}\n{"a":2,"b":3}\n')
    assert.equal("a,b\n1,\n2,3\n", command("convert --from jsonl --to csv %s/export -", nginx.url))
    assert.equal(("weir: %s/absent.csv: the server answered 404 Not Found\n"):format(nginx.url),
      command("describe '%s/absent.csv?key=secret'", nginx.url))
    assert.is_nil((command("'%s/?key=secret'", nginx.url) .. command("count -H secret a.csv")):find("secret"))
  end)
end)
