-- Whatever a writer wrote reads back, given the same options.
local support = require "spec.support"
local weir = require "weir"

local SEEDS = tonumber(os.getenv("WEIR_SEEDS") or "") or 1500

local PIECES = {
  "", "", "", "a", "Name", "Sales report", "ann", "1", "2026", "1,5", "a@b.c", "NA", "sep=", "é", "\xEF\xBB\xBF",
  ",", ";", "\t", "|", "~", " ", '"', "'", "\\", "\n", "\r", "\r\n", "\t\n\t", ("x"):rep(59),
}

local function pick(list)
  return list[math.random(#list)]
end

local function random_text()
  return pick(PIECES) .. (math.random(2) == 1 and pick(PIECES) .. pick(PIECES) or "")
end

--- The reader trims names.
local function random_names()
  local names, seen = {}, {}
  for _ = 1, math.random(4) do
    local name = random_text():match("^%s*(.-)%s*$")
    names[#names + 1], seen[name:lower()] = not seen[name:lower()] and name or nil, true
  end
  return names
end

local function perhaps(odds, ...)
  return math.random(odds) == 1 and pick { ... } or nil
end

local function random_options()
  return {
    separator = perhaps(2, ",", ";", "\t", "\t", "|", "~", " ", "a", "1"),
    quote = perhaps(4, "'"),
    escape = perhaps(4, "\\"),
    null = perhaps(4, "NA", { "\\N", "NA" }),
  }
end

local function random_rows(names, options)
  local rows = {}
  for i = 1, math.random(0, 5) do
    rows[i] = {}
    for j = 1, #names do
      rows[i][j] = options.null and math.random(6) == 1 and weir.null or random_text()
    end
  end
  return rows
end

local function as_arrays(stream, names)
  return stream:map(function(row)
    local cells = {}
    for key, cell in pairs(row) do
      cells[#cells + 1] = (not names or key == names[#cells + 1]) and cell or key .. "?"
    end
    return cells
  end)
end

describe("what a writer wrote", function()
  it("reads back as CSV, for any header, dialect and cell", function()
    local folder <close> = support.folder()
    local path = folder:file("a.csv")
    for seed = 1, SEEDS do
      math.randomseed(seed)
      local names, options = random_names(), random_options()
      local rows = weir.from(random_rows(names, options))
      local has_header = math.random(4) > 1
      options.header, options.columns = has_header, names
      rows:write_csv(path, options)
      options.columns = nil
      local text = support.read(path)
      local read, back = pcall(support.as_json,
        as_arrays(weir.csv(support.chunks(text, pick { 1, 7, 1000 }), options), has_header and names))
      assert.equal(support.as_json(rows), tostring(back), ("seed %d, %s: %q"):format(seed, read, text))
    end
  end)

  it("reads back as CSV with an escape in place of quotes", function()
    local folder <close> = support.folder()
    local path = folder:file("a.csv")
    for seed = 1, SEEDS // 5 do
      math.randomseed(seed)
      local options = { quote = false, escape = "\\", null = "\\N", separator = pick { ",", "\t" }, header = false }
      local rows = weir.from(random_rows({ 1, 2, 3 }, options)):map(function(row) return { "r", table.unpack(row) } end)
      rows:write_csv(path, options)
      local back = weir.csv(support.chunks(support.read(path), pick { 1, 7, 1000 }), options)
      assert.equal(support.as_json(rows), support.as_json(back), "seed " .. seed)
    end
  end)

  it("reads back as JSON and from SQLite, for any name and text", function()
    local folder <close> = support.folder()
    for seed = 1, SEEDS // 50 do
      math.randomseed(seed)
      local names, rows = random_names(), {}
      for i, cells in ipairs(random_rows(names, { null = true })) do
        rows[i] = {}
        for j, name in ipairs(names) do
          rows[i][name] = cells[j]
        end
      end
      for _, name in ipairs { "a.json", "a.jsonl.gz" } do
        weir.from(rows):write(folder:file(name))
        assert.same(rows, weir.read(folder:file(name)):collect())
      end
      weir.from(rows):select(names):write_sqlite(folder:file("a.db"), "t" .. seed)
      assert.same(rows, weir.sqlite(folder:file("a.db"), "select * from t" .. seed):collect())
    end
  end)
end)
