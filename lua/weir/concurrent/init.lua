-- The stages that wait, or that run their input in a task of its own.
require "weir.concurrent.buffers"
require "weir.concurrent.pacing"
require "weir.concurrent.sampling"
require "weir.concurrent.gathering"
require "weir.concurrent.merging"
require "weir.concurrent.mapping"
require "weir.concurrent.sharing"
require "weir.concurrent.events"
