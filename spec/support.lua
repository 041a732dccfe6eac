-- What many specs need.

local assert = require "luassert"
local uv = require "luv"
local weir = require "weir"

local support = {}

--- Calls `f`, which must raise one of weir's errors with this code, and returns the error.
function support.raises(code, f, ...)
  local returned, err = pcall(f, ...)
  assert.is_false(returned, "expected a " .. code .. " error")
  assert.is_table(err, tostring(err))
  assert.equal(code, err.code, tostring(err))
  return err
end

--- Asserts that `tostring(value)` holds each of the plain texts.
function support.mentions(value, ...)
  for _, text in ipairs { ... } do
    assert.matches(text, tostring(value), 1, true)
  end
end

function support.read(path)
  local file <close> = assert(io.open(path, "rb"))
  return file:read("a")
end

--- A folder that goes when the variable does: `local folder <close> = support.folder()`.
--- `folder:file(name, content)` writes a file there and returns its path.
--- `in_memory` is for specs that flush to disk thousands of times.
function support.folder(in_memory)
  local parent = in_memory and uv.fs_access("/dev/shm", "W") and "/dev/shm" or uv.os_tmpdir()
  local folder = { path = assert(uv.fs_mkdtemp(parent .. "/weir-XXXXXX")) }
  function folder:file(name, content)
    local path = self.path .. "/" .. name
    if content then
      local file <close> = assert(io.open(path, "wb"))
      assert(file:write(content))
    end
    return path
  end
  function folder:names()
    local names, listing = {}, assert(uv.fs_scandir(self.path))
    for name in uv.fs_scandir_next, listing do
      names[#names + 1] = name
    end
    table.sort(names)
    return names
  end
  return setmetatable(folder, {
    __close = function()
      os.execute("rm -rf " .. support.quote(folder.path))
    end,
  })
end

function support.quote(word)
  return "'" .. word:gsub("'", [['\'']]) .. "'"
end

--- Runs a shell command, and returns what it wrote to either output, and its exit status.
function support.shell(command)
  local process = assert(io.popen("(" .. command .. ") 2>&1"))
  local output = process:read("a")
  local _, _, status = process:close()
  return output, status
end

--- The command that runs `code` in a new Lua process, with `weir` defined.
function support.lua_command(code)
  return "lua5.4 -e " .. support.quote('weir = require "weir"; ' .. code)
end

--- `text` as a stream of strings of `size` bytes.
function support.chunks(text, size)
  local chunks = {}
  for at = 1, #text, size do
    chunks[#chunks + 1] = text:sub(at, at + size - 1)
  end
  return weir.from(chunks)
end

--- A value as text that tells integers from floats, -0.0 from 0.0, and a row from a plain table.
function support.exact(value)
  if type(value) ~= "table" then
    return value == weir.null and "null" or math.type(value) == "float" and ("%a"):format(value) or ("%q"):format(value)
  end
  local fields = {}
  for key, field in pairs(value) do
    fields[#fields + 1] = support.exact(key) .. "=" .. support.exact(field)
  end
  if getmetatable(value) ~= "weir.row" then
    table.sort(fields)
  end
  return (getmetatable(value) and "marked" or "") .. "{" .. table.concat(fields, ",") .. "}"
end

--- The items of a stream as JSON, a line each.
function support.as_json(stream)
  return table.concat(stream:map(weir.to_json):collect(), "\n")
end

--- What `f` prints with io.write.
function support.printed(f)
  local file <close> = io.tmpfile()
  io.output(file)
  local returned, err = pcall(f)
  io.output(io.stdout)
  assert(returned, err)
  file:seek("set")
  return file:read("a")
end

--- Runs `f` on the virtual clock.
function support.virtually(f)
  return weir.run(f, { clock = "virtual" })
end

--- A source that gives items at set times, from `{ time, item, time, item, ..., [time of the end] }`.
function support.timed(script)
  return weir.from(weir.pipe(function(p)
    local start = weir.now()
    for i = 1, #script, 2 do
      if start + script[i] > weir.now() then
        weir.sleep(start + script[i] - weir.now())
      end
      if script[i + 1] ~= nil then
        p:yield(script[i + 1])
      end
    end
  end))
end

--- What a consumer that spends `busy` on each item sees on the virtual clock, as "a@0 b@10 end@20".
function support.timeline(stream, busy)
  return support.virtually(function()
    local events = {}
    local ended, err = pcall(stream.each, stream, function(item)
      local shown = type(item) == "table" and "[" .. table.concat(item, ",") .. "]" or item
      events[#events + 1] = shown .. "@" .. weir.now()
      if busy then
        weir.sleep(busy)
      end
    end)
    events[#events + 1] = (ended and "end" or err.code) .. "@" .. weir.now()
    return table.concat(events, " ")
  end)
end

--- The numbers from 1, and a record of how many were asked for and how often it was opened and closed.
function support.counted(last)
  local seen = { asked = 0, opened = 0, closed = 0 }
  return weir.defer(function()
    seen.opened = seen.opened + 1
    return weir.unfold(1, function(n)
      seen.asked = seen.asked + (n <= (last or n) and 1 or 0)
      return n <= (last or n) and n or nil, n + 1
    end):finally(function(err)
      seen.closed, seen.err = seen.closed + 1, err
    end)
  end), seen
end

--- Collects what is logged as an error while the variable lasts.
function support.logged()
  local errors = {}
  local restore = support.configured { log = { error = function(err) errors[#errors + 1] = err end } }
  return setmetatable(errors, getmetatable(restore))
end

local function defaults()
  local threads = tonumber(os.getenv("WEIR_THREADS") or "") or uv.available_parallelism()
  local log = {
    error = function(err)
      io.stderr:write("weir: ", tostring(err), "\n")
    end,
  }
  return { lift = os.getenv("WEIR_LIFT") ~= "0", memory = 1 << 30, threads = threads, log = log,
    total_memory = math.huge, disk = math.huge }
end

--- Settings that last as long as the variable: `local _ <close> = support.configured { lift = true }`.
function support.configured(options)
  weir.configure(options)
  return setmetatable({}, {
    __close = function()
      weir.configure(defaults())
    end,
  })
end

function support.sum(values)
  local total = 0
  for _, value in ipairs(values) do
    total = total + value
  end
  return total
end

return support
