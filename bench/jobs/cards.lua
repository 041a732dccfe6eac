local weir = require "weir"

local function passes_luhn(number)
  local sum, doubled = 0, false
  for i = #number, 1, -1 do
    local digit = number:byte(i) - 48
    if doubled then
      digit = digit * 2
      if digit > 9 then
        digit = digit - 9
      end
    end
    sum, doubled = sum + digit, not doubled
  end
  return sum % 10 == 0
end

weir.csv("contacts.csv")
  :filter(function(r) return passes_luhn(r.card) end)
  :group_by(function(r) return r.card:sub(1, 1) end, { valid = weir.count() })
  :sort_by("key")
  :write_csv("-")
