-- SQLite. Its C module is loaded on first use.

require "weir.sqlite.query"
require "weir.sqlite.insert"
