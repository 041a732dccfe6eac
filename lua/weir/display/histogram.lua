-- How often values occur, as bars.
local aggregates = require "weir.relation.aggregates"
local core = require "weir.core"
local holding = require "weir.relation.holding"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"
local text = require "weir.display.text"

---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

local MOST_BARS, LONGEST_BAR, WIDEST_LABEL = 20, 40, 30

---@alias weir.private.Bar {label: string, count: integer, value?: any}

---A width of 1, 2 or 5 times a power of ten, for no more than MOST_BARS bins.
---@param least number
---@param greatest number
---@return number
local function bin_width(least, greatest)
  local rough = greatest / (MOST_BARS - 1) - least / (MOST_BARS - 1)
  local scale = 10.0 ^ math.floor(math.log(math.max(rough, 1e-300), 10))
  for _, factor in ipairs { 1, 2, 5 } do
    if factor * scale >= rough then
      return factor * scale
    end
  end
  return 10 * scale
end

---@param numbers weir.private.Bar[] In order.
---@return weir.private.Bar[]
local function in_bins(numbers)
  local width = bin_width(numbers[1].value, numbers[#numbers].value)
  local first, bins = numbers[1].value // width, {}
  for _, bar in ipairs(numbers) do
    local place = math.min(math.floor(bar.value // width - first), MOST_BARS) + 1
    for i = #bins + 1, place do
      bins[i] = { label = ("%.12g to %.12g"):format((first + i - 1) * width, (first + i) * width), count = 0 }
    end
    bins[place].count = bins[place].count + bar.count
  end
  return bins
end

---@param bars weir.private.Bar[]
---@return weir.private.Bar[]
local function most_frequent(bars)
  bars = weir.from(bars):sort_by(weir.desc("count")):collect()
  if #bars > MOST_BARS then
    local others = weir.from(bars):drop(MOST_BARS - 1)
    bars[MOST_BARS] = { label = ("(%d others)"):format(#bars - MOST_BARS + 1), count = others:sum("count") }
  end
  return table.move(bars, 1, MOST_BARS, 1, {})
end

---@param groups {key: any, count: integer}[]
---@return weir.private.Bar[]
local function make_bars(groups)
  local bars, nulls, is_numeric = {}, nil, true
  for _, group in ipairs(groups) do
    local bar = { label = text.of(group.key), count = group.count, value = group.key }
    if group.key == core.null then
      nulls = bar
    else
      bars[#bars + 1] = bar
      is_numeric = is_numeric and type(group.key) == "number" and math.abs(group.key + 0.0) < math.huge
    end
  end
  bars = is_numeric and weir.from(bars):sort_by("value"):collect() or most_frequent(bars)
  bars = #bars > MOST_BARS and in_bins(bars) or bars
  bars[#bars + 1] = nulls
  return bars
end

---Prints a bar for each value of `sel`, or of the items: numbers in order, and in bins if there are
---over 20; anything else by frequency. Holds every distinct value.
---@param sel? weir.Selector
function Stream:histogram(sel)
  streams.check("histogram", "self", self)
  local stage = { name = "histogram", class = core.stages.group_by, kind = "group", start = holding.start }
  stage.steps = selector.steps { sel == nil and function(item)
    return item
  end or selector.check("histogram", "the selector", sel) }
  stage.names, stage.aggregates = { "key", "count" }, { aggregates.parts("count", {}) }
  local bars = make_bars(streams.extend(self, stage):collect())
  local label_width, greatest = 0, 1
  for _, bar in ipairs(bars) do
    bar.label = text.escape(bar.label, WIDEST_LABEL)
    label_width, greatest = math.max(label_width, text.width(bar.label)), math.max(greatest, bar.count)
  end
  for _, bar in ipairs(bars) do
    local count = text.pad(tostring(bar.count), #tostring(greatest), true)
    local blocks = ("█"):rep(math.ceil(bar.count / greatest * LONGEST_BAR))
    io.write(text.pad(bar.label, label_width), "  ", count, blocks == "" and "" or "  ", blocks, "\n")
  end
end
