local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local as_json, mentions, raises = support.as_json, support.mentions, support.raises

local NUMBERS = {
  0, -0.0, 1, 1.0, -1, 2.5, 1e300, -1e300, math.maxinteger, 2.0 ^ 63, (1 << 53) + 1, 2.0 ^ 53, weir.null,
}
local TEXTS = { "", "a", "a\0", "a\1", "ab", "B", "é", "a long common prefix 1", "a long common prefix 2", weir.null }

local function random_rows(count)
  local rows = {}
  for i = 1, count do
    rows[i] = { g = math.random(5), id = i, n = NUMBERS[math.random(#NUMBERS)], s = TEXTS[math.random(#TEXTS)] }
  end
  return rows
end

local function naively_sorted(rows)
  local sorted = table.move(rows, 1, #rows, 1, {})
  table.sort(sorted, function(a, b)
    if a.s ~= b.s then
      return b.s == weir.null or a.s ~= weir.null and a.s < b.s
    elseif a.n ~= b.n then
      return b.n == weir.null or a.n ~= weir.null and a.n > b.n
    end
    return a.id < b.id
  end)
  return sorted
end

local function naive_bottom(rows, n)
  local groups, kept = {}, {}
  for _, row in ipairs(rows) do
    if not groups[row.g] then
      groups[row.g] = 0
      for _, other in ipairs(naively_sorted(rows)) do
        if other.g == row.g and groups[row.g] < n then
          kept[#kept + 1], groups[row.g] = other, groups[row.g] + 1
        end
      end
    end
  end
  return kept
end

describe("sort_by and bottom", function()
  for _, memory in ipairs { 1 << 30, 1 } do
    it("agree with a naive sort, in " .. memory .. " bytes", function()
      local _ <close> = support.configured { memory = memory }
      for seed, count in ipairs { 0, 1, 30, 6000 } do
        math.randomseed(seed)
        local rows = random_rows(count)
        for _, source in ipairs { weir.from(rows), weir.jsonl(support.chunks(as_json(weir.from(rows)), 5000)) } do
          assert.equal(as_json(weir.from(naively_sorted(rows))), as_json(source:sort_by("s", weir.desc("n"))))
          for _, n in ipairs { 0, 3, 200 } do
            local found = source:bottom(n, { by = { "s", weir.desc("n") }, per = "g" })
            assert.equal(as_json(weir.from(naive_bottom(rows, n))), as_json(found))
          end
        end
      end
    end)
  end
end)

describe("sort_by", function()
  it("orders the items themselves without keys, and tables by content", function()
    assert.same({ 3, 2, 1, weir.null }, weir.of(1, weir.null, 3, 2):sort_by(weir.desc()):collect())
    assert.same({ { 1 }, { 1, 5 }, { 2 } }, weir.of({ 2 }, { 1, 5 }, { 1 }):sort_by():collect())
  end)

  it("hands back the user's own tables, and when it spills keeps what is no data", function()
    local a, b = { n = 2 }, setmetatable({ n = 1 }, {})
    local sorted = weir.of(a, b):sort_by("n"):collect()
    assert.is_true(sorted[1] == b and sorted[2] == a)
    local _ <close> = support.configured { memory = 1 }
    local last = weir.range(2000):map(function(n) return { n = -n, f = print, o = b } end):sort_by("n"):last()
    assert.is_true(last.n == -1 and last.f == print and last.o == b)
  end)

  it("refuses text that looks like numbers, and keys of two types", function()
    local rows = weir.csv(weir.of("n,code\n9,0E0\n10,JFK\n100,LAX\n"))
    mentions(raises("usage", rows.drain, rows:sort_by("n")), '"n"', "types")
    mentions(raises("usage", rows.drain, rows:top(1, { by = "n" })), "types")
    assert.equal("LAX", rows:sort_by("code"):last().code)
    assert.equal("9", rows:cast({ n = "text" }):sort_by("n"):last().n)
    mentions(raises("usage", rows.drain, weir.of(1, "1"):sort_by()), "text", "number")
  end)

  it("gives the same bytes and the same failure on any number of threads", function()
    local folder <close> = support.folder()
    local rows = weir.range(30000):map(function(n)
      return { k = n * 7919 % 30011, text = ("x"):rep(80) .. n, ratio = 1 / (n - 29000) }
    end)
    local function outcome(threads, memory)
      local _ <close> = support.configured { threads = threads, memory = memory }
      local path = folder:file(threads .. "-" .. memory .. ".jsonl")
      local sorted = weir.concat(rows, weir.jsonl(weir.of '{"k":15000}')):sort_by("k")
      local err = raises("data", sorted.write_jsonl, sorted, path, { append = true })
      sorted:write_jsonl(folder:file "all.jsonl", { nan = true })
      return { err.item.k, support.read(folder:file "all.jsonl"), sorted:drop(20000):first().k }
    end
    local expected = outcome(1, 1 << 30)
    assert.equal(29000 * 7919 % 30011, expected[1])
    assert.is_true(weir.jsonl(weir.of((expected[2]:gsub("Infinity", "0")))):sliding(2):all(function(pair)
      return pair[1].k <= pair[2].k
    end))
    for _, memory in ipairs { 1 << 30, 1 << 20 } do
      assert.is_true(support.exact(expected) == support.exact(outcome(4, memory)))
    end
  end)

  it("leaves no temporary file or descriptor, however it ends", function()
    local folder <close> = support.folder()
    local code = [[
      weir.configure { memory = 1 }
      local function open() return io.popen("ls -l /proc/$PPID/fd"):read("a") end
      local sorted = weir.range(50000):sort_by(weir.desc())
      print(sorted:map(function() return open():find("weir%-.*deleted") ~= nil end):first())
      pcall(sorted.each, sorted, error)
      print(sorted:last(), open():find("deleted"))]]
    assert.equal("true\n1\tnil\n", support.shell("TMPDIR=" .. folder.path .. " " .. support.lua_command(code)))
    assert.same({}, folder:names())
    mentions(support.shell("TMPDIR=" .. folder:file("none") .. " " .. support.lua_command(code)), "temporary file")
    assert.is_nil(uv.fs_stat(folder:file("none")))
  end)
end)

describe("top", function()
  it("gives the greatest first, and of equals the earlier", function()
    assert.same({ 100000, 99999 }, weir.range(100000):top(2):collect())
    assert.equal(99998, weir.stats()[2].dropped)
    local rows = weir.of({ n = 1, id = 1 }, { id = 2 }, { n = 1, id = 3 })
    assert.same({ 1, 3, 2 }, rows:top(5, { by = "n" }):map(function(r) return r.id end):collect())
  end)
end)
