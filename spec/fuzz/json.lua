local common = dofile "spec/fuzz/common.lua"
local weir = require "weir"

return function(bytes)
  for _, reader in ipairs { weir.jsonl, weir.json } do
    local items, outcome = common.read_both_ways(reader, bytes)
    if items then
      items:write_jsonl(common.scratch)
      common.assert_same("what was written and what is read", outcome, (common.outcome(weir.jsonl(common.scratch))))
    end
  end
end
