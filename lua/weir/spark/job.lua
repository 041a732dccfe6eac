-- A job for Spark, and its two steps. Each step goes from files to a file of JSON Lines.
local by_name = require "weir.files.by_name"
local check = require "weir.check"
local errors = require "weir.errors"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"
local weir = require "weir"

---@class weir.private.SparkJob
---@field map fun(rows: weir.Stream): weir.Stream
---@field key? weir.Selector[]
---@field reduce? fun(rows: weir.Stream): weir.Stream
---@field read? table

local jobs = {}

local FIELDS = { map = check.callable, key = selector.check_keys, reduce = check.callable, read = check.table }

---@param path string
---@return weir.private.SparkJob
function jobs.load(path)
  local chunk, message = loadfile(path, "t")
  local job = (chunk or error(message, 0))()
  if type(job) ~= "table" or job.map == nil then
    errors.usage("spark", "%s must return a table with a `map` function", path)
  end
  return check.options("spark", job, FIELDS)
end

---@param job weir.private.SparkJob
---@param name "map"|"reduce"
---@param rows weir.Stream
---@return weir.Stream
local function apply(job, name, rows)
  return streams.check("spark", "the result of the job's " .. name, job[name](rows))
end

local HEX = {}
for byte = 0, 255 do
  HEX[string.char(byte)] = ("%02x"):format(byte)
end

---Makes the function from a row to its line for the shuffle: text that is equal for equal keys, a tab, JSON.
---@param keys weir.Selector[]
---@return fun(row: any): string
function jobs.line_for_shuffle(keys)
  local key_of = selector.key_reader("key", keys)
  return function(row)
    return key_of(row):gsub("[^!-~]", HEX) .. "\t" .. weir.to_json(row)
  end
end

---The rows that `map` makes of one piece.
---@param job weir.private.SparkJob
---@param input string
---@return weir.Stream
function jobs.map(job, input)
  return apply(job, "map", by_name.read(input, job.read, true))
end

---The rows that `reduce` makes of one partition.
---@param job weir.private.SparkJob
---@param input weir.Input JSON Lines.
---@return weir.Stream
function jobs.reduce(job, input)
  local rows = weir.jsonl(input, { max_row = math.maxinteger })
  return job.reduce and apply(job, "reduce", rows) or rows
end

---What an executor runs.
---@param path string The job's.
---@param step "map"|"reduce"
---@param input string
---@param output string
function jobs.work(path, step, input, output)
  local job = jobs.load(path)
  if step == "reduce" then
    jobs.reduce(job, input):write_jsonl(output)
  elseif job.key then
    jobs.map(job, input):map(jobs.line_for_shuffle(job.key)):write_lines(output)
  else
    jobs.map(job, input):write_jsonl(output)
  end
end

return jobs
