local weir = require "weir"

local WEIGHTS = { 7, 3, 1 }

weir.csv("contacts.csv", { types = { account = "integer" } })
  :map(function(r)
    local rest, sum, place = r.account, 0, 0
    while rest > 0 do
      sum = sum + rest % 10 * WEIGHTS[place % 3 + 1]
      rest, place = rest // 10, place + 1
    end
    r.remainder = sum % 11
    return r
  end)
  :group_by("remainder", { accounts = weir.count() })
  :sort_by("remainder")
  :write_csv("-")
