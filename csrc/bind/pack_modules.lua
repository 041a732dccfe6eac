-- Prints the C that modules.h declares. Usage: pack_modules.lua lua/weir/init.lua ...

-- weir tells its own code from a user's by this, so it is a folder that no user has.
local FOLDER = "<weir>/"

---@param byte string
---@return string
local function escape(byte)
  return ("\\%03o"):format(byte:byte())
end

local HEADER_SIZE = 32
local INTEGER, FLOAT, SHORT_STRING, LONG_STRING = 3, 19, 4, 20

---The names of local variables take a fifth of the time to load. Lua can strip them only with the line numbers and
---the names of upvalues, which errors and lifting need. csrc/lift/dump.c reads the same layout.
---@param dump string
---@return string
local function without_local_names(dump)
  local at, kept, kept_from = HEADER_SIZE + 1, {}, 1
  local function skip(count)
    at = at + count
  end
  local function size()
    local value = 0
    repeat
      local byte = dump:byte(at)
      value, at = value << 7 | byte & 0x7F, at + 1
    until byte >= 0x80
    return value
  end
  local function skip_string()
    skip(math.max(size() - 1, 0))
  end
  local function skip_range()
    size()
    size()
  end
  local function skip_constant()
    local tag = dump:byte(at)
    skip((tag == INTEGER or tag == FLOAT) and 9 or 1)
    if tag == SHORT_STRING or tag == LONG_STRING then
      skip_string()
    end
  end
  local function skip_local()
    skip_string()
    skip_range()
  end
  local function list(of)
    for _ = 1, size() do
      of()
    end
  end
  local function pass_function()
    skip_string() -- its source
    skip_range()
    skip(3) -- the counts of its parameters and registers
    skip(4 * size()) -- instructions
    list(skip_constant)
    skip(3 * size()) -- upvalues
    list(pass_function)
    skip(size()) -- the line of each instruction, from the one before
    list(skip_range) -- and some lines in full
    kept[#kept + 1] = dump:sub(kept_from, at - 1) .. "\x80"
    list(skip_local)
    kept_from = at
    list(skip_string) -- the names of upvalues
  end
  pass_function()
  assert(at == #dump + 1, "this Lua's bytecode is not that of 5.4")
  return table.concat(kept) .. dump:sub(kept_from)
end

print('#include "bind/modules.h"\n\nconst Module compiled_modules[] = {')
for _, path in ipairs(arg) do
  local file <close> = assert(io.open(path, "rb"))
  local name = path:match("^lua/(.*)%.lua$"):gsub("/init$", ""):gsub("/", ".")
  local chunk = assert(load(file:read("a"), "@" .. FOLDER .. path:match("^lua/weir/(.*)"), "t"))
  local bytecode = without_local_names(string.dump(chunk))
  print(('{"%s", "%s", %d},'):format(name, bytecode:gsub('[%c"\\?\128-\255]', escape), #bytecode))
end
print("{0}};")
