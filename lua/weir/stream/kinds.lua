-- All that the planner knows of each kind of stage. A stage names its `kind`, and gets these fields.

---@class weir.private.Properties
---@field batches? "gives"|"passes"|"relays" It may give batches: always, if it gets them, or if its `inputs` give them.
---@field scalars? boolean None of its items is a table.
---@field flat? boolean No cell of its rows is a table.
---@field columns? "known"|"kept" All its rows have all their columns: always, or if they had.
---@field added? (string|integer)[] Columns that a stage which keeps the others sets, after it has dropped `removed`.
---@field removed? (string|integer)[]
---@field reads? "keys"|"only keys" Of its items it looks only at their keys; with the second, it gives none of them.
---@field never_fails? boolean No item makes it fail.
---@field calls_lua? boolean It runs the user's code, or waits, between two items.
---@field reduces? boolean Its node has an `accumulator` that a reducible upstream may see.
---@field at_hand? boolean It is a source whose items are all there.
---@field ends? boolean|fun(stage: weir.private.Stage): boolean It ends, whatever is above it.
---@field ends_with_any? boolean It ends once one of its `inputs` has, and not only once all have.
---@field holds? boolean It gives nothing until its input has ended. So does every sink.
---@field hands_on? boolean It opens other streams, and gives their items as they are.
---@field interleaves? boolean It pulls from several inputs in turn.
---@field boundary? boolean No `on_error` below it reaches its inputs.
---@field detached? boolean It is a pipe or concurrent, so no accumulator passes through it.

---@type table<string, weir.private.Properties>
return {
  -- Sources. A reader is at hand unless its bytes come from a stream or from standard input.
  array = { at_hand = true, ends = true },
  range = { batches = "gives", scalars = true, at_hand = true },
  reader = { batches = "gives" },
  line_reader = { batches = "gives", scalars = true },
  table_reader = { batches = "gives", columns = "known" },
  flat_reader = { batches = "gives", columns = "known", flat = true },
  remote_query = { batches = "gives", columns = "known", ends = true },
  query = { columns = "known", at_hand = true, ends = true },

  -- Stages that open other streams
  defer = { batches = "gives", reads = "keys" },
  flat_map = { batches = "gives" },
  concat = { batches = "relays", hands_on = true, reads = "keys" },
  recover = { batches = "relays", hands_on = true, boundary = true },
  zip = { interleaves = true, ends_with_any = true, calls_lua = true },

  -- Stages that hand on some or all of their items as they are
  subset = { batches = "passes", columns = "kept", reads = "keys" },
  slice = { batches = "passes", columns = "kept", reads = "keys", never_fails = true },
  subset_by_content = { batches = "passes", columns = "kept" },
  subset_by_call = { batches = "passes", columns = "kept", calls_lua = true },

  -- Rows
  select = { columns = "known" },
  group = { batches = "gives", columns = "known", holds = true },
  windows = { batches = "gives", columns = "known" },
  sort = { batches = "relays", columns = "kept", holds = true, reads = "keys" },
  backlog = { batches = "gives", columns = "kept", holds = true },
  join = { batches = "passes", reads = "keys" },
  widen = { batches = "passes", columns = "kept", reads = "keys" },

  -- Stages that call Lua, or wait
  calling = { calls_lua = true },
  pacing = { calls_lua = true, columns = "kept" },
  reduce = { reduces = true },
  concurrent = { detached = true, calls_lua = true },
  concurrent_subset = { detached = true, calls_lua = true, hands_on = true },
  queue = { batches = "relays", hands_on = true, detached = true },
  shared = { boundary = true, detached = true, calls_lua = true },
  branch = { batches = "relays" },
}
