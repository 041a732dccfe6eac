-- A PostgreSQL cluster of its own, for the specs and the benchmarks. It lives in a temporary folder, listens on a
-- socket there, and goes with the process that started it, however that ends.

local uv = require "luv"

local cluster = {}

local PASSWORD_USER = "guarded"

-- PostgreSQL refuses to run as root. The script ends when its input does.
local SCRIPT = [[
unset LD_PRELOAD
cd "$folder" || exit
bin=$(ls -d /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
[ "$(id -u)" = 0 ] && chown nobody . && as="setpriv --reuid=nobody --regid=nogroup --clear-groups"
trap '' INT TERM HUP
exec >log 2>&1
$as "$bin/initdb" -D data -U weir -E UTF8 --no-locale --no-sync
printf 'local all %s password\nlocal all all trust\n' "$user" >data/pg_hba.conf
if [ -n "$tls_port" ]; then
  $as openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=127.0.0.1 \
    -addext subjectAltName=IP:127.0.0.1 -keyout data/server.key -out data/server.crt
  chmod 600 data/server.key
  echo "hostssl all $user 127.0.0.1/32 scram-sha-256" >>data/pg_hba.conf
  settings="$settings -c ssl=on -c listen_addresses=127.0.0.1"
fi
$as "$bin/postgres" -D data -k "$folder" -p "${tls_port:-5432}" -c listen_addresses= -c fsync=off $settings </dev/null &
read -r _
kill -QUIT "$(head -n 1 data/postmaster.pid)"
wait
rm -rf "$folder"
]]

local function quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

local function read(path)
  local file <close> = io.open(path)
  return file and file:read("a") or ""
end

--- Returns `{ conninfo, folder, password_user }`, which can be closed. `settings` are more arguments of `postgres`.
--- With a `tls_port`, that user can also come by TLS on loopback, and the certificate is data/server.crt.
function cluster.start(settings, tls_port)
  for name in pairs(uv.os_environ()) do
    if name:find("^PG") then -- These could lead libpq to another server.
      uv.os_unsetenv(name)
    end
  end
  local folder = assert(uv.fs_mkdtemp(uv.os_tmpdir() .. "/weir-XXXXXX"))
  local variables = ("folder=%s user=%s settings=%s tls_port=%s\n")
    :format(quote(folder), PASSWORD_USER, quote(settings or ""), tls_port or "")
  local keeper = assert(io.popen(variables .. SCRIPT, "w"))
  local function stop()
    keeper:write("\n")
    keeper:close()
  end
  local deadline = uv.hrtime() + 60e9
  while not read(folder .. "/data/postmaster.pid"):find("\nready") do
    local log = read(folder .. "/log")
    if uv.hrtime() > deadline or log:find("FATAL:") or log:find("error:") or log:find("No such file") then
      stop()
      error("PostgreSQL did not start:\n" .. log)
    end
    uv.sleep(10)
  end
  local conninfo = ("host=%s port=%d user=weir dbname=postgres"):format(quote(folder), tls_port or 5432)
  return setmetatable({ conninfo = conninfo, folder = folder, password_user = PASSWORD_USER }, { __close = stop })
end

local shared

--- The one that all specs use.
function cluster.shared()
  if not shared then
    shared = cluster.start("-c shared_buffers=16MB -c jit=off")
    require("busted").subscribe({ "exit" }, function()
      local _ <close> = shared
      return nil, true
    end, { priority = 1 })
  end
  return shared
end

return cluster
