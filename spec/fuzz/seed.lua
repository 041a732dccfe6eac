-- seed.lua TARGET FOLDER SPEC...: writes the specs' strings there, or for "bytecode" their functions.
-- For "tzif" it writes some of the system's smaller zones, and for "parquet" small files.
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
