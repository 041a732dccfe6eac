-- A command on a real pseudo-terminal, which `script` provides.
local support = require "spec.support"
local weir = require "weir"

--- Runs a shell command. `steps` has, in turn, a text to wait for on the screen and keys to type then.
--- Returns all that was shown, and the exit status.
return function(command, steps)
  local keys, screen, seen, step = weir.channel(), "", 0, 1
  local argv = { "env", "SHELL=/bin/sh", "TERM=xterm", "script", "-qec", "stty cols 80; " .. command, "/dev/null" }
  local ended, err = pcall(weir.timeout, 30000, function()
    keys:stream():through_command(argv):each(function(bytes)
      screen = screen .. bytes
      while steps and steps[step] and screen:find(steps[step], seen + 1, true) do
        seen = select(2, screen:find(steps[step], seen + 1, true))
        keys:send(steps[step + 1])
        step = step + 2
      end
    end)
  end)
  assert(ended or err.code == "command", ("%s\n%s"):format(err, screen))
  support.mentions(step > #(steps or {}) and "complete" or screen, "complete")
  return screen:gsub("\r\n", "\n"):gsub("\27%[%?2004[hl]\r?", ""), ended and 0 or err.status
end
