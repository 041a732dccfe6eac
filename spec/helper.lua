-- Loaded by busted before any spec. luv must be loaded once only, and by the main coroutine.
require "luv"
require "weir"
