-- Ctrl-C and SIGTERM cancel the main program, whose cleanup then runs. A later signal ends that too,
-- and so does csrc/bind/watchdog.c if the program never looks.
local core = require "weir.core"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"

local interrupts = {}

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
  scheduler.cancel_outside(errors.new("cancelled", "interrupted"))
end

---@param is_interactive boolean Then one Ctrl-C never ends the process.
function interrupts.listen(is_interactive)
  local uv = loop.get()
  for name in pairs(NUMBERS) do
    local handle = uv.new_signal()
    handle:start(name, on_signal)
    loop.watch(handle)
  end
  receipts = core.start_watchdog(is_interactive)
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
  received = nil
  scheduler.cancel_outside(nil)
  return signal
end

return interrupts
