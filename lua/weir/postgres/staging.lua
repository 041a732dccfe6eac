-- SQL for rows that COPY cannot put in their table itself: those with a key, and those that lack a column
-- with a default. They go to a temporary table, as csrc/format/postgres/copy.h says, and are merged from it.
local sql = require "weir.sql"

local staging = {}

staging.NAME = "pg_temp.weir_staged"

---The number of the column that a name in the temporary table stands for.
---@param name string
---@return integer?
function staging.number_of(name)
  return math.tointeger(tonumber(name:match("^c(%d+)$") or ""))
end

---A list of what `template` gives for each column: `#` is its number, `@` its name, `&` its type and `?` its default.
---@param columns weir.private.PostgresColumn[]
---@param template fun(column: weir.private.PostgresColumn, number: integer): string|false|nil
---@param separator? string
---@return string
local function list(columns, template, separator)
  local parts = {}
  for i, column in ipairs(columns) do
    local values = { ["#"] = i, ["@"] = sql.quote(column.name), ["&"] = column.declared, ["?"] = column.default }
    local part = template(column, i)
    parts[#parts + 1] = part and part:gsub("[#@&?]", values) or nil
  end
  return table.concat(parts, separator or ", ")
end

---@param columns weir.private.PostgresColumn[]
---@param template string
---@param separator? string
---@return string
local function list_keys(columns, template, separator)
  return list(columns, function(column)
    return column.is_key and template
  end, separator)
end

---@param columns weir.private.PostgresColumn[]
---@return string
function staging.creation(columns)
  local own = list(columns, function()
    return "c# &"
  end)
  return ("CREATE TEMPORARY TABLE %s (n bigint, has text, %s)"):format(staging.NAME, own)
end

local HAS = "substr(has, #, 1) = 'y'"

---One row for each key, with the last value that its rows had for each column.
---@param columns weir.private.PostgresColumn[]
---@param is_optional table<integer, boolean>
---@return string
local function folding(columns, is_optional)
  local latest = list(columns, function(_, i)
    return is_optional[i] and ", max(n) FILTER (WHERE " .. HAS .. ") AS n#"
  end, "")
  local values = list(columns, function(_, i)
    local earlier = ("(SELECT c# FROM %s WHERE n = n#)"):format(staging.NAME)
    local value = ("CASE WHEN n# = n THEN c# WHEN n# < n THEN %s END"):format(earlier)
    return is_optional[i] and "n# IS NOT NULL AS has#, " .. value .. " AS c#" or "c#"
  end)
  local keys = ("SELECT min(n) AS first, max(n) AS n%s FROM %s GROUP BY %s")
    :format(latest, staging.NAME, list_keys(columns, "c#"))
  return ("SELECT first, %s FROM (%s) AS keys JOIN %s USING (n)"):format(values, keys, staging.NAME)
end

---The same, where no key is repeated. The condition always holds, but makes the planner expect few rows. So it
---looks keys up in the index, where it would otherwise read the whole table again for each merge.
---@param columns weir.private.PostgresColumn[]
---@param is_optional table<integer, boolean>
---@return string
local function unfolded(columns, is_optional)
  local values = list(columns, function(_, i)
    return is_optional[i] and HAS .. " AS has#, c#" or "c#"
  end)
  return ("SELECT n AS first, %s FROM %s WHERE n = n + 0"):format(values, staging.NAME)
end

---@param target weir.private.PostgresTable
---@return boolean
local function repeats_key(target)
  local test = ("SELECT count(*) > count(DISTINCT (%s)) AS repeats FROM %s")
    :format(list_keys(target.columns, "c#"), staging.NAME)
  return target.connection:execute(test)[1].repeats == "t"
end

---@param target weir.private.PostgresTable
---@param is_optional table<integer, boolean>
---@param has string Whether a staged row has the column.
---@param source string
---@return string
local function insertion(target, is_optional, has, source)
  local names = list(target.columns, function()
    return "@"
  end)
  local values = list(target.columns, function(column, i)
    return is_optional[i] and column.default and "CASE WHEN " .. has .. " THEN c# ELSE (?)::& END" or "c#"
  end)
  return ("INSERT INTO %s AS stored (%s) OVERRIDING SYSTEM VALUE SELECT %s FROM %s")
    :format(target.name, names, values, source)
end

---The server checks NOT NULL before it looks for a conflict, so rows that are there are updated apart.
---A conflict is then only with what another session has just inserted.
---@param target weir.private.PostgresTable
---@param is_optional table<integer, boolean>
---@return string
local function upsert(target, is_optional)
  local columns = target.columns
  local matches = list_keys(columns, "stored.@ = staged.c#", " AND ")
  local changes = list(columns, function(column, i)
    return not column.is_key
      and (is_optional[i] and "@ = CASE WHEN staged.has# THEN staged.c# ELSE stored.@ END" or "@ = staged.c#")
  end)
  local late_changes = list(columns, function(column, i)
    return not column.is_key and (is_optional[i] and "@ = coalesce(excluded.@, stored.@)" or "@ = excluded.@")
  end)
  local steps, source = {}, ("(%s)"):format(unfolded(columns, is_optional))
  if repeats_key(target) then -- To fold costs about as much as to store.
    target.connection:execute(("CREATE UNIQUE INDEX IF NOT EXISTS weir_staged_n ON %s (n)"):format(staging.NAME))
    steps[1], source = ("weir_folded AS (%s)"):format(folding(columns, is_optional)), "weir_folded"
  end
  if changes ~= "" then
    steps[#steps + 1] = ("weir_updated AS (UPDATE %s AS stored SET %s FROM %s AS staged WHERE %s)")
      :format(target.name, changes, source, matches)
  end
  local new = ("%s AS staged WHERE NOT EXISTS (SELECT FROM %s AS stored WHERE %s) ORDER BY first")
    :format(source, target.name, matches)
  return ("%s %s ON CONFLICT (%s) DO %s"):format(
    steps[1] and "WITH " .. table.concat(steps, ", ") or "",
    insertion(target, is_optional, "has#", new),
    list_keys(columns, "@"),
    changes ~= "" and "UPDATE SET " .. late_changes or "NOTHING"
  )
end

---Moves the staged rows to their table.
---@param target weir.private.PostgresTable
---@param is_optional table<integer, boolean> By number, whether some row lacks the column.
function staging.merge(target, is_optional)
  local merge = target.key[1] and upsert(target, is_optional)
    or insertion(target, is_optional, HAS, staging.NAME .. " ORDER BY n")
  target.connection:execute(("%s; TRUNCATE %s"):format(merge, staging.NAME))
end

return staging
