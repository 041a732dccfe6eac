-- Hashes of Lua values that are the same in every process. They are a stored format; see file.lua.

local code = require "weir.checkpoint.code"
local core = require "weir.core"

local LIBRARIES = "_G coroutine debug io math os package string table utf8 luv weir"

---Functions with no code to look into are known by their names.
---@param ... string Libraries.
---@return table<function, string>
local function names_in(...)
  local names = { [tonumber] = "tonumber", [tostring] = "tostring", [type] = "type" }
  for _, library in ipairs { ... } do
    for name, f in next, package.loaded[library] or {} do
      name = library .. "." .. tostring(name)
      if type(f) == "function" and not code.of(f) and not (names[f] and names[f] < name) then
        names[f] = name
      end
    end
  end
  return names
end

local NAMES = names_in("math", "string", "utf8")

---@class weir.private.Fingerprinter
---@field has_data boolean Without it, only code counts, and not the values that functions use.
---@field names table<function, string>
---@field known table<any, integer>
local Fingerprinter = {}
Fingerprinter.__index = Fingerprinter

---@param has_data boolean
---@param names? table<function, string> In place of the usual ones.
---@return weir.private.Fingerprinter
function Fingerprinter.new(has_data, names)
  local known = {}
  for name in LIBRARIES:gmatch("%S+") do
    known[package.loaded[name] or known] = 0
  end
  return setmetatable({ has_data = has_data, names = names or NAMES, known = known }, Fingerprinter)
end

---Those of weir too. They cannot join the usual ones, as that would change hashes that are stored.
---@return table<function, string>
function Fingerprinter.more_names()
  return names_in("math", "string", "utf8", "os", "table", "weir")
end

---@param value any
---@return boolean
function Fingerprinter.is_in_library(value)
  return NAMES[value] ~= nil
end

---@param value any
---@return boolean
local function has_parts(value)
  return type(value) == "table" or type(value) == "function"
end

---@param value any One without parts.
---@param seed integer
---@return integer
local function hash_scalar(value, seed)
  local is_literal = type(value) ~= "userdata" and type(value) ~= "thread" and not has_parts(value)
  if type(value) == "string" then
    return core.hash(value, seed + 1)
  end
  return core.hash(is_literal and ("%q"):format(value) or value == core.null and "null" or type(value), seed)
end

---What a stream, a limiter and the like hold is none of the user's data.
---@param value table
---@return boolean
local function is_weirs_own(value)
  local metatable = getmetatable(value)
  local methods = type(metatable) == "table" and rawget(metatable, "__index")
  local has_own = false
  for _, method in next, type(methods) == "table" and methods or {} do
    if code.of(method) then
      return false
    end
    has_own = has_own or type(method) == "function"
  end
  return has_own
end

---Its fields add up in any order. Those with parts are taken in a fixed one, as they may lead back to it.
---@param value table
---@return integer
function Fingerprinter:of_table(value)
  local sum, keys, fields = 0, {}, {}
  for key, field in next, value do
    if has_parts(field) and not has_parts(key) then
      keys[#keys + 1] = hash_scalar(key, 0)
      fields[keys[#keys]] = field
    elseif self.has_data then
      sum = sum + hash_scalar(field, hash_scalar(key, 0))
    end
  end
  table.sort(keys)
  for _, key in ipairs(keys) do
    local hash = self:of(fields[key])
    sum = sum + (hash ~= 0 and hash_scalar(hash, key) or 0)
  end
  local metatable = getmetatable(value)
  return sum + (type(metatable) == "table" and self:of(metatable) or 0)
end

---@param instructions weir.private.Code
---@param environment integer The number of that upvalue.
---@param names string[] Gains those of the globals that it reads.
---@return string[]
local function add_globals(instructions, environment, names)
  for _, at in ipairs(instructions) do
    names[#names + 1] = at.verb == "get" and at.a.upvalue == environment and at.b.constant or nil
    for number, capture in pairs(at.inner and at.inner.captures or {}) do
      if capture.upvalue == environment then
        add_globals(at.inner, number, names)
      end
    end
  end
  return names
end

---@param f function
---@param instructions weir.private.Code
---@return integer
function Fingerprinter:of_function(f, instructions)
  local hash = instructions.hash
  for number, name, value in code.upvalues(f) do
    if type(value) == "table" and code.is_environment(name, value) then
      for _, global in ipairs(add_globals(instructions, number, {})) do
        hash = hash_scalar(self:of(rawget(value, global)), hash)
      end
    else
      hash = hash_scalar(self:of(value), hash)
    end
  end
  return hash
end

---@param value any
---@return integer hash 0 if nothing in it counts.
function Fingerprinter:of(value)
  if not has_parts(value) then
    return self.has_data and hash_scalar(value, 0) or 0
  elseif not self.known[value] then
    local instructions = code.of(value)
    self.known[value] = 0
    if instructions then
      self.known[value] = self:of_function(value, instructions)
    elseif self.names[value] then
      self.known[value] = hash_scalar(self.names[value], 0)
    elseif type(value) == "table" and not is_weirs_own(value) then
      self.known[value] = self:of_table(value)
    end
  end
  return self.known[value]
end

return Fingerprinter
