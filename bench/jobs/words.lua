local weir = require "weir"

weir.lines("prose.txt")
  :flat_map(function(line)
    local words = {}
    for word in line:lower():gmatch("%a+") do
      words[#words + 1] = word
    end
    return words
  end)
  :group_by(function(word) return word end, { uses = weir.count() })
  :sort_by("key")
  :write_csv("-")
