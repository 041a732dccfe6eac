-- A source that knows nothing of its consumer, and yet goes at its pace.

local uv = require "luv"
local weir = require "weir"

local numbers = weir.reducible(function(step, acc)
  for n = 1, 4 do
    acc = step(acc, n)
    print(("  source: sent %d, got back %s"):format(n, acc))
  end
  return acc
end)

local even_squares = numbers:map(function(n) return n * n end):filter(function(n) return n % 2 == 0 end)

print("The accumulator comes back from the consumer")
print("  sum: " .. even_squares:reduce(function(sum, n) return sum + n end, 0))

local function nap(ms)
  local timer = uv.new_timer()
  weir.suspend(function(resume)
    timer:start(ms, 0, function()
      timer:close()
      resume()
    end)
    return function() timer:close() end
  end)
end

print("The consumer naps, and so does the source")
even_squares:reduce(function(sum, n)
  print("  consumer: napping on " .. n)
  nap(20)
  print("  consumer: awake")
  return sum + n
end, 0)

print("The consumer asks for another rate")
weir.run(function()
  local limiter = weir.limiter(1, 100)
  local paced = weir.reducible(function(step, acc)
    for n = 1, 5 do
      limiter:acquire()
      acc = step(acc, n)
    end
    return acc
  end)
  paced:each(function(n)
    print(("  %d at %d ms"):format(n, weir.now()))
    if n == 3 then
      limiter:set(1, 500)
    end
  end)
end, { clock = "virtual" })
