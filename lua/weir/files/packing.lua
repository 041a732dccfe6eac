-- How the ending of a name says that its file is packed.
local core = require "weir.core"
local features = require "weir.features"

local packing = {}

local BY_ENDING = { gz = "gzip", zst = "zstd", xz = "xz", bz2 = "bzip2", zip = "zip" }

---@param path string
---@return string? name The packing's, which is also that of its part in `weir.features`.
---@return string inner The path without the ending that says so.
function packing.of(path)
  local inner, ending = path:match("^(.+)%.(%w+)$")
  local name = ending and BY_ENDING[ending:lower()]
  return name, name and inner or path
end

---For `weir.bytes` and `write_bytes`, which take any other name as it is.
---@param path string
---@return "gzip"?
function packing.of_bytes(path)
  return packing.of(path) == "gzip" and "gzip" or nil
end

---The ending that gives a file's format, in lower case.
---@param path string
---@return string?
function packing.inner_ending(path)
  return select(2, packing.of(path)):lower():match("%.(%w+)$")
end

---A StreamCodec for C. Raises if its part was left out.
---@param caller string
---@param name string?
---@return lightuserdata?
function packing.codec(caller, name)
  if not name then
    return nil
  end
  features.check(caller, name)
  return core.packings[name] or require("weir.packing_core")[name]
end

return packing
