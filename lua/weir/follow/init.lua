-- Files that are read as they grow, by a name or a glob: which of them there are, and whose turn it is.

local Followed = require "weir.follow.file"
local appending = require "weir.files.appending"
local config = require "weir.config"
local core = require "weir.core"
local ducts = require "weir.system.duct"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local packing = require "weir.files.packing"
local quiet = require "weir.stream.quiet"
local source = require "weir.files.source"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

local follow = {}

-- Network file systems report no changes.
local MS_BETWEEN_LOOKS, USUAL_GRACE = 1000, 5000

---A packed file that a glob matches is one that rotation has put away.
---@param node weir.private.Node
---@return string[]
local function names_now(node)
  if not node.is_glob then
    return { node.detail }
  end
  local plain, is_matched, names = {}, pcall(core.glob, node.detail)
  for _, name in ipairs(is_matched and names or {}) do
    plain[#plain + 1] = not packing.of(name) and name or nil
  end
  return plain
end

---Opens the files that are new under those names. That is done at once, so that none is missed if it is rotated away
---before its turn. It neither waits nor raises.
---@param node weir.private.Node
---@return string? message Why the last of them could not be opened.
local function look(node)
  local known, message, failures = {}, nil, {}
  for _, file in ipairs(node.files) do
    known[file.identity], file.is_named, file.may_have_more = file, false, true
  end
  for _, name in ipairs(names_now(node)) do
    local status = loop.get().fs_stat(name)
    local file = status and known[Followed.identity_of(status)]
    if not file then
      file, message = Followed.open(node, name)
      node.files[#node.files + 1], node.unchecked[#node.unchecked + 1] = file, file and name
      failures[name] = message and not (message:find("^ENOENT") or message:find("^EINVAL")) and message or nil
    end
    if file then
      known[file.identity], file.is_named, file.may_have_more = file, true, true
      file:note_size(status and status.size or file.size)
    end
  end
  node.failures = failures
  return message
end

---@param node weir.private.Node
---@param path string
local function watch_folder_of(node, path)
  local folder = path:match("^.*/") or "."
  if not node.watched[folder] then
    node.watched[folder], node.handles[#node.handles + 1] = true, loop.get().new_fs_event()
    node.handles[#node.handles]:start(folder, {}, node.on_change)
  end
end

---What is left to do for the files that `look` has opened. One that it cannot open is reported once, and tried again.
---@param node weir.private.Node
local function check_new_files(node)
  for _, name in ipairs(node.unchecked) do
    appending.follow(node, name)
    watch_folder_of(node, name)
    watch_folder_of(node, core.real_path(name))
  end
  for name, message in pairs(node.failures) do
    if not node.reported[name] then
      config.log_error(select(2, pcall(ducts.expect, "follow " .. name, nil, message)))
    end
  end
  node.unchecked, node.reported = {}, node.failures
end

---@param node weir.private.Node
local function start(node)
  local uv, is_resumed = loop.get(), node.record and node.record.files
  node.files, node.unchecked, node.reported, node.watched, node.readers = {}, {}, {}, {}, wait.line()
  node.handles = { uv.new_timer(), uv.new_timer() }
  node.is_glob = node.detail:find("[*?[]") and not uv.fs_stat(node.detail)
  if not node.is_glob then
    appending.follow(node, node.detail)
  end
  if is_resumed then
    require("weir.follow.places").restore(node)
  end
  local message = look(node)
  ducts.expect("follow " .. node.detail, node.is_glob or node.files[1], message)
  for _, file in ipairs(node.follow == "end" and not is_resumed and node.files or {}) do
    file:go_to_end()
  end
  node.on_change = loop.protect(function(_, _, events)
    if not (node.is_glob and events and not events.rename) then
      look(node)
    end
    node.readers:serve()
  end)
  node.handles[1]:start(MS_BETWEEN_LOOKS, MS_BETWEEN_LOOKS, node.on_change)
  watch_folder_of(node, node.detail)
  node.is_started, node.is_unsaved = true, true
end

---A writer goes on in the old file until it has opened the new one, which shows by its first byte.
---@param node weir.private.Node
---@param number integer Of a file that has lost its name.
---@return boolean
local function has_moved_on(node, number)
  local has_successor = false
  for i = number + 1, #node.files do
    if node.files[i].name == node.files[number].name then
      if node.files[i]:status().size > 0 then
        return true
      end
      has_successor = true
    end
  end
  return node.is_glob and not has_successor or false
end

---@param node weir.private.Node
---@param number integer
---@return string|false|nil piece As csrc/stream/files/follower.c takes it; empty if there is none.
local function next_piece(node, number)
  local file = node.files[number]
  local is_left = not file.is_named and has_moved_on(node, number)
  local bytes = file:read()
  file.may_have_more = bytes ~= "" and (not file.is_named or file.head ~= nil or file.offset < file.size or not bytes)
  file.leaves_at = is_left and (bytes == "" and file.leaves_at or core.now() + (node.grace or USUAL_GRACE)) or nil
  if bytes ~= "" or not is_left then
    return bytes
  elseif file.cut then
    file.offset = -1
    bytes = not file:settle_cut() and ""
    file.offset, file.owes_header, file.may_have_more = 0, false, true
    return bytes
  end
  bytes = file:pad()
  return (bytes ~= "" or core.now() < file.leaves_at) and bytes or nil
end

---The older files come first, each as far as it went at the last look.
---@param node weir.private.Node
---@return weir.private.Followed?
---@return string|false|nil
local function next_of_any(node)
  for number, file in ipairs(node.files) do
    while file.may_have_more and not file.is_over do
      local piece = next_piece(node, number)
      if piece ~= "" then
        return file, piece
      end
    end
  end
end

---@param node weir.private.Node
local function forget_finished(node)
  for number = #node.files, 1, -1 do
    local file = node.files[number]
    if file.is_over then
      node.newest_gone = math.max(node.newest_gone or 0, Followed.changed_at(file:status()))
      table.remove(node.files, number):close()
    end
  end
end

---Waits for a change, or until a window, a save or the end of a file's grace is due.
---@param node weir.private.Node
local function wait_for_change(node)
  local now = core.now()
  local due = math.min(quiet.deadline(node, now) or math.huge, node.is_unsaved and node.session
    and now + node.session.every or math.huge)
  for _, file in ipairs(node.files) do
    due = math.min(due, file.leaves_at or due)
  end
  if due < now + MS_BETWEEN_LOOKS then
    loop.get().update_time()
    node.handles[2]:start(math.ceil(math.max(due - now, 1)), 0, node.on_change)
  end
  node.readers:wait("more of " .. node.detail)
  node.handles[2]:stop()
  node.is_unsaved = quiet.tell(node, core.now()) or node.is_unsaved
end

---@param node weir.private.Node
---@return weir.private.Followed?
---@return string|false|nil
local function next_bytes(node)
  if not node.files then
    return start(node)
  end
  forget_finished(node)
  check_new_files(node)
  local file, piece = next_of_any(node)
  if not file then
    look(node)
    check_new_files(node)
    file, piece = next_of_any(node)
  end
  if not file then
    return wait_for_change(node)
  end
  node.is_unsaved = true
  return file, piece
end

---@param node weir.private.Node
local function close(node)
  for _, handle in ipairs(node.handles or {}) do
    loop.close(handle)
  end
  for _, file in ipairs(node.files or {}) do
    file:close()
  end
  node.is_started = false
  loop.finish_closing()
end

---@type weir.private.Keeper
local keeper = {
  save = function(node, record)
    return require("weir.follow.places").save(node, record)
  end,
}

---The stream of a format's items in files that are followed.
---@param path any Is checked here.
---@param stage table A reader's; see source.new.
---@return weir.Stream
function follow.new(path, stage)
  local name = stage.name
  if type(path) ~= "string" or path == "-" or packing.of(path) then
    errors.usage(name, "the path must be the name of one plain file, or a glob of such, to be followed")
  elseif stage.infer or (stage.skip_last or 0) > 0 then
    errors.usage(name, "a file that is followed has no last row and no sample to infer from; give `types`")
  end
  source.check_glob(name, source.check_path(name, "the path", path))
  source.attach_urls(stage, {})
  stage.class, stage.detail, stage.paths, stage.keeper = core.stages.follower, path, { path }, keeper
  stage.next, stage.close, stage.find_uneven, stage.calls_lua = next_bytes, close, nil, true
  stage.may_hold_nul = (stage.encoding or ""):upper():find("^U.*[246]") ~= nil
  return streams.source(stage)
end

return follow
