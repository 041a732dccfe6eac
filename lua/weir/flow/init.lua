-- Flows: queries that stay up to date.

require "weir.flow.flow"
require "weir.flow.operators"
require "weir.flow.iterate"
require "weir.flow.inlet"
require "weir.flow.view"
require "weir.flow.transaction"
require "weir.flow.report"
