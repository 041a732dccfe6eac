-- Parquet files made by hand, which may claim anything.

local bytes = {}

local function varint(number)
  return number >> 7 == 0 and string.char(number) or string.char(number & 0x7F | 0x80) .. varint(number >> 7)
end

--- In Thrift's compact protocol: an integer, a string, a struct by its fields' numbers, or `{ list = structs }`.
local function encode(value)
  if type(value) ~= "table" then
    return math.type(value) and varint(value << 1) or varint(#value) .. value, math.type(value) and 6 or 8
  end
  local parts, last = {}, 0
  for i, element in ipairs(value.list or {}) do
    parts[i] = encode(element)
  end
  if value.list then
    return "\xFC" .. varint(#parts) .. table.concat(parts), 9
  end
  for field = 1, 15 do
    if value[field] then
      local text, kind = encode(value[field])
      parts[#parts + 1], last = string.char(field - last << 4 | kind) .. text, field
    end
  end
  return table.concat(parts) .. "\0", 12
end

--- A file with one page of one integer column, `n`. It is whole unless `claims` say otherwise: its `rows`, the
--- `size` of the page, the `depth` of the groups around it, how many row `groups` share the page, and so on. With
--- an `entry`, the column is of strings, and has a dictionary of that one; with `entries`, it has one of the integers
--- below that. An `element` takes the place of the column's in the schema.
function bytes.file(claims)
  local data, rows = claims.data or string.pack("<i8i8", 7, 8), claims.rows or 2
  local values = { claims.page_rows or rows, claims.encoding or 0, 3, 3 }
  local page = encode { 0, claims.size or #data, #data, [5] = values } .. data
  local entries = { claims.entry and string.pack("<s4", claims.entry) }
  for i = 1, claims.entries or 0 do
    entries[i] = string.pack("<i8", i - 1)
  end
  if #entries > 0 then
    local dictionary = table.concat(entries)
    page = encode { 2, #dictionary, #dictionary, [7] = { #entries, 0 } } .. dictionary .. page
  end
  local physical = claims.element and claims.element[1] or claims.entry and 6 or 2
  local schema, groups = { { [4] = "schema", [5] = 1 } }, {}
  for i = 1, claims.depth or 0 do
    schema[i + 1] = { [3] = 0, [4] = "group", [5] = 1 }
  end
  schema[#schema + 1] = claims.element or { physical, [6] = claims.converted }
  schema[#schema][3], schema[#schema][4] = claims.repetition or 0, "n"
  for i = 1, claims.groups or 1 do
    local chunk = { [3] = { physical, [4] = claims.codec or 0, [5] = claims.values or rows, [9] = 4 } }
    groups[i] = { { list = { chunk } }, #page, rows }
  end
  local footer = encode { 1, { list = schema }, rows, { list = groups } }
  return "PAR1" .. page .. footer .. string.pack("<I4", claims.footer or #footer) .. "PAR1"
end

--- So many indices of a dictionary's first entry.
function bytes.first_entries(count)
  return "\1" .. varint(count << 1) .. "\0"
end

--- Indices in one run of `width` bits each.
function bytes.packed_indices(width, indices)
  local groups, packed = (#indices + 7) // 8, {}
  for bit = 0, 8 * groups * width - 1 do
    local index = indices[bit // width + 1] or 0
    packed[bit // 8 + 1] = (packed[bit // 8 + 1] or 0) | (index >> bit % width & 1) << bit % 8
  end
  return string.char(width) .. varint(groups << 1 | 1) .. string.char(table.unpack(packed))
end

--- Levels as a page has them: runs of a count and a level in turn.
function bytes.levels(...)
  local runs, given = "", { ... }
  for i = 1, #given, 2 do
    runs = runs .. varint(given[i] << 1) .. string.char(given[i + 1])
  end
  return string.pack("<s4", runs)
end

return bytes
