local support = require "spec.support"
local uv = require "luv"
local weir = require "weir"

local mentions, raises = support.mentions, support.raises
local FOLDER, DAY = os.getenv("TZDIR") or "/usr/share/zoneinfo", 86400

local function offset(seconds, zone)
  return weir.format_time(seconds * 1000, "%z", zone)
end

local function start_of(year)
  return weir.parse_time(("%04d-01-02"):format(year)) // 1000
end

--- The seconds on both sides of the changes of offset in a year, and one in each quarter.
local function add_year(times, year, zone)
  for quarter = 0, 3 do
    local low = start_of(year) + quarter * 90 * DAY
    local high = low + 90 * DAY
    times[#times + 1] = math.random(low, high)
    if offset(low, zone) ~= offset(high, zone) then
      while high - low > 1 do
        local middle = (low + high) // 2
        if offset(middle, zone) == offset(low, zone) then low = middle else high = middle end
      end
      table.move({ low, high }, 1, 2, #times + 1, times)
    end
  end
end

--- A TZif file of version 2, from `{ start, offset, ... }` after a first offset.
local function tzif(first, changes, footer)
  local function header(times, types)
    return "TZif2" .. ("\0"):rep(15) .. (">I4I4I4I4I4I4"):pack(0, 0, 0, times, types, 1)
  end
  local starts, numbers, types = "", "", (">i4BB"):pack(first, 0, 0)
  for i = 1, #changes, 2 do
    starts, numbers = starts .. (">i8"):pack(changes[i]), numbers .. string.char(i // 2 + 1)
    types = types .. (">i4BB"):pack(changes[i + 1], 0, 0)
  end
  local second = header(#numbers, #numbers + 1) .. starts .. numbers .. types .. "\0"
  return header(0, 1) .. ("\0"):rep(7) .. second .. "\n" .. footer .. "\n"
end

local function in_folder(folder, code)
  return (support.shell("TZDIR=" .. support.quote(folder) .. " " .. support.lua_command(code)))
end

describe("a time zone", function()
  it("agrees with the system's date, for every zone that it has", function()
    local folder <close> = support.folder()
    local zones, times_of, script = {}, {}, {}
    math.randomseed(17)
    for zone in support.shell("cd " .. FOLDER .. " && find [A-Z]* -type f -o -type l"):gmatch("%S+") do
      local times = {}
      for _, year in ipairs { 1850, math.random(1900, 1969), math.random(1970, 2025), 2038, math.random(2039, 9998) } do
        add_year(times, year, zone)
      end
      zones[#zones + 1], times_of[zone] = zone, times
      local command = "TZ=:%s date -f - '+%%F %%T %%::z %%j %%u %%V %%G' <<E\n@%s\nE"
      script[#zones] = command:format(zone, table.concat(times, "\n@"))
    end
    assert.is_true(#zones > 300)
    local next_line = support.shell("sh " .. folder:file("dates.sh", table.concat(script, "\n"))):gmatch("[^\n]+")
    for _, zone in ipairs(zones) do
      for _, seconds in ipairs(times_of[zone]) do
        local time = seconds * 1000
        local expected = next_line():gsub("%-00:00:00", "+00:00:00"):gsub("([+-]%d%d):(%d%d):(%d%d)", function(h, m, s)
          return h .. m .. (s == "00" and "" or s)
        end)
        local clock, text = expected:sub(1, 19), weir.format_time(time, "%F %T %z %j %u %V %G", zone)
        local first, day = weir.parse_time(clock, nil, zone), weir.truncate_time(time, "day", zone)
        local holds = text == expected and weir.parse_time(weir.format_time(time, nil, zone)) == time
          and first <= time and weir.format_time(first, "%F %T", zone) == clock
          and day <= time and weir.format_time(day, "%F", zone) == clock:sub(1, 10)
          and weir.format_time(day - 1, "%F", zone) < clock:sub(1, 10)
        assert(holds, ("%s at %d: %s, and date has %s"):format(zone, seconds, text, expected))
      end
    end
  end)

  it("follows each form of the rule for later years as date does", function()
    local folder <close> = support.folder()
    local rules = {
      "CET-1CEST,M3.5.0,M10.5.0/3", "<-03>3<-02>,M3.5.0/-2,M10.5.0/-1", "IST-1GMT0,M10.5.0,M3.5.0/1",
      "AAA-3:30BBB,J60/24,J59/0:30:15", "AAA5BBB,59/2,300/100", "<+1030>-10:30<+11>-11,M10.1.0,M4.1.0", "AAA-7",
    }
    local times = {}
    for _, year in ipairs { 2023, 2024, 2100, 2371, 2372, 2373, 9996 } do
      for seconds = start_of(year), start_of(year) + 363 * DAY, 25000 do
        times[#times + 1] = seconds
      end
    end
    local list = folder:file("times", "@" .. table.concat(times, "\n@"))
    for _, rule in ipairs(rules) do
      folder:file("Ruled", tzif(0, { 0, 0 }, rule))
      local code = "for line in io.lines(%q) do print(weir.format_time(line:sub(2) * 1000, '%%F %%T', 'Ruled')) end"
      local expected = support.shell(("TZ=%s date -f %s '+%%F %%T'"):format(support.quote(rule), list))
      assert.is_true(expected == in_folder(folder.path, code:format(list)), rule)
    end
    folder:file("Summer", tzif(0, {}, "EST5EDT,0/0,J365/25"))
    local code = "for h = 0, 9 do io.write(weir.format_time(1798761600000 + h * 3600000, '%z', 'Summer')) end"
    assert.equal(("-0400"):rep(10), in_folder(folder.path, code))
  end)

  it("may be an offset, or UTC", function()
    assert.equal("1970-01-01T05:30:00+05:30", weir.format_time(0, nil, "+05:30"))
    assert.equal("1969-12-31T16:00:00-08:00", weir.format_time(0, nil, "-08"))
    assert.equal("1970-01-01T00:00:00Z", weir.format_time(0, nil, "UTC"))
    assert.equal("1970-01-01T00:00:00+00:00", weir.format_time(0, nil, "Africa/Abidjan"))
    assert.equal(-7200000, weir.parse_time("1970-01-01", nil, "UTC+2"))
  end)

  it("is refused by a wrong name, with the right one", function()
    for _, name in ipairs { "Europe/Berln", "europe/berlin", "Berlin" } do
      mentions(raises("usage", weir.format_time, 0, nil, name), 'did you mean "Europe/Berlin"')
    end
    for _, name in ipairs { "", "Europe", "+25:00", "Mars/Olympus_Mons", ("a"):rep(5000), "Europe/Berlin\0" } do
      mentions(raises("usage", weir.csv, "none.csv", { zone = name }), "unknown zone")
    end
    mentions(raises("usage", weir.parse_time, "x", nil, "Mars/Olympus_Mons"), "IANA", "+05:30")
    raises("usage", weir.truncate_time, 0, "day", 1)
    local rows = weir.of()
    raises("usage", rows.cast, rows, {}, { zone = "Nowhere" })
    raises("usage", rows.write_csv, rows, "-", { zone = "Nowhere" })
    raises("usage", weir.sqlite, "none.db", "select 1", nil, { zone = "Nowhere" })
  end)

  it("is never read from outside the folder", function()
    local folder <close> = support.folder()
    local zones, outside = folder:file("zones"), folder:file("zonesX", tzif(3600, {}, ""))
    uv.fs_mkdir(zones, tonumber("755", 8))
    folder:file("zones/Inside", tzif(3600, {}, ""))
    uv.fs_symlink(outside, zones .. "/Out")
    uv.fs_symlink(folder.path, zones .. "/Up")
    uv.fs_symlink("Inside", zones .. "/Alias")
    local code = "for _, name in ipairs { 'Alias', '../zonesX', %q, 'Out', 'Up/zonesX', './Inside' } do "
      .. "local _, result = pcall(weir.format_time, 0, '%%z', name); io.write(result.code or result, ' ') end"
    assert.equal("+0100 usage usage usage usage usage ", in_folder(zones, code:format(outside)))
    code = "print(weir.format_time(0, '%Y', 'UTC'), pcall(weir.format_time, 0, nil, 'Japan'))"
    mentions(in_folder(folder:file("none"), code), "1970", "tzdata")
  end)

  it("is refused if its file is damaged", function()
    local folder <close> = support.folder()
    local whole = tzif(0, { 10, 3600, 20, 0 }, "CET-1CEST,M3.5.0,M10.5.0/3")
    local files = { tzif(0, { 20, 0, 10, 0 }, ""), tzif(DAY, {}, ""), tzif(0, {}, "CET-1CEST"),
      tzif(0, {}, "A1B,M13.1.0,J1") }
    for length = 0, #whole - 1 do
      files[#files + 1] = whole:sub(1, length)
    end
    for i, bytes in ipairs(files) do
      folder:file("Z" .. i, bytes)
    end
    local code = "for i = 1, %d do io.write(select(2, pcall(weir.format_time, 0, nil, 'Z' .. i)).code) end"
    assert.equal(("io"):rep(#files), in_folder(folder.path, code:format(#files)))
  end)
end)
