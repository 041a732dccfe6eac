-- Refuses a Lua that weir would go wrong in. One that the C modules were built for is checked there.

local function yield_while_closing()
  local _ <close> = setmetatable({}, { __close = coroutine.yield })
end

if math.maxinteger < 2 ^ 62 or 0.1 + 2 ^ -40 == 0.1 then
  error("weir needs a Lua with 64-bit integers and floats, not one built with LUA_32BITS", 0)
elseif not coroutine.resume(coroutine.create(yield_while_closing)) then
  error("weir needs Lua 5.4.3 or a later 5.4, in which cleanup can wait", 0)
end
