-- Streams on a screen.
require "weir.display.show"
require "weir.display.histogram"
