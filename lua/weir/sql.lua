-- What the stages for SQLite and PostgreSQL share.
local check = require "weir.check"
local csv = require "weir.files.csv"
local errors = require "weir.errors"
local headings = require "weir.files.headings"
local selector = require "weir.stream.selector"
local streams = require "weir.stream.class"
local types = require "weir.files.types"
local zones = require "weir.files.zones"

---@alias weir.DatabaseTypes table<string, weir.Type|"blob">

---@class weir.QueryOptions
---@field types? weir.DatabaseTypes As for `cast`. In SQLite, `"boolean"` reads 1 and 0 as `true` and `false`.
---@field zone? weir.Zone Of times without an offset.

---@class weir.WriteTableOptions
---@field key? string|string[] A row with the same values in these columns is updated.
---@field columns? string[]|"all" Those to write, in order; by default all that each row has.
---@field truncate? boolean Empties the table first, in the same transaction.
---@field commit_every? integer Commits after so many rows. By default there is one transaction.
---@field types? weir.DatabaseTypes As for other writers; `"blob"` stores any string as one.
---@field zone? weir.Zone In which timestamps are written.

local sql = {}

sql.query_checks = { types = types.table_checker(check.string, types.checker(false, "blob")), zone = zones.check }

local check_written_types = types.table_checker(check.string, types.checker(true, "blob"))

---The key becomes a list, and the types go by names in lower case.
sql.write_checks = {
  key = function(caller, name, value)
    return headings.check_names(caller, name, type(value) == "string" and { value } or value)
  end,
  columns = csv.check_fewer_columns,
  truncate = check.boolean,
  commit_every = check.positive_count,
  zone = zones.check,
  types = function(caller, name, value)
    local by_lower_name = {}
    for column, type_name in pairs(check_written_types(caller, name, value)) do
      by_lower_name[column:lower()] = type_name
    end
    return by_lower_name
  end,
}

---What a writer of a table makes of its `columns`.
---@param caller string
---@param stream weir.Stream
---@param given table Its options, checked.
---@return string[]? known The columns that it will be given, as far as that can be told before the run.
---@return weir.private.Step[] steps For its stage.
function sql.settle_columns(caller, stream, given)
  if not given.columns then
    return streams.column_names(stream), {}
  end
  local is_listed = {}
  for _, name in ipairs(given.columns) do
    is_listed[name:lower()] = true
  end
  for _, name in ipairs(given.key or {}) do
    if not is_listed[name:lower()] then
      errors.usage(caller, "the key %s is not among the columns", check.describe(name))
    end
  end
  return given.columns, { require("weir.relation.columns").step_to_write(caller, given.columns) }
end

---Returns a copy.
---@param caller string
---@param params any
---@return table
function sql.check_parameters(caller, params)
  local values = {}
  for key, value in pairs(params == nil and {} or check.table(caller, "the parameters", params)) do
    values[key] = value
  end
  return values
end

---@param name string
---@return string
function sql.quote(name)
  return '"' .. name:gsub('"', '""') .. '"'
end

---@param names string[]
---@param template? string Has `@` for the name.
---@return string
function sql.list(names, template)
  local parts = {}
  for i, name in ipairs(names) do
    parts[i] = (template or "@"):gsub("@", { ["@"] = sql.quote(name) })
  end
  return table.concat(parts, ", ")
end

---@param statement string
---@param word string In lower case.
---@return boolean
function sql.has_word(statement, word)
  return statement:lower():find("%f[%w_]" .. word .. "%f[^%w_]") ~= nil
end

---@param row any
function sql.check_row(row)
  if type(row) ~= "table" then
    error(errors.new("data", check.describe(row) .. " is not a row"))
  end
end

---The names of a row's columns, in its order if it has one.
---@param row table
---@return string[]
function sql.names_of(row)
  local names = {}
  for name in pairs(row) do
    if type(name) ~= "string" then
      error(errors.new("data", "a row's columns need names, but one is " .. check.describe(name)))
    end
    names[#names + 1] = name
  end
  if #names == 0 then
    error(errors.new("data", "a row has no columns"))
  elseif not getmetatable(row) then
    table.sort(names)
  end
  return names
end

---Logs each name in `types` that no row had.
---@param stage string
---@param named table<string, string>
---@param seen table<string, true> In lower case too.
function sql.log_unseen(stage, named, seen)
  for name in pairs(named) do
    if not seen[name] then
      selector.log_absent(stage, name)
    end
  end
end

return sql
