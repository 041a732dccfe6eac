-- Files and their formats.

require "weir.files.readers"
require "weir.files.writers"
require "weir.files.json"
