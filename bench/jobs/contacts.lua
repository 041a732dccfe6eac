local weir = require "weir"

local function trim(text)
  return text:match("^%s*(.-)%s*$")
end

local function area_code(phone)
  local digits = phone:gsub("%D", "")
  return tonumber(digits:match("^1?(%d%d%d)%d%d%d%d%d%d%d$"))
end

weir.csv("contacts.csv")
  :map(function(r)
    local address = trim(r.email):gsub("[<>]", ""):lower()
    r.domain = address:match("^[%w._+]+@([%w.]+)$") or "invalid"
    r.area = area_code(r.phone) or 0
    return r
  end)
  :group_by({ "domain", "area" }, { people = weir.count() })
  :sort_by("domain", "area")
  :write_csv("-")
