-- A family, asked about once and then watched.

local weir = require "weir"

local flow = weir.flow()
local ages, marriages, parents = flow:inlet { key = "name" }, flow:inlet(), flow:inlet()

ages:load(weir.of({ name = "Ada", age = 36 }, { name = "William", age = 46 }))
marriages:insert { wife = "Ada", husband = "William" }
parents:load(weir.of({ parent = "Anne", child = "Ada" }, { parent = "Ada", child = "Byron" }))

local function print_changes(changes)
  local lines = weir.from(changes):map(function(c) return ("  %+d %s"):format(c.delta, weir.to_json(c.row)) end)
  lines:sort_by(function(line) return line:sub(3, 3) == "+" end, function(line) return line end):write_lines("-")
end

local gaps = marriages
  :join(ages:rename { age = "her_age" }, { on = "wife", right_on = "name" })
  :join(ages:rename { age = "his_age" }, { on = "husband", right_on = "name" })
  :map(function(r) return { couple = r.wife .. " and " .. r.husband, gap = r.his_age - r.her_age } end)

print("Once: " .. weir.to_json(gaps:collect()))

print("Live:")
gaps:view():subscribe(print_changes)
print("Ada has a birthday:")
ages:upsert { name = "Ada", age = 37 }

local ancestors = parents:iterate(function(known)
  return known:join(parents, {
    on = "child",
    right_on = "parent",
    combine = function(a, b) return { parent = a.parent, child = b.child } end,
  })
end)

print("Ancestors:")
ancestors:view():subscribe(print_changes)
print("A link is added:")
parents:insert { parent = "Judith", child = "Anne" }
print("A link is removed:")
parents:remove { parent = "Anne", child = "Ada" }
