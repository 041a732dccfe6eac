-- The texts that JSONTestSuite says every parser must accept, from the folder in WEIR_PUBLIC_DATA.

local folder = os.getenv("WEIR_PUBLIC_DATA")
if not folder then
  return
end

local support = require "spec.support"
local weir = require "weir"

describe("JSONTestSuite", function()
  for _, path in ipairs(weir.files(folder .. "/json-test-suite/y_*.json"):collect()) do
    it(path:match("[^/]*$"), function()
      local text = support.read(path)
      local value = weir.from_json(text)
      local items = text:find("^%s*%[") and value or { value }
      assert.same(items, weir.json(path):collect())
      assert.same(items, weir.json(support.chunks(text, 1)):collect())
      assert.same({ value }, weir.jsonl(weir.of((text:gsub("[\r\n]", " ")))):collect())
    end)
  end
end)
