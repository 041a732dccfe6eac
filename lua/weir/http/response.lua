-- `weir.http`: a request, and its whole answer.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local exchanges = require "weir.http.exchange"
local requests = require "weir.http.request"

---What `weir.http` returns.
---@class weir.Response
---@field status integer
---@field headers table<string, string> By lower-case name. Repeated ones are joined by ", ", but cookies by "\n".
---@field body string Unpacked, if it came packed.
local Response = {}
local metatable = { __index = Response, __name = "weir.Response" }

local responses = {}

local USUAL_MAX_BODY = 64 << 20

local check_response = check.instance("a response", metatable)

---The URL of each, for errors.
---@type table<weir.Response, string>
local names = setmetatable({}, { __mode = "k" })

---The body as a value, as from `weir.from_json`.
---@return any
function Response:json()
  local text = check_response("json", "self", self).body
  local is_read, result = pcall(errors.call_as, "json", core.from_json, text)
  if not is_read then
    result.file = errors.is(result, "data") and names[self] or nil
    error(result)
  end
  return result
end

---@param url any
---@param options any
---@return weir.Response
function responses.fetch(url, options)
  local given = requests.check_http_options(options)
  local request = requests.new("http", url, given)
  request.max_body = given.max_body or USUAL_MAX_BODY
  local exchange <close> = exchanges.open(request)
  if exchange.status >= 400 and given.check ~= false then
    exchange:refuse()
  end
  local body = exchange:read_unpacked(request.max_body)
  if not body then
    local message = "the answer is longer than %d bytes; raise `max_body`, or give the URL to a reader"
    exchange:raise("limit", message:format(request.max_body))
  end
  local response = setmetatable({ status = exchange.status, headers = exchange.headers, body = body }, metatable)
  names[response] = request.name
  return response
end

return responses
