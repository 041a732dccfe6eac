-- The jobs on PostgreSQL, beside psql's \copy, in a cluster that the first of them starts.

local measure = require "measure"
local uv = require "luv"

local quote = measure.quote

local TABLES = {
  orders = "order_id bigint, day date, customer_id integer, country text, sku text, qty integer, price numeric(8, 2),"
    .. " status text, note text",
  readings = "taken timestamptz, sensor uuid, level double precision, is_valid boolean, labels jsonb",
}

-- To COPY, an empty cell is null.
local ROWS = {
  orders = "(order_id, day, customer_id, country, sku, qty, price, status, nullif(note, ''))",
  readings = "t",
}

local function psql(...)
  local command = [[env PGOPTIONS=--client-min-messages=error psql -XqAt -v ON_ERROR_STOP=1 -d "$DATABASE_URL"]]
  for _, statement in ipairs { ... } do
    command = command .. " -c " .. quote(statement)
  end
  return command
end

--- The command that makes a table like one of those anew, from a file.
local function load(like, name, path)
  return psql(
    ("DROP TABLE IF EXISTS %s; CREATE TABLE %s (%s)"):format(name, name, TABLES[like]),
    ("\\copy %s FROM '%s' (FORMAT csv, HEADER)"):format(name, path)
  )
end

local function digest(like, name)
  return measure.output(psql(("SELECT count(*), sum(hashtext(%s::text)) FROM %s AS t"):format(ROWS[like], name)))
end

--- Returns the jobs, as a list that is to be closed. `lua` makes the command for a script in `here`.
return function(here, lua)
  local jobs, cluster = {}, nil
  local function start()
    if not uv.fs_stat("million/readings.csv") then
      measure.output(("mkdir -p million && %s million 1000000"):format(lua("generate.lua")))
      measure.output(lua("generate_readings.lua") .. " million")
    end
    cluster = cluster or dofile(here .. "/../spec/postgres/cluster.lua").start("-c max_wal_size=4GB -c autovacuum=off")
    uv.os_setenv("DATABASE_URL", cluster.conninfo)
  end

  for name in ("orders readings"):gmatch("%a+") do
    local path = ("million/%s.csv"):format(name)
    local export = psql(("\\copy %s TO 'peer.out' (FORMAT csv, HEADER)"):format(name))
    jobs[#jobs + 1] = {
      name = "postgres, read " .. name,
      command = ("%s read %s"):format(lua("jobs/postgres.lua"), name),
      target = 0.8,
      prepare = function()
        start()
        measure.output(load(name, name, path) .. " && " .. psql("VACUUM ANALYZE " .. name))
      end,
      peer = { name = "psql", command = export, installed = true },
      answer = function(_, output)
        measure.output(load(name, "again", output))
        return digest(name, "again")
      end,
    }
    jobs[#jobs + 1] = {
      name = "postgres, write " .. name,
      command = ("%s write %s %s"):format(lua("jobs/postgres.lua"), name, quote(TABLES[name])),
      target = 0.8,
      prepare = start,
      peer = { name = "psql", command = load(name, "peer", path), installed = true },
      answer = function(_, output)
        return digest(name, output:match("%a+"))
      end,
    }
  end
  return setmetatable(jobs, {
    __close = function()
      local _ <close> = cluster
    end,
  })
end
