#include "batch/pass.h"

/* The lanes of `*selection` whose mark is `wanted`. */
static bool narrow(Selection *selection, const bool *marks, bool wanted, Arena *arena) {
  Lane *lanes = ARENA_NEW(arena, Lane, selection->count);
  if (lanes == NULL)
    return false;
  uint32_t count = 0;
  for (uint32_t i = 0; i < selection->count; i++) {
    if (marks[selection->lanes[i]] == wanted)
      lanes[count++] = selection->lanes[i];
  }
  *selection = (Selection){lanes, count};
  return true;
}

static bool set_exits_apart(Pass *pass, Selection *survivors, size_t count, const Exits *exits,
                            Arena *arena) {
  bool exited[BATCH_LANES] = {false};
  for (uint32_t i = 0; i < exits->count; i++)
    exited[exits->lanes[i]] = true;
  for (size_t i = 0; i < count; i++) {
    if (!narrow(&survivors[i], exited, false, arena))
      return false;
  }
  return narrow(&pass->exits, exited, true, arena);
}

static bool run(Pass *pass, const Kernel *const *kernels, size_t count, const Batch *input,
                Arena *arena, bool is_hurried) {
  Selection *survivors = ARENA_NEW(arena, Selection, count);
  if (survivors == NULL)
    return false;
  *pass = (Pass){*input, input->selection, survivors, (uint32_t)count, false};
  Exits exits;
  exits.count = 0;
  exits.is_hurried = is_hurried;
  exits.took_long = false;
  for (size_t i = 0; i < count; i++) {
    if (pass->output.selection.count > 0 && !kernel_run(kernels[i], &pass->output, &exits, arena))
      return false;
    survivors[i] = pass->output.selection;
  }
  pass->took_long = exits.took_long;
  if (exits.count > 0)
    return set_exits_apart(pass, survivors, count, &exits, arena);
  pass->exits.count = 0;
  return true;
}

bool pass_run(Pass *pass, const Kernel *const *kernels, size_t count, const Batch *input,
              Arena *arena) {
  return run(pass, kernels, count, input, arena, false);
}

bool pass_run_hurried(Pass *pass, const Kernel *const *kernels, size_t count, const Batch *input,
                      Arena *arena) {
  return run(pass, kernels, count, input, arena, true);
}
