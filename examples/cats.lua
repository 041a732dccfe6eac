-- Do we have cats? The subscriber hears only when the answer changes.

local weir = require "weir"

local pets = weir.flow():inlet { key = "name" }

pets:filter(function(pet) return pet.kind == "cat" end)
  :map(function() return "cats" end)
  :distinct()
  :view()
  :subscribe(function(changes)
    print(changes[1].delta > 0 and "  we have cats" or "  we have no cats")
  end)

for _, pet in ipairs { { "Rex", "dog" }, { "Tom", "cat" }, { "Kit", "cat" } } do
  print(pet[1] .. " arrives")
  pets:insert { name = pet[1], kind = pet[2] }
end
for _, name in ipairs { "Tom", "Kit" } do
  print(name .. " leaves")
  pets:delete(name)
end
