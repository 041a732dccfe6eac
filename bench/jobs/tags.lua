local weir = require "weir"

weir.csv("posts.csv", { types = { id = "integer", views = "integer" } })
  :flat_map(function(post)
    local rows = {}
    for tag in string.gmatch(post.tags, "[^,]+") do
      table.insert(rows, { tag = tag:match("^%s*(.*)"), views = post.views })
    end
    return rows
  end)
  :group_by("tag", { posts = weir.count(), views = weir.sum("views") })
  :sort_by("tag")
  :write_csv("-")
