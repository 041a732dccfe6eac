-- HTTP. The other modules here, and libcurl, are loaded by the first request or URL.

---@class weir
local weir = require "weir.api"

---@class weir.UrlOptions
---@field headers? table<string, string|number|string[]> For a URL. They do not follow a redirect to another host.
---@field timeout? number For a URL: how long to wait without progress, 30,000 ms unless set.
---@field ca_file? string For a URL: a PEM file of the certificates to trust, in place of the system's.

---@class weir.HttpOptions: weir.UrlOptions
---@field method? string "GET" unless set, or "POST" if there is a body.
---@field query? table<string, any> Is added to the URL. A list repeats its name, and a null is left out.
---@field body? string|weir.Stream A stream gives strings, which are sent as they come.
---@field json? any A value to send as JSON, in place of `body`.
---@field max_body? integer The longest answer, once it is unpacked: 64 MiB unless set.
---@field check? boolean `false` returns an answer of any status.

---Makes a request, and waits for the whole answer. A status of 400 or more raises `http`, with the
---answer's `status`, `headers` and `body`. It follows redirects, checks certificates and reuses connections.
---@param url string
---@param options? weir.HttpOptions
---@return weir.Response
function weir.http(url, options)
  return require("weir.http.response").fetch(url, options)
end
