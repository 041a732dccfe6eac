-- The annotations of what is public, as Markdown: for docs/reference.md and for `help`. It needs no other module.

local reference = {}

---A function, a class or another type.
---@class weir.private.Entry
---@field name string As in "Stream:map".
---@field title string The name, with any parameters.
---@field text? string

---@class weir.private.Section: weir.private.Entry
---@field entries weir.private.Entry[]

---@class weir.private.Reference
---@field classes weir.private.Section[]
---@field types weir.private.Entry[]

---Splits "fun(a: b): c Some words" after the type.
---@param text string
---@return string type
---@return string rest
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

---@param block string[]
---@return string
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

---@param name string
---@param block string[]
---@return weir.private.Entry
local function type_entry(name, block)
  local text = describe(block)
  for parent in (table.concat(block, "\n"):match("@class %S+: ([^\n]+)") or ""):gmatch("[^, ]+") do
    text = text .. (text == "" and "- what `" or "\n- and what `") .. parent .. "` has"
  end
  return { name = name, title = name, text = text }
end

---@param path string
---@param sections table<string, weir.private.Section>
---@param types weir.private.Entry[]
local function read_file(path, sections, types)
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
        local section = sections[declared] or { name = declared, title = declared, entries = {} }
        classes[line:match("^local (%w+)")], sections[declared] = section, section
        section.text = #block > 1 and describe(block) or section.text
      elseif declared and not declared:find("private") then
        types[#types + 1] = type_entry(declared, block)
      elseif classes[owner] then
        name = classes[owner].name:match("%w+$") .. mark .. name
        local title = name .. (type(rest) == "string" and rest or "")
        table.insert(classes[owner].entries, { name = name, title = title, text = describe(block) })
      end
      block = {}
    end
  end
end

---@param a weir.private.Entry
---@param b weir.private.Entry
---@return boolean
local function by_name(a, b)
  return a.name < b.name
end

---@param paths string[] Of the modules' sources, in order.
---@return weir.private.Reference
function reference.read(paths)
  local sections, classes, types = {}, {}, {}
  for _, path in ipairs(paths) do
    read_file(path, sections, types)
  end
  for _, section in pairs(sections) do
    classes[#classes + 1] = section
    table.sort(section.entries, by_name)
  end
  table.sort(classes, by_name)
  table.sort(types, by_name)
  return { classes = classes, types = types }
end

return reference
