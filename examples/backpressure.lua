-- A fast source and a slow consumer. Times are on the virtual clock, so this takes none.

local weir = require "weir"

local function watch(title, stream, busy)
  local seen, start = {}, weir.now()
  stream:each(function(item)
    seen[#seen + 1] = ("%s@%d"):format(item, weir.now() - start)
    weir.sleep(busy)
  end)
  print(("%-16s %s"):format(title, table.concat(seen, " ")))
end

weir.run(function()
  local ticks = weir.interval(10):take(8)
  watch("drop", ticks:buffer(0, "drop_newest"), 25)
  watch("pause", ticks, 25)
  watch("buffer all", ticks:buffer(math.huge), 25)
  watch("buffer two", ticks:buffer(2, "drop_oldest"), 25)

  local shared = ticks:share()
  local fast = weir.spawn(watch, "shared, fast", shared, 1)
  watch("shared, slow", shared:buffer(0, "drop_newest"), 25)
  fast:await()

  local bursts = weir.from(weir.pipe(function(p)
    for _, burst in ipairs { "abc", "de" } do
      for letter in burst:gmatch(".") do
        p:yield(letter)
        weir.sleep(10)
      end
      weir.sleep(100)
    end
  end))
  watch("debounce", bursts:debounce(50), 0)
  watch("throttle", bursts:throttle(50), 0)
end, { clock = "virtual" })
