local weir = require "weir"

print(weir.range(100000000)
  :map(function(x) return x * 3 + 1 end)
  :filter(function(x) return x % 7 == 0 end)
  :sum())
