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

-- Text. Regular expressions are used only where no plain function does the work.

local function lines(path)
  local options = "header = false, auto_detect = false, delim = '\x01', quote = '', escape = ''"
  return ("read_csv('%s', %s, columns = {line: 'VARCHAR'})"):format(path, options)
end

local contacts = csv(
  "contacts.csv",
  "id: 'BIGINT', city: 'VARCHAR', spent: 'VARCHAR', phone: 'VARCHAR', email: 'VARCHAR', card: 'BIGINT', "
    .. "account: 'BIGINT'"
)

duckdb.weblog = [=[
  SELECT m.method, regexp_replace(split_part(m.path, '?', 1), '\d+', ':id', 'g') AS route, m.status::INT AS status,
    sum(coalesce(try_cast(m.size AS BIGINT), 0)) AS bytes, count(*) AS hits
  FROM (SELECT regexp_extract(line, '^\S+ \S+ \S+ \[[^\]]+\] "([A-Z]+) (\S+) [^"]*" (\d+) (\S+)',
    ['method', 'path', 'status', 'size']) AS m FROM ]=] .. lines("access.log") .. [[)
  WHERE m.method <> '' GROUP BY ALL ORDER BY 1, 2, 3]]

duckdb.services = [=[
  SELECT m.hour, m.level, m.service,
    regexp_replace(regexp_replace(m.message, '"[^"]*"', '_', 'g'), '\s+', '-', 'g') AS kind,
    max(coalesce(try_cast(regexp_extract(line, 'took=(\d+)ms$', 1) AS BIGINT), 0)) AS slowest
  FROM (SELECT line, regexp_extract(line, 'T(\d\d):.*?Z ([A-Za-z]+)\s+\[(.*?)\] (.*?) \|',
    ['hour', 'level', 'service', 'message']) AS m FROM ]=] .. lines("service.log") .. [[
    WHERE NOT contains(line, 'DEBUG'))
  GROUP BY ALL ORDER BY 1, 2, 3, 4]]

duckdb.cities = [=[
  SELECT trim(regexp_replace(replace(lower(city), '.', ''), '[\s-]+', ' ', 'g')) AS city, count(*) AS people,
    sum(coalesce(try_cast(regexp_extract(replace(spent, ',', ''), '\d+\.?\d*') AS DOUBLE), 0)) AS spent
  FROM ]=] .. contacts .. " GROUP BY 1 ORDER BY 1"

duckdb.contacts = [=[
  SELECT coalesce(nullif(regexp_extract(lower(replace(replace(trim(email), '<', ''), '>', '')),
      '^[a-z0-9._+]+@([a-z0-9.]+)$', 1), ''), 'invalid') AS domain,
    coalesce(try_cast(regexp_extract(regexp_replace(phone, '\D', '', 'g'), '^1?(\d{3})\d{7}$', 1) AS INT), 0) AS area,
    count(*) AS people
  FROM ]=] .. contacts .. " GROUP BY ALL ORDER BY 1, 2"

duckdb.words = ([[
  SELECT word AS key, count(*) AS uses FROM (SELECT unnest(regexp_extract_all(lower(line), '[a-z]+')) AS word FROM %s)
  GROUP BY 1 ORDER BY 1]]):format(lines("prose.txt"))

duckdb.tags = ([[
  SELECT ltrim(tag) AS tag, count(*) AS posts, sum(views) AS views
  FROM (SELECT unnest(string_split(tags, ',')) AS tag, views FROM %s) GROUP BY 1 ORDER BY 1]])
  :format(csv("posts.csv", "id: 'BIGINT', views: 'BIGINT', tags: 'VARCHAR'"))

-- Loops, unrolled. DuckDB takes digits from an integer twice as fast as from text.

local function sum_of(count, term)
  local terms = {}
  for i = 1, count do
    terms[i] = term(i)
  end
  return "(" .. table.concat(terms, " + ") .. ")"
end

local luhn_sum = sum_of(16, function(i)
  local digit = ("(card // %d %% 10)"):format(10 ^ (16 - i))
  return i % 2 == 0 and digit or ("(%s * 2 - %s // 5 * 9)"):format(digit, digit)
end)

duckdb.cards = ("SELECT card // %d AS key, count(*) AS valid FROM %s WHERE %s %% 10 = 0 GROUP BY 1 ORDER BY 1")
  :format(10 ^ 15, contacts, luhn_sum)

local weighted_sum = sum_of(12, function(i)
  return ("account // %d %% 10 * %d"):format(10 ^ (i - 1), ({ 7, 3, 1 })[(i - 1) % 3 + 1])
end)

duckdb.accounts = ("SELECT %s %% 11 AS remainder, count(*) AS accounts FROM %s GROUP BY 1 ORDER BY 1")
  :format(weighted_sum, contacts)

-- State that passes from row to row.

duckdb.balance = ([[
  COPY (SELECT order_id, customer_id,
    sum(qty * price) OVER (PARTITION BY customer_id ORDER BY order_id ROWS UNBOUNDED PRECEDING) AS balance FROM %s)
  TO 'peer.out' (FORMAT csv, HEADER)]]):format(csv("orders.csv"))

duckdb.running = ([[
  COPY (SELECT order_id, customer_id, sum(qty * price) OVER w AS balance, lag(day) OVER w AS before FROM %s
    WINDOW w AS (PARTITION BY customer_id ORDER BY order_id ROWS UNBOUNDED PRECEDING))
  TO 'peer.out' (FORMAT csv, HEADER)]]):format(csv("orders.csv"))

duckdb.moving = ([[
  SELECT country, count_if(price > 1.4142137 * usual) AS dear, sum(qty - before) AS growth
  FROM (SELECT country, price, qty, avg(price) OVER w AS usual, lag(qty) OVER w AS before FROM %s
    WINDOW w AS (PARTITION BY sku ORDER BY order_id ROWS 9 PRECEDING))
  GROUP BY 1 ORDER BY 1]]):format(csv("orders.csv"))

duckdb.ranked = ([[
  SELECT country, sum(qty * 1000 // total) AS shares
  FROM (SELECT country, qty, sum(qty) OVER (PARTITION BY customer_id) AS total,
    rank() OVER (PARTITION BY customer_id ORDER BY price DESC) AS place FROM %s)
  WHERE place <= 3 GROUP BY 1 ORDER BY 1]]):format(csv("orders.csv"))

duckdb.gaps = ([[
  SELECT country, max(gap) AS longest, sum(gap) AS total
  FROM (SELECT country, coalesce(order_id - lag(order_id) OVER (PARTITION BY sku ORDER BY order_id), 0) AS gap
    FROM %s WHERE status = 'paid')
  GROUP BY 1 ORDER BY 1]]):format(csv("orders.csv"))

-- A column stands in for the result of the call into C.

duckdb.stamp = ("COPY (SELECT *, 1800000000 AS imported FROM %s ORDER BY sku) TO 'peer.out' (FORMAT csv, HEADER)")
  :format(csv("orders.csv"))

duckdb.lots = ([[
  COPY (SELECT * REPLACE (coalesce(note, '') AS note), qty * 50 AS lot FROM %s ORDER BY customer_id, order_id)
  TO 'peer.out' (FORMAT json)]]):format(csv("orders.csv"))

-- What two output files must agree in. DuckDB's sort is not stable, so only the key's order counts.

function duckdb.converted_digest(path)
  return ("SET threads = 1; SELECT count(*), md5(string_agg(hash(t)::VARCHAR)) FROM %s t"):format(
    jsonl(path, columns .. ", total: 'DOUBLE'")
  )
end

function duckdb.sorted_digest(path)
  return ("SET threads = 1; SELECT count(*), 'x' || sum(hash(t)), md5(string_agg(sku)) FROM %s t"):format(csv(path))
end

function duckdb.balance_digest(path)
  return ("SELECT count(*), 'x' || sum(hash(order_id, customer_id, round(balance * 100)::BIGINT)) FROM %s"):format(
    csv(path, "order_id: 'BIGINT', customer_id: 'BIGINT', balance: 'DOUBLE'")
  )
end

function duckdb.running_digest(path)
  return ("SELECT count(*), 'x' || sum(hash(order_id, customer_id, round(balance * 100)::BIGINT, before)) FROM %s")
    :format(csv(path, "order_id: 'BIGINT', customer_id: 'BIGINT', balance: 'DOUBLE', before: 'VARCHAR'"))
end

function duckdb.stamped_digest(path)
  return ("SET threads = 1; SELECT count(*), 'x' || sum(hash(t)), md5(string_agg(sku)) FROM %s t"):format(
    ("(SELECT * REPLACE (imported > 0 AS imported) FROM %s)"):format(csv(path, columns .. ", imported: 'BIGINT'"))
  )
end

function duckdb.lots_digest(path)
  local rows = jsonl(path, columns .. ", lot: 'BIGINT'")
  return ("SET threads = 1; SELECT count(*), md5(string_agg(hash(t)::VARCHAR)) FROM %s t"):format(
    ("(SELECT * REPLACE (lot BETWEEN 1 AND qty * 100 AS lot) FROM %s)"):format(rows)
  )
end

-- Many keys. Each result is written in whatever order DuckDB finds best.

local visits = csv(
  "visits.csv",
  "region: 'VARCHAR', device: 'VARCHAR', visitor: 'VARCHAR', site: 'BIGINT', hour: 'BIGINT', session: 'BIGINT', "
    .. "token: 'VARCHAR', clicks: 'BIGINT', seconds: 'DOUBLE'"
)
local sessions =
  csv("sessions.csv", "id: 'BIGINT', name: 'VARCHAR', channel: 'VARCHAR', campaign: 'VARCHAR', cost: 'DOUBLE'")
local sites = csv("sites.csv", "site: 'BIGINT', owner: 'VARCHAR', rate: 'DOUBLE'")

local keyed = {
  combinations = "SELECT region, device, visitor, site, hour, session, sum(seconds) AS seconds, count(*) AS visits "
    .. "FROM $visits GROUP BY ALL",
  tokens = "SELECT token, sum(clicks) AS clicks, max(seconds) AS longest FROM $visits GROUP BY ALL",
  firsts = "SELECT DISTINCT visitor, hour FROM $visits",
  sessions = "SELECT * EXCLUDE (id) FROM $visits JOIN $sessions ON session = id",
  channels = "SELECT channel, sum(clicks) AS clicks, sum(cost) AS cost FROM $visits JOIN $sessions ON token = name "
    .. "GROUP BY ALL",
  longest = "SELECT visitor, unnest(best) AS seconds "
    .. "FROM (SELECT visitor, max(seconds, 2) AS best FROM $visits GROUP BY ALL)",
  owners = "SELECT owner, sum(clicks * rate) AS fees FROM $visits JOIN $sites USING (site) GROUP BY ALL",
  rated = "SELECT * FROM $visits v LEFT JOIN $sites s USING (site)",
  devices = "SELECT region, device, sum(clicks) AS clicks, avg(seconds) AS seconds FROM $visits GROUP BY ALL",
  spread = "SELECT site, median(seconds) AS middle, stddev(seconds) AS spread FROM $visits GROUP BY ALL",
}

function duckdb.keyed(job, megabytes)
  return ("%sSET preserve_insertion_order = false; COPY (%s) TO 'peer.out' (FORMAT csv, HEADER)"):format(
    megabytes and ("SET memory_limit = '%dMB'; "):format(megabytes) or "",
    keyed[job]:gsub("%$(%a+)", { visits = visits, sessions = sessions, sites = sites })
  )
end

-- Of the rows in any order. DuckDB's sums of floats depend on their order, so floats are only added up.
function duckdb.unordered_digest(path)
  local floats = "'^(seconds|longest|cost|fees|rate|middle|spread)$'"
  local exact = ("COLUMNS(c -> NOT regexp_matches(c, %s))"):format(floats)
  return ("SELECT count(*), 'x' || sum(hash(*%s)), sum(COLUMNS(c -> c = 'one' OR regexp_matches(c, %s))) "
    .. "FROM (SELECT *, 1 AS one FROM read_csv('%s'))"):format(exact, floats, path)
end

-- Parquet. DuckDB writes the file that both read, and writes with snappy, its default and its quickest codec.

local dated_orders = csv("orders.csv", (columns:gsub("day: 'VARCHAR'", "day: 'DATE'")))

local function as_parquet(source, path)
  return ("COPY (FROM %s) TO '%s' (FORMAT parquet)"):format(source, path)
end

local trips = [[(
  SELECT (1 + hash(i, 1) % 260)::INT AS zone, nullif(hash(i, 2) % 6, 0)::INT AS riders,
    hash(i, 3) % 3000 / 100 AS distance, (hash(i, 4) % 200000 / 100)::DECIMAL(12, 2) AS fare,
    hash(i, 5) / 2e18 AS tip, hash(i, 6) % 10 < 3 AS shared, 'driver-' || hash(i, 7) % 200000 AS driver,
    ['card', 'cash', 'app', 'voucher'][1 + (hash(i, 8) % 4)::INT] AS payment
  FROM range(2000000) t(i))]]

duckdb.parquet = {
  inputs = { orders = as_parquet(dated_orders, "orders.parquet"), trips = as_parquet(trips, "trips.parquet") },
  revenue = revenue("'orders.parquet'"),
  days = [[
    SELECT day, sum(customer_id) AS customers, max(price) AS dearest, count(*) AS orders FROM 'orders.parquet'
    WHERE qty > 2 AND day >= '2026-04-01' GROUP BY 1 ORDER BY 1]],
  refunds = [[
    SELECT sku, count(*) AS orders, sum(qty) AS pieces, avg(price) AS price FROM 'orders.parquet'
    WHERE status = 'refunded' AND country = 'JP' GROUP BY 1 ORDER BY 1]],
  fares = [[
    SELECT payment, zone, sum(fare) AS fare, sum(riders) AS riders, avg(tip) AS tip FROM 'trips.parquet'
    WHERE distance > 2.5 AND NOT shared GROUP BY 1, 2 ORDER BY 1, 2]],
  drivers = [[
    SELECT driver, sum(fare) AS fare, count(*) AS trips FROM 'trips.parquet' WHERE zone = 17 GROUP BY 1 ORDER BY 1]],
  orders = as_parquet(dated_orders, "peer.out"),
  visits = as_parquet(visits, "peer.out"),
}

function duckdb.parquet_digest(path)
  local cells = "coalesce(COLUMNS(*)::VARCHAR, '')" -- DuckDB reads an empty cell as null
  return ("SELECT count(*), 'x' || sum(hash(t)) FROM (SELECT %s FROM read_parquet('%s')) t"):format(cells, path)
end

return duckdb
