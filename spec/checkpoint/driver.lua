-- Runs one of jobs.lua, in this process or as a script: `driver.lua NAME INPUTS OUTPUTS EVERY [items|disk COUNT]`.
-- As a script it kills itself at so many items or calls of the file system, and prints the result if it gets that far.
local jobs = require "spec.checkpoint.jobs"
local uv = require "luv"
local weir = require "weir"

local driver = {}

--- A function that calls `stop` when it has been called `count` times. A checkpoint cannot see into a coroutine.
function driver.countdown(count, stop)
  return coroutine.wrap(function()
    for _ = 2, count or math.huge do
      coroutine.yield()
    end
    stop()
  end)
end

--- Without `options`, there is no checkpoint.
function driver.run(name, inputs, outputs, options, trip)
  weir.configure { memory = jobs[name].memory or 1 << 30 }
  local _ <close> = setmetatable({}, { __close = function() weir.configure { memory = 1 << 30 } end })
  return jobs[name].run {
    input = function(file) return inputs .. "/" .. file end,
    output = function(file) return outputs .. "/" .. file end,
    trip = function(stream) return stream:tap(function() trip() end) end,
    saved = function(stream) return options and stream:checkpoint(outputs .. "/job", options) or stream end,
  }
end

local function die()
  uv.kill(uv.os_getpid(), "sigkill")
end

local function main(name, inputs, outputs, every, what, count)
  local on_call = driver.countdown(what == "disk" and tonumber(count) or nil, die)
  for _, call in ipairs { "fs_fsync", "fs_rename", "fs_unlink", "fs_ftruncate", "fs_write" } do
    local original = uv[call]
    uv[call] = function(...)
      on_call()
      return original(...)
    end
  end
  local trip = driver.countdown(what == "items" and tonumber(count) or nil, die)
  io.write(require("spec.support").exact(driver.run(name, inputs, outputs, { every = tonumber(every) }, trip)))
end

if ... ~= "spec.checkpoint.driver" then
  main(...)
end

return driver
