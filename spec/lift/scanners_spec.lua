-- The vector code under patterns, against Lua's own matcher: each byte, each place and each mask.

local support = require "spec.support"
local weir = require "weir"

local function agrees(subjects, f)
  local _ <close> = support.configured { lift = true }
  local results = weir.lines(weir.of(table.concat(subjects, "\n") .. "\n")):map(f):collect()
  assert.is_true(weir.stats()[3].lifted)
  assert.equal(#subjects, #results)
  for i, subject in ipairs(subjects) do
    if results[i] ~= f(subject) then
      assert.equal(f(subject), results[i], ("%q"):format(subject))
    end
  end
end

describe("a lifted pattern", function()
  it("knows the class of each byte", function()
    local subjects = {}
    for code = 1, 0x7FF do
      if code ~= 10 and code ~= 13 then
        subjects[#subjects + 1] = ("a"):rep(code % 35) .. utf8.char(code) .. ("1"):rep(code % 19)
      end
    end
    for _, class in ipairs { "%w", "%p", "%S", "[\128-\170]", "[^\1-\20\195-\210]" } do
      local run = class .. "+"
      agrees(subjects, function(s) return s:match(run) or "" end)
      agrees(subjects, function(s) return (s:gsub(class, "")) end)
    end
  end)

  it("replaces bytes and runs wherever they lie", function()
    local subjects = {}
    for mask = 0, 255 do
      local eight = ("abcdefgh"):gsub("().", function(at) return mask >> (at - 1) & 1 == 1 and " " or nil end)
      for _, before in ipairs { 0, 8, 13, 16 } do
        subjects[#subjects + 1] = ("x"):rep(before) .. eight .. ("y"):rep(mask % 3 * 7)
      end
    end
    agrees(subjects, function(s) return (s:gsub("%s", "")) end)
    agrees(subjects, function(s) return (s:gsub("%s", "_")) end)
    agrees(subjects, function(s) return (s:gsub("%s+", "_")) end)
  end)

  it("finds a literal, and the end of a run from behind, at each place", function()
    local subjects = {}
    for before = 0, 40 do
      for after = 0, 40 do
        subjects[#subjects + 1] = ("k"):rep(before) .. "key=é" .. (" "):rep(after)
      end
    end
    agrees(subjects, function(s) return (s:find("key=%S")) end)
    agrees(subjects, function(s) return (s:find("é%s*$")) end)
    agrees(subjects, function(s) return s:match("^%s*(.-)%s*$") end)
  end)
end)
