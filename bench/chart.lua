-- Draws the ratios in the tables of a page as bars, and prints the SVG. Usage: chart.lua docs/performance.md
-- Jobs that are compared with weir itself are left out.

local WIDTH, LEFT, RIGHT, TOP, LINE = 760, 200, 60, 64, 16
local LOWEST, HIGHEST = 0.4, 16
local PEERS = {
  DuckDB = true, Miller = true, psql = true, ["a Lua loop"] = true,
  ["p-queue"] = true, ["Readable.map"] = true, ["db-ivm"] = true,
}
local AHEAD, BEHIND, INK, GRID = "#2b7bba", "#d95f02", "#222", "#ddd"

--- Each line of the chart is a `heading`, or a job with its `ratio` and perhaps a `target`.
local function read_lines(page)
  local lines, heading = {}, nil
  for line in io.lines(page) do
    heading = line:match("^#+ (.*)") or heading
    local cells = {}
    for cell in line:gmatch("|([^|]*)") do
      cells[#cells + 1] = cell:match("^%s*(.-)%s*$")
    end
    if PEERS[cells[4]] then
      lines[#lines + 1], heading = heading and { heading = heading }, nil
      lines[#lines + 1] = {
        name = ("%s (%s)"):format(cells[1]:match("^[^:]*"), cells[4]),
        ratio = assert(tonumber(cells[7]:match("[%d.]+")), line),
        target = tonumber(cells[8]:match("[%d.]*")),
      }
    end
  end
  return lines
end

local function x_of(ratio)
  local share = math.log(ratio / LOWEST) / math.log(HIGHEST / LOWEST)
  return LEFT + (WIDTH - LEFT - RIGHT) * math.min(math.max(share, 0), 1)
end

local function box(x, y, width, height, colour)
  print(('<rect x="%.1f" y="%d" width="%.1f" height="%d" fill="%s"/>'):format(x, y, width, height, colour))
end

local function label(x, y, anchor, text, weight)
  local form = '<text x="%.1f" y="%d" text-anchor="%s" font-weight="%s">%s</text>'
  print(form:format(x, y, anchor, weight or "normal", text))
end

local function draw_job(job, y)
  local even, far = x_of(1), x_of(job.ratio)
  label(LEFT - 8, y + 11, "end", job.name)
  box(math.min(even, far), y + 2, math.max(math.abs(far - even), 1), LINE - 5, job.ratio < 1 and BEHIND or AHEAD)
  if job.target then
    box(x_of(job.target) - 1, y, 2, LINE - 1, INK)
  end
  label(WIDTH - 10, y + 11, "end", ("%.2fx"):format(job.ratio))
end

local lines = read_lines(arg[1])
local height = TOP + LINE * #lines + 10
local opening = '<svg xmlns="http://www.w3.org/2000/svg" width="%d" height="%d" fill="%s" %s>'
print(opening:format(WIDTH, height, INK, 'font-family="sans-serif" font-size="11"'))
box(0, 0, WIDTH, height, "#fff")
label(10, 18, "start", "How many times as fast weir is as the peer", "bold")
label(10, 34, "start", "The scale is logarithmic. Orange bars are jobs that weir loses, and black marks are targets.")
for _, ratio in ipairs { 0.5, 1, 2, 4, 8, 16 } do
  box(x_of(ratio) - 0.5, TOP - 2, 1, LINE * #lines + 4, ratio == 1 and INK or GRID)
  label(x_of(ratio), TOP - 8, "middle", ratio .. "x")
end
for number, line in ipairs(lines) do
  local y = TOP + LINE * (number - 1)
  if line.heading then
    label(10, y + 12, "start", line.heading, "bold")
  else
    draw_job(line, y)
  end
end
print("</svg>")
