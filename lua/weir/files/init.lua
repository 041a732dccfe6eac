-- Files and their formats.

require "weir.files.parquet"
require "weir.files.readers"
require "weir.files.writers"
require "weir.files.csv"
require "weir.files.json"
require "weir.files.xlsx"
require "weir.files.xlsx_writer"
require "weir.files.time"
require "weir.files.by_name"
require "weir.files.rejects"
