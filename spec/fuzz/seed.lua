-- seed.lua TARGET FOLDER SPEC...: writes the specs' strings there, or for "bytecode" their functions.
-- For "tzif" it writes some of the system's smaller zones, for "parquet" small files, and for "xlsx" parts of one.
local target, folder = ...
local count = 0

local function write(bytes)
  count = count + 1
  local file <close> = assert(io.open(("%s/seed%d"):format(folder, count), "wb"))
  file:write(bytes)
end

if target == "parquet" then
  local bytes, weir = dofile "spec/files/parquet_bytes.lua", require "weir"
  local rows = weir.range(9):map(function(n)
    return { n = n, text = "t" .. n % 2, list = { { x = n / 2 }, weir.null }, odd = n % 2 == 1, at = n, none = {} }
  end)
  for _, columns in ipairs { { "n", "text" }, { "list" }, { "odd", "at", "none" } } do
    for _, type_name in ipairs { "timestamp", "scaled:2", "text" } do
      local options = { columns = columns, compression = type_name == "text" and "gzip" or "none" }
      options.types = { at = type_name }
      count = count + 1
      rows:write_parquet(("%s/seed%d"):format(folder, count), options)
    end
  end
  for encoding = 0, 9 do
    write(bytes.file { encoding = encoding, data = "\x80\1\4\2\2\2\1\0\0\0\1\0\0\0\0\0" })
  end
  return
elseif target == "tzif" then
  for path in io.popen("find /usr/share/zoneinfo/[A-Z]* -type f -size -600c"):lines() do
    local file <close> = assert(io.open(path, "rb"))
    local bytes = file:read("a")
    write(bytes)
    write((bytes:gsub("[^\n]*\n$", count % 4 == 1 and "A-1B,M3.5.0,M10.5.0/3\n" or "<-03>3B2:30,J60/-2,300/25\n")))
  end
  return
end

if target == "xlsx" then
  local workbooks = dofile "spec/files/workbooks.lua"
  local strings = "<si><r><t>a_x000D_</t></r><rPh><t>b</t></rPh></si>"
  local parts = workbooks.parts { { "Data", "" }, strings = strings, formats = { '[$-409]d"x" h:mm;@', "[h]" } }
  local cells = { "a_x0041_", 1.5, { 46381, 1 }, { 60.5, 2 }, { 0.5, 3 }, { 2, 4 }, false, '<c t="s"><v>0</v></c>',
    '<c t="b"><v>1</v></c>', '<c t="e"><v>#N/A</v></c>', '<c t="d"><v>2026-12-25T01:02:03Z</v></c>',
    '<c r="F2" t="str"><f>A1</f><v>x</v></c>' }
  for choice = 0, 79 do
    local cell, other = cells[choice % #cells + 1], cells[choice // 7 + 1]
    write(string.char(choice | 8) .. workbooks.rows { { "A b" }, { "a", "b" }, { cell, other } } .. '<row r="9"/>')
    write(string.char(7, choice * 3, choice % 8, 255))
  end
  for _, part in pairs(parts) do
    for choice = 1, 6 do
      write(string.char(choice) .. part)
    end
  end
  return
end

for i = 3, #arg do
  for line in io.lines(arg[i]) do
    for _, pattern in ipairs(target == "bytecode" and { "function%(.- end" } or { '"[^"]*"', "'[^']*'" }) do
      for code in line:gmatch(pattern) do
        local chunk = load("return " .. code)
        if chunk then
          write(target == "bytecode" and string.dump(chunk()) or chunk())
        end
      end
    end
  end
end
