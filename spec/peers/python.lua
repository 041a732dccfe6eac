-- Runs tables.py, with the Python that `make test-formats` puts first on the path.
local assert = require "luassert"
local model = require "spec.relation.model"
local support = require "spec.support"
local weir = require "weir"

local python = {}

--- Returns what it printed.
function python.run(...)
  local words = { "python3", "spec/peers/tables.py" }
  for _, word in ipairs { ... } do
    words[#words + 1] = support.quote(word)
  end
  local output, status = support.shell(table.concat(words, " "))
  assert.equal(0, status, output)
  return output
end

--- The rows that it printed.
function python.rows(...)
  return assert(load(python.run(...)))(weir.null)
end

--- Compares to the type of each number.
function python.same_rows(expected, actual, label)
  assert.equal(#expected, #actual, label)
  for i, row in ipairs(expected) do
    for name, value in pairs(row) do
      assert.equal(model.show(value), model.show(actual[i][name]), ("%s, row %d, %s"):format(label, i, name))
    end
  end
end

return python
