-- Prints the C that modules.h declares. Usage: pack_modules.lua lua/weir/init.lua ...

print('#include "embed/modules.h"\n\nconst Module embedded_modules[] = {')
for _, path in ipairs(arg) do
  local file <close> = assert(io.open(path, "rb"))
  local source, place = file:read("a"), path:match("^lua/(.*)")
  local name = place:gsub("%.lua$", ""):gsub("/init$", ""):gsub("/", ".")
  local escaped = source:gsub('[%c"\\?\128-\255]', function(byte)
    return byte == "\n" and '\\n"\n"' or ("\\%03o"):format(byte:byte())
  end)
  print(('{"%s", "@%s",\n"%s", %d},'):format(name, place, escaped, #source))
end
print("{0}};")
