-- The source of random functions of a row, and of rows with awkward values.
local support = require "spec.support"
local weir = require "weir"

local generator = {}

local function pick(list)
  return list[math.random(#list)]
end

-- luacheck: push no max line length
local NUMBERS = { "0", "1", "2", "3", "7", "-1", "-7", "64", "200", "0.0", "-0.0", "0.5", "2.0", "-2.5", "1e17", "0.1", "1e308", "math.maxinteger", "math.mininteger", "math.huge", "9007199254740993", "2^53", "K", "F", "G", "config.rate", "outside.count" }
local TEXTS = { '""', '"a"', '"paid"', '"B c"', '"12"', '"é"', "S" }
local OTHERS = { "nil", "true", "false", "weir.null" }
local JSON_NUMBERS = { "0", "1", "2", "3", "-1", "-7", "10", "255", "9223372036854775807", "-9223372036854775808", "9007199254740993", "0.0", "-0.0", "0.5", "2.0", "-2.5", "1e17", "0.1", "1e308", "9007199254740992.0", "0.30000000000000004", "123456.789", "1e-7" }
local JSON_TEXTS = { '""', '"a"', '"paid"', '"Paid "', '"B c"', '"12"', '" 1e1 "', '"0x10"', '"-0.0"', '"1.50"', '"é"', '"a\\u0000b"', '"a.c"', '"9223372036854775808"' }
local JSON_OTHERS = { "null", "true", "false", "[]", "[1,2]", '{"n":3,"s":"x"}' }
local PATTERNS = { '"%a+"', '"%d"', '"(%w)(%w*)"', '"^%s*(.-)%s*$"', '"a"', '"()a()"', '"[^%s]*"', '""', '"(.)%1"', '"%f[%w]%w+"', '"^(.-) (.*)$"', '"%.?%d+"', "r.t" }
-- luacheck: pop

-- `N` stands for a number, `I` for a small one, `T` for text, `P` for a pattern, `C` for a condition, `L` for a
-- list and `V` for anything.
local FORMS = {
  N = {
    leaves = { "r.a", "r.b", "r.c", "r.a", "r.b", "x" },
    constants = NUMBERS,
    [[(N + N) (N - N) (N * N) (N / N) (N // N) (N % N) (N ^ N) (N ^ 2) (-(N)) (N % 7) (N // 3) (N - 1) (N - 0)
      (N & N) (N | N) (N ~ N) (N << N) (N >> N) (N << 1) (1 << N) (~N) (C and N or N) (#T) (T + N) (-(T))
      (math.floor(N)) (math.ceil(N)) (math.abs(N)) (math.sqrt(N)) (math.max(N, N)) (math.min(N, N, N))
      (math.fmod(N, N)) (math.log(N)) (math.log(N, 10)) (math.exp(N)) (math.sin(N)) (math.atan(N, N))
      (math.modf(N)) (math.max(math.modf(N))) (math.tointeger(N) or 0) (tonumber(V) or N) (weir.coalesce(V, N))
      (clamp(N, N)) (rates[V] or N) (r.o.n) ((T):byte(N)) ((T):len()) ((T):find(T, 1, true) or 0) (assert(N))
      (#L) (L[I] or N) (sum(table.unpack(L))) (sum(N, N)) (select("#", (T):byte(I, I))) (select("#", some(V)))
      (math.max(table.unpack(L))) (select(2, (T):gsub(P, T))) (select(2, (T):find(P)) or I) (tonumber(T, 16) or N)
      (utf8.len(T) or N) (digits(I * 37)) (pair(N, N).y) ((C and rates or nested).paid or N)]],
  },
  I = {
    leaves = { "#r.s", "i", "i", "r.n" },
    constants = { "0", "1", "2", "3", "-1", "-2", "2.0", "70" },
    "(I + 1) (I % 3) (I - I) (#L) (I / 2)",
  },
  P = { leaves = PATTERNS, constants = PATTERNS, "(P) (P) (P) (C and P or P)" },
  L = {
    leaves = { "list", "list", "list", "r.l" },
    constants = { "{ 3, 1, 2 }", "{}", "NAMES", '{ "b", "a" }' },
    [[({ N, N }) ({ T, T, V }) ({ (T):match(P) }) ({ (T):byte(1, -1) }) (words(T, P)) ({ table.unpack(L, I, I) })
      (C and L or L) ({ N, some(V) })]],
  },
  T = {
    leaves = { "r.s", "r.t" },
    constants = TEXTS,
    [[(T .. T) (T .. N) (N .. T .. T) ((T):upper()) (string.lower(T)) ((T):sub(N, N)) ((T):sub(2)) ((T):sub(-2, -1))
      (tostring(N + 0)) (tostring(not C)) (type(V)) (math.type(V) or T) (C and T or T) (("%d|%s"):format(N, T .. ""))
      (("%05.2f%%"):format(N)) (("%g"):format(N)) ((T):match("^%s*(.-)%s*$")) ((T):match("^a") or T)
      (nested[T] and nested[T].name or T) ((T):match(P) or T) ((T):match(P, I) or T) (select(2, (T):match(P)) or T)
      ((T):gsub(P, T)) ((T):gsub(P, "<%0>", I)) ((T):gsub(P, rates)) ((T):gsub(P, string.upper))
      ((T):gsub(P, { a = V })) (("%x %+d"):format(I, N))
      ((T):gsub(P, function(a, b) x = x + 1; return C and b or a end)) (table.concat(L, T)) (table.concat(L, "", I, I))
      ((T):rep(I, T)) ((T):reverse()) (string.char(I % 256, 65)) (("%5s|%-3.1s"):format(plain(T), plain(V)))
      (("%8.3f %.0f %04d"):format(N, N, I)) (("%s %s"):format(table.unpack(words(T, P)))) (weir.format_time(#T * 500))
      (weir.format_time(#L * 86400001, "%d %b %Y")) ((T):gmatch(P)() or T)]],
  },
  C = {
    leaves = { "r.a", "r.z", "r.v", "(r.a > r.b)" },
    constants = OTHERS,
    [[(N < N) (N <= N) (N > 1) (N >= 2.0) (5 < N) (N == N) (N ~= 2) (V == V) (V ~= nil) (T < T) (T >= T) (T == T)
      (not C) (C and C) (C or C) ((T):find("a%.")) ((T):find("d$")) (V == weir.null) ((T):find(P, I)) (L == L)]],
  },
  V = {
    leaves = { "r.v", "r.z", "r.o" },
    constants = OTHERS,
    "(N) (T) (C) (C and V or V) (N) (T) (L) (pair(V, V)) (seen[V])",
  },
}

local function expand(template, depth)
  return (template:gsub("%f[%w_%%][NIPTCLV]%f[^%w_]", function(kind)
    local forms = FORMS[kind]
    if depth == 0 or math.random(4) == 1 then
      return "(" .. pick(math.random(3) == 1 and forms.constants or forms.leaves) .. ")"
    end
    local choices = {}
    for form in forms[1]:gmatch("%b()") do
      choices[#choices + 1] = form
    end
    return expand(pick(choices), depth - 1)
  end))
end

local STATEMENTS = {
  "x = N",
  "r.a = N",
  "r.s = T",
  "r.fresh = V",
  "r.b = nil",
  "r.a, r.b = r.b, r.a",
  "local _ = N",
  "if C then x = N end",
  "if C then r.big = true elseif C then r.a = N else x = N end",
  "if C then if C then r.c = N end r.fresh = T end",
  "if C then return RESULT end",
  "if C and C and C then error('no') end",
  "for i = I, I do BLOCK end",
  "for i = I, I, I do BLOCK if C then break end end",
  "for i = 1, 3 do if C then goto skip end do BLOCK end ::skip:: end",
  "do local i = I; while i < 4 do i = i + 1; BLOCK end end",
  "do local n = 0; repeat n = n + 1; BLOCK until n > 2 or C end",
  "for i, v in ipairs(L) do x = v; BLOCK if i > 5 then break end end",
  "for _, name in ipairs(NAMES) do r[name] = r[name] and N end",
  "for a, b in (T):gmatch(P) do list[#list + 1] = b or a; BLOCK end",
  "do local a, b = N, N; for _ = 1, r.n do a, b = b, a end x = a end",
  "table.insert(list, V)",
  "table.insert(list, I, N)",
  "x = table.remove(list) or table.remove(list, I) or x",
  "list[I] = V",
  "list = L",
  "do local copy = { table.unpack(L) }; table.sort(copy); list = copy end",
  "seen[T] = (seen[T] or 0) + 1",
  "seen.last, seen.before = V, seen.last",
  "seen = { last = N, before = C and seen or nil }",
  "list[#list + 1] = pair(N, V)",
  "do local function add(n) x = x + n end add(N); add(I) end",
  "r.list = L",
}

local RESULTS = {
  "r", "r", "N", "T", "V", "C", "{ p = N, q = V }", "{ N, T }", "{ p = { q = V }, s = T }", "C and r or nil",
  "x", "L", "list", "seen", "{ x = x, list = list }", "C and pair(N, T) or { z = V }",
}

local EFFECTS = {
  "K = K + 1",
  "K = K + 1; r.k = K",
  "outside.count = outside.count + 1",
  "note(V)",
  "note(r.s, r.absent)",
  "if C then note(N) end",
  "if C then outside.count = I end",
  "r.total = (rates[r.n] or 0) + 1; rates[r.n] = r.total",
  "stamp(r)",
  "stamp(r, T); note(r.stamp)",
  "stamp(r); if C then stamp = function(row) outside.kept[1] = row end end",
  "swap(); stamp(r)",
  "if C then table.insert(outside.kept, r) end",
  "if outside.kept[1] then outside.kept[1].late = K end",
  "note(r)",
  "x = os.time() and x",
}

local function statements(result, depth, effects)
  local lines = {}
  for i = 1, math.random(0, effects and 2 or 3) do
    lines[i] = pick(effects and math.random(3) == 1 and EFFECTS or STATEMENTS):gsub("RESULT", result)
    lines[i] = lines[i]:gsub("BLOCK", function()
      return depth > 0 and statements(result, depth - 1, effects) or "x = N;"
    end) .. ";"
  end
  return table.concat(lines, " ")
end

--- The source of a chunk that returns a function of a row. Options: `result`, a template; `effects`; `depth`.
function generator.source(options)
  options = options or {}
  local result = options.result or pick(RESULTS)
  local body = (options.effects and pick(EFFECTS) .. "; " or "") .. statements(result, 1, options.effects)
  return ([[
    local weir, outside = ...
    local K, F, S, config = 3, 2.5, "paid", { rate = 0.2 }
    local rates, nested = { paid = 2, [1] = 0.5, [true] = 7 }, { a = { name = "A" }, [""] = {} }
    local function clamp(n, most) if n > most then return most end return n end
    local NAMES = { "a", "c", "z" }
    local function sum(...) local n = 0; for _, v in ipairs { ... } do n = n + v end return n end
    local function some(v) if v == nil then return elseif v then return v, 1 end return 0 end
    local function digits(n) local count = 0; while n >= 1 do n, count = n // 10, count + 1 end return count end
    local function plain(v) return type(v) == "table" or v end
    local function pair(x, y) return { x = x, y = y } end
    local function words(text, pattern)
      local found = {}
      for word in text:gmatch(pattern) do table.insert(found, word) end
      return found
    end
    local function note(...) table.insert(outside.log, { ... }) end
    local function stamp(row, text) outside.count = outside.count + 1; row.stamp = text or outside.count end
    local function swap() stamp = function(row) note(row) end end
    return function(r, last)
      local x = last or 1
      local i, list, seen = 1, {}, {}
      %s
    end]]):format(expand(body .. " return " .. result, options.depth or 2))
end

local function json_value(usual)
  return pick(math.random(12) == 1 and pick { JSON_NUMBERS, JSON_TEXTS, JSON_OTHERS } or usual)
end

--- JSON Lines. Rows that all have the same keys are read as columns, and others as whole items.
function generator.rows(count, is_regular)
  local lines = {}
  for i = 1, count do
    local a, b, c = json_value(JSON_NUMBERS), json_value(JSON_NUMBERS), json_value(JSON_NUMBERS)
    local v = json_value(pick { JSON_NUMBERS, JSON_TEXTS, JSON_OTHERS })
    local o = json_value { '{"n":3}', '{"n":-0.5}' }
    local extra = not is_regular and math.random(2) == 1 and ',"z":1' or ""
    extra = (',"n":%d,"l":%s%s'):format(math.random(0, 4), json_value { "[]", "[2,1.5]", '["b","a","c"]' }, extra)
    lines[i] = ('{"a":%s,"b":%s,"c":%s,"s":%s,"t":%s,"v":%s,"o":%s%s}')
      :format(a, b, c, json_value(JSON_TEXTS), json_value(JSON_TEXTS), v, o, extra)
    lines[i] = not is_regular and math.random(20) == 1 and v or lines[i]
  end
  return table.concat(lines, "\n") .. "\n"
end

--- As support.exact, and it also shows which tables are one and the same.
function generator.exact(value, seen)
  if type(value) ~= "table" then
    return support.exact(value)
  end
  seen = seen or { count = 0 }
  if seen[value] then
    return "table " .. seen[value]
  end
  seen.count = seen.count + 1
  seen[value] = seen.count
  local keys, fields = {}, {}
  for key in pairs(value) do
    keys[#keys + 1] = key
  end
  if getmetatable(value) ~= "weir.row" then
    table.sort(keys, function(a, b) return support.exact(a) < support.exact(b) end)
  end
  for i, key in ipairs(keys) do
    fields[i] = generator.exact(key, seen) .. "=" .. generator.exact(value[key], seen)
  end
  return (getmetatable(value) and "marked" or "") .. "{" .. table.concat(fields, ",") .. "}"
end

--- The function of a source. Its effects go to the table `outside`, which functions may share.
function generator.compile(source, outside)
  local globals = { G = -3 }
  for name, value in pairs(_G) do
    globals[name] = value
  end
  return assert(load(source, "=generated", "t", globals))(weir, outside or { log = {}, kept = {}, count = 0 })
end

return generator
