-- TCP connections, made and accepted.
local check = require "weir.check"
local core = require "weir.core"
local ducts = require "weir.system.duct"
local errors = require "weir.errors"
local loop = require "weir.task.loop"
local scheduler = require "weir.task.scheduler"
local streams = require "weir.stream.class"
local wait = require "weir.task.wait"

---@class weir
local weir = require "weir.api"

local MOST_QUEUED = 1024

---One end of a TCP connection. It is to-be-closed, and its holder closes it.
---@class weir.Connection
local Connection = {}
local metatable = { __index = Connection, __name = "weir.Connection" }

---@class weir.private.ConnectionState
---@field duct weir.private.Duct
---@field peer string
---@field senders weir.private.Line
---@field is_sending? boolean
---@field is_closed? boolean

-- A key that no script can name.
local STATE = {}

local check_connection = check.instance("a connection", metatable)

---@param caller string
---@param connection weir.Connection
---@return weir.private.ConnectionState
local function open_state(caller, connection)
  local state = check_connection(caller, "self", connection)[STATE]
  if state.is_closed then
    errors.usage(caller, "the connection is closed")
  end
  return state
end

---What the other end sends, as strings of bytes, until it closes or we do. A run takes only what it
---reads, and leaves the connection open. Holds one string.
---@return weir.Stream
function Connection:bytes()
  local state = open_state("bytes", self)
  return streams.source {
    name = "bytes",
    detail = state.peer,
    class = core.stages.generator,
    next = function()
      local bytes = not state.is_closed and ducts.read(state.duct)
      return not state.is_closed and bytes or nil
    end,
  }
end

---Returns once the system has taken all the bytes. Those of two tasks never mix.
---@param bytes string
function Connection:send(bytes)
  local state = open_state("send", self)
  check.string("send", "the argument", bytes)
  if state.is_sending then
    state.senders:wait("its turn to send")
  end
  state.is_sending = true
  local sent, err = pcall(errors.call_as, "send", ducts.write, state.duct, bytes)
  state.is_sending = state.senders:serve()
  if not sent then
    error(err, 0)
  end
end

local MS_BETWEEN_LOOKS, MS_OF_SILENCE, MS_WITHOUT_PROGRESS = 2, 200, 2000

---Input that comes after the close makes the system reset the connection, and drop what it has yet to
---deliver. So input is taken and dropped until the other end has everything, or does nothing.
---@param duct weir.private.Duct
local function linger(duct)
  local unconfirmed, has_input = duct:discard_input()
  local heard_at, progress_at = wait.now(), wait.now()
  duct:end_output()
  while unconfirmed and (unconfirmed > 0 or has_input) do
    if wait.now() - heard_at > MS_OF_SILENCE or wait.now() - progress_at > MS_WITHOUT_PROGRESS then
      return
    end
    wait.until_time(wait.now() + MS_BETWEEN_LOOKS)
    local before = unconfirmed
    unconfirmed, has_input = duct:discard_input()
    progress_at = unconfirmed and unconfirmed < before and wait.now() or progress_at
    heard_at = has_input and wait.now() or math.max(heard_at, progress_at)
  end
end

---Closes it, and drops any input that was not read. While the other end is taking what was sent, it
---waits for that. It can be repeated.
function Connection:close()
  local state = check_connection("close", "self", self)[STATE]
  if state.is_closed then
    return
  end
  state.is_closed = true
  local _ <close> = setmetatable({}, {
    __close = function()
      ducts.close(state.duct)
    end,
  })
  if not (scheduler.obstacle() or scheduler.cancellation(scheduler.current())) then
    linger(state.duct)
  end
end
metatable.__close = Connection.close

---@param connection weir.Connection
---@return string
function metatable.__tostring(connection)
  local state = connection[STATE]
  return ("weir.Connection (%s, %s)"):format(state.peer, state.is_closed and "closed" or "open")
end

---A socket of luv's, which is closed with the variable.
---@return {handle: any}
local function new_socket()
  return setmetatable({ handle = loop.get().new_tcp() }, {
    __close = function(socket)
      loop.close(socket.handle)
      loop.finish_closing()
    end,
  })
end

---@param handle any
---@return weir.Connection
local function connection_from(handle)
  local peer = handle:getpeername()
  handle:nodelay(true)
  local state = { duct = ducts.copy_of(handle:fileno()), senders = wait.line() }
  state.peer = peer and peer.ip .. ":" .. peer.port or "gone"
  return setmetatable({ [STATE] = state }, metatable)
end

---@param host string
---@return {addr: string}[]
local function addresses_of(host)
  local failure, addresses = weir.suspend(function(resume)
    ducts.expect("find " .. host, loop.get().getaddrinfo(host, nil, { socktype = "stream" }, resume))
  end)
  return ducts.expect("find " .. host, addresses, failure)
end

local check_host = check.that("a name or an address", function(value)
  return type(value) == "string" and value:find("^[^%c]+$")
end)

local check_port = check.that("a whole number from 1 to 65535", function(value)
  return math.type(value) and math.tointeger(value) and value >= 1 and value <= 65535
end)

---@param host string
---@param port integer
---@return weir.Connection
local function connect(host, port)
  local failure
  for _, address in ipairs(addresses_of(host)) do
    local socket <close> = new_socket()
    failure = weir.suspend(function(resume)
      local request, refusal = socket.handle:connect(address.addr, port, resume)
      return not request and resume(refusal) or nil
    end)
    if not failure then
      return connection_from(socket.handle)
    end
  end
  local cause = failure == "ECONNREFUSED" and failure .. ": connection refused" or failure
  return ducts.expect(("connect to %s:%d"):format(host, port), nil, cause)
end

---Connects to a TCP server.
---@param host string
---@param port integer
---@return weir.Connection
function weir.connect(host, port)
  check_host("connect", "the host", host)
  return errors.call_as("connect", connect, host, math.tointeger(check_port("connect", "the port", port)))
end

---libuv takes one connection from the system's queue, and no other until that one is accepted.
---@param node weir.private.Node
---@param action string
local function start_listening(node, action)
  local address = addresses_of(node.host)[1].addr
  node.server, node.takers = loop.get().new_tcp(), wait.line()
  ducts.expect(action, node.server:bind(address, node.port))
  ducts.expect(action, node.server:listen(MOST_QUEUED, function(failure)
    node.has_news, node.failure = true, failure
    node.takers:serve()
  end))
  if node.on_listen then
    node.on_listen(node.server:getsockname().port)
  end
end

---@param node weir.private.Node
---@return weir.Connection
local function accept(node)
  local action = "listen on " .. node.detail
  if not node.server then
    start_listening(node, action)
  end
  while not node.has_news do
    node.takers:wait("a connection")
  end
  node.has_news = false
  ducts.expect(action, not node.failure, node.failure)
  local socket <close> = new_socket()
  ducts.expect(action, node.server:accept(socket.handle))
  return connection_from(socket.handle)
end

---The connections that clients make, while the stream runs. Each is the consumer's to close. While
---the consumer is busy, up to 1,024 wait in the system's queue. One that a stage drops, or still holds
---when the run stops, stays open until it is collected.
---@param host string
---@param port integer With `on_listen`, 0 takes any that is free.
---@param options? {on_listen?: fun(port: integer)} That is called once clients can connect.
---@return weir.Stream
function weir.listen(host, port, options)
  local on_listen = check.options("listen", options, { on_listen = check.callable }).on_listen
  return streams.source {
    name = "listen",
    host = check_host("listen", "the host", host),
    port = on_listen and port == 0 and 0 or math.tointeger(check_port("listen", "the port", port)),
    on_listen = on_listen,
    detail = ("%s:%d"):format(host, port),
    class = core.stages.generator,
    next = accept,
    close = function(node)
      loop.close(node.server)
      loop.finish_closing()
    end,
  }
end
