-- Numbers and dates. Lua's own `tonumber` is the model, and any value must read back as itself.
local common = dofile "spec/fuzz/common.lua"
local weir = require "weir"

-- One run a cell, as a run costs far more than its cell. csv.lua compares the scanners.
local function read(text, kind, decimal)
  local file = 'v\n"' .. text:gsub('"', '""') .. '"\n'
  local rows = weir.csv(weir.of(file), { types = { v = kind }, separator = ";", decimal = decimal })
  local is_read, row = pcall(rows.first, rows)
  common.assert_good_or_refused(is_read, row)
  return is_read and row and row.v ~= weir.null and row.v or nil
end

return function(bytes)
  read(bytes, "number", ",")
  for _, kind in ipairs { "integer", "number", "date", "timestamp" } do
    local value = read(bytes, kind)
    if type(value) == "number" and kind ~= "timestamp" and tonumber(bytes) then
      common.assert_same("weir and tonumber", value + 0.0, tonumber(bytes) + 0.0)
    end
    if value and value == value and kind ~= "timestamp" then
      local text = weir.to_json(value, { nan = true }):gsub('"', "")
      common.assert_same("a value and its text", value, read(text, kind, "."))
    end
  end
  local cents, number = read(bytes, "scaled:2", "."), read(bytes, "number", ".")
  if cents and math.abs(cents + 0.0) < 1e15 then
    common.assert_same("a scaled integer and a float", cents / 100, number)
  end
  for _, format in ipairs { false, "%G-W%V-%u %T%z", "%y%j %s.%f" } do
    local time = weir.parse_time(bytes, format or nil, "-03:30")
    if type(time) == "number" and math.abs(time) < 6e13 then
      common.assert_same("a time and its text", time, weir.parse_time(weir.format_time(time, nil, "+05:45")))
    end
  end
  local float = #bytes >= 8 and string.unpack("d", bytes)
  if float and math.abs(float) < math.huge then
    common.assert_same("a float and its text", ("%a"):format(float), ("%a"):format(tonumber(weir.to_json(float))))
  end
end
