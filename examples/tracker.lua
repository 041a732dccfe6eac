-- An issue tracker whose whole state is a flow: lua5.4 tracker.lua FILE
-- It prints the port that it listens on. Each request is a line of JSON, and so is each answer:
--
--   {"do":"open","title":"Fix it","owner":"ada"}   answers with the new id
--   {"do":"vote","id":1}
--   {"do":"assign","id":1,"owner":"bob"}
--   {"do":"close","id":1}
--   {"do":"link","id":1,"needs":2}                 1 is blocked while 2, or anything that 2 needs, is open
--   {"do":"why","id":1,"needs":3}                  answers with the links by which 3 blocks 1
--   {"do":"watch","owner":"ada"}                   sends that user's page, and then each change to it

local weir = require "weir"

local PAGE_SIZE = 10

local flow <close> = weir.flow { path = assert(arg[1], "usage: tracker.lua FILE") }
local issues = flow:inlet { name = "issues", key = "id" }
local links = flow:inlet { name = "links", key = { "id", "needs" } }

local open = issues:filter(function(issue) return issue.is_open end):without("is_open")

local blocks = links:iterate(function(known)
  return known:join(links, {
    on = "needs",
    right_on = "id",
    combine = function(first, last) return { id = first.id, needs = last.needs } end,
  })
end):join(open, { on = "needs", right_on = "id", how = "semi" })

local listed = open
  :join(blocks:group_by("id", { blockers = weir.count() }), { on = "id", how = "left" })
  :map(function(issue)
    issue.blockers = weir.coalesce(issue.blockers, 0)
    return issue
  end)

local order = { "blockers", weir.desc("votes"), "id" }
local pages = listed:bottom(PAGE_SIZE, { per = "owner", by = order }):view { by = "owner", order = order }
local blocked, all = blocks:view(), issues:view()

local function field(request, name, kind)
  local value = request[name]
  return (math.type(value) or type(value)) == kind and value or error(("%s must be of type %s"):format(name, kind), 0)
end

local function edit(request, change)
  issues:update(field(request, "id", "integer"), function(issue)
    change(issue or error("there is no such issue", 0))
    return issue
  end)
end

local commands = {}

function commands.open(request)
  local id, title, owner = all:count() + 1, field(request, "title", "string"), field(request, "owner", "string")
  issues:insert { id = id, title = title, owner = owner, votes = 0, is_open = true }
  return id
end

function commands.vote(request)
  edit(request, function(issue) issue.votes = issue.votes + 1 end)
end

function commands.assign(request)
  edit(request, function(issue) issue.owner = field(request, "owner", "string") end)
end

function commands.close(request)
  edit(request, function(issue) issue.is_open = false end)
end

function commands.link(request)
  links:upsert { id = field(request, "id", "integer"), needs = field(request, "needs", "integer") }
end

function commands.why(request)
  return weir.from(blocked:why { id = request.id, needs = request.needs } or error("it does not block that", 0))
    :filter_map(function(witness) return witness.inlet == links and witness.row or nil end)
    :collect()
end

local function serve(accepted)
  local client <close> = accepted
  local function send(message)
    client:send(weir.to_json(message) .. "\n")
  end
  local watchers = {}
  local function watch(request)
    local changes = pages:changes(field(request, "owner", "string"))
    watchers[#watchers + 1] = weir.spawn(changes.each, changes, function(batch) send { changes = batch } end)
  end
  weir.lines(client:bytes()):each(function(line)
    local done, result = pcall(function()
      local request = assert(weir.from_json(line))
      local command = request["do"] == "watch" and watch or commands[request["do"]] or error("unknown request", 0)
      return command(request)
    end)
    send(done and { ok = result or true } or { error = result.message or result })
  end)
  for _, watcher in ipairs(watchers) do
    watcher:cancel()
  end
  return true
end

io.stdout:setvbuf("line")
weir.listen("127.0.0.1", 0, { on_listen = print })
  :map_concurrent(serve, { limit = 1000, ordered = false })
  :on_error(function(err) io.stderr:write(tostring(err), "\n") end)
  :drain()
