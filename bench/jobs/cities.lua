local weir = require "weir"

local function tidy(text)
  return (text:lower():gsub("%.", ""):gsub("[%s%-]+", " "):gsub("^ ", ""):gsub(" $", ""))
end

local function amount(text)
  local number = text:gsub(",", ""):match("%d+%.?%d*")
  return number and tonumber(number) or 0.0
end

weir.csv("contacts.csv")
  :map(function(r) return { city = tidy(r.city), spent = amount(r.spent) } end)
  :group_by("city", { people = weir.count(), spent = weir.sum("spent") })
  :sort_by("city")
  :write_csv("-")
