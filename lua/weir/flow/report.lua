-- What a flow says of itself.
local flows = require "weir.flow.class"

---@class weir.Flow
local Flow = flows.Flow

---@generic T: {id: integer}
---@param set table<T, true>
---@return T[]
local function oldest_first(set)
  local list = {}
  for part in pairs(set) do
    list[#list + 1] = part
  end
  table.sort(list, function(a, b)
    return a.id < b.id
  end)
  return list
end

---@class weir.FlowStats
---@field stage string
---@field rows integer The different rows, keys or values that it holds.
---@field work integer The changes that it has handled and the rows that it has looked at, so far.

---@param part weir.private.Part
---@return string
local function name_of(part)
  return part.class == "index" and "index" or part.name
end

---@param part weir.private.Part
---@return string
local function title_of(part)
  return (part.detail or "") ~= "" and name_of(part) .. " " .. part.detail or name_of(part)
end

---Describes the stages that run, oldest first. The last entry, "store", counts all that they hold, where
---a row that several stages share counts once.
---@return weir.FlowStats[]
function Flow:stats()
  local flow, stats = flows.state_of("stats", self), {}
  for i, part in ipairs(oldest_first(flow.running)) do
    local rows, work = flow.graph:measure(part.node)
    stats[i] = { stage = name_of(part), rows = rows, work = work }
  end
  stats[#stats + 1] = { stage = "store", rows = flow.graph:measure(), work = 0 }
  return stats
end

---@param byte string
---@return string
local function as_entity(byte)
  return ("#%d;"):format(byte:byte())
end

---The stages that run, as the text of a Mermaid diagram.
---@return string
function Flow:diagram()
  local parts = oldest_first(flows.state_of("diagram", self).running)
  local lines, numbers = { "flowchart TD" }, {}
  for i, part in ipairs(parts) do
    numbers[part] = i
    lines[#lines + 1] = ('  s%d["%s"]'):format(i, (title_of(part):gsub('[%c"#&<>`]', as_entity)))
  end
  for i, part in ipairs(parts) do
    for _, input in ipairs(part.inputs) do
      local is_feedback = part.class == "iterate" and input.start
      lines[#lines + 1] = is_feedback and ("  s%d -.-> s%d"):format(i, numbers[input])
        or ("  s%d --> s%d"):format(numbers[input], i)
    end
  end
  return table.concat(lines, "\n")
end

---@param flow weir.Flow
---@return string
function flows.flow_metatable.__tostring(flow)
  local state = flow[flows.STATE]
  return ("weir.Flow (%s)"):format(state.is_closed and "closed" or #oldest_first(state.running) .. " stages running")
end

---@param collection weir.Collection
---@return string
function flows.metatable.__tostring(collection)
  return ("weir.Collection (%s); read it with collect() or view()"):format(title_of(collection[flows.PART]))
end
