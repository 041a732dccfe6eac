-- What the stages that hold rows need for one run: threads, and whether they may spill.

local config = require "weir.config"
local ending = require "weir.stream.ending"

local holding = {}

local DISK_BY_FREE_SPACE = -1

---@param node weir.private.Node
function holding.start(node)
  node.threads, node.block_size = config.usable_threads(), config.block_size
  node.disk, node.input_ends = config.disk or DISK_BY_FREE_SPACE, ending.inputs_end
end

return holding
