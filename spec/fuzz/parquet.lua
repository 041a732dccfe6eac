-- Whatever is read must be written, and read back the same. Anything else must be one of weir's errors.
local common = dofile "spec/fuzz/common.lua"
local model = dofile "spec/relation/model.lua"
local weir = require "weir"

local MOST_ROWS, SMALL_GROUPS = 300, { compression = "none", row_group = 7 }

local function outcome(rows)
  local ok, result = pcall(rows.collect, rows:take(MOST_ROWS):map(function(r) return model.show(r) end))
  assert(ok or result.code == "data" or result.code == "limit" or result.code == "usage", result)
  return ok and table.concat(result, "\n")
end

return function(bytes)
  local file <close> = assert(io.open(common.scratch, "wb"))
  file:write(bytes):flush()
  local rows, copy = weir.parquet(common.scratch), common.scratch .. ".copy"
  local first = outcome(rows)
  outcome(rows:filter(function(r) return r.n == 2 or r.id == 1 end))
  if first and first ~= "" and pcall(rows.write_parquet, rows:take(MOST_ROWS), copy, SMALL_GROUPS) then
    common.assert_same("what was written and what is read", first, outcome(weir.parquet(copy)))
  end
end
