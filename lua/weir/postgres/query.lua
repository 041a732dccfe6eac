-- The rows of a PostgreSQL statement, as a stream. It is described before it runs, so that the types of
-- its parameters and columns are known.
local Connection = require "weir.postgres.connection"
local check = require "weir.check"
local core = require "weir.core"
local errors = require "weir.errors"
local postgres_types = require "weir.postgres.types"
local sql = require "weir.sql"
local streams = require "weir.stream.class"
local types = require "weir.files.types"

---@param node weir.private.Node
---@param oids integer[]
---@return any[]
local function write_parameters(node, oids)
  local texts = {}
  for key in pairs(node.values) do
    if not oids[key] then
      errors.usage("postgres", "the SQL has no parameter %s", math.type(key) and "$" .. key or check.describe(key))
    end
  end
  for i, oid in ipairs(oids) do
    if node.values[i] == nil then
      errors.usage("postgres", "parameter $%d has no value; for NULL, give weir.null", i)
    end
    local target = postgres_types.aim(postgres_types.find(node.connection, oid), nil, node.zone)
    local fits, result = pcall(core.postgres_parameter, target, node.values[i])
    if not fits and errors.is(result) then
      result.message = ("parameter $%d: %s"):format(i, result.message)
    end
    texts[i] = fits and result or error(result, 0)
  end
  return texts
end

---It does so by RETURNING, or in a part of a WITH.
---@param statement string
---@return boolean
local function changes_and_gives_rows(statement)
  local returns, code = sql.has_word(statement, "returning"), statement:lower():gsub("%-%-[^\n]*", "")
  code = code:gsub("materialized", "as")
  for verb in ("insert update delete merge"):gmatch("%a+") do
    if returns and sql.has_word(statement, verb) or code:find("%f[%w_]as%s*%(%s*" .. verb .. "%s") then
      return true
    end
  end
  return false
end

---libpq is much quicker with the lines of COPY than with single rows. But COPY takes only a query, without
---parameters or a semicolon.
---@param statement string
---@return string?
local function as_copy(statement)
  local query = statement:match("^(.*[^%s;])") or ""
  local verb = query:gsub("%-%-[^\n]*", ""):match("^[%s(]*(%a*)"):lower()
  local is_query = verb == "select" or verb == "with" or verb == "table" or verb == "values"
  return is_query and not query:find(";", 1, true) and ("COPY (%s\n) TO STDOUT"):format(query) or nil
end

---To cancel a statement that changes rows would be a race with its commit. So it gets a transaction.
---@param node weir.private.Node
---@return userdata row_type
---@return userdata rows
local function describe(node)
  local connection = Connection.new("postgres")
  node.connection = connection
  connection:connect(node.conninfo)
  connection:send("prepare", node.sql)
  connection:result()
  connection:send("describe")
  local description, columns = connection:result(), { typed = node.typed, zone = node.zone }
  for i, column in ipairs(description.columns) do
    columns[i] = postgres_types.of_column(connection, column)
  end
  local parameters = write_parameters(node, description.parameters)
  node.row_type, node.tally.header, node.tally.types = core.postgres_row_type(columns)
  if columns[1] and changes_and_gives_rows(node.sql) then
    connection:execute("BEGIN")
    node.must_commit = true
  end
  local copy = columns[1] and not (parameters[1] or node.must_commit) and as_copy(node.sql)
  if not copy then
    connection:send("execute", parameters)
  elseif #connection:execute(copy).columns ~= #columns then
    connection:raise("the query's columns changed as it started", "0A000")
  end
  return node.row_type, connection.handle
end

---@param node weir.private.Node
local function wait(node)
  node.connection:wait("r")
end

---@param node weir.private.Node
local function finish(node)
  local status = node.connection:result().status
  node.has_ended = true
  if status:find("^COPY") then
    errors.usage("postgres", "COPY gives no rows; use SELECT, or write_postgres")
  elseif status == "EMPTY_QUERY" then
    errors.usage("postgres", "the SQL must be exactly one statement")
  end
end

---@param node weir.private.Node
---@param failed boolean
local function close(node, failed)
  local connection <close> = node.connection
  if node.must_commit and not failed then
    if not node.has_ended then
      finish(node)
    end
    connection:execute("COMMIT")
  end
end

local check_sql = check.that("a string without a NUL byte", function(value)
  return type(value) == "string" and not value:find("\0", 1, true)
end)

---@param conninfo any
---@param statement any
---@param params any
---@param options any
---@return weir.Stream
return function(conninfo, statement, params, options)
  local given = check.options("postgres", options, sql.query_checks)
  for column, type_name in pairs(given.types or {}) do
    given.types[column] = type_name ~= "blob" and type_name or nil
  end
  return streams.source {
    name = "postgres",
    conninfo = Connection.check_conninfo("postgres", conninfo),
    sql = check_sql("postgres", "the SQL", statement),
    values = sql.check_parameters("postgres", params),
    typed = types.as_list(given.types or {}),
    zone = given.zone,
    class = core.stages.from_postgres,
    kind = "remote_query",
    describe = describe,
    wait = wait,
    finish = finish,
    close = close,
  }
end
