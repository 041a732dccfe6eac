local sum = 0
for i = 1, 100000000 do
  local x = i * 3 + 1
  if x % 7 == 0 then
    sum = sum + x
  end
end
print(sum)
