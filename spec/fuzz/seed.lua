-- seed.lua TARGET FOLDER SPEC...: writes the specs' strings there, or for "bytecode" their functions.
-- For "tzif" it writes some of the system's smaller zones.
local target, folder = ...
local count = 0

local function write(bytes)
  count = count + 1
  local file <close> = assert(io.open(("%s/seed%d"):format(folder, count), "wb"))
  file:write(bytes)
end

if target == "tzif" then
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
