-- A small HTTP server for the specs and the manual, with answers that misbehave on request.
-- Its arguments are a folder to serve, and a file to write its port to. Each route is described below.

local weir = require "weir"

local root, port_file = ...
local routes, visits, notes = {}, {}, {}

local function decode(text)
  return (text:gsub("%%(%x%x)", function(hex) return string.char(tonumber(hex, 16)) end))
end

local function head(status, headers)
  local lines = { ("HTTP/1.1 %s"):format(status) }
  for name, value in pairs(headers) do
    lines[#lines + 1] = name .. ": " .. value
  end
  return table.concat(lines, "\r\n") .. "\r\n\r\n"
end

--- Returns true, which keeps the connection open.
local function answer(request, status, body, headers)
  headers = headers or {}
  headers["Content-Length"] = #body
  request.connection:send(head(status, headers) .. (request.method == "HEAD" and "" or body))
  return true
end

--- The request as JSON, after `delay` ms.
function routes.echo(request)
  weir.sleep(tonumber(request.query.delay) or 0)
  return answer(request, "200 OK", weir.to_json {
    method = request.method, target = request.target, headers = request.headers, body = request.body,
  }, { ["Content-Type"] = "application/json" })
end

--- Sends `text` as it is; and closes, unless it is to `hang`.
function routes.raw(request)
  request.connection:send(request.query.text or "")
  return request.query.hang
end

--- Closes at the first visit, as a server does whose idle connection has just timed out.
function routes.stale(request)
  return request.visit > 1 and routes.echo(request)
end

--- Sends a byte every `pause` ms.
function routes.drip(request)
  request.connection:send(head("200 OK", { ["Content-Length"] = request.query.count }))
  for _ = 1, tonumber(request.query.count) do
    weir.sleep(tonumber(request.query.pause))
    request.connection:send("x")
  end
  return true
end

--- Redirects with `status` to `to`, or else to itself.
function routes.redirect(request)
  return answer(request, request.query.status or 302, "moved", { Location = request.query.to or request.target })
end

--- Fails the first `times` visits with `Retry-After: after`.
function routes.busy(request)
  if request.visit > tonumber(request.query.times) then
    return answer(request, "200 OK", tostring(request.visit))
  end
  return answer(request, "429 Too Many Requests", "later", {
    ["Retry-After"] = request.query.after, Date = "Sun, 06 Nov 1994 08:49:37 GMT",
  })
end

--- Lines without end. The note `endless` has the bytes sent.
function routes.endless(request)
  local block = ("x"):rep(1023):rep(64, "\n") .. "\n"
  request.connection:send(head("200 OK", {}))
  for sent = 0, math.maxinteger, #block do
    notes.endless = sent
    request.connection:send(block)
    weir.sleep(0)
  end
end

--- What other routes have noted. `uploads` counts the whole bodies that came.
function routes.notes(request)
  return answer(request, "200 OK", weir.to_json(notes))
end

--- Three pages of users. The second fails at first.
function routes.users(request)
  local page = math.tointeger(tonumber(request.query.page)) or 1
  if page == 2 and request.visit == 1 then
    return answer(request, "503 Service Unavailable", "", { ["Retry-After"] = 0 })
  end
  local names = ({ { "Ann", "Bo" }, { "Cy", "Di" }, { "Ed" } })[page]
  local users = weir.array()
  for i, name in ipairs(names) do
    users[i] = { id = 2 * page - 2 + i, name = name }
  end
  local body = weir.to_json { users = users, next = page < 3 and page + 1 or nil }
  return answer(request, "200 OK", body, { ["Content-Type"] = "application/json" })
end

--- Forty orders on four pages, of which two are bad and one comes again. Three pages fail at first, each in its way.
function routes.orders(request)
  local page = math.tointeger(tonumber(request.query.cursor)) or 1
  if request.visit == 1 and page > 1 then
    local status = ({ [2] = "429 Too Many Requests", [3] = "502 Bad Gateway" })[page]
    if status then
      return answer(request, status, "", { ["Retry-After"] = 0 })
    end
    request.connection:send(head("200 OK", { ["Content-Length"] = 9 }) .. "{")
    return false
  end
  local orders = {}
  for n = 10 * page - 9, 10 * page do
    orders[#orders + 1] = {
      id = n == 40 and 1 or n ~= 17 and n or nil,
      placed = ("2026-12-25T08:%02d:00+01:00"):format(n),
      total = n == 23 and "free" or n .. ".50",
      customer = { name = "c" .. n, vip = n % 15 == 0 or nil },
    }
  end
  return answer(request, "200 OK", weir.to_json { orders = orders, next = page < 4 and page + 1 or weir.null })
end

local VALIDATORS = {
  strong = { ETag = '"1"' },
  weak = { ETag = 'W/"1"' },
  none = {},
  old = { ["Last-Modified"] = "Sun, 06 Nov 1994 08:49:37 GMT", Date = "Mon, 07 Nov 1994 08:49:37 GMT" },
  fresh = { ["Last-Modified"] = "Sun, 06 Nov 1994 08:49:37 GMT", Date = "Sun, 06 Nov 1994 08:49:37 GMT" },
}

--- Any other path is a file, with ranges. The query may say:
---   cut        each answer ends after so many bytes
---   framing    "chunked", or "close" for no length at all
---   validator  a key of VALIDATORS
---   encoding   its Content-Encoding
---   later      from the second visit on: "changed", "whole", "shifted", "empty" or "gone"
local function serve_file(request)
  local query, headers = request.query, {}
  local later = request.visit > (tonumber(query.from) or 1) and query.later
  local file <close> = later ~= "gone" and not request.path:find("..", 1, true) and io.open(root .. request.path, "rb")
  if not file then
    return answer(request, "404 Not Found", '{"error":"no such thing"}')
  end
  for name, value in pairs(VALIDATORS[query.validator or "strong"]) do
    headers[name] = later == "changed" and value:gsub("1", "2") or value
  end
  local body, status = file:read("a"), "200 OK"
  local first, last = (later ~= "whole" and request.headers.range or ""):match("^bytes=(%d+)-(%d*)$")
  if first then
    first, last = tonumber(first) - (later == "shifted" and 1 or 0), math.min(tonumber(last) or #body, #body - 1)
    headers["Content-Range"] = ("bytes %d-%d/%d"):format(first, last, #body)
    body, status = body:sub(first + 1, last + 1), "206 Partial Content"
  end
  local sent = later == "empty" and "" or body:sub(1, tonumber(query.cut))
  local is_whole = #sent == #body
  headers["Content-Encoding"], headers["Content-Length"] = query.encoding, not query.framing and #body or nil
  if query.framing == "chunked" then
    headers["Transfer-Encoding"] = "chunked"
    sent = ("%x\r\n%s\r\n%s"):format(#sent, sent, is_whole and "0\r\n\r\n" or "")
  end
  request.connection:send(head(status, headers) .. sent)
  return is_whole and query.framing ~= "close"
end

local function read_line(input)
  local line = ""
  repeat
    line = line .. (input:await() or error("closed"))
  until line:find("\r\n", 1, true)
  local own, rest = line:match("^(.-)\r\n(.*)")
  input:leftover(rest)
  return own
end

local function read_bytes(input, count)
  local bytes = table.concat(input:rest():take_bytes(count):collect())
  return #bytes == count and bytes or error("closed")
end

local function read_body(input, headers)
  if not headers["transfer-encoding"] then
    return read_bytes(input, tonumber(headers["content-length"]) or 0)
  end
  local chunks = {}
  repeat
    chunks[#chunks + 1] = read_bytes(input, tonumber(read_line(input), 16))
    read_line(input)
  until chunks[#chunks] == ""
  return table.concat(chunks)
end

local function read_request(input)
  local request = { headers = {}, query = {} }
  request.method, request.target = read_line(input):match("^(%S+) (%S+)")
  request.path = decode(request.target:match("^[^?]*"))
  for name, value in request.target:gmatch("[?&]([^=&]*)=([^&]*)") do
    request.query[name] = decode(value)
  end
  for line in function() return read_line(input):match(".+") end do
    local name, value = line:match("^(.-): ?(.*)")
    local before = request.headers[name:lower()]
    request.headers[name:lower()] = before and before .. "|" .. value or value
  end
  visits[request.target] = (visits[request.target] or 0) + 1
  request.visit = visits[request.target]
  if not request.query.unread then
    request.body = read_body(input, request.headers)
    notes.uploads = (notes.uploads or 0) + (request.body ~= "" and 1 or 0)
  end
  return request
end

local function converse(connection)
  local _ <close> = connection
  local input <close> = connection:bytes():open()
  repeat
    local request = read_request(input)
    request.connection = connection
  until not (routes[request.path:sub(2)] or serve_file)(request)
end

weir.run(function()
  weir.listen("127.0.0.1", 0, {
    on_listen = function(port)
      weir.of(tostring(port)):write_lines(port_file)
    end,
  }):each(function(connection)
    weir.spawn(pcall, converse, connection)
  end)
end)
