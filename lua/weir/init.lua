-- weir: lazy streams written in plain Lua, with the hot loop in C.

require "weir.host"
require "weir.core" -- It holds the other modules, compiled: after a change to one, run `make`.
require "weir.config"
require "weir.features"
require "weir.stream"
require "weir.task"
require "weir.concurrent"
require "weir.pipe"
require "weir.relation"
require "weir.files"
require "weir.checkpoint"
require "weir.sqlite"
require "weir.postgres"
require "weir.system"
require "weir.http"
require "weir.flow"
require "weir.display"

return (require "weir.api")
