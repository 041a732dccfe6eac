local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local raises, mentions, null = support.raises, support.mentions, weir.null

-- A value as text that shows all that must survive: types, the order of keys, and every bit.
local function spell(value)
  if value == null then
    return "null"
  elseif type(value) ~= "table" then
    return ("%q"):format(value)
  end
  local parts = {}
  if getmetatable(value) == getmetatable(weir.array()) then
    for i, item in ipairs(value) do
      parts[i] = spell(item)
    end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, item in pairs(value) do
    parts[#parts + 1] = spell(key) .. ":" .. spell(item)
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

local function place_of(err)
  return ("%s %s:%s"):format(err.code, err.line, err.column)
end

-- All that a run gives, in order: its items, its bad rows and its failure.
local function events(stream)
  local seen = {}
  local function note(err)
    seen[#seen + 1] = ("%s %s <%s>"):format(place_of(err), err.message, err.item)
  end
  local ok, err = pcall(stream.each, stream:on_error(note), function(item)
    seen[#seen + 1] = spell(item)
  end)
  if not ok then
    note(err)
  end
  return seen
end

-- The events of a text, which must be the same however it is cut.
local function read(reader, text, options)
  local whole = events(reader(weir.of(text), options))
  for size = 1, math.min(#text, 40) do
    assert.same(whole, events(reader(support.chunks(text, size), options)), "in chunks of " .. size)
  end
  return whole
end

-- Random JSON, each piece with the spelling of the value that it stands for.
local function generator(seed, spaces)
  math.randomseed(seed)
  local function pick(list)
    return list[math.random(#list)]
  end
  local pieces = {
    { "a", "a" },
    { ("long "):rep(9), ("long "):rep(9) },
    { "é€😀", "é€😀" },
    { [[\"]], '"' },
    { [[\\]], "\\" },
    { [[\n\t\/]], "\n\t/" },
    { [[\u0000\u00E9\ud83d\ude00]], "\0é😀" },
    { "],{:}[ ", "],{:}[ " },
  }
  local keys = { { "id", "id" }, { "i", "i" }, { "", "" }, { [[\u0061b]], "ab" } }
  keys[5], keys[6] = { ("k"):rep(30) .. 1, ("k"):rep(30) .. 1 }, { ("k"):rep(30) .. 2, ("k"):rep(30) .. 2 }
  local function scalar()
    local kind = math.random(5)
    if kind == 1 then
      local integer = math.random(0) // (1 << math.random(0, 62))
      return ("%d"):format(integer), spell(integer)
    elseif kind == 2 then
      local text = pick({ "%.1f", "%.17e", "%.3E", "%.25f" }):format((math.random() - 0.5) * 10 ^ math.random(-5, 9))
      return text, spell(tonumber(text))
    elseif kind == 3 then
      local word = pick { "true", "false", "null" }
      return word, word
    end
    local text, meaning = "", ""
    for _ = 1, math.random(0, 4) do
      local piece = pick(pieces)
      text, meaning = text .. piece[1], meaning .. piece[2]
    end
    return '"' .. text .. '"', spell(meaning)
  end
  local function value(depth)
    local kind = depth > 0 and math.random(4) or 4
    if kind == 4 then
      return scalar()
    end
    local texts, meanings, first = {}, {}, math.random(2) == 1 and 0 or math.random(#keys)
    for i = 1, math.random(0, 4) do
      local text, meaning = value(depth - 1)
      if kind > 1 then
        local key = keys[(first + i) % #keys + 1]
        text = ('"%s"%s:%s%s'):format(key[1], pick(spaces), pick(spaces), text)
        meaning = spell(key[2]) .. ":" .. meaning
      end
      texts[i], meanings[i] = pick(spaces) .. text .. pick(spaces), meaning
    end
    local around = kind == 1 and "[%s]" or "{%s}"
    return around:format(table.concat(texts, ",") .. pick(spaces)), around:format(table.concat(meanings, ","))
  end
  return value
end

local function sample(seed, count, spaces)
  local value, texts, meanings = generator(seed, spaces), {}, {}
  for i = 1, count do
    texts[i], meanings[i] = value(3)
  end
  return texts, meanings
end

describe("from_json", function()
  it("keeps nulls, empty containers and the order of keys", function()
    local text = '{"z":[],"b":{},"c":null,"d":[null,4,null],"a":{"y":false,"x":true}}'
    assert.equal(text, spell(weir.from_json(text)))
    assert.is_false(weir.from_json(" false\r\n"))
  end)

  it("keeps integers and floats apart, and exact", function()
    local numbers = weir.from_json "[9007199254740993, -9223372036854775808, 1.0, 1e2, 0.30000000000000004, -0, 0]"
    local expected = weir.array { 9007199254740993, math.mininteger, 1.0, 100.0, 0.1 + 0.2, -0.0, 0 }
    assert.equal(spell(expected), spell(numbers))
  end)

  it("gives a repeated key its first place and its last value", function()
    assert.equal('{"a":4,"b":3}', spell(weir.from_json '{"a":1,"b":3,"a":2,"\\u0061":4}'))
  end)

  it("passes over a byte-order mark", function()
    assert.same({ 1 }, weir.from_json "\xEF\xBB\xBF[1]")
  end)

  for text, fault in pairs {
    [""] = { 1, 1, "expected a value, but the text ends" },
    ["[1,\r\n 2,]"] = { 2, 4, 'expected a value, but found "]"' },
    ["[1 2]"] = { 1, 4, 'expected "," or "]"' },
    ["[,1]"] = { 1, 2, "expected a value" },
    ['{"a":1,}'] = { 1, 8, "expected a key in double quotes" },
    ['{"a":1 "b":2}'] = { 1, 8, 'expected "," or "}"' },
    ['{"a" 1}'] = { 1, 6, 'expected ":"' },
    ["1 2"] = { 1, 3, "expected the end of the text" },
    ["1\0"] = { 1, 2, "expected the end of the text" },
    ["007"] = { 1, 1, "no leading zero" },
    ["1."] = { 1, 3, "expected a digit" },
    ["-"] = { 1, 2, "expected a digit" },
    ["1e+"] = { 1, 4, "expected a digit" },
    ["+1"] = { 1, 1, "expected a value" },
    ["NaN"] = { 1, 1, 'found "NaN"' },
    ["tru"] = { 1, 1, "expected a value" },
    ["9223372036854775808"] = { 1, 1, "does not fit a 64-bit integer" },
    ["[1e999]"] = { 1, 2, "too large for a float" },
    ['"abc'] = { 1, 5, "expected a closing quote" },
    ['"a\tb"'] = { 1, 3, "\\u0009" },
    ['"\\x"'] = { 1, 2, "expected an escape" },
    ['"\\u12"'] = { 1, 2, "expected an escape" },
    ['"\\ud83d!"'] = { 1, 2, "\\ud83d is only half of a surrogate pair" },
    ['"\\ude00\\ude00"'] = { 1, 2, "only half" },
    ['"é\xE9"'] = { 1, 4, "\\xE9 is not UTF-8" },
    [("["):rep(201) .. ("]"):rep(201)] = { 1, 201, "nested more than 200 deep" },
  } do
    it(("refuses %q"):format(text:sub(1, 30)), function()
      local err = raises("data", weir.from_json, text)
      assert.same({ fault[1], fault[2], "from_json" }, { err.line, err.column, err.stage })
      mentions(err, fault[3])
    end)
  end

  it("takes only a string", function()
    raises("usage", weir.from_json, 12)
  end)
end)

describe("array", function()
  it("marks the table itself", function()
    local items = { 1 }
    assert.equal(items, weir.array(weir.array(items)))
    assert.equal("[1]", spell(items))
  end)

  it("refuses what is no array, or would lose its metatable", function()
    raises("usage", weir.array, { a = 1 })
    raises("usage", weir.array, false)
    raises("usage", weir.array, setmetatable({}, {}))
  end)
end)

describe("jsonl", function()
  it("reads any value, any line end, and a last line without one", function()
    local text = '\xEF\xBB\xBF{"n":1}\r\n\n  \t\r\n false \rnull\n[]\n{}\n{"n":2}'
    assert.same({ '{"n":1}', "false", "null", "[]", "{}", '{"n":2}' }, read(weir.jsonl, text))
    assert.same({}, read(weir.jsonl, ""))
    assert.same({ "12" }, read(weir.jsonl, "12"))
  end)

  it("makes a bad row of a broken line, with its place and text", function()
    assert.same({
      "1",
      'data 3:6 expected a value, but the line ends <{"a":>',
      'data 4:3 expected the end of the line, but found "3" <2 3>',
      "4",
      'data 6:3 expected a closing quote, but the line ends <"x>',
    }, read(weir.jsonl, '1\r\n\r\n{"a":\r\n2 3\r4\n"x'))
  end)

  it("names the file", function()
    local folder <close> = support.folder()
    local stream = weir.jsonl(folder:file("a.jsonl", '{"a":1}\n{"a":x}\n'))
    mentions(raises("data", stream.drain, stream), 'a.jsonl:2: column 6: expected a value, but found "x}"')
  end)

  it("checks the fields that no stage reads", function()
    for _, bad in ipairs { "1e999", "99999999999999999999", '"\\q"', "[1,]", ("["):rep(9999) } do
      local stream = weir.jsonl(weir.of('{"a":1,"b":2}\n{"a":1,"b":' .. bad .. "}\n"))
      assert.equal(2, raises("data", stream.drain, stream).line)
    end
  end)

  it("names encoding for bytes that are not UTF-8, and never skips them", function()
    local seen = read(weir.jsonl, '1\n"caf\xE9"\n2\n')
    assert.equal(2, #seen)
    mentions(seen[2], "usage 2:5", "encoding")
    assert.same({ '"café"' }, read(weir.jsonl, '"caf\xE9"', { encoding = "CP1252" }))
  end)

  it("points to weir.json for a document over many lines", function()
    mentions(read(weir.jsonl, "[\n  1\n]\n")[1], "weir.json")
  end)

  it("answers in any letter case at the top only", function()
    local row = weir.jsonl(weir.of '{"Name":{"First":"Ada"}}'):first()
    assert.equal("Ada", row.name.First)
    assert.is_nil(row.name.first)
  end)

  it("delivers a long row, up to max_row", function()
    local long = ("x"):rep(300000)
    assert.same({ 1, long }, weir.jsonl(support.chunks('1\n"' .. long .. '"', 4096)):collect())
    for _, line in ipairs { "123456\n", "123456", "1,2,3,\n", "      \n" } do
      local seen = read(weir.jsonl, "12345\n\n" .. line, { max_row = 5 })
      assert.equal(2, #seen)
      mentions(seen[2], "limit 3:", "max_row")
    end
  end)

  it("keeps or rejects every row, whatever its keys and the number of threads", function()
    local lines, expected = {}, { kept = 0, rejected = 0, sum = 0 }
    for i = 1, 30000 do
      local broken = i % 1001 == 0 or i < 3000 and i % 2 == 0
      local form = (i % 300 == 0 or i > 25000 and i % 3 == 0) and '{"x":[],"n":%d}' or '{"n":%d,"pad":"some text"}'
      lines[i] = broken and '{"n":' or form:format(i)
      expected.kept, expected.rejected = expected.kept + (broken and 0 or 1), expected.rejected + (broken and i or 0)
      expected.sum = expected.sum + (broken and 0 or i)
    end
    local folder <close> = support.folder()
    local path = folder:file("rows.jsonl", table.concat(lines, "\r\n"))
    for _, threads in ipairs { 1, 3 } do
      local _ <close> = support.configured { threads = threads }
      local seen = { kept = 0, rejected = 0, sum = 0 }
      local function reject(err)
        seen.rejected = seen.rejected + err.line
      end
      weir.jsonl(path):on_error(reject):each(function(row)
        seen.kept, seen.sum = seen.kept + 1, seen.sum + row.n
      end)
      assert.same(expected, seen)
    end
  end)
end)

describe("json", function()
  it("streams the elements of an array", function()
    local text = ' [1,\r\n"a]\\"\\\\" , {"b":[{}]},null,-2.5e1 ,[[]],true]\n'
    local expected = { "1", spell 'a]"\\', '{"b":[{}]}', "null", spell(-25.0), "[[]]", "true" }
    assert.same(expected, read(weir.json, text))
    assert.same({}, read(weir.json, "[ ]"))
  end)

  it("gives any other document as one item", function()
    assert.same({ '{"a":[1,2]}' }, read(weir.json, '{\n  "a": [1, 2]\n}\n'))
    assert.same({ "12" }, read(weir.json, "12"))
  end)

  it("delivers an element as soon as it is whole", function()
    local pieces = weir.of('[{"a":1}', "no more"):tap(function(piece)
      assert(piece ~= "no more")
    end)
    assert.equal(1, weir.json(pieces):first().a)
  end)

  it("makes a bad row of an element that no value can hold", function()
    local seen = read(weir.json, '[1,\n {"a":\n  1e999}, ' .. ("["):rep(201) .. ("]"):rep(201) .. ", 2]")
    assert.equal(4, #seen)
    assert.equal('data 3:3 "1e999" is too large for a float <{"a":\n  1e999}>', seen[2])
    mentions(seen[3], "nested")
    assert.equal("2", seen[4])
  end)

  for text, fault in pairs {
    [""] = "data 1:1 expected a value, but the text ends",
    ["[1,2"] = 'data 1:5 expected "," or "]", but the text ends',
    ['[1,{"a":"b'] = "data 1:11 expected a closing quote",
    ['[1,"\\'] = "data 1:5 expected an escape",
    ["[1,]"] = 'data 1:4 expected a value, but found "]"',
    ["[1,\r\n2 3]"] = 'data 2:3 expected "," or "]"',
    ["[1,2x,3]"] = "data 1:5 expected the end of the value",
    ['[1,{"a:2},\n{"b":3}]'] = "data 1:11 expected a closing quote, but the line ends",
    ['[1,{"a":2,{"b":3}]'] = "data 1:11 expected a key",
    ["{}\n{}"] = "data 2:1 expected the end of the document (weir.jsonl",
  } do
    it(("fails, even under on_error, at %q"):format(text), function()
      local seen = read(weir.json, text)
      mentions(seen[#seen], fault, "<nil>")
    end)
  end

  it("limits an element, not the document, to max_row", function()
    local seen = read(weir.json, '["abc",12345,\n"abcd"]', { max_row = 5 })
    assert.equal(3, #seen)
    mentions(seen[3], "limit 2:", "max_row")
  end)
end)

for _, simd in ipairs { "1", "0" } do
  describe("random JSON with WEIR_SIMD=" .. simd, function()
    local before = os.getenv("WEIR_SIMD")
    setup(function()
      uv.os_setenv("WEIR_SIMD", simd)
    end)
    teardown(function()
      assert(before and uv.os_setenv("WEIR_SIMD", before) or uv.os_unsetenv("WEIR_SIMD"))
    end)

    it("reads as the values that it was made from", function()
      local lines, meanings = sample(1, 1500, { "", "", "", "", " ", "\t" })
      local elements, element_meanings = sample(2, 1500, { "", "", "", " ", "\n  ", "\r\n" })
      for _, size in ipairs { 7, 1000, 1 << 20 } do
        assert.same(meanings, events(weir.jsonl(support.chunks(table.concat(lines, "\n"), size))))
        local document = "[" .. table.concat(elements, ",") .. "]"
        assert.same(element_meanings, events(weir.json(support.chunks(document, size))))
      end
      for i, element in ipairs(elements) do
        assert.equal(element_meanings[i], spell(weir.from_json(element)))
      end
    end)

    it("is judged alike by every reader once it is damaged", function()
      local signs = '"\\,:[]{}0-.e \1'
      for _, text in ipairs((sample(3, 1000, { "", "", " " }))) do
        local at, sign = math.random(#text), math.random(#signs + 1)
        local damaged = text:sub(1, at - 1) .. signs:sub(sign, sign) .. text:sub(at + math.random(0, 1))
        local ok, value = pcall(weir.from_json, damaged)
        local line = events(weir.jsonl(weir.of(text .. "\n" .. damaged .. "\n")))[2] or "nothing"
        local document = "[" .. text .. ",\n" .. damaged .. "]"
        local elements = events(weir.json(weir.of(document)))
        assert.same(elements, events(weir.json(support.chunks(document, 3))))
        if ok then
          assert.same({ spell(value), spell(value) }, { line, elements[2] })
        elseif damaged:find("%S") then
          mentions(line, (" 2:%d "):format(value.column))
        end
      end
    end)
  end)
end
