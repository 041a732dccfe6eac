-- The names of time zones.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"

local zones = {}

---The zones that have a file, each by its name and by its town.
---@return table<string, string>
local function list_known()
  local known, folder = {}, core.zones_folder:gsub("[*?[\\]", "\\%0")
  for _, glob in ipairs { "/[A-Z]*/*/*", "/[A-Z]*/*", "/[A-Z]*" } do
    local has_any, paths = pcall(core.glob, folder .. glob)
    for _, path in ipairs(has_any and paths or {}) do
      local name = path:sub(#core.zones_folder + 2)
      if core.file_size(path) > 0 and not name:find("^%l") then
        known[name], known[name:match("[^/]*$")] = name, name
      end
    end
  end
  return known
end

---@param name string
---@return string
local function advise(name)
  local known = list_known()
  local nearest = check.nearest(name, known)
  if not nearest then
    return ("there are none in %s; install the package tzdata, or set TZDIR"):format(core.zones_folder)
  elseif core.is_near(name, nearest) and known[nearest] ~= name then
    return ('did you mean "%s"?'):format(known[nearest])
  end
  return 'give an IANA name such as "Europe/Berlin", "UTC", or an offset such as "+05:30"'
end

---Checks the name of a zone, which C then finds with `zone_find`.
---@type weir.private.Check
function zones.check(caller, name, value)
  local fault = core.fault_of_zone(check.string(caller, name, value))
  if errors.is(fault, "usage") then
    errors.usage(caller, "%s; %s", fault.message, advise(value))
  elseif fault then
    fault.stage = caller
    error(fault)
  end
  return value
end

return zones
