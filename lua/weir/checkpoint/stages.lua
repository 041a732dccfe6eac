-- Which stages a checkpoint can save, and what it saves for those that have state in Lua.

local Fingerprinter = require "weir.checkpoint.fingerprint"
local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local errors = require "weir.errors"
local find_assignment = require "weir.checkpoint.assignments"
local inputs = require "weir.checkpoint.inputs"
local signature = require "weir.checkpoint.signature"
local streams = require "weir.stream.class"

---Each function is optional. A stage may bring such a table itself, as its `keeper`.
---@class weir.private.Keeper
---@field reopen? fun(stage: weir.private.Stage, record: weir.private.Record) With `keep`, after a success.
---@field verify? fun(stage: weir.private.Stage, record: weir.private.Record) Raises before any output is touched.
---@field restore? fun(node: weir.private.Node, record: weir.private.Record) After `start`; in a first run too.
---@field is_torn? fun(node: weir.private.Node): boolean? It has failed halfway, so the last save must stand.
---@field save? fun(node: weir.private.Node, record: weir.private.Record) After its class has saved. It may wait.

local stages = {}

---@param names string
---@return table<lightuserdata, true>
local function classes(names)
  local set = {}
  for name in names:gmatch("%S+") do
    set[core.stages[name] or set] = true
  end
  return set
end

-- The first keep nothing from one item to the next, or only a count.
local PLAIN = classes [[
  array drop drop_while enumerate explode flat_map parquet pass range reader take take_while unpivot
]]
local OTHERS = classes [[
  aggregate all backlog batch collect columns dedupe describe distinct drain first follower group_adjacent group_by
  group_by_time join last over pivot reduce sample scan sliding sort tail to_map to_postgres writer
]]

---@type table<lightuserdata, weir.private.Keeper>
local KEEPERS = { [core.stages.reader] = inputs, [core.stages.parquet] = inputs }

---@param items any[]
---@param count integer
---@return integer[] hashes Of its first 0, 1, ... items, each from 1.
local function hash_prefixes(items, count)
  local hashes = { 0 }
  for i = 1, math.min(count, #items) do
    hashes[i + 1] = core.hash(string.pack("<i8", Fingerprinter.new(true):of(items[i])), hashes[i])
  end
  return hashes
end

-- The items are hashed before any function can have changed them.
KEEPERS[core.stages.array] = {
  verify = function(stage, record)
    if record.taken and hash_prefixes(stage.items, record.taken)[record.taken + 1] ~= record.hash then
      errors.usage("checkpoint", "the items of %s that were already read have changed; %s", stage.name, disk.ADVICE)
    end
  end,
  restore = function(node)
    node.hashes = hash_prefixes(node.items, math.maxinteger)
  end,
  save = function(node, record)
    record.hash = node.hashes[(record.taken or 0) + 1]
  end,
}

KEEPERS[core.stages.sample] = {
  restore = function(node, record)
    record.seed = record.seed or node.seed or core.hash(("%p %s %s"):format(node, os.time(), core.now()))
    node.seed = record.seed
  end,
}

KEEPERS[core.stages.over] = {
  restore = function(node, record)
    record.folds = record.folds or {}
    node.fold_states = record.folds
  end,
}

---@type weir.private.Keeper
local FILES = {
  restore = function(node, record)
    node.given, node.earlier = record.output or 0, record.paths
  end,
  save = function(node, record)
    record.paths = node.paths and table.move(node.paths, 1, record.taken or 0, 1, {}) or record.paths
  end,
}

-- A database is committed before the checkpoint that counts its rows is written. A table that the job created
-- stays its own, to add columns to.
---@type weir.private.Keeper
local DATABASE = {
  restore = function(node, record)
    node.is_resumed = (record.input or 0) > 0 or record.has_written
    node.written_before = record.input
    record.owns_table = node.claim_table(node, record.owns_table)
  end,
  save = function(node)
    node.commit_now(node)
  end,
}

---@param stage weir.private.Stage
---@return weir.private.Keeper
function stages.keeper_of(stage)
  return stage.keeper or stage.commit_now and DATABASE or stage.name == "files" and FILES or KEEPERS[stage.class] or {}
end

---@param stage weir.private.Stage
---@return string? obstacle
local function obstacle_in_reader(stage)
  for _, path in ipairs(stage.paths or {}) do
    if path == "-" or stage.requests then
      return path == "-" and "standard input cannot be read again" or "a URL may not give the same bytes again"
    elseif core.file_size(path) < 0 and disk.exists(path) then
      return path .. " is not a regular file"
    end
  end
  return not stage.paths and "it reads a stream, and not a file" or nil
end

---@param stage weir.private.Stage
---@return string? obstacle
local function obstacle_in(stage)
  local class = stage.class
  if class == core.stages.reader or class == core.stages.parquet then
    return obstacle_in_reader(stage)
  elseif class == core.stages.writer then
    return (stage.gives or stage.send or stage.path == "-") and "what it has sent cannot be taken back" or nil
  elseif not class or PLAIN[class] or OTHERS[class] or stage.name == "concat" or stage.name == "files" then
    return nil
  end
  return stage.detached and "it has items under way in other tasks" or "it cannot go on from where it stopped"
end

---@param stage weir.private.Stage
---@param is_in_concat boolean
---@return string? obstacle
local function obstacle_to_keeping(stage, is_in_concat)
  if stage.how == "right" or stage.how == "full" then
    return ("with `keep`, a %s join would have to take rows back"):format(stage.how)
  end
  local is_plain = not stage.class or PLAIN[stage.class] or stage.name == "concat" or stage.name == "files"
  return is_in_concat and not is_plain and "with `keep`, it cannot be in an input of concat" or nil
end

---@param stage weir.private.Stage
---@param keeps boolean
---@param is_in_concat boolean
local function check_stage(stage, keeps, is_in_concat)
  local obstacle = obstacle_in(stage) or keeps and obstacle_to_keeping(stage, is_in_concat)
  if stage.run_whole then
    stage.refuse_place()
  elseif obstacle then
    errors.usage("checkpoint", "%s cannot be saved: %s", stage.name, obstacle)
  end
  for _, f in ipairs(signature.functions_of(stage)) do
    local name = find_assignment(f)
    if name then
      errors.usage("checkpoint", "the function of %s assigns to `%s`, which cannot be saved; %s", stage.name, name,
        "keep running values with `over` or `scan`")
    end
  end
end

---Raises unless all the stages of a stream can be saved.
---@param stream weir.Stream
---@param keeps boolean
---@param list weir.private.Stage[] Gains those that bear on the result, each after the stages of its inputs.
---@param within? "concat"|"join"
---@return weir.private.Stage[]
function stages.list(stream, keeps, list, within)
  for _, stage in ipairs(streams.stages(stream)) do
    for _, input in ipairs(stage.inputs or {}) do
      stages.list(input, keeps, list, within == "join" and within or stage.name)
    end
    check_stage(stage, keeps and within ~= "join", within == "concat")
    list[#list + 1] = (stage.class or stage.steps) and stage or nil
  end
  return list
end

return stages
