-- Prints the C that modules.h declares. Usage: pack_modules.lua lua/weir/init.lua ...

-- weir tells its own code from a user's by this, so it is a folder that no user has.
local FOLDER = "<weir>/"

---@param byte string
---@return string
local function escape(byte)
  return ("\\%03o"):format(byte:byte())
end

print('#include "bind/modules.h"\n\nconst Module compiled_modules[] = {')
for _, path in ipairs(arg) do
  local file <close> = assert(io.open(path, "rb"))
  local name = path:match("^lua/(.*)%.lua$"):gsub("/init$", ""):gsub("/", ".")
  local bytecode = string.dump(assert(load(file:read("a"), "@" .. FOLDER .. path:match("^lua/weir/(.*)"), "t")))
  print(('{"%s", "%s", %d},'):format(name, bytecode:gsub('[%c"\\?\128-\255]', escape), #bytecode))
end
print("{0}};")
