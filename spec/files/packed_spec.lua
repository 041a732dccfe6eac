local support = require "spec.support"
local weir = require "weir"

local as_json, mentions, raises, shell = support.as_json, support.mentions, support.raises, support.shell

local function rows(first, last)
  return weir.range(first, last):map(function(n) return { n = n, text = ("%x"):format(n * 0x9E3779B97F4A7C15) } end)
end

local function failure(code, stream)
  return raises(code, stream.drain, stream)
end

local function run(folder, command)
  local output, status = shell(("cd %s && %s"):format(support.quote(folder.path), command))
  assert.equal(0, status, output)
  return output
end

local PACKINGS = {
  { "gz", "gzip", "gzip -dc" },
  { "zst", "zstd", "zstd -qdc" },
  { "xz", "xz", "xz -dc" },
  { "bz2", "bzip2", "bzip2 -dc" },
  { "zip", "zip", "unzip -p" },
}

for _, packing in ipairs(PACKINGS) do
  local ending, part, unpack = table.unpack(packing)
  local is_zip = part == "zip"
  local describe_part = (part == "gzip" or weir.features[part]) and describe or pending

  describe_part("a ." .. ending .. " file", function()
    it("is written for its own tool, and read back", function()
      local folder <close> = support.folder()
      for name, count in pairs { ["a.csv"] = 20000, ["B.JSONL"] = 3, ["c.json"] = 2, ["d.jsonl"] = 0 } do
        local plain, packed = folder:file(name), folder:file(name .. "." .. (count == 3 and ending:upper() or ending))
        assert.equal(rows(1, count):write(plain), rows(1, count):write(packed))
        assert.is_true(support.read(plain) == run(folder, unpack .. " " .. packed))
        assert.equal(count * (count + 1) // 2, weir.read(packed):sum("n"))
      end
    end)

    it("is read as its own tool writes it, with every column of a glob", function()
      local folder <close> = support.folder()
      folder:file("1.csv", "a,x\n1,1\n")
      folder:file("2.csv", "a,b\n2,3\n")
      run(folder, is_zip and "zip 1.csv.zip 1.csv && zip 2.csv.zip 2.csv" or part .. " 1.csv 2.csv")
      weir.read(folder:file("*.csv." .. ending)):write(folder:file("all.csv"))
      assert.equal("a,x,b\n1,1,\n2,,3\n", support.read(folder:file("all.csv")))
    end)

    it("raises wherever it is cut off, and gives no changed row as a success", function()
      local folder <close> = support.folder()
      local path = folder:file("a.csv." .. ending)
      rows(1, 3):write(path)
      local whole, expected = support.read(path), as_json(weir.lines(path))
      for at = 1, #whole do
        assert.equal(path, failure("data", weir.lines(folder:file("a.csv." .. ending, whole:sub(1, at - 1)))).file)
        folder:file("a.csv." .. ending, whole:sub(1, at - 1) .. string.char(whole:byte(at) ~ 16) .. whole:sub(at + 1))
        local is_read, lines = pcall(weir.of().collect, weir.lines(path))
        assert.is_true(is_read and as_json(weir.from(lines)) == expected or lines.file == path, tostring(lines))
      end
      mentions(failure("data", weir.lines(folder:file("b." .. ending, ("plain text\n"):rep(9)))), part)
      assert.equal("ENOENT", failure("io", weir.lines(folder:file("none." .. ending))).errno)
    end)

    it("takes one file a key, of more keys than stay open", function()
      local folder <close> = support.folder()
      local long = rows(1, 2400):map(function(r) return { n = r.n, text = ("x"):rep(4000) } end)
      long:write_jsonl(function(r) return folder:file(r.n % 34 .. ".jsonl." .. ending) end)
      assert.equal(2400 * 2401 // 2, weir.read(folder:file("*.jsonl." .. ending)):sum("n"))
      assert.equal("71\n", run(folder, unpack .. " 7.jsonl." .. ending .. " | wc -l"))
    end)

    it("keeps the rejects of a run that fails", function()
      local folder <close> = support.folder()
      local path = folder:file("bad.jsonl." .. ending)
      failure("limit", weir.jsonl(weir.of("x\ny\nz\n")):rejects(path, { max = 1 }))
      assert.same({ 1, 2 }, weir.read(path):map(function(r) return r.line end):collect())
    end)

    it("cannot be followed", function()
      raises("usage", weir.lines, "a.log." .. ending, { follow = "start" })
    end)

    if not is_zip then
      it("is appended to on a line of its own, and never after a cut", function()
        local folder <close> = support.folder()
        local path, row = folder:file("a.csv." .. ending), weir.of({ b = 4, a = 3 }, { b = 6, a = 5 })
        run(folder, ("printf 'b,a\\n1,2' | %s >%s"):format(part, path))
        row:write(path, { append = true })
        weir.read(path):write(path, { append = true })
        assert.equal("b,a\n" .. ("1,2\n4,3\n6,5\n"):rep(2), run(folder, unpack .. " " .. path))
        local cut = support.read(path):sub(1, -3)
        mentions(raises("data", row.write, row, folder:file("a.csv." .. ending, cut), { append = true }), "cut off")
        assert.equal(cut, support.read(path))
      end)
    end

    if part ~= "gzip" then
      it("is taken as it is by the reader and the writer of bytes", function()
        local folder <close> = support.folder()
        weir.of("plain"):write_bytes(folder:file("a." .. ending))
        assert.equal("plain", support.read(folder:file("a." .. ending)))
        assert.same({ "plain" }, weir.bytes(folder:file("a." .. ending)):collect())
      end)
    end
  end)

  if describe_part ~= describe then
    it("names the package that ." .. ending .. " takes", function()
      local folder <close> = support.folder()
      mentions(failure("usage", weir.lines(folder:file("a." .. ending, "x"))), "without " .. part, "-dev")
      mentions(raises("usage", weir.of().write_lines, weir.of(), folder:file("b." .. ending)), "-dev")
    end)
  end
end

local describe_windows = weir.features.zstd and weir.features.xz and describe or pending

describe_windows("a packed file's window", function()
  it("is refused past 128 MiB", function()
    local folder <close> = support.folder()
    run(folder, "echo 1 | zstd --long=27 >a.zst && echo 1 | zstd --long=28 >b.zst")
    assert.same({ "1" }, weir.lines(folder:file("a.zst")):collect())
    mentions(failure("limit", weir.lines(folder:file("b.zst"))), "128 MiB")
    local claims_4_gib = "\xFD7zXZ\0\0\0\xFF\x12\xD9\x41\2\0\x21\1\x28\0\0\0\xE6\xA0\x11\xB3"
    mentions(failure("limit", weir.lines(folder:file("c.xz", claims_4_gib))), "128 MiB")
  end)
end)

local describe_zip = weir.features.zip and describe or pending

describe_zip("a zip archive", function()
  local function several(folder)
    run(folder, [[mkdir in __MACOSX && printf 'n\n2\n' >in/b.csv && printf 'n,m\n1,x\n' >in/a.csv &&
      echo '{"n":3}' | gzip >c.jsonl.gz && touch __MACOSX/._a.csv && zip -r all.zip in/b.csv in c.jsonl.gz __MACOSX]])
    return folder:file("all.zip")
  end

  it("gives the members that `member` picks, in name order", function()
    local folder <close> = support.folder()
    local path = several(folder)
    local expected = ('{"n":1,"m":"x","f":"%s/in/a.csv"}\n{"n":2,"f":"%s/in/b.csv"}'):format(path, path)
    assert.equal(expected, as_json(weir.read(path, { member = "*.csv", file = "f" })))
    assert.equal('{"n":"2"}', as_json(weir.csv(path, { member = "b.csv" })))
    assert.equal('{"n":3}', as_json(weir.read(path, { member = "c*" })))
    local err = failure("data", weir.csv(path, { member = "in/a.csv", types = { m = "integer" } }))
    assert.same({ path .. "/in/a.csv", 2 }, { err.file, err.line })
  end)

  it("is not read by name where its members differ in format", function()
    local folder <close> = support.folder()
    mentions(raises("usage", weir.read, several(folder), { member = "*" }), "c.jsonl.gz", "a.csv", "differ in format")
  end)

  it("lists its files when none or no single one is meant", function()
    local folder <close> = support.folder()
    local path = several(folder)
    mentions(failure("usage", weir.csv(path)), "member", "in/a.csv", "c.jsonl.gz")
    mentions(failure("usage", weir.csv(path, { member = "z.csv" })), "z.csv", "in/a.csv")
    mentions(failure("usage", weir.csv(folder:file("in/a.csv"), { member = "a.csv" })), ".zip")
  end)

  it("tells `weir.read` the format of its one file, whatever folders and macOS add", function()
    local folder <close> = support.folder()
    several(folder)
    run(folder, "rm in/a.csv && touch in/.DS_Store && zip -r -fz one.zip in __MACOSX")
    run(folder, "zip -P secret shut.zip in/b.csv")
    assert.equal('{"n":2}', as_json(weir.read(folder:file("one.zip"))))
    mentions(failure("usage", weir.csv(folder:file("shut.zip"))), "password")
  end)

  it("names its file after itself, and is not appended to", function()
    local folder <close> = support.folder()
    rows(1, 1):write_csv(folder:file("report.zip"))
    rows(1, 1):write(folder:file("report.jsonl.zip"))
    assert.equal("report.csv\nreport.jsonl\n", run(folder, "unzip -Z1 report.zip && unzip -Z1 report.jsonl.zip"))
    mentions(raises("usage", rows(1, 1).write_csv, rows(1, 1), folder:file("report.zip"), { append = true }), "append")
  end)

  it("refuses a member that is larger than it claims, or claims more than there is", function()
    local folder <close> = support.folder()
    rows(1, 100):write(folder:file("a.csv.zip"))
    local whole = support.read(folder:file("a.csv.zip"))
    local entry = whole:find("PK\1\2", 1, true)
    for offset, claim in pairs { [20] = 1 << 30, [24] = 10 } do
      local forged = whole:sub(1, entry + offset - 1) .. string.pack("<I4", claim) .. whole:sub(entry + offset + 4)
      mentions(failure("data", weir.lines(folder:file("b.zip", forged))), "claim")
    end
  end)
end)
