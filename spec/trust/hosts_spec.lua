-- Processes and Lua states that lack something.
local support = require "spec.support"

local mentions = support.mentions

local function run(code, before, after)
  return support.shell((before or "") .. support.lua_command(code) .. (after or ""))
end

describe("weir in a host", function()
  it("runs commands with standard input closed", function()
    assert.same({ "a\n", 0 }, { run([[io.write(weir.of("a\n"):through_command { "cat" }:text())]], "", " <&-") })
  end)

  it("raises io when no descriptors are left for the first wait, and waits once there are", function()
    for spare = 0, 5 do
      local code = ([[local files = {}
        repeat local file = io.open("/dev/null"); files[#files + 1] = file until not file
        for _ = 1, %d do table.remove(files):close() end
        local _, err = pcall(weir.sleep, 10000)
        for _, file in ipairs(files) do file:close() end
        weir.sleep(1)
        print(err.code, err.errno)]]):format(spare)
      assert.equal("io\tEMFILE\n", run(code, "ulimit -n 40; "))
    end
  end)

  it("works without debug", function()
    local code = [[debug, package.loaded.debug = nil, nil
      local weir = require "weir"
      print(weir.range(4):map(function(n) return n * 2 end):buffer(2):sum(), select(2, pcall(weir.range)).code,
        select(2, pcall(function() weir.channel():receive() end)).code)]]
    assert.equal("20\tusage\tdeadlock\n", support.shell("lua5.4 -e " .. support.quote(code)))
  end)

  it("works without os and io", function()
    local code = [[os, io, package.loaded.os, package.loaded.io = nil, nil, nil, nil
      local doubled = require("weir").range(4):map(function(n) return n * 2 end)
      print(doubled:buffer(2):sum(), type(doubled:explain()))]]
    assert.equal("20\tstring\n", support.shell("lua5.4 -e " .. support.quote(code)))
  end)

  it("refuses a Lua with 32-bit numbers, at build and at load", function()
    mentions(support.shell([[lua5.4 -e 'math.maxinteger = 0x7FFFFFFF; require "weir"']]), "LUA_32BITS")
    local folder <close> = support.folder()
    folder:file("parts.h", "") -- which the build writes
    local script = "cp $(pkg-config --variable=includedir lua5.4)/lua5.4/*.h %s; sed -i -E %s %s/lua*.h;"
      .. "LD_PRELOAD= cc -fsyntax-only -Icsrc -I%s -I/usr/include/$(cc -dumpmachine) csrc/bind/core.c"
    for edit, cause in pairs {
      ["s/(define LUA_32BITS\\s+)0/\\11/"] = "not one built with LUA_32BITS",
      ["s/(define LUA_VERSION_RELEASE_NUM\\s+).*/\\150402/"] = "needs Lua 5.4.3",
    } do
      mentions(support.shell(script:format(folder.path, support.quote(edit), folder.path, folder.path)), cause)
    end
  end)
end)
