-- Reading and writing a pipe or a socket, with waiting. Nothing is read before it is asked for, so a
-- slow reader holds back the other end.
local core = require "weir.core"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local wait = require "weir.task.wait"

---See csrc/bind/descriptors.c. It is to-be-closed.
---@class weir.private.Duct
---@field number fun(duct: weir.private.Duct): integer?
---@field read fun(duct: weir.private.Duct): string?
---@field write fun(duct: weir.private.Duct, bytes: string, sent: integer): integer
---@field end_output fun(duct: weir.private.Duct)
---@field discard_input fun(duct: weir.private.Duct): integer?, boolean
---@field close fun(duct: weir.private.Duct)

local ducts = {}

---Returns what a call of luv did, or raises an `io` error.
---@param action string Completes "cannot".
---@param result any
---@param message? string As in "ENOENT: no such file or directory".
---@return any
function ducts.expect(action, result, message)
  if not result then
    local name, cause = tostring(message):match("^([%w_]+):? ?([^:]*)")
    error(errors.new("io", ("cannot %s: %s"):format(action, cause ~= "" and cause or name), { errno = name }))
  end
  return result
end

---Some bytes; or nil at the end, and once it is closed.
---@param duct weir.private.Duct
---@return string?
function ducts.read(duct)
  while duct:number() do
    local bytes = duct:read()
    if bytes ~= "" then
      return bytes
    end
    wait.until_ready(duct:number() --[[@as integer]], "r")
  end
end

---@param duct weir.private.Duct
---@param bytes string
function ducts.write(duct, bytes)
  local sent = 0
  while duct:number() do
    sent = duct:write(bytes, sent)
    if sent == #bytes then
      return
    end
    wait.until_ready(duct:number() --[[@as integer]], "w")
  end
  error(errors.new("io", "cannot write: it was closed", { errno = "EPIPE" }))
end

---Closes one that another task may be waiting for.
---@param duct weir.private.Duct
function ducts.close(duct)
  local number = duct:number()
  duct:close()
  if number then
    wait.release(number)
    loop.finish_closing()
  end
end

---@param number integer A descriptor, which stays the caller's.
---@return weir.private.Duct
function ducts.copy_of(number)
  return core.new_descriptor(number)
end

return ducts
