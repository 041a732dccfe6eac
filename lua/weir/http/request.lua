-- A request as a value: made from a URL and options, and changed by a redirect.
-- No message here quotes a header's value, a query or a body.
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local features = require "weir.features"
local streams = require "weir.stream.class"
local urls = require "weir.url"
local weir = require "weir.api"

---@class weir.private.Address
---@field url string Without the user and the password.
---@field origin string The scheme, the host and the port.
---@field user? string
---@field password? string

---@class weir.private.Request
---@field caller string
---@field name string For errors.
---@field address weir.private.Address
---@field method string
---@field headers table<string, string[]> By lower-case name: its spelling, and then its values.
---@field body? string|weir.Stream
---@field timeout number
---@field ca_file? string
---@field max_body? integer Without it, the answer comes at its reader's pace.

local requests = {}

local USUAL_TIMEOUT, TOKEN = 30000, "^[0-9A-Za-z!#$%%&'*+.^_`|~-]+$"

---@param byte string
---@return string
local function escape(byte)
  return ("%%%02X"):format(byte:byte())
end

---As a browser takes it: spaces and letters beyond ASCII are escaped, except in the host.
---@param url string
---@return string
local function spell(url)
  local start = url:match("^%a+://[^/?#]*") or ""
  return start .. url:sub(#start + 1):gsub("[ \128-\255]", escape)
end

---@param url string
---@param reference? string From that URL.
---@return weir.private.Address?
local function parse(url, reference)
  local address = not (url .. (reference or "")):find("[\0-\31\127]")
    and require("weir.http_core").parse_url(spell(url), reference and spell(reference))
  if not (address and urls.is(address.url)) then
    return nil
  end
  address.origin = ("%s://%s:%s"):format(address.scheme, address.host:lower(), address.port)
  return address
end

---@param caller string
---@param name string
---@param value any
---@return table
local function check_table(caller, name, value)
  return type(value) == "table" and value or errors.usage(caller, "%s must be a table, not a %s", name, type(value))
end

---The texts of a value, or of each in a list.
---@param caller string
---@param what string
---@param value any
---@return string[]
local function texts_of(caller, what, value)
  local texts = {}
  for _, one in ipairs(core.is_sequence(value) and value or { value }) do
    if type(one) == "string" then
      texts[#texts + 1] = one
    elseif type(one) == "boolean" or type(one) == "number" and one - one == 0 then
      texts[#texts + 1] = weir.to_json(math.type(one) == "float" and math.tointeger(one) or one)
    elseif one ~= core.null then
      errors.usage(caller, "%s must be text, a finite number, a boolean or a list of those", what)
    end
  end
  return texts
end

---@type weir.private.Check
local function check_headers(caller, option, given)
  local headers = {}
  for name, value in pairs(check_table(caller, option, given)) do
    if type(name) ~= "string" or not name:find(TOKEN) then
      errors.usage(caller, 'a header\'s name must be one word, as in { ["X-Api-Key"] = key }')
    elseif headers[name:lower()] then
      errors.usage(caller, "the header %s is given twice", name:lower())
    end
    local texts = texts_of(caller, "the header " .. name, value)
    if table.concat(texts):find("[\0-\8\10-\31\127]") then
      errors.usage(caller, "the header %s holds a line break or another control character", name)
    end
    headers[name:lower()] = { name, table.unpack(texts) }
  end
  return headers
end

---Its result is the query's text, in the order of the names.
---@type weir.private.Check
local function check_query(caller, option, given)
  local names, fields = {}, {}
  for name in pairs(check_table(caller, option, given)) do
    names[#names + 1] = type(name) == "string" and name or errors.usage(caller, "the keys of query must be names")
  end
  table.sort(names)
  for _, name in ipairs(names) do
    for _, text in ipairs(texts_of(caller, "each value of query", given[name])) do
      fields[#fields + 1] = name:gsub("[^0-9A-Za-z._~-]", escape) .. "=" .. text:gsub("[^0-9A-Za-z._~-]", escape)
    end
  end
  return table.concat(fields, "&")
end

local url_checks = {
  headers = check_headers,
  timeout = check.period,
  ca_file = check.that("the name of a file", function(value)
    return type(value) == "string" and value:find("^[^\0]+$")
  end),
}

local http_checks = {
  method = check.that('a word such as "PUT"', function(value)
    return type(value) == "string" and value:find(TOKEN)
  end),
  query = check_query,
  body = check.that("a string or a stream of them (for a table, use `json`)", function(value)
    return type(value) == "string" or streams.is(value)
  end),
  json = function(caller, _, value)
    return errors.call_as(caller, core.to_json, value)
  end,
  max_body = check.count,
  check = check.boolean,
}

---@param caller string
---@param options any
---@return table
function requests.check_url_options(caller, options)
  return check.options(caller, options, url_checks)
end

---@param options any
---@return table
function requests.check_http_options(options)
  local given = check.options("http", options ~= nil and check_table("http", "the options", options) or nil,
    url_checks, http_checks)
  given.method = given.method and given.method:upper()
  if given.body and given.json then
    errors.usage("http", "give `body` or `json`, not both")
  elseif given.method == "HEAD" and (given.body or given.json) then
    errors.usage("http", "a HEAD request cannot have a body")
  end
  return given
end

---@param url string
---@param query? string
---@return string
local function with_query(url, query)
  if not query or query == "" then
    return url
  end
  url = url:match("^[^#]*")
  return url .. (not url:find("?", 1, true) and "?" or url:find("[?&]$") and "" or "&") .. query
end

---@generic T: table
---@param original T
---@return T
local function copy_of(original)
  local copy = {}
  for key, value in pairs(original) do
    copy[key] = value
  end
  return copy
end

---@param caller string
---@param url any
---@param given table Options that have been checked.
---@return weir.private.Request
function requests.new(caller, url, given)
  features.check(caller, "http")
  if not urls.is(url) then
    errors.usage(caller, "the URL must be a string that starts with http:// or https://")
  end
  local request = { caller = caller, name = urls.shown(url), body = given.body or given.json }
  request.address = parse(with_query(url, given.query))
    or errors.usage(caller, "%s is not a valid URL", check.describe(url))
  request.method = given.method or request.body and "POST" or "GET"
  request.headers, request.timeout = copy_of(given.headers or {}), given.timeout or USUAL_TIMEOUT
  request.ca_file = given.ca_file
  request.headers["content-type"] = request.headers["content-type"]
    or given.json and { "Content-Type", "application/json" }
  return request
end

---A copy with these headers in place of any of their names.
---@param request weir.private.Request
---@param headers table<string, string>
---@return weir.private.Request
function requests.with_headers(request, headers)
  request = copy_of(request)
  request.headers = copy_of(request.headers)
  for name, value in pairs(headers) do
    request.headers[name:lower()] = { name, value }
  end
  return request
end

-- Any other header may be a credential.
local IS_HARMLESS = {}
for name in ("accept accept-encoding accept-language content-encoding content-type if-range range user-agent")
  :gmatch("%S+") do
  IS_HARMLESS[name] = true
end

---The request that a redirect asks for; nil unless it is to http or https.
---@param request weir.private.Request
---@param status integer
---@param location string
---@return weir.private.Request?
function requests.redirected(request, status, location)
  local from, to = request.address, parse(request.address.url, location)
  if not to then
    return nil
  end
  local drops_body = status == 303 and request.method ~= "HEAD" or status < 303 and request.method == "POST"
  local is_same_origin, following = to.origin == from.origin, requests.with_headers(request, {})
  following.address = to
  if is_same_origin and not to.user then
    to.user, to.password = from.user, from.password
  end
  if drops_body then
    following.method, following.body = "GET", nil
  end
  for name in pairs(following.headers) do
    if not (is_same_origin or IS_HARMLESS[name]) or drops_body and name:find("^content%-") then
      following.headers[name] = nil
    end
  end
  return following
end

---@param request weir.private.Request
---@return string[]
local function header_lines(request)
  local headers, lines = copy_of(request.headers), {}
  local packings = request.max_body and (weir.features.zstd and "gzip, zstd" or "gzip") or "identity"
  headers["content-length"], headers["transfer-encoding"] = nil, nil
  headers["user-agent"] = headers["user-agent"] or { "User-Agent", "weir/" .. weir.version }
  headers["accept-encoding"] = headers["accept-encoding"] or { "Accept-Encoding", packings }
  headers["content-type"] = headers["content-type"] or { "Content-Type" }
  headers.expect = headers.expect or { "Expect" }
  -- To libcurl, "Name:" takes away a header of its own, and "Name;" is an empty one.
  for _, header in pairs(headers) do
    lines[#lines + 1] = not header[2] and header[1] .. ":" or nil
    for i = 2, #header do
      lines[#lines + 1] = header[1] .. (header[i]:find("[^ \t]") and ": " .. header[i] or ";")
    end
  end
  return lines
end

---The length that the caller has promised for a body that is a stream.
---@param request weir.private.Request
---@return integer?
function requests.promised_length(request)
  local header = request.headers["content-length"]
  return header and header[2] and math.tointeger(tonumber(header[2]:match("^%d+$") or ""))
end

local EXPECTS_BODY, PACED_HOLD = { POST = true, PUT = true, PATCH = true }, 256 << 10

---As `start` in csrc/optional/http/state.h takes it, but for the id.
---@param request weir.private.Request
---@return table
function requests.for_core(request)
  local address, body = request.address, request.body or EXPECTS_BODY[request.method] and "" or nil
  local whole = type(body) == "string" and body or nil
  return {
    url = address.url,
    user = address.user,
    password = address.password,
    method = request.method,
    lines = header_lines(request),
    ca_file = request.ca_file,
    hold = request.max_body and math.min(request.max_body, math.maxinteger - 1) + 1 or PACED_HOLD,
    is_paced = not request.max_body or body and not whole,
    has_body = body ~= nil,
    whole = whole,
    length = whole and #whole or requests.promised_length(request),
  }
end

return requests
