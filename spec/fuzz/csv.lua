local common = dofile "spec/fuzz/common.lua"
local weir = require "weir"

return function(bytes)
  common.read_both_ways(weir.csv, bytes, { infer = true })
  common.read_both_ways(weir.csv, bytes, { header = false, separator = ";", decimal = "," })
  common.read_both_ways(weir.csv, bytes, { escape = "\\", trim = true, skip_last = 2, keep_blank = true, null = "N" })
  local rows, outcome = common.read_both_ways(weir.csv, bytes)
  -- A last column with no name is only in the rows that fill it, so the writer may refuse it.
  if rows and outcome ~= "" and not (outcome:find('[{,]"":') or outcome:find('[{,]"_%d+":')) then
    rows:write_csv(common.scratch)
    local again = common.outcome(weir.csv(common.scratch, { separator = "," }))
    common.assert_same("what was written and what is read", outcome, again)
  end
end
