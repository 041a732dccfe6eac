-- `weir spark`: plans a job's pieces, and runs them through spark-submit or in this process.
local by_name = require "weir.files.by_name"
local ducts = require "weir.system.duct"
local errors = require "weir.errors"
local jobs = require "weir.spark.job"
local packing = require "weir.files.packing"
local source = require "weir.files.source"
local uv = require "luv"
local weir = require "weir"

local spark = {}

local DRIVER = assert(package.searchpath("weir.spark.job", package.path)):match("^(.*/)") .. "driver.py"
local OWN_COMMAND = { uv.exepath(), (uv.fs_realpath(arg[0])) }

-- How driver.py starts the line that names the cause of a failure.
local FAILURE_MARK = "weir failed: "
local NOT_FOUND = 127

---@param path string
---@return boolean
local function is_url(path)
  return path:find("^%a[%w+.-]*://") ~= nil
end

---Whether Spark can cut the file into lines. It passes over names that start with `_` or `.`, and takes
---some marks in a path for a glob.
---@param path string
---@param job weir.private.SparkJob
---@return boolean
local function can_split(path, job)
  local is_jsonl = not packing.of(path) and by_name.format("spark", path).name == "jsonl"
  local has_plain_name = path:find("^[%w/_.=-]*/%w[%w_.=-]*$") ~= nil
  return is_jsonl and not (job.read and job.read.encoding) and (has_plain_name or is_url(path))
end

---@param path string
---@return string
local function absolute(path)
  return path:find("^/") and path or uv.cwd() .. "/" .. path
end

---@param glob string
---@return string[]
local function list_files(glob)
  local files = source.files_of("spark", glob)
  for i, file in ipairs(files) do
    ducts.expect("open " .. file, uv.fs_stat(file))
    files[i] = absolute(file)
  end
  return files
end

---What driver.py needs to know.
---@param job weir.private.SparkJob
---@param options table
---@return table
local function make_plan(job, options)
  local plan = { job = uv.fs_realpath(options.job), split = weir.array(), whole = weir.array() }
  plan.command, plan.environment = OWN_COMMAND, { LUA_PATH_5_4 = package.path, LUA_CPATH_5_4 = package.cpath }
  plan.has_key, plan.has_reduce = job.key ~= nil, job.reduce ~= nil
  plan.output = is_url(options.output) and options.output or "file:" .. absolute(options.output)
  if is_url(options.input) and not can_split(options.input, job) then
    errors.usage("spark", "only plain JSON Lines can be read from a URL; put other files where every executor has them")
  end
  for _, file in ipairs(is_url(options.input) and { options.input } or list_files(options.input)) do
    if can_split(file, job) then
      table.insert(plan.split, is_url(file) and file or "file:" .. file)
    else
      table.insert(plan.whole, file)
    end
  end
  return plan
end

---@param job weir.private.SparkJob
---@param options table
local function submit(job, options)
  local plan <close> = setmetatable({ path = os.tmpname() }, { __close = function(file) os.remove(file.path) end })
  weir.of(make_plan(job, options)):write_jsonl(plan.path)
  local argv = { "sh", "-c", 'exec spark-submit "$@" 2>&1', "sh" }
  if options.master then
    table.move({ "--master", options.master }, 1, 2, #argv + 1, argv)
  end
  table.move(options.rest, 1, #options.rest, #argv + 1, argv)
  table.move({ DRIVER, plan.path }, 1, 2, #argv + 1, argv)

  local cause, rest = nil, ""
  local output = weir.command(argv)
  local succeeded, err = pcall(output.each, output, function(bytes)
    io.stderr:write(options.quiet and "" or bytes)
    rest = (rest .. bytes):gsub("([^\n]*)\n", function(line)
      cause = line:match("^" .. FAILURE_MARK .. "(.*)") or cause
      return ""
    end)
  end)
  if succeeded then
    return
  elseif not errors.is(err, "command") then
    error(err, 0)
  elseif err --[[@as weir.Error]].status == NOT_FOUND then
    cause = "spark-submit is not on the PATH; install pyspark, from conda-forge or with pip, or use --master none"
  end
  error(errors.new("command", cause or "spark-submit failed; its log tells why"))
end

---As on Spark, the job is loaded afresh for each step, and its rows pass through JSON and have their keys read.
---@param options table
local function run_here(options)
  local lines = weir.from(list_files(options.input)):flat_map(function(file)
    local job = jobs.load(options.job)
    local with_key = jobs.line_for_shuffle(job.key or {})
    return jobs.map(job, file):map(function(row)
      return with_key(row):match("\t(.*)") .. "\n"
    end)
  end)
  weir.command({ "mkdir", "-p", "--", options.output }):drain()
  local written, err = pcall(function()
    jobs.reduce(jobs.load(options.job), lines):write_jsonl(options.output .. "/part-00000")
  end)
  if not written then
    uv.fs_rmdir(options.output)
    error(err, 0)
  end
  weir.of():write_lines(options.output .. "/_SUCCESS")
end

---@param options table Those of the command line.
function spark.run(options)
  local job = jobs.load(options.job)
  if uv.fs_lstat(options.output) then
    errors.usage("spark", "%s exists already", options.output)
  end
  if options.master == "none" then
    run_here(options)
  else
    submit(job, options)
  end
end

return spark
