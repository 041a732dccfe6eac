-- The source of random functions of a row, and of rows with awkward values.
local generator = {}

local function pick(list)
  return list[math.random(#list)]
end

-- luacheck: push no max line length
local NUMBERS = { "0", "1", "2", "3", "7", "-1", "-7", "64", "200", "0.0", "-0.0", "0.5", "2.0", "-2.5", "1e17", "0.1", "1e308", "math.maxinteger", "math.mininteger", "math.huge", "9007199254740993", "2^53", "K", "F", "G", "config.rate" }
local TEXTS = { '""', '"a"', '"paid"', '"B c"', '"12"', '"é"', "S" }
local OTHERS = { "nil", "true", "false", "weir.null" }
local JSON_NUMBERS = { "0", "1", "2", "3", "-1", "-7", "10", "255", "9223372036854775807", "-9223372036854775808", "9007199254740993", "0.0", "-0.0", "0.5", "2.0", "-2.5", "1e17", "0.1", "1e308", "9007199254740992.0", "0.30000000000000004", "123456.789", "1e-7" }
local JSON_TEXTS = { '""', '"a"', '"paid"', '"Paid "', '"B c"', '"12"', '" 1e1 "', '"0x10"', '"-0.0"', '"1.50"', '"é"', '"a\\u0000b"', '"a.c"', '"9223372036854775808"' }
local JSON_OTHERS = { "null", "true", "false", "[]", "[1,2]", '{"n":3,"s":"x"}' }
-- luacheck: pop

-- `N` stands for a number, `T` for text, `C` for a condition and `V` for anything.
local FORMS = {
  N = {
    leaves = { "r.a", "r.b", "r.c", "r.a", "r.b", "x" },
    constants = NUMBERS,
    [[(N + N) (N - N) (N * N) (N / N) (N // N) (N % N) (N ^ N) (N ^ 2) (-(N)) (N % 7) (N // 3) (N - 1) (N - 0)
      (N & N) (N | N) (N ~ N) (N << N) (N >> N) (N << 1) (1 << N) (~N) (C and N or N) (#T) (T + N) (-(T))
      (math.floor(N)) (math.ceil(N)) (math.abs(N)) (math.sqrt(N)) (math.max(N, N)) (math.min(N, N, N))
      (math.fmod(N, N)) (math.log(N)) (math.log(N, 10)) (math.exp(N)) (math.sin(N)) (math.atan(N, N))
      (math.modf(N)) (math.max(math.modf(N))) (math.tointeger(N) or 0) (tonumber(V) or N) (weir.coalesce(V, N))
      (clamp(N, N)) (rates[V] or N) (r.o.n) ((T):byte(N)) ((T):len()) ((T):find(T, 1, true) or 0) (assert(N))]],
  },
  T = {
    leaves = { "r.s", "r.t" },
    constants = TEXTS,
    [[(T .. T) (T .. N) (N .. T .. T) ((T):upper()) (string.lower(T)) ((T):sub(N, N)) ((T):sub(2)) ((T):sub(-2, -1))
      (tostring(N + 0)) (tostring(not C)) (type(V)) (math.type(V) or T) (C and T or T) (("%d|%s"):format(N, T .. ""))
      (("%05.2f%%"):format(N)) (("%g"):format(N)) ((T):match("^%s*(.-)%s*$")) ((T):match("^a") or T)
      (nested[T] and nested[T].name or T)]],
  },
  C = {
    leaves = { "r.a", "r.z", "r.v", "(r.a > r.b)" },
    constants = OTHERS,
    [[(N < N) (N <= N) (N > 1) (N >= 2.0) (5 < N) (N == N) (N ~= 2) (V == V) (V ~= nil) (T < T) (T >= T) (T == T)
      (not C) (C and C) (C or C) ((T):find("a%.")) ((T):find("d$")) (V == weir.null)]],
  },
  V = { leaves = { "r.v", "r.z", "r.o" }, constants = OTHERS, "(N) (T) (C) (C and V or V)" },
}

local function expand(template, depth)
  return (template:gsub("%f[%w_%%][NTCV]%f[^%w_]", function(kind)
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
}

local RESULTS = {
  "r", "r", "N", "T", "V", "C", "{ p = N, q = V }", "{ N, T }", "{ p = { q = V }, s = T }", "C and r or nil",
}

--- The source of a chunk that returns a function of a row.
function generator.source()
  local result, lines = pick(RESULTS), {}
  for i = 1, math.random(0, 3) do
    lines[i] = pick(STATEMENTS):gsub("RESULT", result)
  end
  return ([[
    local weir = ...
    local K, F, S, config = 3, 2.5, "paid", { rate = 0.2 }
    local rates, nested = { paid = 2, [1] = 0.5, [true] = 7 }, { a = { name = "A" }, [""] = {} }
    local function clamp(n, most) if n > most then return most end return n end
    return function(r, last)
      local x = last or 1
      %s
    end]]):format(expand(table.concat(lines, "; ") .. "; return " .. result, 2))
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
    lines[i] = ('{"a":%s,"b":%s,"c":%s,"s":%s,"t":%s,"v":%s,"o":%s%s}')
      :format(a, b, c, json_value(JSON_TEXTS), json_value(JSON_TEXTS), v, o, extra)
    lines[i] = not is_regular and math.random(20) == 1 and v or lines[i]
  end
  return table.concat(lines, "\n") .. "\n"
end

return generator
