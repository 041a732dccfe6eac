local cluster = require "spec.postgres.cluster"
local servers = require "spec.http.servers"
local support = require "spec.support"
local weir = require "weir"

describe("PostgreSQL over TLS", function()
  local server, conninfo

  local function administer(sql)
    return weir.postgres(server.conninfo, sql):collect()
  end

  setup(function()
    local port = servers.free_ports(1)
    server = cluster.start("-c shared_buffers=16MB -c jit=off", port)
    administer(("create role %s login password 'sesame'"):format(server.password_user))
    administer("grant all on schema public to public")
    conninfo = ("host=127.0.0.1 port=%d user=%s password=sesame dbname=postgres sslmode=verify-full sslrootcert='%s'")
      :format(port, server.password_user, server.folder .. "/data/server.crt")
  end)

  teardown(function()
    local _ <close> = server
  end)

  it("carries rows of any length both ways", function()
    assert.is_true(weir.postgres(conninfo, "select ssl from pg_stat_ssl where pid = pg_backend_pid()"):first().ssl)
    local rows = weir.range(400):map(function(n) return { n = n, text = ("x"):rep(n * 7919 % 40000) } end)
    local lengths = rows:map(function(r) return #r.text end):collect()
    assert.equal(400, rows:write_postgres(conninfo, "t"))
    for sql, params in pairs { ["table t order by n"] = {}, ["select * from t where n > $1 order by n"] = { 0 } } do
      assert.same(lengths, weir.postgres(conninfo, sql, params):map(function(r) return #r.text end):collect())
    end
  end)

  it("refuses a certificate for another host", function()
    local rows = weir.postgres(conninfo .. " host=other.invalid hostaddr=127.0.0.1", "select 1")
    local err = support.raises("database", rows.count, rows)
    support.mentions(err, "certificate")
    assert.equal("08001", err.sqlstate)
  end)

  it("stops early, and raises when the connection is lost", function()
    assert.equal(3, weir.postgres(conninfo, "select generate_series(1, 1e15::int8)"):take(3):count())
    local rows = weir.range(math.maxinteger):map(function(n)
      if n == 20000 then
        administer(("select pg_terminate_backend(pid) from pg_stat_activity where usename = '%s'")
          :format(server.password_user))
      end
      return { n = n }
    end)
    support.raises("database", rows.write_postgres, rows, conninfo, "lost")
  end)
end)
