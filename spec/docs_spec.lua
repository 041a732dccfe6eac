-- Runs every example in the manual. On a page, in order and in one scratch folder:
--   ```csv orders.csv   a block with a file name is written to that file
--   ```lua              is run, with `weir` defined, and must succeed
--   ```console          has commands after `$ `, each followed by what it must print
--   ```output           right after a Lua block is what that block must print
-- A page that reads the variable API finds there the URL of spec/http/server.lua, which also serves that folder.
-- One that reads DATABASE_URL finds the specs' own PostgreSQL.

local cluster = require "spec.postgres.cluster"
local servers = require "spec.http.servers"
local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local function blocks_of(page)
  local blocks, open = {}, nil
  local number = 0
  for line in io.lines(page) do
    number = number + 1
    if open and line == "```" then
      blocks[#blocks + 1], open = open, nil
    elseif open then
      open.text = open.text .. line .. "\n"
    elseif line:match("^```") then
      local language, file = line:match("^```(%S*)%s*(%S*)")
      open = { language = language, file = file ~= "" and file or nil, line = number, text = "" }
    end
  end
  return blocks
end

local function run_examples(page)
  local folder <close> = support.folder()
  local blocks = blocks_of(page)
  local api <close> = support.read(page):find('getenv("API")', 1, true) and servers.scripted(folder.path) or nil
  uv.os_setenv("API", api and api.url or "")
  if support.read(page):find('getenv("DATABASE_URL")', 1, true) then
    uv.os_setenv("DATABASE_URL", cluster.shared().conninfo)
  end
  for i, block in ipairs(blocks) do
    local place = page .. ":" .. block.line
    if block.file then
      support.shell("mkdir -p " .. support.quote(folder:file(block.file):match("(.*)/")))
      folder:file(block.file, block.text)
    elseif block.language == "console" then
      local transcript = ""
      for command in ("\n" .. block.text):gmatch("\n%$ ([^\n]*)") do
        local script = ("cd %s; PATH=%s/bin:$PATH; %s"):format(folder.path, support.quote(uv.cwd()), command)
        transcript = transcript .. "$ " .. command .. "\n" .. support.shell(script)
      end
      assert.equal(block.text, transcript, place)
    elseif block.language == "lua" then
      folder:file("example.lua", block.text)
      local lifting = block.text:find(":explain()", 1, true) and "WEIR_LIFT=1" or ""
      local command = ("cd %s && %s lua5.4 -l weir example.lua </dev/null"):format(folder.path, lifting)
      local output, status = support.shell(command)
      assert.equal(0, status, place .. ": " .. output)
      local shown = blocks[i + 1]
      assert.equal(shown and shown.language == "output" and shown.text or "", output, place)
    end
  end
end

describe("the manual", function()
  for page in support.shell("find README.md docs -name '*.md' 2>/dev/null | sort"):gmatch("[^\n]+") do
    it(page .. " shows what its examples print", function()
      run_examples(page)
    end)
  end
end)

describe("the manual's chart", function()
  it("is what its tables give; `make chart` draws it", function()
    assert.is_true(support.read("docs/performance.svg") == support.shell("lua5.4 bench/chart.lua docs/performance.md"))
  end)
end)

describe("the manual's links", function()
  local function has_heading(page, anchor)
    for heading in support.read(page):gmatch("\n#+ ([^\n]*)") do
      if heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-") == anchor then
        return true
      end
    end
  end

  it("lead to files and headings that exist", function()
    for page in support.shell("ls *.md docs/*.md"):gmatch("[^\n]+") do
      for link in support.read(page):gsub("```.-```", ""):gsub("`.-`", ""):gmatch("%]%(([^):]*)%)") do
        local path, anchor = link:match("([^#]*)#?(.*)")
        path = path == "" and page or page:gsub("[^/]*$", "") .. path
        assert.truthy(uv.fs_stat(path) and (anchor == "" or has_heading(path, anchor)), page .. ": " .. link)
      end
    end
  end)
end)

describe("the reference", function()
  local reference = support.read("docs/reference.md")

  it("is what the annotations give; `make reference` writes it", function()
    assert.is_true(reference == support.shell("lua5.4 docs/make_reference.lua"))
  end)

  it("describes every public function", function()
    local flow = weir.flow()
    local cursor <close> = weir.of():open()
    local ends = weir.of():into(weir.pipe(function(p) return p end))
    local objects = { weir.of(), weir.channel(), weir.limiter(1, 1), weir.pool(), flow, flow:inlet(), cursor, ends }
    objects[#objects + 1] = flow:inlet():view()
    objects[#objects + 1] = weir.run(function() return weir.spawn(os.time) end)
    local function check(methods, mark)
      for name in next, methods do
        assert.truthy(reference:find("\n### %w+" .. mark .. name .. "%f[^%w_][^\n]*\n\n[^-\n]"), name)
      end
    end
    check(weir, "%.")
    for _, object in ipairs(objects) do
      while getmetatable(object) do
        object = getmetatable(object).__index
        check(object, ":")
      end
    end
  end)
end)
