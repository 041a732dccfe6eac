-- The optional parts, which are built where the Makefile finds their libraries.

local core = require "weir.core"
local errors = require "weir.errors"
---@class weir
local weir = require "weir.api"

local features = {}

---The Debian packages of each part that was left out.
---@type table<string, string>
local missing = {}

---The set of the optional parts that this build has, such as `weir.features.zstd`.
---@type table<string, true>
weir.features = {}

for name, is_there, packages in core.parts:gmatch("(%w+)([=!])([^;]*);") do
  weir.features[name], missing[name] = is_there == "=" or nil, is_there == "!" and packages or nil
end

---Why a part cannot be used, or nil if it can.
---@param name string
---@return string?
function features.lack_of(name)
  return missing[name] and ("this weir was built without %s; install %s and build it again"):format(name, missing[name])
end

---Raises unless the part is there.
---@param caller string
---@param name string
function features.check(caller, name)
  if missing[name] then
    errors.usage(caller, "%s", features.lack_of(name))
  end
end

return features
