-- Prints docs/reference.md, from the annotations of what is public in lua/weir.

local paths = {}
for path in assert(io.popen("find lua/weir -name '*.lua' | LC_ALL=C sort")):lines() do
  paths[#paths + 1] = path
end
local reference = dofile("lua/weir/cli/reference.lua").read(paths)

local function write_entries(entries)
  for _, entry in ipairs(entries) do
    io.write("\n### ", entry.title, "\n\n", entry.text, "\n")
  end
end

print("# Reference\n\n`make reference` writes this page from the annotations in the source.")
for _, class in ipairs(reference.classes) do
  io.write("\n## ", class.title, "\n", class.text and "\n" .. class.text .. "\n" or "")
  write_entries(class.entries)
end
io.write("\n## Options and other types\n")
write_entries(reference.types)
