-- A stream's first items as a table.
local check = require "weir.check"
local grid = require "weir.display.grid"
local streams = require "weir.stream.class"

---@class weir.Stream
local Stream = streams.methods

---Prints the first `n` items as an aligned table. Long cells are cut, and control characters escaped.
---On a terminal, columns that do not fit are named below the table, and one such row is shown a field a line.
---Of a file it reads one item more, to say whether more follow.
---@param n? integer 20 unless given.
---@param options? {vertical?: boolean} `vertical` shows every item a field a line.
function Stream:show(n, options)
  streams.check("show", "self", self)
  n = n == nil and 20 or check.count("show", "the count", n)
  local is_vertical = type(options) == "table" and check.options("show", options, { vertical = check.boolean }).vertical
  local looks_ahead = n < math.maxinteger and streams.is_harmless(self)
  local items = self:take(looks_ahead and n + 1 or n):collect()
  local has_more = #items > n
  if has_more then
    items[#items] = nil
  end
  grid.print(items, has_more, is_vertical)
end
