-- The defaults of this Lua state.

local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
---@class weir
local weir = require "weir.api"

---Where failures go that no caller can receive.
---@class weir.Log
---@field debug? fun(message: string)
---@field error? fun(err: any)

---@class weir.Config
---@field lift? boolean Whether pure functions run in C. On, unless `WEIR_LIFT` is 0.
---@field threads? integer The most threads that a run may use. `WEIR_THREADS`, or else one a core.
---@field memory? integer The bytes that one stage may hold: 1 GiB.
---@field disk? number The bytes that one run may spill: nine tenths of the free space. 0 forbids it.
---@field total_memory? number The bytes that weir may hold outside Lua's heap: `math.huge`.
---@field log? weir.Log By default `error` writes a line to standard error.

local MOST_THREADS = 256

-- A sandbox may have no `os`, or only a part of it.
local getenv = os and os.getenv or function() end

---@param name string
---@return integer?
local function count_from_environment(name)
  local count = math.tointeger(tonumber(getenv(name) or ""))
  return count and count >= 1 and count or nil
end

local config = {
  lift = getenv("WEIR_LIFT") ~= "0",
  explains_programs = getenv("WEIR_EXPLAIN") == "programs",
  threads = count_from_environment("WEIR_THREADS") or core.count_cores(),
  -- For the specs: with tiny blocks, even small files are cut into pieces for the threads.
  block_size = count_from_environment("WEIR_BLOCK_SIZE"),
  memory = 1 << 30,
  ---@type integer?
  disk = nil,
  total_memory = math.maxinteger,
  -- For the command line: long runs draw a bar without being asked to.
  shows_progress = false,
  ---@type weir.Log
  log = {
    error = function(err)
      io.stderr:write("weir: ", errors.line(err), "\n")
    end,
  },
}

---@type weir.private.Check
function config.check_log(caller, name, log)
  for _, level in ipairs { "debug", "error" } do
    if check.table(caller, name, log)[level] ~= nil then
      check.callable(caller, name .. "." .. level, log[level])
    end
  end
  return log
end

local checks = {
  lift = check.boolean,
  threads = check.positive_count,
  memory = check.positive_count,
  disk = check.count,
  total_memory = check.positive_count,
  log = config.check_log,
}

---Sets this Lua state's defaults. What is not given stays as it is.
---@param options weir.Config
function weir.configure(options)
  for name, value in pairs(check.options("configure", options, checks)) do
    config[name] = value
  end
  core.cap_memory(config.total_memory)
end

---The bytes that weir holds now for this Lua state, outside Lua's heap.
---@return integer
function weir.memory()
  return core.memory()
end

---@return integer
function config.usable_threads()
  return math.min(config.threads, MOST_THREADS)
end

---Tells the log of a failure that no caller can receive. Never raises.
---@param err any
---@param log? weir.Log
function config.log_error(err, log)
  pcall((log or config.log).error --[[@as function]], err)
end

return config
