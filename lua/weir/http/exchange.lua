-- A request on its way and its answer: sending, following redirects, and reading the body as it comes.
local client = require "weir.http.client"
local core = require "weir.core"
local errors = require "weir.errors"
local features = require "weir.features"
local http = require "weir.http_core"
local packing = require "weir.files.packing"
local requests = require "weir.http.request"
local run = require "weir.stream.run"
local streams = require "weir.stream.class"

---It is to-be-closed.
---@class weir.private.Exchange
---@field request weir.private.Request The last, after any redirects.
---@field transfer any
---@field id integer
---@field status integer
---@field reason string
---@field headers table<string, string>
local Exchange = {}
Exchange.__index = Exchange

local exchanges = {}

local MOST_REDIRECTS, LONGEST_ASIDE = 20, 1 << 20
local IS_REDIRECT = { [301] = true, [302] = true, [303] = true, [307] = true, [308] = true }

function Exchange:close()
  if self.transfer then
    self.transfer:close()
    self.transfer = nil
  end
end

Exchange.__close = Exchange.close

---@param code weir.ErrorCode
---@param message string
---@param fields? table
function Exchange:raise(code, message, fields)
  local err = errors.new(code, message, fields)
  err.stage, err.file = self.request.caller, self.request.name
  error(err)
end

---Calls `f` for one result. A failure of its exchange is returned; any other error, such as a
---cancellation, is raised.
---@param f function
---@param ... any
---@return any result
---@return weir.Error? failure
function exchanges.try(f, ...)
  local returned, result = pcall(f, ...)
  if returned then
    return result
  end
  return nil, errors.is(result) and result.file and result or error(result, 0)
end

function Exchange:wait()
  if not client.wait(self.id, self.request.timeout) then
    self:raise("timeout", ("the request made no progress for %.14g ms"):format(self.request.timeout))
  end
end

---Whether the transfer has ended. Raises if it has failed.
---@return boolean
function Exchange:is_done()
  local code, message, number = self.transfer:failure()
  if code and number ~= 0 then
    local name, text = client.describe_errno(number)
    self:raise(code, message .. ": " .. text, { errno = name })
  elseif code then
    self:raise(code, message)
  end
  return self.transfer:state() == "done"
end

---The next bytes of the body as it was sent; nil after the last.
---@return string?
function Exchange:read()
  while true do
    local bytes = self.transfer:take()
    if bytes or self:is_done() then
      return bytes
    end
    self:wait()
  end
end

---The rest of the body as it was sent; nil if it is longer than `most`.
---@param most integer
---@return string?
function Exchange:read_all(most)
  local pieces, length = {}, 0
  for piece in self.read, self do
    pieces[#pieces + 1], length = piece, length + #piece
    if length > most then
      return nil
    end
  end
  return table.concat(pieces)
end

local PACKINGS = { gzip = "gzip", ["x-gzip"] = "gzip", zstd = "zstd", deflate = "deflate" }

---How the body is packed. Servers also put "identity", "none" or a character set in that header.
---@return string? name
---@return lightuserdata? codec
function Exchange:packing()
  local given = (self.headers["content-encoding"] or ""):lower()
  local name = PACKINGS[given]
  if name and features.lack_of(name) or given == "br" or given == "compress" or given:find(",") then
    self:raise("data", ("the answer is packed as %q, which this weir cannot unpack"):format(given))
  end
  return name, packing.codec(self.request.caller, name)
end

---The rest of the body, unpacked; nil if it is longer than `most`.
---@param most integer
---@return string?
function Exchange:read_unpacked(most)
  local body = self:read_all(most)
  local codec = body and body ~= "" and select(2, self:packing())
  if not codec then
    return body
  end
  local is_unpacked, result = pcall(core.unpack, codec, body, most)
  if not is_unpacked and errors.is(result) then
    self:raise(result.code, result.message)
  end
  return not is_unpacked and error(result, 0) or result
end

---A date is taken by the server's own clock, where it gives that.
---@param headers table<string, string>
---@return number? ms
local function retry_after(headers)
  local given = headers["retry-after"] or ""
  if given:find("^%d+%.?%d*$") then
    return #given > 12 and tonumber(given .. "e3") or tonumber(given) * 1000
  end
  local time, now = http.parse_date(given), http.parse_date(headers.date or "") or os and os.time and os.time()
  return time and now and math.max(time - now, 0) * 1000
end

---The status says more than a fault in the body would.
---@param self weir.private.Exchange
---@return string
local function read_aside(self)
  return exchanges.try(self.read_unpacked, self, self.request.max_body or LONGEST_ASIDE) or ""
end

---Raises the `http` error for this answer.
---@param why? string
function Exchange:refuse(why)
  local answer = ("%d %s"):format(self.status, self.reason):match("^(.-) *$")
  local fields = { status = self.status, headers = self.headers, body = read_aside(self) }
  fields.retry_after = retry_after(self.headers)
  self:raise("http", ("the server answered %s%s"):format(answer, why and ", " .. why or ""), fields)
end

---@param text string
---@return string
local function trim(text)
  return text:match("^.*[^ \t]", text:find("[^ \t]") or 1) or ""
end

---A reason is free text, which may quote the request, so only one of a few plain words is kept.
---@param self weir.private.Exchange
---@param head string
local function take_head(self, head)
  local status, reason, rest = head:match("^%S+ +(%d+) *([^\r\n]*)()")
  local values, last = {}, {}
  for line in head:gmatch("[^\r\n]+", rest) do
    local name, value = line:match("^([^%s:]+):(.*)")
    if name then
      last = values[name:lower()] or {}
      values[name:lower()], last[#last + 1] = last, trim(value)
    elseif last[1] and line:find("^[ \t]") then
      last[#last] = last[#last] .. " " .. trim(line)
    end
  end
  self.status, self.headers = tonumber(status) --[[@as integer]], {}
  self.reason = #reason <= 40 and reason:match("^[A-Za-z '-]*$") or ""
  for name, list in pairs(values) do
    self.headers[name] = table.concat(list, name == "set-cookie" and "\n" or ", ")
  end
end

---Whether the server has answered so that no more of the request can matter.
---@param self weir.private.Exchange
---@return boolean
local function is_over(self)
  local state, head = self.transfer:state(), self.transfer:head()
  return state == "done" or state == "full" or head ~= nil and not head:find("^%S+ +2")
end

---A failure leaves the body unfinished, so the server cannot take it for a whole one.
---@param self weir.private.Exchange
---@return boolean is_whole
local function send_stream(self)
  local pieces <close> = run.open(self.request.body --[[@as weir.Stream]])
  local promised, length = requests.promised_length(self.request), 0
  local piece = pieces:next()
  while piece ~= nil do
    if type(piece) ~= "string" then
      errors.usage("http", "the body must be a stream of strings, but an item is a %s", type(piece))
    end
    length = length + #piece
    -- The bytes that fulfil a promise go only when it is known that no more follow.
    local following = promised and length >= promised and pieces:next() or nil
    while following == "" do
      following = pieces:next()
    end
    if promised and (length > promised or following ~= nil) then
      errors.usage("http", "the body is longer than its Content-Length of %d", promised)
    end
    self.transfer:give(piece)
    client.step()
    while self.transfer:state() == "sending" and not is_over(self) do
      self:wait()
    end
    if length ~= promised and is_over(self) then
      return false
    end
    piece = pieces:next()
  end
  if promised and length < promised then
    errors.usage("http", "the body is shorter than its Content-Length of %d", promised)
  end
  self.transfer:give(nil)
  return true
end

---Sends the request, and waits for the head of its answer.
---@param self weir.private.Exchange
local function ask(self)
  local for_core = requests.for_core(self.request)
  self.transfer = client.start(for_core)
  self.id = for_core.id
  local is_sent = not streams.is(self.request.body) or send_stream(self)
  while not self.transfer:head() do
    if self:is_done() then
      self:raise("io", "the answer was cut short")
    end
    self:wait()
  end
  take_head(self, self.transfer:head())
  if not is_sent and self.status < 300 and self.transfer:state() ~= "full" then
    self:raise("io", ("the server answered %d before it had taken the whole body"):format(self.status))
  end
end

---A redirect's body is read, so that its connection can be used again.
---@param self weir.private.Exchange
local function follow(self)
  for count = 1, math.maxinteger do
    ask(self)
    if not (IS_REDIRECT[self.status] and self.headers.location) then
      return
    end
    local following = requests.redirected(self.request, self.status, self.headers.location)
    if not following then
      return self:refuse("with a redirect to what is no http or https URL")
    elseif count > MOST_REDIRECTS then
      return self:refuse(("after %d other redirects"):format(MOST_REDIRECTS))
    elseif streams.is(following.body) then
      return self:refuse("but a body that is a stream cannot be sent again")
    elseif not streams.is(self.request.body) then
      read_aside(self)
    end
    self:close()
    self.request = following
  end
end

---Makes a request. The caller reads the body, and closes the exchange.
---@param request weir.private.Request
---@return weir.private.Exchange
function exchanges.open(request)
  local exchange = setmetatable({ request = request }, Exchange)
  local is_open, err = pcall(follow, exchange)
  if not is_open then
    exchange:close()
    error(err, 0)
  end
  return exchange
end

return exchanges
