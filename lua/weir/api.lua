-- The table that `require "weir"` returns. Each area's modules add their functions to it.

local core = require "weir.core"

---@class weir
local weir = {}

---The version of this release.
weir.version = "0.2.0"

---A null: JSON's `null`, or an empty typed cell. It equals `cjson.null`, and Lua counts it as true.
---@type lightuserdata
weir.null = core.null

---Returns `x`, unless that is nil or null; then `default`.
---@type fun(x: any, default: any): any
weir.coalesce = core.coalesce

return weir
