-- Rows as relations: columns, groups and order.

require "weir.relation.aggregates"
require "weir.relation.groups"
