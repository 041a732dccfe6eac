-- Where the first release's specs and manual no longer hold. .ci/old-specs replaces `was` with `now` in `file`,
-- so that the rest of each spec still runs. The reason is a result that was `corrected` or a limit that was
-- `lifted`. Any other difference breaks users' programs, and is mended in weir, not here.
return {
  {
    lifted = "Workbooks can be read, so .xlsx is no longer an unknown ending.",
    file = "spec/files/writers_spec.lua",
    was = 'weir.read, "a.xlsx"), "a.xlsx"',
    now = 'weir.read, "a.docx"), "a.docx"',
  },
  {
    lifted = "A join that outgrows `memory` spills, and fails only if it may not use the disk.",
    file = "spec/relation/join_spec.lua",
    was = "support.configured { memory = 10000 }",
    now = "support.configured { memory = 10000, disk = 0 } "
      .. "finally(function() weir.configure { disk = math.huge } end)",
  },
  {
    lifted = "Patterns and loops run in C, so all twenty functions do.",
    file = "spec/lift/cases_spec.lua",
    was = "assert.equal(i <= 18, ",
    now = "assert.equal(true, ",
  },
  {
    lifted = "A loop no longer keeps a function in Lua.",
    file = "spec/lift/cases_spec.lua",
    was = '"has a loop"',
    now = '"lifted"',
  },
  {
    lifted = "Nor does `...`.",
    file = "spec/lift/cases_spec.lua",
    was = '"varying number"',
    now = '"lifted"',
  },
  {
    lifted = "The stages after a Lua function that writes a field go on in C.",
    file = "spec/lift/cases_spec.lua",
    was = "assert.equal(number <= 3, ",
    now = "assert.equal(number <= 4, ",
  },
  {
    lifted = "A Lua function no longer needs the whole row, and `explain` says what it gets.",
    file = "docs/lifting.md",
    was = "filter: lua (line 5: assigns to seen)",
    now = "filter: lua (line 5: assigns to seen) on a narrow row (gross)",
  },
  {
    lifted = "weir has optional parts and exact rounding. The spec calls every name that it finds, and so these new "
      .. "ones: `features` is a table, and `round` can raise `overflow`.",
    file = "spec/trust/misuse_spec.lua",
    was = "local skipped = { ",
    now = "local skipped = { features = true, round = true, ",
  },
}
