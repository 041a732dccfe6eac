-- The servers of the specs, each on a loopback port, for as long as its variable or until `stop`.

local support = require "spec.support"
local uv = require "luv"

local servers = {}

--- The shell ends the server when its input ends, so none outlives a spec that crashes.
local function start(command, folder, is_ready)
  local log = folder:file("output.log", "")
  local script = ("%s </dev/null >%s 2>&1 & read -r _; kill $!; wait"):format(command, support.quote(log))
  local shell, server = assert(io.popen(script, "w")), { folder = folder }
  function server.stop()
    shell:write("\n")
    shell:close()
    getmetatable(folder).__close()
  end
  for _ = 1, 3000 do
    if is_ready() then
      return setmetatable(server, { __close = server.stop })
    end
    uv.sleep(10)
  end
  local output = support.read(log)
  server.stop()
  error("the server did not start: " .. output)
end

--- spec/http/server.lua, at `server.url`. It serves the files of `root`, or else of `server.folder`.
function servers.scripted(root)
  local folder = support.folder()
  local port_file = folder:file("port", "")
  local command = ("lua5.4 spec/http/server.lua %s %s"):format(support.quote(root or folder.path),
    support.quote(port_file))
  local server = start(command, folder, function()
    return support.read(port_file):find("\n")
  end)
  server.url = "http://127.0.0.1:" .. support.read(port_file):match("%d+")
  return server
end

--- Ports on which nothing listens.
function servers.free_ports(count)
  local sockets, ports = {}, {}
  for i = 1, count do
    sockets[i] = uv.new_tcp()
    assert(sockets[i]:bind("127.0.0.1", 0))
    ports[i] = sockets[i]:getsockname().port
  end
  for _, socket in ipairs(sockets) do
    socket:close()
  end
  uv.run("nowait")
  return table.unpack(ports)
end

-- One process, which stays the user who started it, and touches nothing outside its folder.
local NGINX = [[
daemon off;
master_process off;
pid nginx.pid;
error_log stderr;
events { worker_connections 512; }
http {
  access_log off;
  client_body_temp_path tmp; proxy_temp_path tmp; fastcgi_temp_path tmp; uwsgi_temp_path tmp; scgi_temp_path tmp;
  log_format sent '$status $body_bytes_sent';
  server {
    listen 127.0.0.1:PLAIN;
    listen 127.0.0.1:SECURE ssl http2;
    ssl_certificate certificate.pem;
    ssl_certificate_key key.pem;
    root .;
    access_log sent.log sent;
    location = /connection { return 200 "$server_protocol $connection"; }
    location = /authorization { return 200 "$http_authorization"; }
    location = /insecure { return 302 http://127.0.0.1:PLAIN/authorization; }
    location ~ ^/moved/(.*) { return 301 /$1; }
    location /whole/ { alias ./; max_ranges 0; }
    location /gzip/ { alias ./; gzip on; gzip_types *; gzip_min_length 1; }
    location /private/ { alias ./; if ($http_x_key != "sesame") { return 403; } }
    location /upload/ { dav_methods PUT; create_full_put_path on; client_max_body_size 0; }
  }
}
]]

--- nginx on the files of `server.folder`, at `server.url`, and with TLS and HTTP/2 at `server.secure_url`.
function servers.nginx()
  local folder = support.folder()
  local plain, secure = servers.free_ports(2)
  local output, status = support.shell("cd " .. support.quote(folder.path) .. [[ && openssl req -x509 -nodes -days 2 \
    -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=weir -addext subjectAltName=IP:127.0.0.1 \
    -keyout key.pem -out certificate.pem]])
  assert(status == 0, output)
  folder:file("nginx.conf", (NGINX:gsub("%u+", { PLAIN = plain, SECURE = secure })))
  local command = ("env -u LD_PRELOAD PATH=\"$PATH:/usr/sbin\" nginx -e stderr -p %s -c nginx.conf")
    :format(support.quote(folder.path))
  local server = start(command, folder, function()
    return uv.fs_stat(folder:file("nginx.pid"))
  end)
  server.url, server.secure_url = "http://127.0.0.1:" .. plain, "https://127.0.0.1:" .. secure
  server.ca_file = folder:file("certificate.pem")
  return server
end

return servers
