-- The operators on groups, written naively, and random rows to try them on.

local support = require "spec.support"
local weir = require "weir"

local model = {}

local function is_missing(value)
  return value == nil or value == weir.null
end

--- Text that is the same for values that are the same: to the type of a number, or `as_key`.
function model.show(value, as_key)
  if value == weir.null or value == nil then
    return "null"
  elseif type(value) == "number" then
    value = as_key and math.tointeger(value) or value
    return value ~= value and "nan" or ("%q"):format(value)
  elseif type(value) ~= "table" then
    return type(value) == "string" and ("%q"):format(value) or tostring(value)
  end
  local parts = {}
  for key, inner in pairs(value) do
    parts[#parts + 1] = model.show(key) .. "=" .. model.show(inner, as_key)
  end
  table.sort(parts)
  return "{" .. table.concat(parts, ",") .. "}"
end

function model.key_of(row, fields)
  local parts = {}
  for i, field in ipairs(fields) do
    parts[i] = model.show(row[field], true)
  end
  return table.concat(parts, "|")
end

local function best(values, wins)
  local held = values[1]
  for _, value in ipairs(values) do
    held = wins(value, held) and value or held
  end
  return held
end

--- Each gets the values that are not missing. Sums are exact only for the numbers of `model.number`.
model.aggregates = {
  sum = support.sum,
  count = function(values)
    return #values
  end,
  mean = function(values)
    return values[1] and support.sum(values) / #values
  end,
  min = function(values)
    return best(values, function(a, b)
      return a < b
    end)
  end,
  max = function(values)
    return best(values, function(a, b)
      return a > b
    end)
  end,
  median = function(values)
    table.sort(values, function(a, b)
      return a < b or a == b and math.type(a) == "integer" and math.type(b) == "float"
    end)
    local middle = #values // 2 + 1
    return #values % 2 == 1 and values[middle] or values[1] and (values[middle - 1] + values[middle]) / 2
  end,
  count_distinct = function(values)
    local seen, count = {}, 0
    for _, value in ipairs(values) do
      local key = model.show(value, true)
      count = count + (seen[key] and 0 or 1)
      seen[key] = true
    end
    return count
  end,
  first = function(values)
    return values[1]
  end,
  last = function(values)
    return values[#values]
  end,
  list = function(values)
    return values
  end,
}

--- `named` maps a name to `{ kind, field }`.
function model.group_by(rows, keys, named)
  local groups, members = {}, {}
  for _, row in ipairs(rows) do
    local key = model.key_of(row, keys)
    if not members[key] then
      members[key] = {}
      groups[#groups + 1] = members[key]
    end
    table.insert(members[key], row)
  end
  local results = {}
  for i, group in ipairs(#keys == 0 and { rows } or groups) do
    results[i] = {}
    for _, key in ipairs(keys) do
      results[i][key] = weir.coalesce(group[1][key], weir.null)
    end
    for name, aggregate in pairs(named) do
      local values = {}
      for _, row in ipairs(group) do
        if not is_missing(row[aggregate[2]]) then
          values[#values + 1] = row[aggregate[2]]
        end
      end
      results[i][name] = weir.coalesce(model.aggregates[aggregate[1]](values), weir.null)
    end
  end
  return results
end

function model.pick(choices)
  return choices[math.random(#choices)]
end

--- An integer, a multiple of a quarter, or null.
function model.number()
  return model.pick { math.random(-50, 50), math.random(-200, 200) / 4 + 0.0, math.random(3), weir.null }
end

function model.text()
  return model.pick { "", "a", "ab", "a\0b", "abcdefgh", "abcdefghi", ("x"):rep(math.random(40)), weir.null }
end

function model.anything()
  local few = math.random(3)
  return model.pick { few, few + 0.0, tostring(few), 0.5, few == 1, model.text(), { few }, { x = few + 0.0 }, 0 / 0 }
end

--- The rows as a stream of batches, where an absent field is null. Tables in them are copied.
function model.batched(rows)
  local lines, fields, seen = {}, {}, { position = true }
  for i, row in ipairs(rows) do
    lines[i] = { position = i }
    for field, value in pairs(row) do
      lines[i][field] = value
      if not seen[field] then
        seen[field], fields[#fields + 1] = true, field
      end
    end
  end
  table.sort(fields)
  return weir.from(lines):group_by { "position", table.unpack(fields) }
end

return model
