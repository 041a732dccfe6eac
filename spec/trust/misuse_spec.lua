local support = require "spec.support"
local weir = require "weir"

local raises = support.raises

local function ignore() end

describe("misuse", function()
  it("of what is closed or over raises, or does nothing", function()
    local cursor = weir.range(3):open()
    cursor:close()
    cursor:close()
    raises("usage", cursor.await, cursor)

    local view = weir.flow():inlet():view()
    view:close()
    for _, method in ipairs { "rows", "count", "changes" } do
      raises("usage", view[method], view)
    end

    local kept
    weir.range(3):into(weir.pipe(function(p) kept = p end))
    raises("usage", kept.yield, kept, 1)
    raises("usage", kept.await, kept)
  end)

  it("of resume, by calling it twice, counts the first call", function()
    assert.equal(1, weir.suspend(function(resume)
      resume(1)
      pcall(resume, 2)
    end))
  end)

  it("of a stream, by running it from its own callback, makes another run", function()
    local depth, stream = 0, nil
    stream = weir.range(2):map(function(n)
      depth = depth + 1
      return depth == 1 and stream:sum() or n
    end)
    assert.same({ 3, 2 }, stream:collect())
    stream = weir.range(1):map(function() return stream:first() end)
    assert.is_false(pcall(stream.first, stream))
  end)

  it("from a finalizer leaves a run and a flow sound", function()
    local inlet, calls = weir.flow():inlet(), 0
    local view = inlet:map(function(n) return { n = n } end):view()
    local cursor
    local litter = {
      __gc = function()
        calls = calls + weir.range(1):count()
        pcall(inlet.insert, inlet, -1)
        pcall(inlet.remove, inlet, -1)
        pcall(view.rows, view)
        pcall(cursor.peek, cursor)
        pcall(weir.sleep, 0)
      end,
    }
    cursor = weir.jsonl(weir.of(('{"n":1}\n'):rep(3000))):tap(function(r) inlet:insert(r.n) end):open()
    for _ in cursor.await, cursor do
      setmetatable({}, litter)
      collectgarbage("step")
    end
    collectgarbage()
    assert.same({ 3000, 3000 }, { calls, view:count { n = 1 } })
  end)

  it("by any wrong argument is harmless, or raises a usage error", function()
    local folder <close> = support.folder()
    local values = table.pack(nil, false, -1, 0.5, 0 / 0, math.mininteger, "\0", {}, { {} }, { x = {} }, ignore)
    for _, value in ipairs { weir.null, io.stdout, coroutine.create(ignore), folder:file("a"), weir.of() } do
      values.n = values.n + 1
      values[values.n] = value
    end
    local function new_inlet()
      return weir.flow():inlet()
    end
    local makers = {
      weir = function() return weir end,
      stream = weir.of,
      channel = function() return weir.channel(9) end,
      limiter = function() return weir.limiter(9, 1) end,
      pool = weir.pool,
      flow = weir.flow,
      inlet = new_inlet,
      view = function() return new_inlet():view() end,
      cursor = function() return weir.of():open() end,
      task = function() return weir.spawn(ignore) end,
    }
    -- These print, change settings, end the other tasks, or are not functions.
    local skipped = { show = true, histogram = true, configure = true, shutdown = true, version = true, null = true,
      features = true }
    local expected = { usage = true, data = true, io = true, deadlock = true, timeout = true, cancelled = true,
      overflow = true }
    local _ <close> = support.logged()
    local strays = {}
    local function try(kind, name, ...)
      local object = makers[kind]()
      local returned, err
      if kind == "weir" then
        returned, err = pcall(object[name], ...)
      else
        returned, err = pcall(object[name], object, ...)
        pcall(object[name], ...)
      end
      if not returned and not (type(err) == "table" and expected[err.code]) then
        strays[kind .. " " .. name] = tostring(err)
      end
    end
    for kind, make in pairs(makers) do
      local methods = kind == "weir" and weir or getmetatable(make()).__index
      while methods do
        for name in next, methods do
          for i = 1, skipped[name] and 0 or values.n do
            pcall(support.virtually, function()
              for j = 1, values.n do
                try(kind, name, values[i], values[j], values[(i + j) % values.n + 1])
              end
            end)
          end
        end
        methods = kind ~= "weir" and getmetatable(methods) and getmetatable(methods).__index
      end
    end
    weir.shutdown()
    assert.same({}, strays)
  end)
end)
