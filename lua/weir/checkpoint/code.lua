-- The code of a user's function, as csrc/bind/code.c gives it.

local core = require "weir.core"

---One of `register`, `upvalue` and `constant`; numbers count from 0.
---@alias weir.private.Operand {register?: integer, upvalue?: integer, constant?: any}

---See csrc/lift/bytecode.h. A verb that nobody here tells apart is "other".
---@class weir.private.Instruction
---@field verb "move"|"get"|"set"|"method"|"closure"|"call"|"iterate"|"return"|"vararg"|"close"|"other"
---@field target? weir.private.Operand
---@field a? weir.private.Operand
---@field b? weir.private.Operand
---@field reads {first: integer, last: integer}
---@field writes {first: integer, last: integer}
---@field goes_on boolean
---@field jump? integer
---@field inner? weir.private.Code

---@class weir.private.Code
---@field [integer] weir.private.Instruction
---@field parameters integer
---@field captures table<integer, weir.private.Operand> Of an inner function: what its upvalues are around it.
---@field hash integer

local code = {}

---@type table<function, weir.private.Code|false>
local decoded = setmetatable({}, { __mode = "k" })

---@param value any
---@return weir.private.Code? code Nil unless it is a function in Lua that is not weir's own.
function code.of(value)
  if type(value) == "function" and decoded[value] == nil then
    decoded[value] = core.code_of(value) or false
  end
  return type(value) == "function" and decoded[value] or nil
end

---For a `for`: each upvalue's number, name and value.
---@param f function
---@return fun(f: function, number: integer): integer?, string, any
---@return function
---@return integer
function code.upvalues(f)
  return function(_, number)
    local name, value = core.upvalue(f, number + 1)
    return name and number + 1, name, value
  end, f, -1
end

---@param name string An upvalue's.
---@param value any
---@return boolean
function code.is_environment(name, value)
  return name == "_ENV" or value == _G
end

return code
