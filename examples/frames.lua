-- A parser of length-prefixed frames, made of pipes.

local weir = require "weir"

--- A source of a file in small chunks. Its result is the number of bytes.
local function chunks_of(path)
  return weir.pipe(function(p)
    local file = assert(io.open(path, "rb"))
    local _ <close> = setmetatable({}, { __close = function() print("file closed", file:close()) end })
    for chunk in file:lines(5) do
      p:yield(chunk)
    end
    return file:seek()
  end)
end

--- A sink of exactly `count` bytes, or of none at the end. What it read too much goes back.
local function exactly(count)
  return weir.pipe(function(p)
    local bytes = ""
    while #bytes < count do
      local chunk = p:await()
      if not chunk then
        return assert(bytes == "", "the input ends inside a frame") and nil
      end
      bytes = bytes .. chunk
    end
    if #bytes > count then
      p:leftover(bytes:sub(count + 1))
    end
    return bytes:sub(1, count)
  end)
end

--- From chunks to frames. One pipe reads the header and the next the body.
local frames = weir.pipe(function(p)
  for header in function() return p:run(exactly(2)) end do
    p:yield(assert(p:run(exactly((">I2"):unpack(header))), "the input ends after a header"))
  end
  return select(2, p:await())
end)

local path = os.tmpname()
local file = assert(io.open(path, "wb"))
file:write((">s2s2s2"):pack("hello", "a frame across several chunks", "bye")):close()

weir.from(chunks_of(path) | frames):into(weir.pipe(function(p)
  local frame, size = p:await()
  while frame do
    print("frame", frame)
    frame, size = p:await()
  end
  print("the source's result", size)
end))

print("only the first", weir.from(chunks_of(path) | frames):first())
os.remove(path)
