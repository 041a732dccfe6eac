local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

--- A server that is killed with the variable.
local function start(path)
  local process = assert(io.popen("echo $$; exec lua5.4 examples/tracker.lua 2>/dev/null " .. support.quote(path)))
  local server = { pid = process:read("n"), port = assert(process:read("n")) }
  return setmetatable(server, {
    __close = function()
      uv.kill(server.pid, "sigkill")
      process:close()
    end,
  })
end

local function connect(server)
  local connection = weir.connect("127.0.0.1", server.port)
  local answers, page, client = weir.jsonl(connection:bytes()):open(), {}, {}

  --- Takes one message, and applies it if it is a change of the page.
  local function receive()
    local message = assert(answers:await())
    for _, change in ipairs(message.changes or {}) do
      if change.delta < 0 then
        table.remove(page, change.index)
      else
        table.insert(page, change.index, ("%s/%d/%d"):format(change.row.title, change.row.votes, change.row.blockers))
      end
    end
    return message
  end

  function client.ask(command, request)
    request["do"] = command
    connection:send(weir.to_json(request) .. "\n")
    local message = receive()
    while message.changes do
      message = receive()
    end
    return message.ok or message.error
  end

  function client.expect_page(expected)
    pcall(weir.timeout, 10000, function()
      while table.concat(page, " ") ~= expected do
        receive()
      end
    end)
    assert.equal(expected, table.concat(page, " "))
  end

  return setmetatable(client, {
    __close = function()
      answers:close()
      connection:close()
    end,
  })
end

describe("the example tracker", function()
  it("keeps each user's page, finds what is blocked, and comes back whole after a kill", function()
    local folder <close> = support.folder()
    do
      local server <close> = start(folder:file("issues.db"))
      local ada <close> = connect(server)
      local bob <close> = connect(server)
      ada.ask("watch", { owner = "ada" })
      bob.ask("watch", { owner = "bob" })
      for id, title in ipairs { "ship", "test", "build", "rest" } do
        assert.equal(id, bob.ask("open", { title = title, owner = title == "build" and "bob" or "ada" }))
      end
      ada.expect_page("ship/0/0 test/0/0 rest/0/0")
      bob.ask("link", { id = 1, needs = 2 })
      bob.ask("link", { id = 2, needs = 3 })
      ada.expect_page("rest/0/0 test/0/1 ship/0/2")
      ada.ask("close", { id = 2 })
      ada.ask("assign", { id = 4, owner = "bob" })
      weir.range(8):each(function()
        local voter <close> = connect(server)
        weir.range(5):each(function() voter.ask("vote", { id = 4 }) end)
      end, { limit = 8 })
      bob.expect_page("rest/40/0 build/0/0")
      ada.expect_page("ship/0/1")
      support.mentions(ada.ask("vote", { id = 9 }), "no such issue")
      support.mentions(ada.ask("open", { title = 5 }), "title must be")
      assert.equal("unknown request", ada.ask("dance", {}))
    end
    local server <close> = start(folder:file("issues.db"))
    local bob <close> = connect(server)
    bob.ask("watch", { owner = "bob" })
    bob.expect_page("rest/40/0 build/0/0")
    assert.same({ { id = 1, needs = 2 }, { id = 2, needs = 3 } }, bob.ask("why", { id = 1, needs = 3 }))
    for id = 5, 13 do
      assert.equal(id, bob.ask("open", { title = "n" .. id, owner = "bob" }))
    end
    bob.ask("close", { id = 4 })
    bob.ask("link", { id = 3, needs = 1 })
    bob.expect_page("n5/0/0 n6/0/0 n7/0/0 n8/0/0 n9/0/0 n10/0/0 n11/0/0 n12/0/0 n13/0/0 build/0/2")
  end)
end)
