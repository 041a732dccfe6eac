-- One run with a checkpoint. csrc/stream/run/resumption.h says how its stages are saved.
--
-- A checkpoint never speaks of what is not yet on disk, and each step here can be done again after a kill:
-- 1. What an earlier run has left is verified. Only then are its outputs and journals cut back to its last save.
-- 2. The run is saved before it touches an output, and then from time to time.
-- 3. At its end the checkpoint says that it has succeeded, the drafts take their places, and the checkpoint goes.
--
-- With `keep` the last save is made as the input ends, before any stage has heard of that. It stays, and the next
-- run goes on from it as if after a kill.

local File = require "weir.checkpoint.file"
local Outputs = require "weir.checkpoint.outputs"
local config = require "weir.config"
local core = require "weir.core"
local disk = require "weir.checkpoint.disk"
local errors = require "weir.errors"
local run = require "weir.stream.run"
local scheduler = require "weir.task.scheduler"
local signature = require "weir.checkpoint.signature"
local stages = require "weir.checkpoint.stages"
local streams = require "weir.stream.class"

---@class weir.private.Session
---@field every number
---@field keeps boolean
---@field file weir.private.CheckpointFile
---@field stages weir.private.Stage[]
---@field numbers table<weir.private.Stage, integer>
---@field saved weir.private.Saved Its records are those of the nodes, which the core writes to.
---@field outputs weir.private.Outputs
---@field nodes table<string, weir.private.Node> Those that have a class, by their keys.
---@field synced table<string, integer> The sizes of the journals that are on disk.
---@field is_resumed boolean
---@field is_hurried? boolean A source has yet to find out where it starts.
local Session = {}
Session.__index = Session

---The stream without its checkpoint stage, and without the waiting for `idle`, which a file has no need of.
---@param stream weir.Stream
---@param rest? weir.private.Stage[] The stages that follow it.
---@return weir.Stream
local function plain(stream, rest)
  local list = streams.stages(stream)
  table.move(rest or {}, 1, #(rest or {}), #list + 1, list)
  if list[1].unwatched then
    return plain(list[1].unwatched, { table.unpack(list, 3) })
  end
  local rebuilt, is_past = streams.source(list[1]), false
  for i = 2, #list do
    local is_ours = list[i].run_whole and not is_past
    is_past = is_past or is_ours
    rebuilt = streams.extend(rebuilt, is_ours and { name = "checkpoint" } or list[i])
  end
  return rebuilt
end

---@param stream weir.Stream
---@return weir.private.Stage checkpoint
local function find_checkpoint(stream)
  local list = streams.stages(stream)
  local number = #list
  while not list[number].run_whole do
    if list[number].name ~= list[#list].name then
      streams.checkpoint_of(stream).refuse_place()
    end
    number = number - 1
  end
  return list[number]
end

-- Taking up what an earlier run has left

---@param key string
---@return string
function Session:journal_of(key)
  return self.file.folder .. "/" .. key
end

---After a success, inputs may give more. The right side of a join is read anew, unless the join's past output
---would then no longer be what its journal gives.
function Session:reopen_inputs()
  local records = self.saved.records
  for key, record in pairs(records) do
    local is_fixed = record.is_journaled and record.taken > record.output
    for other in pairs(self.stages[record.stage].class == core.stages.join and not is_fixed and records or {}) do
      records[other] = other:sub(1, #key + 1) ~= key .. "." and records[other] or nil
    end
  end
  for key, record in pairs(records) do
    local owner = records[key:match("^%d+")]
    record.has_ended = record.has_ended and self.stages[owner.stage].name ~= "concat"
    local reopen = record.is_class and stages.keeper_of(self.stages[record.stage]).reopen
    if reopen then
      reopen(self.stages[record.stage], record)
    end
  end
  local sink, record = self.stages[#self.stages], records[self.saved.sink]
  if record and (sink.appends or sink.commit_now) and not record.is_journaled then
    record.has_written, record.input, record.state = record.has_written or (record.input or 0) > 0, 0, nil
  end
end

---After a success the output may have another name, such as one with the date, unless it needs the earlier rows.
function Session:rename_output()
  local old, new, record = self.saved.path, self.stages[#self.stages].path, self.saved.records[self.saved.sink]
  if not (old and new) or old == new or self.outputs:rename(old, new) or not record or record.is_journaled then
    return
  elseif (record.input or 0) > 0 then
    local message = "the earlier rows are in %s, so the output cannot become %s; for only the new rows, use `append`"
    self.file:refuse("usage", message:format(old, new))
  end
  record.state = nil
end

function Session:verify()
  for key, record in pairs(self.saved.records) do
    local stage = self.stages[record.stage]
    local verify = record.is_class and stages.keeper_of(stage).verify
    if verify then
      verify(stage, record)
    end
    if (record.journal_size or 0) > math.max(core.file_size(self:journal_of(key)), 0) then
      self.file:refuse("data", ("the checkpoint is damaged: %s is cut short or gone"):format(self:journal_of(key)))
    end
  end
  self.outputs:verify()
end

---Leaves in the checkpoint's folder only the journals of these records, as long as they say.
---@param records table<string, weir.private.Record>
function Session:cut_journals(records)
  local kept = {}
  for key, record in pairs(records) do
    kept[key], self.synced[key] = (record.journal_size or 0) > 0 or nil, record.journal_size
    disk.cut(self:journal_of(key), record.journal_size or 0)
  end
  self.file:clear_folder(kept)
end

---The last steps of a run that has succeeded.
---@param saved weir.private.Saved
function Session:complete(saved)
  self.outputs:commit(saved.renames)
  self:cut_journals(saved.records)
  if not saved.keeps then
    return self.file:remove()
  end
  saved.renames, saved.result = nil, nil
  self.file:write(saved)
end

---@return boolean is_over An earlier run had succeeded, and only its last steps were left.
function Session:begin()
  local own, saved, path = signature.of(self.stages), self.file:read(), self.stages[#self.stages].path
  self.is_resumed = saved ~= nil
  self.saved = saved or { signature = own, records = {}, outputs = {}, keeps = self.keeps, path = path }
  self.outputs = Outputs.new(self.file, self.saved.outputs)
  if not saved then
    self.file:clear_folder()
    return false
  end
  local is_kept = saved.has_succeeded and saved.keeps
  local difference = signature.compare(saved.signature, own, is_kept or false)
    or saved.keeps ~= self.keeps and not is_kept and "`keep` has changed"
  if difference then
    self.file:refuse("usage", difference .. "; " .. disk.ADVICE)
  elseif saved.renames then
    self:complete(saved)
  end
  if saved.has_succeeded and not is_kept then
    return true
  elseif is_kept then
    self:reopen_inputs()
    self:rename_output()
  end
  self:verify()
  self.outputs:rewind()
  self:cut_journals(saved.records)
  saved.signature, saved.keeps, saved.path, saved.has_succeeded = own, self.keeps, path, nil
  return false
end

-- The run

---Gives each part of a stream its record, before the core opens it.
---@param parts table[]
---@param owner? weir.private.Node The stage that it is an input of.
function Session:adopt(parts, owner)
  local records, prefix = self.saved.records, ""
  if owner then
    owner.inputs_opened = (owner.inputs_opened or 0) + 1
    prefix = ("%s.%d."):format(owner.key, owner.inputs_opened)
  end
  for number, part in ipairs(parts) do
    local key, is_class = prefix .. number, part.class ~= core.stages.chain
    records[key] = records[key] or { stage = self.numbers[part.tally.of], is_class = is_class }
    part.key, part.record, part.session, part.saves_at_end = key, records[key], self, self.keeps and not owner or nil
    part.journal, part.tally.failed = self:journal_of(key), part.tally.failed + (part.record.reported or 0)
    local restore = is_class and stages.keeper_of(part).restore
    if restore then
      restore(part, part.record)
    end
    self.nodes[key] = is_class and part or nil
  end
  self.saved.sink = not owner and tostring(#parts) or self.saved.sink
end

function Session:sync_journals()
  for key, record in pairs(self.saved.records) do
    if (record.journal_size or 0) > (self.synced[key] or 0) then
      disk.sync(self:journal_of(key))
      disk.sync(self.file.folder)
      self.synced[key] = record.journal_size
    end
  end
end

function Session:save()
  self.is_hurried = false
  for _, node in pairs(self.nodes) do
    local is_torn = stages.keeper_of(node).is_torn
    if is_torn and is_torn(node) then
      return
    end
  end
  for _, node in pairs(self.nodes) do
    local save = stages.keeper_of(node).save
    if save then
      save(node, node.record)
    end
  end
  self:sync_journals()
  self.outputs:save()
  self.file:write(self.saved)
end

---To be called before the run's first pull. It works for at least as long as its last save took.
---@param running weir.private.Run
function Session:watch(running)
  self:save()
  running:save_with(function()
    local start = core.now()
    scheduler.shield(self.save, self)
    return self.is_hurried and 0 or math.max(self.every, core.now() - start)
  end, self.is_hurried and 0 or self.every)
end

---Any sink but a writer can simply start again, should the run be killed from here on.
function Session:conclude()
  local sink = self.nodes[self.saved.sink]
  if sink.commit_now then
    sink.commit_now(sink)
  end
  if not (self.keeps or sink.written) then
    return self.file:remove()
  end
  local saved = self.keeps and self.file:last() or { signature = self.saved.signature, records = {}, outputs = {} }
  self.outputs:conclude(saved)
  saved.keeps, saved.has_succeeded, saved.result = self.keeps, true, sink.written
  self.file:write(saved)
  self:complete(saved)
end

---A first run that fails before any item leaves nothing behind, so its script can simply be corrected.
function Session:give_up()
  for _, node in pairs(self.nodes) do
    if self.is_resumed or node.tally.output > 0 or node.tally.failed > 0 or node.class == core.stages.follower then
      return
    end
  end
  self.outputs:discard()
  self.file:remove()
end

---Runs a stream that has a checkpoint and ends in its sink, and returns the sink's result.
---@param stream weir.Stream
---@return any
function Session.run(stream)
  local checkpoint = find_checkpoint(stream)
  local self = setmetatable({ every = checkpoint.every, keeps = checkpoint.keep or false }, Session)
  stream = plain(stream)
  self.stages, self.numbers, self.nodes, self.synced = stages.list(stream, self.keeps, {}), {}, {}, {}
  for number, stage in ipairs(self.stages) do
    self.numbers[stage] = number
  end
  local file <close> = File.open(checkpoint.detail --[[@as string]])
  self.file = file
  if self:begin() then
    return self.saved.result
  elseif self.is_resumed and config.log.debug then
    pcall(config.log.debug, ("resuming from %s"):format(errors.line(file.path)))
  end
  local has_succeeded, result = pcall(run.to_end, stream, self)
  if not has_succeeded then
    self:give_up()
    error(result, 0)
  end
  scheduler.shield(self.conclude, self)
  return result
end

return Session
