-- Pipes and cursors: code that pulls its input.
require "weir.pipe.cursor"
require "weir.pipe.pipe"
