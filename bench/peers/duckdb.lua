-- The file jobs in DuckDB's SQL, with the column types given.

local duckdb = {}

local columns = "order_id: 'BIGINT', day: 'VARCHAR', customer_id: 'BIGINT', country: 'VARCHAR', sku: 'VARCHAR', "
  .. "qty: 'BIGINT', price: 'DOUBLE', status: 'VARCHAR', note: 'VARCHAR'"

local function csv(path, types)
  local options = [[header = true, auto_detect = false, quote = '"', escape = '"']]
  return ("read_csv('%s', %s, columns = {%s})"):format(path, options, types or columns)
end

local function jsonl(path, types)
  return ("read_json('%s', format = 'newline_delimited', columns = {%s})"):format(path, types or columns)
end

local function revenue(source)
  return "SELECT country, sum(qty * price) AS revenue FROM " .. source .. " WHERE status = 'paid' GROUP BY 1 ORDER BY 1"
end

duckdb.revenue = revenue(csv("orders.csv"))
duckdb.events = revenue(jsonl("orders.jsonl"))

duckdb.convert = (
  "COPY (SELECT * REPLACE (coalesce(note, '') AS note), qty * price AS total FROM %s WHERE status = 'paid') "
  .. "TO 'peer.out' (FORMAT json)"
):format(csv("orders.csv"))

duckdb.join = ("SELECT segment, sum(qty * price) AS revenue FROM %s JOIN %s USING (customer_id) GROUP BY 1 ORDER BY 1")
  :format(csv("orders.csv"), csv("customers.csv", "customer_id: 'BIGINT', name: 'VARCHAR', segment: 'VARCHAR'"))

function duckdb.sort(path)
  return ("COPY (SELECT * FROM %s ORDER BY sku) TO 'peer.out' (FORMAT csv, HEADER)"):format(csv(path))
end

-- What two output files must agree in. DuckDB's sort is not stable, so only the key's order counts.

function duckdb.converted_digest(path)
  return ("SET threads = 1; SELECT count(*), md5(string_agg(hash(t)::VARCHAR)) FROM %s t"):format(
    jsonl(path, columns .. ", total: 'DOUBLE'")
  )
end

function duckdb.sorted_digest(path)
  return ("SET threads = 1; SELECT count(*), 'x' || sum(hash(t)), md5(string_agg(sku)) FROM %s t"):format(csv(path))
end

return duckdb
