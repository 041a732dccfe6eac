-- Rows as relations: columns, groups and order.

require "weir.relation.aggregates"
require "weir.relation.choices"
require "weir.relation.columns"
require "weir.relation.event_time"
require "weir.relation.groups"
require "weir.relation.join"
require "weir.relation.order"
require "weir.relation.over"
require "weir.relation.pivots"
