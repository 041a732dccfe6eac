local servers = require "spec.http.servers"
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local raises, mentions = support.raises, support.mentions

describe("weir.http", function()
  local server, other, nginx

  setup(function()
    server, other, nginx = servers.scripted(), servers.scripted(), servers.nginx()
  end)

  teardown(function()
    server.stop()
    other.stop()
    nginx.stop()
  end)

  local function echo(options)
    return weir.http(server.url .. "/echo", options):json()
  end

  local function raw(text, options, hang)
    options = options or {}
    options.query = { text = text, hang = hang }
    return weir.http(server.url .. "/raw", options)
  end

  local function uploads()
    return weir.http(server.url .. "/notes"):json().uploads
  end

  describe("sends", function()
    it("a GET, and gives the status, the headers and the body", function()
      local response = weir.http(server.url .. "/echo")
      assert.same({ 200, "application/json" }, { response.status, response.headers["content-type"] })
      assert.same({ "GET", "/echo", "" }, { response:json().method, response:json().target, response:json().body })
      assert.equal("weir/" .. weir.version, response:json().headers["user-agent"])
    end)

    it("a query in name order, escaped, after the URL's own", function()
      local query = { q = "a b&c=é", id = { 1, 2.0 }, on = false, none = weir.null, x = 0.1 + 0.2 }
      assert.equal("/echo?a=%C3%A9%201&id=1&id=2&on=false&q=a%20b%26c%3D%C3%A9&x=0.30000000000000004",
        weir.http(server.url .. "/echo?a=é 1#part", { query = query }):json().target)
    end)

    it("headers that are numbers, lists or empty, in place of its own", function()
      local headers = echo { headers = { ["X-N"] = 3, ["X-L"] = { "a", "b" }, ["X-E"] = "", ["user-AGENT"] = "me" } }
        .headers
      assert.same({ "3", "a|b", "", "me" }, { headers["x-n"], headers["x-l"], headers["x-e"], headers["user-agent"] })
    end)

    it("a body of any bytes, or JSON, with any method", function()
      local seen = echo { body = "a\0b" }
      assert.same({ "POST", "a\0b" }, { seen.method, seen.body, seen.headers["content-type"] })
      seen = echo { method = "patch", json = { a = { 1, weir.null } } }
      assert.same({ "PATCH", '{"a":[1,null]}', "application/json" },
        { seen.method, seen.body, seen.headers["content-type"] })
      assert.equal("false", echo { json = false }.body)
      assert.equal("0", echo { method = "PUT" }.headers["content-length"])
      assert.equal("DELETE", echo { method = "DELETE" }.method)
      local response = weir.http(server.url .. "/echo", { method = "HEAD" })
      assert.same({ "", true }, { response.body, tonumber(response.headers["content-length"]) > 0 })
    end)

    it("a URL's user and password as basic authentication", function()
      local url = server.url:gsub("//", "//ann:p%%40ss@") .. "/echo"
      assert.equal("Basic YW5uOnBAc3M=", weir.http(url):json().headers.authorization)
    end)

    it("large bodies, whole or as a stream, with or without TLS", function()
      local text = weir.range(1, 300000):map(tostring):collect()
      text = table.concat(text, "\n")
      for i, case in ipairs {
        { nginx.url, text }, { nginx.secure_url, text }, { nginx.url, support.chunks(text, 1000) },
        { nginx.secure_url, support.chunks(text, 700001) }, { nginx.url, support.chunks(text, 5000), #text },
      } do
        local url, headers = case[1] .. "/upload/" .. i, { ["Content-Length"] = case[3] }
        weir.http(url, { method = "PUT", body = case[2], headers = headers, ca_file = nginx.ca_file })
        assert.is_true(text == weir.http(url, { ca_file = nginx.ca_file }).body)
      end
      assert.equal("", echo { body = weir.of() }.body)
      assert.equal("ab", echo { body = weir.of("", "a", "", "b"):tap(function() weir.sleep(1) end) }.body)
    end)

    it("a string again if its connection was stale, but no rest of a stream", function()
      echo()
      assert.equal("abc", weir.http(server.url .. "/stale?string", { body = "abc" }):json().body)
      raises("io", weir.http, server.url .. "/stale?stream", { body = weir.of("a", "bc") })
    end)

    it("no whole body if its stream fails, or breaks its promise", function()
      local before = uploads()
      local failing = weir.of("a", "b"):map(function(x) return x == "a" and x or error("boo") end)
      mentions(raises("callback", echo, { body = failing }), "boo")
      mentions(raises("usage", echo, { body = weir.of("a", 1) }), "an item is a number")
      local headers = { ["Content-Length"] = 2 }
      mentions(raises("usage", echo, { body = weir.of("a"), headers = headers }), "shorter")
      mentions(raises("usage", echo, { body = weir.of("ab", "", "c"), headers = headers }), "longer")
      assert.equal(before, uploads())
    end)

    it("no more of a stream once the server has answered", function()
      local numbers, seen = support.counted()
      local endless = numbers:map(function() return ("x"):rep(10000) end)
      local function post(status)
        local text = ("HTTP/1.1 %d\r\nContent-Length: 0\r\n\r\n"):format(status)
        weir.http(server.url .. "/raw", { body = endless, query = { unread = 1, text = text } })
      end
      assert.equal(413, raises("http", post, 413).status)
      raises("io", post, 200)
      assert.equal(2, seen.closed)
    end)

    it("nothing for wrong usage, and quotes no secret", function()
      for expected, options in pairs {
        ["X-A holds a line break"] = { headers = { ["X-A"] = "secret\r\nX-B: 1" } },
        ["X-C holds a line break"] = { headers = { ["X-C"] = { "a", "secret\n" } } },
        ["name must be one word"] = { headers = { ["A: secret\r\nB"] = "1" } },
        ["must be one word"] = { headers = { "Authorization: secret" } },
        ["headers must be a table"] = { headers = "Authorization: secret" },
        ["given twice"] = { headers = { a = "secret", A = "secret" } },
        ["query must be a table"] = { query = "key=secret" },
        ["a finite number"] = { query = { a = 0 / 0 } },
        ["method must be"] = { method = "GET / HTTP/1.1\r\n" },
        ["not both"] = { body = "secret", json = 1 },
        ["use `json`"] = { body = {} },
        ["cannot have a body"] = { method = "head", body = "" },
        ['did you mean "headers"'] = { header = {} },
        ["options must be a table"] = "secret",
      } do
        local err = raises("usage", echo, options)
        mentions(err, expected)
        assert.is_nil(tostring(err):find("secret"))
      end
      local port = server.url:match("%d+$")
      for _, url in ipairs {
        5, "file:///secret", "127.0.0.1/?secret", "http://", server.url .. "/\r\n?secret", server.url .. "/\0?secret",
        "http://ann:secret/more@127.0.0.1:" .. port,
      } do
        assert.is_nil(tostring(raises("usage", weir.http, url)):find("secret"))
      end
    end)
  end)

  describe("takes", function()
    it("repeated and folded headers, after interim answers and without trailers", function()
      local response = raw("HTTP/1.1 103 Early Hints\r\nLink: x\r\n\r\nHTTP/1.1 200 OK\r\nA:  1 \r\na: 2\r\n"
        .. "Set-Cookie: a=1, b\r\nSet-Cookie: c=2\r\nB: x\r\n y\r\nC:\r\nTransfer-Encoding: chunked\r\n\r\n"
        .. "2\r\nok\r\n0\r\nLate: 1\r\n\r\n")
      assert.same({ a = "1, 2", ["set-cookie"] = "a=1, b\nc=2", b = "x y", c = "", ["transfer-encoding"] = "chunked" },
        response.headers)
      assert.equal("ok", response.body)
    end)

    it("a status of 400 and up for an error, unless told not to", function()
      local err = raises("http", weir.http, server.url .. "/missing")
      assert.equal(server.url .. "/missing: the server answered 404 Not Found", tostring(err))
      assert.same({ 404, "25", '{"error":"no such thing"}' }, { err.status, err.headers["content-length"], err.body })
      assert.equal("no such thing", weir.http(server.url .. "/missing", { check = false }):json().error)
      assert.equal(500, raises("http", raw, "HTTP/1.1 500\r\nContent-Length: 9\r\n\r\ncut").status)
      assert.equal(304, raw("HTTP/1.1 304 Not Modified\r\nContent-Encoding: gzip\r\n\r\n").status)
    end)

    it("a body that is not JSON for bad data", function()
      local response = raw("HTTP/1.1 200 OK\r\n\r\n<html>")
      mentions(raises("data", response.json, response), server.url .. "/raw:1: ")
    end)

    it("packed answers, which count as unpacked", function()
      local text = ("weir "):rep(100000)
      nginx.folder:file("long.txt", text)
      local response = weir.http(nginx.url .. "/gzip/long.txt", { max_body = #text })
      assert.same({ "gzip", true }, { response.headers["content-encoding"], response.body == text })
      for _, path in ipairs { "/gzip/long.txt", "/long.txt" } do
        mentions(raises("limit", weir.http, nginx.url .. path, { max_body = #text - 1 }), "max_body")
      end
      raises("limit", weir.http, server.url .. "/endless", { max_body = 1 << 20 })
      weir.of("a"):write_lines(server.folder:file("a.zst"))
      server.folder:file("a.zlib", "\x78\x9c\x4b\x04\x00\x00\x62\x00\x62")
      assert.equal("a\n", weir.http(server.url .. "/a.zst?encoding=zstd").body)
      assert.equal("a", weir.http(server.url .. "/a.zlib?encoding=deflate").body)
      mentions(raises("data", weir.http, server.url .. "/a.zst?encoding=br"), '"br"')
    end)

    it("no answer that is cut short or is not HTTP", function()
      for _, text in ipairs {
        "", "hello\r\n", "HTTP/1.1 200 OK\r\nA: 1\r\n", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nabc",
        "HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n3\r\nabc\r\n",
      } do
        raises("io", raw, text)
      end
      weir.range(1, 1000):map(tostring):write_lines(server.folder:file("n.gz"))
      mentions(raises("data", weir.http, server.url .. "/n.gz?encoding=gzip&framing=close&cut=500"), "cut off")
    end)

    it("a refused connection for an io error", function()
      local err = raises("io", weir.http, "http://127.0.0.1:" .. servers.free_ports(1))
      assert.equal("ECONNREFUSED", err.errno)
    end)

    it("only a certificate that is trusted, and for that host", function()
      local url = nginx.secure_url .. "/connection"
      assert.equal(200, weir.http(url, { ca_file = nginx.ca_file }).status)
      mentions(raises("io", weir.http, url), "certificate")
      mentions(raises("io", weir.http, url:gsub("127.0.0.1", "localhost"), { ca_file = nginx.ca_file }), "localhost")
      mentions(raises("io", weir.http, url, { ca_file = nginx.folder:file("absent.pem") }), "absent.pem")
    end)
  end)

  describe("follows", function()
    local function redirect(status, to, options, url)
      options.query = { status = status, to = to }
      return weir.http((url or server.url) .. "/redirect", options):json()
    end

    it("redirects as browsers do", function()
      for status, expected in pairs { [301] = "GET", [302] = "GET", [303] = "GET", [307] = "POST1", [308] = "POST1" } do
        local seen = redirect(status, "echo?a=b c", { json = 1 })
        assert.same({ expected, "/echo?a=b%20c" }, { seen.method .. seen.body, seen.target })
        assert.equal(status > 303 and "application/json" or nil, seen.headers["content-type"])
      end
      assert.equal("PUT", redirect(301, "/echo", { method = "PUT", body = "a" }).method)
      assert.equal("GET", redirect(303, "/echo", { body = weir.of("a") }).method)
      mentions(raises("http", redirect, 307, "/echo", { body = weir.of("a") }), "cannot be sent again")
    end)

    it("with credentials only to the same scheme, host and port", function()
      local headers = { Cookie = "a=1", ["X-Api-Key"] = "k", Accept = "text/csv" }
      local function arrived(to)
        local seen = redirect(302, to .. "/echo", { headers = headers }, (server.url:gsub("//", "//a:b@"))).headers
        return { seen.accept, seen.cookie, seen["x-api-key"], seen.authorization }
      end
      assert.same({ "text/csv", "a=1", "k", "Basic YTpi" }, arrived(""))
      assert.same({ "text/csv", "a=1", "k", "Basic YTpi" }, arrived(server.url))
      assert.same({ "text/csv" }, arrived(other.url))
      assert.same({ "text/csv" }, arrived(other.url:match("//.*")))
      assert.same({ "text/csv" }, arrived((server.url:gsub("127.0.0.1", "localhost"))))
      assert.same({ "text/csv" }, arrived(other.url .. "/redirect?to=" .. server.url))
      local options = { headers = { Authorization = "k" }, ca_file = nginx.ca_file }
      assert.equal("k", weir.http(nginx.secure_url .. "/moved/authorization", options).body)
      assert.equal("", weir.http(nginx.secure_url .. "/insecure", options).body)
    end)

    it("no other scheme, and no circle", function()
      for _, to in ipairs { "file://" .. server.folder:file("own.json", "1"), (other.url:gsub("http", "ftp")) } do
        mentions(raises("http", redirect, 302, to, {}), "no http or https URL")
      end
      mentions(raises("http", weir.http, server.url .. "/redirect"), "20 other redirects")
    end)
  end)

  describe("waits", function()
    it("for as long as there is progress", function()
      local drip = { query = { count = 12, pause = 40 }, timeout = 400 }
      assert.equal(("x"):rep(12), weir.http(server.url .. "/drip", drip).body)
      for _, text in ipairs { "", "HTTP/1.1 200 OK\r\nContent-Length: 5\r\n\r\nab" } do
        mentions(raises("timeout", raw, text, { timeout = 20 }, 1), "no progress for 20 ms")
      end
    end)

    it("as a task does, and can be cancelled", function()
      raises("timeout", weir.timeout, 10, raw, "", nil, 1)
      weir.run(function()
        local stuck = weir.spawn(raw, "", nil, 1)
        assert.equal("GET", echo().method)
        stuck:cancel()
        raises("cancelled", stuck.await, stuck)
      end)
    end)

    it("as long as Retry-After says, wherever there is a retry policy", function()
      local count = 0
      local function failure(after)
        count = count + 1
        return raises("http", weir.http, server.url .. "/busy", { query = { times = 1, after = after, n = count } })
      end
      local ways = {
        weir.retry,
        function(policy, f) return weir.of(1):map_concurrent(f, { retry = policy }):first() end,
        function(policy, f) return weir.of(1):map(f):retry(policy):first() end,
        function(policy, f) return weir.pool { retry = policy }:submit(f):await() end,
      }
      for after, expected in pairs {
        ["7"] = 7000, ["Sun, 06 Nov 1994 08:49:49 GMT"] = 12000, ["Sun, 06 Nov 1994 08:00:00 GMT"] = 100,
        soon = 100, ["30"] = 30000, ["31"] = false, [("9"):rep(30)] = false, ["9223372036854775807"] = false,
      } do
        local err = failure(after)
        for _, way in ipairs(ways) do
          local times = {}
          local _, outcome = pcall(support.virtually, function()
            return way({ jitter = expected ~= 100 and 1 or 0 }, function()
              times[#times + 1] = weir.now()
              return times[2] and "done" or error(err)
            end)
          end)
          assert.equal(expected and "done" or err, outcome)
          assert.same({ 0, expected or nil }, times)
        end
      end
      assert.equal("3", weir.retry({ delay = 0 }, function()
        return weir.http(server.url .. "/busy?times=2&after=0").body
      end))
    end)
  end)

  describe("with 100 requests at once", function()
    local function connections(url, waves)
      local seen, count = {}, 0
      for _ = 1, waves do
        weir.range(1, 100):each(function()
          local body = weir.http(url .. "/connection", { ca_file = nginx.ca_file }).body
          count, seen[body] = count + (seen[body] and 0 or 1), true
        end, { limit = 100 })
      end
      return count, next(seen)
    end

    local function descriptors()
      local listing, count = assert(uv.fs_scandir("/proc/self/fd")), 0
      while uv.fs_scandir_next(listing) do
        count = count + 1
      end
      return count
    end

    it("shares one connection by HTTP/2, and reuses those of HTTP/1.1", function()
      local count, first = connections(nginx.secure_url, 2)
      assert.same({ 1, "HTTP/2.0" }, { count, first:match("%S+") })
      assert.is_true(connections(nginx.url, 4) <= 100)
    end)

    it("leaves nothing open when they are cancelled", function()
      local before = descriptors()
      raises("timeout", weir.timeout, 100, function()
        weir.range(1, 100):each(function() raw("", nil, 1) end, { limit = 100 })
      end)
      assert.is_true(descriptors() <= before)
    end)
  end)

  it("shows no password, token or query in an error or a log", function()
    local said = {}
    local pool = weir.pool { retry = { attempts = 2, delay = 0 }, log = { debug = function(line)
      said[#said + 1] = line
    end } }
    for _, url in ipairs {
      server.url .. "/missing?", server.url .. "/redirect?", server.url .. "/redirect?to=/missing%3Fsecret&",
      server.url .. "/raw?hang=1&", server.url .. "/raw?text=HTTP/1.1 400 no key=secret%0D%0A%0D%0Asecret&",
      nginx.secure_url .. "/?", "http://127.0.0.1:" .. servers.free_ports(1) .. "?",
    } do
      local options = { headers = { Authorization = "secret" }, query = { more = "secret" }, timeout = 30 }
      local task = pool:submit(weir.http, url:gsub("//", "//secret:secret@", 1) .. "key=secret#secret", options)
      local err = select(2, pcall(task.await, task))
      said[#said + 1] = tostring(err) .. err.message .. err.file
    end
    assert.equal(14, #said)
    assert.is_nil(table.concat(said):find("secret"))
  end)

  it("goes through a proxy that the environment names", function()
    local script = support.lua_command(("print(weir.http(%q, { check = false }).status)"):format(other.url .. "/echo"))
    assert.equal("200\n", support.shell(script))
    assert.equal("404\n", support.shell(("http_proxy=%s %s"):format(nginx.url, script)))
  end)

  it("loads nothing before it is used, and lets a program end with requests under way", function()
    local script = [[
      assert(not package.loaded["weir.http_core"] and not package.loaded["weir.http.request"])
      weir.spawn(weir.http, %q)
      print(weir.lines(%q):open():await():len(), weir.http(%q).status)]]
    script = script:format(server.url .. "/raw?hang=1", server.url .. "/endless", server.url .. "/echo")
    assert.same({ "1023\t200\n", 0 }, { support.shell(support.lua_command(script)) })
  end)
end)
