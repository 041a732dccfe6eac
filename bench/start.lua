-- Prints the processor time that `require "weir"` takes in a new process. `make bench` calls it.

local RUNS = 200
local SCRIPT = 'local started = os.clock(); require "weir"; print((os.clock() - started) * 1000)'

package.path = arg[0]:match("(.*)/") .. "/?.lua;" .. package.path
local measure = require "measure"

local times = {}
for i = 1, RUNS do
  times[i] = tonumber(measure.output("lua5.4 -e " .. measure.quote(SCRIPT)))
end
table.sort(times)
print(('\nrequire "weir": %.1f ms at best, %.1f ms in the median'):format(times[1], times[RUNS // 2]))
