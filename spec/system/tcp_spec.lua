local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local HOST, raises = "127.0.0.1", support.raises

local function free_port()
  local socket = uv.new_tcp()
  assert(socket:bind(HOST, 0))
  local port = socket:getsockname().port
  socket:close()
  uv.run("nowait")
  return port
end

local function connect(port)
  return weir.retry({ attempts = 200, delay = 2, max_delay = 20 }, function() return weir.connect(HOST, port) end)
end

--- Both ends of a connection.
local function pair()
  local port = free_port()
  local accepted = weir.spawn(function() return weir.listen(HOST, port):first() end)
  return connect(port), accepted:await()
end

describe("TCP", function()
  it("serves several clients at once", function()
    local port, replies = free_port(), {}
    weir.run(function()
      weir.spawn(function()
        weir.listen(HOST, port):take(3):map_concurrent(function(accepted)
          local client <close> = accepted
          return weir.jsonl(client:bytes()):take(2):map(function(n) return n * 2 end):write_lines(client)
        end):drain()
      end)
      for n = 1, 3 do
        weir.spawn(function()
          local server <close> = connect(port)
          weir.of(n, n + 10):write_jsonl(server)
          replies[n] = server:bytes():text()
        end)
      end
    end)
    assert.same({ "2\n22\n", "4\n24\n", "6\n26\n" }, replies)
    assert.equal("ECONNREFUSED", raises("io", weir.connect, HOST, port).errno)
  end)

  it("delivers all that was sent before a close, although input is unread or still coming", function()
    for _, is_chatty in ipairs { false, true } do
      weir.run(function()
        local sender, receiver <close> = pair()
        receiver:send("unread")
        weir.spawn(function()
          sender:send(("x"):rep(2000000))
          sender:close()
        end)
        assert.equal(2000000, receiver:bytes():sum(function(bytes)
          weir.sleep(2)
          pcall(receiver.send, receiver, is_chatty and "more" or "")
          return #bytes
        end))
      end)
    end
  end)

  it("queues the clients that come while the consumer is busy, and loses none", function()
    local port = free_port()
    local listener <close> = weir.listen(HOST, port):open()
    local first = weir.spawn(listener.await, listener)
    connect(port):close()
    first:await():close()
    for n = 1, 100 do
      local client <close> = weir.connect(HOST, port)
      client:send(tostring(n))
    end
    local numbers = listener:rest():take(100):map(function(accepted)
      local client <close> = accepted
      return tonumber(client:bytes():text())
    end)
    assert.same(weir.range(100):collect(), numbers:sort_by():collect())
  end)

  it("holds senders back, and does not mix their bytes", function()
    local near, far = pair()
    local first = weir.spawn(near.send, near, ("a"):rep(20000000))
    weir.spawn(function()
      local _ <close> = near
      near:send("b")
    end)
    weir.sleep(30)
    assert.equal("running", first:status())
    assert.equal(20000001, far:bytes():text():find("b", 1, true))
    far:close()
  end)

  it("raises, and lives, when the other end is gone", function()
    local near, far = pair()
    far:close()
    raises("io", function() weir.range(math.huge):write_lines(near) end)
    raises("io", near.send, near, "x")
    near:close()
    raises("usage", near.send, near, "x")
  end)

  it("ends a waiting reader on close", function()
    local near, far = pair()
    local reader = weir.spawn(function() return near:bytes():count() end)
    weir.sleep(5)
    near:close()
    assert.equal(0, reader:await())
    far:close()
  end)

  it("takes any free port, and says which once clients can connect", function()
    local greeter
    local server = weir.listen(HOST, 0, {
      on_listen = function(port)
        greeter = weir.spawn(function()
          local client <close> = weir.connect(HOST, port)
          client:send("hello")
        end)
      end,
    })
    local accepted <close> = server:first()
    assert.equal("hello", accepted:bytes():text())
    greeter:await()
    raises("usage", weir.listen, HOST, 0)
  end)

  it("names a port that is taken", function()
    local server = weir.listen(HOST, free_port())
    assert.equal("EADDRINUSE", raises("io", server.drain, weir.merge(server, server)).errno)
  end)
end)
