-- weir against openpyxl, in the `python3` that is first on the PATH.
local support = require "spec.support"
local weir = require "weir"

local function openpyxl(action, path)
  local output, status = support.shell(("python3 -W error::UserWarning spec/peers/xlsx.py %s %s"):format(action, path))
  assert.equal(0, status, output)
  return output
end

describe("openpyxl", function()
  it("saves one table in many layouts, which weir reads alike", function()
    local folder <close> = support.folder()
    local expected = '{"Zip":"00501","Day":"2026-12-25","Seen":1798187401250,"Amount":1234.5,"Qty":2,"Paid":true}\n'
      .. '{"Zip":"Zürich <&>","Day":"1999-02-28","Seen":null,"Amount":-0.1,"Qty":3,"Paid":false}'
    openpyxl("save", folder.path)
    assert.equal(10, #folder:names())
    for _, name in ipairs(folder:names()) do
      assert.equal(expected, support.as_json(weir.read(folder:file(name))), name)
    end
  end)

  it("reads what weir wrote, with its types and formats", function()
    local folder <close> = support.folder()
    local types = { f = "date", g = "timestamp", h = "scaled:2", i = "date:%d.%m.%Y" }
    weir.of(
      { a = "=1+1", b = " é<&>\r\n", c = 1 << 53, d = 0.1 + 0.2, e = true },
      {},
      { f = "1900-02-28", g = 1798187401250, h = 1950, i = "2026-12-25" }
    ):write_xlsx(folder:file("a.xlsx"), { sheet = "Q&A", types = types, columns = "all" })
    local expected = table.concat({
      "Q&A",
      '["s =1+1 General", "s  \\u00e9<&>\\r\\n General", "n 9007199254740992 General", '
        .. '"n 0.30000000000000004 General", "b True General"]',
      "[]",
      '["d 1900-02-28 00:00:00 yyyy-mm-dd", "d 2026-12-25 08:30:01.250000 yyyy-mm-dd hh:mm:ss.000", "n 19.5 0.00", '
        .. '"d 2026-12-25 00:00:00 dd\\\\.mm\\\\.yyyy"]\n',
    }, "\n")
    assert.equal(expected:rep(2), openpyxl("show", folder:file("a.xlsx")))
  end)
end)
