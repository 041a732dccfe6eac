-- Reading and writing Parquet.

local arguments = require "weir.relation.arguments"
local check = require "weir.check"
local columnar = require "weir.files.columnar"
local config = require "weir.config"
local core = require "weir.core"
local csv = require "weir.files.csv"
local destination = require "weir.files.destination"
local errors = require "weir.errors"
local features = require "weir.features"
local headings = require "weir.files.headings"
local holding = require "weir.relation.holding"
local packing = require "weir.files.packing"
local projection = require "weir.stream.projection"
local schemas = require "weir.files.parquet_schemas"
local source = require "weir.files.source"
local streams = require "weir.stream.class"
local types = require "weir.files.types"
local urls = require "weir.url"
---@class weir
local weir = require "weir.api"

---@class weir.Stream
local Stream = streams.methods

---@param caller string
---@param part string
---@return lightuserdata
local function codec_of(caller, part)
  features.check(caller, part)
  return require("weir.codecs_core")[part]
end

---@class weir.ParquetOptions: weir.TypeOptions, weir.UrlOptions
---@field columns? string[] Those to give, in order; all unless given.
---@field file? string The name of a column to add, with the path of each row's file.

---@param wanted string[]
---@param columns table<string, any>
---@param file string
---@return string[] names As the file spells them.
local function find_columns(wanted, columns, file)
  local names, is_taken = {}, {}
  for i, name in ipairs(wanted) do
    for known in pairs(columns[name] == nil and columns or {}) do
      name = core.is_same_name(known, name) and known or name
    end
    if columns[name] == nil then
      local err = select(2, pcall(check.unknown, "parquet", "column", name, columns)) --[[@as table]]
      err.file = file
      error(err)
    elseif is_taken[name] then
      errors.usage("parquet", "the column %s is named twice", check.describe(name))
    end
    names[i], is_taken[name] = name, true
  end
  return names
end

---@param node weir.private.Node
---@param row any[] The type of the file's rows.
---@param file string
---@return integer[] positions
---@return string[] names
local function choose(node, row, file)
  local schema = node.schema or schemas.unite { row }
  local own, known = schemas.respell(schema, (columnar.of_row(row))), schema.types
  for _, name in ipairs(own) do
    if known[name] == nil then -- the file was replaced after the survey
      schema.names[#schema.names + 1], known[name] = name, false
    end
  end
  local names = node.wanted and find_columns(node.wanted, known, file) or schema.names
  if not node.tally.types then
    node.tally.header, node.tally.types = table.move(names, 1, #names, 1, {}), known
    node.tally.header[#names + 1] = node.file_column
  end
  local used = projection.used(node, names)
  return projection.positions(used, own), used
end

---@param node weir.private.Node
---@param files weir.private.File[]
local function survey(node, files)
  node.schema = schemas.survey(files, node)
end

---A glob that matches nothing is left for the run to report.
---@param stage weir.private.Stage
---@return string[]?
local function find_uneven(stage)
  local is_listed, paths = pcall(source.list, stage)
  local files = {}
  for i, path in ipairs(is_listed and paths or {}) do
    files[i] = { name = path, size = core.file_size(path), typed = {} }
  end
  return (schemas.survey(files) or {}).uneven
end

---@param node weir.private.Node
---@return weir.private.StepNode?
local function filter_after(node)
  local next_node = node.consumer
  local step = next_node and next_node.tally.before == node.tally and next_node.step_nodes[1]
  return step and step.role == "filter" and step.kernel and step or nil
end

---Rows that were passed over count as read, and then as dropped by the filter.
---@param node weir.private.Node
local function close(node)
  source.release(node)
  if node.skipped then
    local counts = node.consumer.tally
    node.tally.output, counts.lifted = node.tally.output + node.skipped, true
    counts.input, counts.dropped = counts.input + node.skipped, counts.dropped + node.skipped
  end
end

---Its pages are packed one by one, so a name such as `a.parquet.gz` need not mean that the whole is.
---@param node weir.private.Node
---@param path string
---@return weir.private.File[]
local function files_in(node, path)
  local size = core.file_size(path)
  local file = { name = urls.name_of(path), size = size, typed = node.typed, zone = node.zone }
  if urls.is(path) then
    require("weir.http.remote").open_by_ranges(node, path, file)
  elseif size > 0 and packing.of(path) and not core.parquet_row_type(file) then
    local message = "this is no whole Parquet file; one that is packed must be unpacked first"
    error(errors.new("data", message, { file = path }))
  end
  node.bytes_total = (node.bytes_total or 0) + math.max(size, 0)
  return { file }
end

---The rows of a Parquet file. Only the columns that later stages use are decoded. Holds two pages of each of those.
---@param path string|string[] A name, a glob, a URL, or a list of those.
---@param options? weir.ParquetOptions
---@return weir.Stream
function weir.parquet(path, options)
  if streams.is(path) then
    errors.usage("parquet", "Parquet is read from its end, so it takes a file and not a stream")
  end
  local stage = check.options("parquet", options, { columns = headings.check_names }, types.reading, source.row_checks,
    source.url_checks)
  stage.wanted, stage.columns, stage.kind = stage.columns, nil, "table_reader"
  stage.typed = types.as_list(stage.types or {})
  stage.choose, stage.files_in, stage.survey, stage.find_uneven = choose, files_in, survey, find_uneven
  function stage.load_codec(part)
    return codec_of("parquet", part)
  end
  local rows = source.new("parquet", path, stage)
  local start = stage.start
  stage.class, stage.close = core.stages.parquet, close
  function stage.start(node)
    start(node)
    holding.start(node)
    node.filter = (filter_after(node) or {}).kernel
  end
  return rows
end

---@class weir.WriteParquetOptions: weir.TypeOptions
---@field compression? "zstd"|"snappy"|"gzip"|"none" `zstd` unless given.
---@field columns? string[]|"all" Those to write, in order; by default all that the first row group has.
---@field row_group? integer The most rows in one; 131,072 unless given.
---@field sync? boolean Flushes the file to disk before the writer returns.

local USUAL_ROW_GROUP = 1 << 17

local write_checks = {
  compression = check.one_of("zstd", "snappy", "gzip", "none"),
  columns = csv.check_columns,
  row_group = check.positive_count,
  sync = check.boolean,
}

---Writes rows as a Parquet file, and returns their count. Holds two row groups.
---@param path weir.Output
---@param options? weir.WriteParquetOptions
---@return integer
function Stream:write_parquet(path, options)
  streams.check("write_parquet", "self", self)
  local settings = check.options("write_parquet", options, write_checks, types.writing)
  local compression, is_all = settings.compression or "zstd", settings.columns == "all"
  settings.format, settings.creator = core.encoders.parquet, "weir version " .. weir.version
  settings.compression, settings.row_group = compression, math.min(settings.row_group or USUAL_ROW_GROUP, 1 << 30)
  settings.packs_itself, settings.takes_more_columns = "set `compression` instead", true
  settings.page_codec = (compression == "zstd" or compression == "snappy") and codec_of("write_parquet", compression)
  settings.threads = check.is_callable(path) and 1 or config.usable_threads()
  settings.is_table, settings.header, settings.keeps_types, settings.wants_all = true, true, true, is_all
  settings.drops_others = not is_all and settings.columns ~= nil
  if settings.drops_others then
    arguments.columns("write_parquet", settings.columns) -- refuses a name that is there twice
  end
  settings.columns = not is_all and settings.columns or streams.column_names(self)
  return destination.write(self, "write_parquet", path, settings)
end
