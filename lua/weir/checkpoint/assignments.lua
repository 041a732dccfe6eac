-- Finds where a function assigns to something outside it, which no checkpoint could save.
--
-- It is a forward data-flow analysis. A register is either nil, for what is the function's own or its item's, or an
-- Outside. Calls of the user's functions are followed. What was put in a table of the function's own is lost sight of.

local code = require "weir.checkpoint.code"
local core = require "weir.core"

---@class weir.private.Outside
---@field name string For the message.
---@field value? table|function If it is known.
---@field among? table Or else the table that it is one of the values of, if that is.

---@alias weir.private.Registers table<integer|string, weir.private.Outside>

local CHANGES_FIRST_ARGUMENT = { [table.insert] = 1, [table.remove] = 1, [table.sort] = 1, [rawset] = 1 }
local GIVES_PARTS = {
  [pairs] = true, [ipairs] = true, [next] = true, [select] = true, [assert] = true, [rawget] = true,
  [table.unpack] = true, [setmetatable] = true, [core.coalesce] = true,
}

---@param name string
---@param value any
---@return weir.private.Outside?
local function outside(name, value)
  return (type(value) == "table" or type(value) == "function") and { name = name, value = value } or nil
end

---@param value table
---@param key any
---@return any
local function look_up(value, key)
  for _ = 1, 20 do
    local field, metatable = rawget(value, key), getmetatable(value)
    value = type(metatable) == "table" and rawget(metatable, "__index") or nil
    if field ~= nil or type(value) ~= "table" then
      return field
    end
  end
end

---A field that is not there now may be by the time that the function runs.
---@param holder? weir.private.Outside
---@param key any Nil if it is computed.
---@return weir.private.Outside?
local function field_of(holder, key)
  if not holder then
    return nil
  end
  local name = type(key) ~= "string" and holder.name or holder.name == "" and key or holder.name .. "." .. key
  local value = holder.value
  if type(value) ~= "table" or key == nil then
    return { name = name, among = type(value) == "table" and value or nil }
  end
  local field = look_up(value, key)
  return field == nil and { name = name } or outside(name, field)
end

---@param a? weir.private.Outside
---@param b? weir.private.Outside
---@return weir.private.Outside?
local function either(a, b)
  if not (a and b) or a.value == b.value and a.among == b.among or not (a.value or a.among) then
    return a or b
  end
  return { name = a.name }
end

---One function's turn in a search.
---@class weir.private.Walk
---@field search {seen: table<string, {result: weir.private.Outside?}>, found?: string}
---@field upvalues table<integer, weir.private.Outside?>
---@field shared table<integer, string> The names of those that are outside the function where the search began.
---@field more? weir.private.Outside What `...` may have.
---@field result? weir.private.Outside
local Walk = {}
Walk.__index = Walk

local visit

---@param registers weir.private.Registers
---@param operand? weir.private.Operand
---@return weir.private.Outside?
function Walk:read(registers, operand)
  return operand and (registers[operand.register or false] or self.upvalues[operand.upvalue or false])
end

---@param assigned? weir.private.Outside
function Walk:note(assigned)
  self.search.found = self.search.found or assigned and assigned.name
end

---@param callee? weir.private.Outside
---@param arguments weir.private.Registers From 1.
---@return weir.private.Outside? result
function Walk:call(callee, arguments)
  local f, result = callee and callee.value, nil
  self:note(arguments[CHANGES_FIRST_ARGUMENT[f or false] or f == table.move and (arguments[5] and 5 or 0) or 0])
  if f == pcall or f == xpcall then
    return self:call(arguments[1], table.move(arguments, f == pcall and 2 or 3, 255, 1, {}))
  elseif type(f) == "table" then
    local metatable = getmetatable(f)
    local method = type(metatable) == "table" and rawget(metatable, "__call")
    return visit(self.search, method, table.move(arguments, 1, 255, 2, { callee }))
  end
  for _, candidate in next, callee and callee.among or { f } do
    result = either(result, visit(self.search, candidate, arguments))
  end
  for _, argument in pairs(not code.of(f) and arguments or {}) do -- such as the function of a gsub
    visit(self.search, argument.value, {})
    result = GIVES_PARTS[f or false] and either(result, field_of(argument)) or result
  end
  return result
end

---@param at weir.private.Instruction
---@param registers weir.private.Registers
function Walk:enter_closure(at, registers)
  local inner = setmetatable({ search = self.search, upvalues = {}, shared = {} }, Walk)
  for number, capture in pairs(at.inner.captures) do
    inner.upvalues[number], inner.shared[number] = self:read(registers, capture), self.shared[capture.upvalue or false]
  end
  inner:follow(at.inner --[[@as weir.private.Code]], {})
end

---@param at weir.private.Instruction
---@param registers weir.private.Registers
---@return weir.private.Outside? written
function Walk:evaluate(at, registers)
  local a = self:read(registers, at.a)
  local read = table.move(registers, at.reads.first, at.reads.last, 1, {})
  if at.verb == "move" then
    self:note(at.target.upvalue and self.shared[at.target.upvalue] and { name = self.shared[at.target.upvalue] } or nil)
    return a
  elseif at.verb == "get" or at.verb == "method" then
    return field_of(a, at.b.constant)
  elseif at.verb == "set" then
    self:note(a and a.name == "" and { name = tostring(at.b.constant or "_G") } or a)
  elseif at.verb == "call" then
    return self:call(a, read)
  elseif at.verb == "iterate" then
    return a and not a.value and a or field_of(self:read(registers, at.b))
  elseif at.verb == "closure" then
    self:enter_closure(at, registers)
  elseif at.verb == "return" then
    self.result = either(self.result, read[1])
  end
  return at.verb == "vararg" and self.more or nil
end

---@param at weir.private.Instruction
---@param before weir.private.Registers
---@return weir.private.Registers after
function Walk:step(at, before)
  local written, after = self:evaluate(at, before), {}
  for number, value in pairs(before) do
    after[number] = (at.verb == "close" or number < at.writes.first or number > at.writes.last) and value or nil
  end
  for number = at.writes.first, written and at.writes.last or -1 do
    after[number] = written
  end
  if at.verb == "method" then
    after[at.writes.last] = self:read(before, at.a)
  elseif at.target and at.target.register then
    after[at.target.register] = written
  end
  return after
end

---@param states weir.private.Registers[]
---@param number integer
---@param registers weir.private.Registers
---@return boolean has_changed
local function flow_into(states, number, registers)
  local state, has_changed = states[number] or {}, not states[number]
  for register, value in pairs(registers) do
    local joined = either(state[register], value)
    state[register], has_changed = joined, has_changed or joined ~= state[register]
  end
  states[number] = state
  return has_changed
end

---@param instructions weir.private.Code
---@param arguments weir.private.Registers From 1.
function Walk:follow(instructions, arguments)
  local states, waiting = { table.move(arguments, 1, instructions.parameters, 0, {}) }, { 1 }
  for number, argument in pairs(arguments) do
    self.more = number > instructions.parameters and either(self.more, argument) or self.more
  end
  while waiting[1] and not self.search.found do
    local number = table.remove(waiting)
    local at = instructions[number]
    local after = self:step(at, states[number])
    waiting[#waiting + 1] = at.jump and flow_into(states, at.jump, after) and at.jump or nil
    waiting[#waiting + 1] = at.goes_on and flow_into(states, number + 1, after) and number + 1 or nil
  end
end

---@param search table
---@param f any
---@param arguments weir.private.Registers
---@return weir.private.Outside? result
function visit(search, f, arguments)
  local instructions = code.of(f)
  if not instructions then
    return nil
  end
  local key = ("%p"):format(f)
  for number = 1, 255 do
    key = arguments[number] and ("%s %d=%p"):format(key, number, arguments[number].value or false) or key
  end
  if not search.seen[key] then
    local walk = setmetatable({ search = search, upvalues = {}, shared = {} }, Walk)
    for number, name, value in code.upvalues(f) do
      walk.upvalues[number], walk.shared[number] = outside(code.is_environment(name, value) and "" or name, value), name
    end
    search.seen[key] = walk
    walk:follow(instructions, arguments)
  end
  return search.seen[key].result
end

---@param callback function|table
---@return string? name Of the first upvalue, global or table reached through one that it assigns to.
return function(callback)
  local walk = setmetatable({ search = { seen = {} } }, Walk)
  walk:call({ name = "self", value = callback }, {})
  return walk.search.found
end
