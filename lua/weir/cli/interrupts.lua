-- Ctrl-C and SIGTERM cancel the main program, whose cleanup then runs. A later signal ends that too.
local core = require "weir.core"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"

local interrupts = {}

local outside = scheduler.outside

interrupts.SIGINT = 2

local NUMBERS = { sigint = interrupts.SIGINT, sigterm = 15 }

-- `timeout` and some shells send one signal twice.
local MS_OF_ONE_SIGNAL = 500
local MS_BETWEEN_LOOKS = 20

---@type integer?
local received
local received_at, looked_at, receipts = 0, core.now(), 0

---@param name string
local function on_signal(name)
  loop.get().fs_write(receipts, ".", -1)
  if received and core.now() - received_at > MS_OF_ONE_SIGNAL then
    os.exit(128 + received)
  end
  received, received_at = NUMBERS[name], core.now()
  outside.cancelled = errors.new("cancelled", "interrupted")
  if not outside.shields then
    scheduler.wake(outside)
  end
end

---Runs on a thread of its own, in a Lua state of its own. A Lua loop that never calls weir cannot be
---cancelled, so this ends the process if the main thread gives no receipt for a signal.
---@param descriptor integer
---@param readiness integer Is written to once it listens.
---@param is_patient boolean
local function watchdog(descriptor, readiness, is_patient)
  local uv, unanswered = require "luv", 0
  for name, number in pairs { sigint = 2, sigterm = 15 } do
    uv.new_signal():start(name, function()
      for _ = 1, 200 do
        if uv.fs_read(descriptor, 1, -1) then
          unanswered = 0
          return
        end
        uv.sleep(10)
      end
      unanswered = unanswered + 1
      if unanswered > (is_patient and name == "sigint" and 1 or 0) then
        os.exit(128 + number)
      end
      io.stderr:write("\nthis code never waits, so it cannot be stopped; Ctrl-C again leaves weir\n")
    end)
  end
  uv.fs_write(readiness, ".", -1)
  uv.run()
end

---@param is_interactive boolean Then one Ctrl-C never ends the process.
function interrupts.listen(is_interactive)
  local uv = loop.get()
  local pipe = uv.pipe({ nonblock = true }, { nonblock = true })
  receipts = pipe.write
  for name in pairs(NUMBERS) do
    local handle = uv.new_signal()
    handle:start(name, on_signal)
    loop.watch(handle)
  end
  -- libuv aborts if the process exits while a thread is still setting up its signals.
  local readiness = uv.pipe()
  interrupts.thread = uv.new_thread(watchdog, pipe.read, readiness.write, is_interactive)
  uv.fs_read(readiness.read, 1, -1)
end

---Lets a signal through to a program whose runs are all too short to pause.
function interrupts.look()
  if core.now() - looked_at > MS_BETWEEN_LOOKS then
    looked_at = core.now()
    scheduler.pause()
  end
end

---Lets the main program wait again.
---@return integer? signal One that came since the last call.
function interrupts.settle()
  loop.turn("nowait")
  local signal = received
  received, outside.cancelled = nil, nil
  return signal
end

return interrupts
