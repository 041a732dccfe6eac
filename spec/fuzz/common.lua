-- What the fuzzers of text share. They run in text.c.
local weir = require "weir"

local common = { scratch = os.getenv("WEIR_FUZZ_SCRATCH") }

--- Only bad input may be the cause of an error.
function common.assert_good_or_refused(ended, err)
  assert(ended or err.code == "parse" or err.code == "data" or err.code == "limit" or err.code == "usage", err)
end

--- The items as JSON, a line each, and then the error if there is one.
function common.outcome(stream)
  local lines = {}
  local ended, err = pcall(function()
    for item in stream:iter() do -- a callback would be analysed at each run, which takes longer than the reading
      lines[#lines + 1] = weir.to_json(item)
    end
  end)
  common.assert_good_or_refused(ended, err)
  return table.concat(lines, "\n") .. (ended and "" or "\n" .. err.code .. " at " .. tostring(err.line)), ended
end

function common.assert_same(what, one, another)
  if one ~= another then
    error(("%s differ:\n%q\n%q"):format(what, one, another))
  end
end

--- Reads the bytes with and without SIMD. Returns the stream and its outcome, if they are good.
function common.read_both_ways(reader, bytes, options)
  local stream = reader(weir.of(bytes), options)
  _G.use_simd(false)
  local portable = common.outcome(stream)
  _G.use_simd(true)
  local outcome, is_good = common.outcome(stream)
  common.assert_same("SIMD and portable code", outcome, portable)
  return is_good and stream, outcome
end

return common
