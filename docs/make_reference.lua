-- Prints docs/reference.md, from the annotations of what is public in lua/weir.

local sections, order, types = {}, {}, {}

local function section_of(class)
  if not sections[class] then
    sections[class], order[#order + 1] = { entries = {} }, class
  end
  return sections[class]
end

--- Splits "fun(a: b): c Some words" after the type.
local function split_type(text)
  local depth = 0
  for at, byte in text:gmatch("()(.)") do
    depth = depth + (byte:find("[({<[]") and 1 or byte:find("[)}>%]]") and -1 or 0)
    if byte == " " and depth == 0 and not text:sub(at - 1, at - 1):find("[:,]") then
      return text:sub(1, at - 1), text:sub(at + 1)
    end
  end
  return text, ""
end

local function describe(block)
  local prose, items = {}, {}
  for _, line in ipairs(block) do
    local tag, rest = line:match("^@(%a+) (.*)")
    if tag == "param" or tag == "field" or tag == "return" or tag == "type" then
      local name = (tag == "param" or tag == "field") and rest:match("^%S+")
      local kind, note = split_type(name and rest:sub(#name + 2) or rest)
      local label = name and "`" .. name .. "`:" or tag == "return" and "returns" or "is"
      items[#items + 1] = ("- %s `%s` %s"):format(label, kind, note):match("^(.-)%s*$")
    elseif tag == "alias" and rest:find(" ") or line:find("^| ") then
      items[#items + 1] = "- `" .. (rest or line):match(" (.*)") .. "`"
    elseif not tag then
      prose[#prose + 1] = line
    end
  end
  return table.concat(prose, "\n") .. (prose[1] and items[1] and "\n\n" or "") .. table.concat(items, "\n")
end

local function read_file(path)
  local block, classes = {}, {}
  for line in io.lines(path) do
    local text = table.concat(block, "\n")
    local declared = text:match("@class (weir[%w.]*)") or text:match("@alias (weir[%w.]*)")
    local owner, mark, name, rest = line:match("^function (%w+)([.:])([%w_]+)(%b())")
    if not owner then
      owner, mark, name, rest = line:match("^(weir)(%.)([%w_]+)() = ")
    end
    if line:find("^%-%-%-") then
      block[#block + 1] = line:sub(4)
    else
      if declared and not declared:find("private") and line:find("^local %w+ =") then
        classes[line:match("^local (%w+)")] = declared
        section_of(declared).text = #block > 1 and describe(block) or section_of(declared).text
      elseif declared and not declared:find("private") then
        local parent = text:match("@class %S+: (%S+)")
        local inherited = parent and "\n- and what `" .. parent .. "` has" or ""
        types[#types + 1] = ("### %s\n\n%s%s\n"):format(declared, describe(block), inherited)
      elseif classes[owner] then
        local call = classes[owner]:match("%w+$") .. mark .. name .. (type(rest) == "string" and rest or "")
        table.insert(section_of(classes[owner]).entries, ("### %s\n\n%s\n"):format(call, describe(block)))
      end
      block = {}
    end
  end
end

for path in assert(io.popen("find lua/weir -name '*.lua' | LC_ALL=C sort")):lines() do
  read_file(path)
end

print("# Reference\n\n`make reference` writes this page from the annotations in the source.")
table.sort(order)
for _, class in ipairs(order) do
  local section = sections[class]
  table.sort(section.entries)
  io.write("\n## ", class, "\n", section.text and "\n" .. section.text .. "\n" or "")
  io.write(section.entries[1] and "\n" or "", table.concat(section.entries, "\n"))
end
table.sort(types)
io.write("\n## Options and other types\n\n", table.concat(types, "\n"))
