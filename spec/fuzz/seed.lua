-- seed.lua TARGET FOLDER SPEC...: writes the specs' strings there, or for "bytecode" their functions.
local target, folder = ...
local count = 0

local function write(bytes)
  count = count + 1
  local file <close> = assert(io.open(("%s/seed%d"):format(folder, count), "wb"))
  file:write(bytes)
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
