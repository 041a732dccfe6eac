-- Streams: their sources, transforms and sinks.

require "weir.stream.sources"
require "weir.stream.reducible"
require "weir.stream.transforms"
require "weir.stream.recovery"
require "weir.stream.sinks"
require "weir.stream.explain"
