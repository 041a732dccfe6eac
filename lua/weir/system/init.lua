-- Processes and sockets.

require "weir.system.command"
require "weir.system.tcp"
