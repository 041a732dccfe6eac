-- `weir help NAME` and the REPL's `help`. They read the annotations in the modules that are running.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local reference = require "weir.cli.reference"
local streams = require "weir.stream.class"
local text = require "weir.display.text"
local weir = require "weir"

local help = {}

local WIDTH = 100

---@return weir.private.Reference
local function read_reference()
  local folder = assert(package.searchpath("weir.api", package.path)):match("^(.*)/"):gsub("[*?[\\]", "\\%0")
  local paths, nested = core.glob(folder .. "/*.lua"), core.glob(folder .. "/*/*.lua")
  return reference.read(table.move(nested, 1, #nested, #paths + 1, paths))
end

---@param entry weir.private.Entry
---@return string
local function short_name(entry)
  return entry.name:match("[%w_]+$")
end

---@param class weir.private.Section
---@return string
local function list_names(class)
  local names = {}
  for i, entry in ipairs(class.entries) do
    names[i] = short_name(entry)
  end
  return table.concat(text.wrap(names, WIDTH), "\n")
end

---Each entry is under its name and its last part, in lower case.
---@param known weir.private.Reference
---@return table<string, weir.private.Entry[]>
local function make_index(known)
  local index = {}
  local function add(entry)
    for name in pairs { [(entry.name:lower():gsub(":", "."))] = true, [short_name(entry):lower()] = true } do
      index[name] = index[name] or {}
      table.insert(index[name], entry)
    end
  end
  for _, class in ipairs(known.classes) do
    local opening = class.text and class.text .. "\n\n" or ""
    add { name = class.name, title = class.title, text = opening .. list_names(class) }
    for _, entry in ipairs(class.entries) do
      add(entry)
    end
  end
  for _, entry in ipairs(known.types) do
    add(entry)
  end
  return index
end

---@param entry weir.private.Entry
---@return string
local function page_of(entry)
  return entry.title .. ("\n" .. entry.text):gsub("\n([^\n])", "\n   %1") .. "\n"
end

---The entries, and then the options and other types that they name.
---@param found weir.private.Entry[]
---@param types weir.private.Entry[]
---@return string
local function pages_of(found, types)
  local pages, unshown = {}, {}
  for _, entry in ipairs(types) do
    unshown[entry.name] = entry.name ~= "weir.Error" and entry or nil
  end
  for _, entry in ipairs(found) do
    unshown[entry.name] = nil
  end
  for i, entry in ipairs(found) do
    pages[i] = page_of(entry)
    for name in entry.text:gmatch("weir%.%u%w+") do
      found[#found + 1], unshown[name] = unshown[name], nil
    end
  end
  return table.concat(pages, "\n")
end

---@param known weir.private.Reference
---@return string
local function overview(known)
  local pages = {}
  for _, class in ipairs(known.classes) do
    pages[#pages + 1] = class.entries[1] and page_of { name = "", title = class.title, text = list_names(class) } or nil
  end
  return table.concat(pages, "\n")
end

---The text for a name such as "csv", "weir.csv" or "Stream:map"; for none, the names that there are.
---@param name? string
---@return string? text
---@return string? complaint
function help.text(name)
  local known = read_reference()
  if not name then
    return overview(known)
  end
  local index, key = make_index(known), name:lower():gsub(":", "."):gsub("%(.*", "")
  local found = index[key] or index[key:match("[^.]*$")]
  if found then
    return pages_of(found, known.types)
  end
  local nearest = check.nearest(key, index) --[[@as string]]
  local hint = core.is_near(key, nearest) and ('did you mean "%s"?'):format(nearest) or "help with no name lists them"
  return nil, ("nothing is named %s; %s"):format(check.describe(name), hint)
end

---@param value any
---@return string?
local function name_of(value)
  for prefix, owner in pairs { ["weir."] = weir, ["Stream:"] = streams.methods } do
    for name, field in next, owner do
      if rawequal(field, value) then
        return prefix .. name
      end
    end
  end
  return value == weir and "weir" or tostring(value):match("^weir%.%a+")
end

---The REPL's `help`.
---@param subject? any A name, a function of weir or of streams, or an object.
function help.print(subject)
  local name = type(subject) == "string" and subject or subject ~= nil and name_of(subject) or nil
  if subject ~= nil and not name then
    errors.usage("help", 'give a name in quotes, as in help("group_by"), not %s', check.describe(subject))
  end
  local found, complaint = help.text(name)
  if not found then
    errors.usage("help", "%s", complaint)
  end
  io.write(found)
end

return help
