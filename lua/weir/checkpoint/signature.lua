-- What makes a job the same job: each stage's arguments, its functions, and the values that those use.

local Fingerprinter = require "weir.checkpoint.fingerprint"
local code = require "weir.checkpoint.code"

---For each stage. A job that has succeeded under `keep` may go on with other `values`. `rest` has what `form` leaves
---out: functions such as `weir.to_json`, and how a database's writer converts. A stored signature may lack it.
---@alias weir.private.Signature {name: string, form: integer, values: integer, rest?: integer}[]

local signature = {}

---@param words string
---@return string[]
local function list_of(words)
  local list = {}
  for word in words:gmatch("%S+") do
    list[#list + 1] = word
  end
  return list
end

-- The fields that tell stages apart, and those that have lists or tables with more of them. They are a stored format.
local ARGUMENTS = list_of [[
  added append asof at columns compression count decimal descending encoding escape every field file_column first
  follow form gap header how infer init keep_blank key_columns keys last lateness limit member name nan null per quote
  reach reshaping role row_group seed selector separator sheet size skip skip_last spreadsheet step suffix table_name
  title trim types wanted way within zone
]]
local PARTS = list_of "aggregates by settings steps windows"
local FUNCTIONS = list_of "call callback"

---@param value any
---@return boolean
local function is_users(value)
  return code.of(value) ~= nil or type(value) == "table" or Fingerprinter.is_in_library(value)
end

---@param part table
---@param functions {f: any, is_for_effect: boolean}[] Gains the part's.
---@param names? table<function, string> These count as the user's too.
---@return table arguments
local function describe(part, functions, names)
  local arguments = {}
  for _, name in ipairs(ARGUMENTS) do
    arguments[name] = type(part[name]) ~= "function" and part[name] or part[name] == false and "false" or nil
  end
  arguments.columns = not part.kind and arguments.columns or nil -- of a stage, it is only the planner's
  for _, name in ipairs(FUNCTIONS) do
    local counts = is_users(part[name]) or names and names[part[name]]
    functions[#functions + 1] = counts and { f = part[name], is_for_effect = part.role == "tap" } or nil
  end
  for _, name in ipairs(PARTS) do
    for number, inner in ipairs(name == "settings" and { part.settings } or part[name] or {}) do
      arguments[name .. number] = describe(inner, functions, names)
    end
  end
  return arguments
end

---The user's functions that a stage calls for its items.
---@param stage weir.private.Stage
---@return (function|table)[]
function signature.functions_of(stage)
  local found, list = {}, { stage.on_failure }
  describe(stage, found)
  for _, entry in ipairs(found) do
    list[#list + 1] = entry.f
  end
  return list
end

---@param stage weir.private.Stage
---@param names table<function, string>
---@return integer
local function hash_rest(stage, names)
  local functions, rest = {}, { conversions = stage.conversions }
  describe(stage, functions, names)
  for i, entry in ipairs(functions) do
    rest[i] = Fingerprinter.new(false, names):of(entry.f)
  end
  return Fingerprinter.new(true):of(rest)
end

---What a `tap` or an `each` uses can change no result, so there only the code counts.
---@param stages weir.private.Stage[]
---@return weir.private.Signature
function signature.of(stages)
  local all, names = {}, Fingerprinter.more_names()
  for number, stage in ipairs(stages) do
    local functions, form, values = {}, {}, { paths = stage.paths, path = stage.path or stage.database_path }
    form.arguments = Fingerprinter.new(true):of(describe(stage, functions))
    for i, entry in ipairs(functions) do
      form[i], values[i] = Fingerprinter.new(false):of(entry.f), not entry.is_for_effect and entry.f or nil
    end
    all[number] = {
      name = stage.name,
      form = Fingerprinter.new(true):of(form),
      values = Fingerprinter.new(true):of(values),
      rest = hash_rest(stage, names),
    }
  end
  return all
end

---@param old weir.private.Signature
---@param new weir.private.Signature
---@param may_use_other_values boolean
---@return string? difference
function signature.compare(old, new, may_use_other_values)
  for number = 1, math.max(#old, #new) do
    local was, is = old[number] or { name = "nothing" }, new[number] or { name = "nothing" }
    if was.name ~= is.name then
      return ("the stages have changed: stage %d was %s, and is now %s"):format(number, was.name, is.name)
    elseif was.form ~= is.form or was.rest and was.rest ~= is.rest then
      return ("stage %d, %s, has changed"):format(number, is.name)
    elseif was.values ~= is.values and not may_use_other_values then
      return ("stage %d, %s, has changed: a path, or a value that its function uses"):format(number, is.name)
    end
  end
end

return signature
