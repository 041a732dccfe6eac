local support = require "spec.support"
local weir = require "weir"

-- A build with the sanitizers brings these.
local is_sanitizers = { libubsan = true, ["libstdc++"] = true }

describe('require "weir"', function()
  local function libraries_after(code)
    local maps = support.shell("lua5.4 -e " .. support.quote(code .. ' io.write(io.open("/proc/self/maps"):read("a"))'))
    local names = {}
    for name in maps:gmatch("/([%w_+-]+)[%d.-]*%.so") do
      names[name] = true
    end
    return names
  end

  it("loads no library but its core, libuv and zlib", function()
    local bare, loaded = libraries_after(""), libraries_after('require "weir"')
    assert.is_true(loaded.core)
    for name in pairs(loaded) do
      assert.truthy(bare[name] or name == "core" or name == "libuv" or name == "libz" or is_sanitizers[name], name)
    end
  end)

  it("has the version of the numbered rockspec and of the changelog", function()
    local rockspec = support.read(("rockspec/weir-%s-1.rockspec"):format(weir.version))
    assert.equal(weir.version .. "-1", rockspec:match('\nversion = "(.-)"'))
    assert.equal(weir.version, support.read("CHANGELOG.md"):match("\n## (%S+)"))
  end)
end)
