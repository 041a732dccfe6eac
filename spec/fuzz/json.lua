local common = dofile "spec/fuzz/common.lua"
local weir = require "weir"

return function(bytes)
  for _, reader in ipairs { weir.jsonl, weir.json } do
    local items, outcome = common.read_both_ways(reader, bytes)
    if items then
      local again = common.outcome(weir.jsonl(items:encode("jsonl")))
      common.assert_same("what was written and what is read", outcome, again)
    end
  end
  -- What is passed over on the way to a path is checked as what is read.
  local is_json = pcall(weir.from_json, bytes) and not bytes:find("^\xEF") and not bytes:find("\0", 1, true)
  common.outcome(weir.json(weir.of(bytes), { at = "a.1.b", file = "b" }))
  if is_json and select(2, bytes:gsub("[[{]", "")) < 200 then
    local outcome = common.outcome(weir.json(weir.of(('{"x":%s,"y":[7]}'):format(bytes)), { at = "y" }))
    common.assert_same("the item after a value", outcome, "7")
  end
end
