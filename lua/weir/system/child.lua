-- A child process, from its start until it has been reaped.
local core = require "weir.core"
local ducts = require "weir.system.duct"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"
local wait = require "weir.task.wait"

---@class weir.private.Child
---@field program string
---@field stdin? weir.private.Duct
---@field stdout weir.private.Duct
---@field stderr weir.private.Duct
---@field complaints string The end of its standard error.
---@field process any
---@field poll any
---@field status? integer Once it has ended; 128 and the number for a signal, as in a shell.
---@field signal? integer
---@field watchers weir.private.Line
local Child = {}
Child.__index = Child

local KEPT_OF_STDERR, MS_TO_END_ITSELF = 16384, 1000

---@param self weir.private.Child
---@return boolean may_have_more
local function read_complaints(self)
  local bytes = self.stderr:read()
  if not bytes then
    loop.close(self.poll)
  end
  self.complaints = (self.complaints .. (bytes or "")):sub(-KEPT_OF_STDERR)
  return bytes ~= nil and bytes ~= ""
end

---@param self weir.private.Child
local function wait_for_exit(self)
  while not self.status do
    self.watchers:wait("the end of " .. self.program)
  end
end

---Waits for it to end, and raises if it failed.
function Child:finish()
  wait_for_exit(self)
  if self.status == 0 then
    return
  end
  read_complaints(self)
  local last_line = self.complaints:sub(-400):match("([^\n]*%S)%s*$")
  local cause = self.signal and "was killed by signal " .. self.signal or "exited with status " .. self.status
  local message = ("%s %s%s"):format(self.program, cause, last_line and ": " .. last_line or "")
  error(errors.new("command", message, { status = self.status, signal = self.signal, stderr = self.complaints }))
end

---@param self weir.private.Child
local function kill(self)
  self.process:kill("sigterm")
  local timer = loop.get().new_timer()
  timer:start(MS_TO_END_ITSELF, 0, function()
    self.process:kill("sigkill")
  end)
  pcall(scheduler.shield, wait_for_exit, self)
  loop.close(timer)
  if not self.status then -- cleanup has been cut short
    self.process:kill("sigkill")
    pcall(scheduler.insist, wait_for_exit, self)
  end
end

---Ends it if it still runs, and reaps it.
function Child:close()
  if self.stdout then
    self.stdout:close()
  end
  if self.process and not self.status then
    kill(self)
  end
  loop.close(self.poll)
  loop.close(self.process)
  for _, duct in pairs { self.stdin, self.stderr } do
    ducts.close(duct)
  end
  loop.finish_closing()
end
Child.__close = Child.close

---@param self weir.private.Child
---@param argv string[]
---@param names table<integer, string> Its pipes, by their number in it, from 1.
---@param ends integer[] Gains the descriptors that are to be closed afterwards.
local function spawn(self, argv, names, ends)
  local uv, action, stdio = loop.get(), "run " .. self.program, {}
  core.prepare_descriptors(0)
  for i, name in pairs(names) do
    local pipe = ducts.expect(action, uv.pipe())
    table.move({ pipe.read, pipe.write }, 1, 2, #ends + 1, ends)
    stdio[i], self[name] = i == 1 and pipe.read or pipe.write, ducts.copy_of(i == 1 and pipe.write or pipe.read)
  end
  local function on_exit(status, signal)
    self.status, self.signal = signal ~= 0 and 128 + signal or status, signal ~= 0 and signal or nil
    self.watchers:serve_all()
  end
  local options = { args = table.move(argv, 2, #argv, 1, {}), stdio = { stdio[1], stdio[2], stdio[3] } }
  loop.note_closing() -- luv closes the handle of a process that did not start
  self.process = ducts.expect(action, uv.spawn(self.program, options, loop.protect(on_exit)))
  self.poll = ducts.expect(action, uv.new_poll(self.stderr:number()))
  self.poll:start("r", loop.protect(function()
    read_complaints(self)
  end))
end

---@param argv string[]
---@param is_fed boolean Otherwise its input is empty.
---@return weir.private.Child
function Child.start(argv, is_fed)
  scheduler.enter()
  local self, ends = setmetatable({ program = argv[1], complaints = "", watchers = wait.line() }, Child), {}
  local started, err = pcall(spawn, self, argv, { is_fed and "stdin" or nil, "stdout", "stderr" }, ends)
  for _, number in ipairs(ends) do
    loop.get().fs_close(number)
  end
  if not started then
    self:close()
    error(err, 0)
  end
  return self
end

return Child
