#include "batch/kernel.h"

bool kernel_run(const Kernel *kernel, Batch *batch, Exits *exits, Arena *arena) {
  Selection lanes = batch->selection;
  Binding *binding = kernel->bind(kernel, batch, arena);
  if (binding == NULL || !binding->run(binding, &lanes, exits))
    return false;
  bool is_narrower = lanes.count < batch->selection.count;
  batch->selection = lanes;
  return !is_narrower || batch_want_selected(batch, arena);
}

LaneFate binding_run_as_vector(Binding *binding, Lane lane) {
  Selection lanes = selection_of_lane(lane);
  Exits exits;
  exits.count = 0;
  exits.is_hurried = false;
  if (!binding->run(binding, &lanes, &exits) || exits.count > 0)
    return LANE_EXITED;
  return lanes.count > 0 ? LANE_KEPT : LANE_DROPPED;
}

bool binding_run_by_lane(Binding *binding, Selection *lanes, Exits *exits, Arena *arena) {
  Lane *kept = ARENA_NEW(arena, Lane, lanes->count);
  if (kept == NULL)
    return false;
  uint32_t count = 0;
  for (uint32_t i = 0; i < lanes->count; i++) {
    LaneFate fate = binding->run_lane(binding, lanes->lanes[i]);
    if (fate == LANE_KEPT)
      kept[count++] = lanes->lanes[i];
    else if (fate == LANE_EXITED)
      exits_add(exits, lanes->lanes[i]);
  }
  *lanes = (Selection){kept, count};
  return true;
}

static bool keep_lanes(Binding *binding, Selection *lanes, Exits *exits) {
  (void)binding;
  (void)lanes;
  (void)exits;
  return true;
}

static LaneFate keep_lane(Binding *binding, Lane lane) {
  (void)binding;
  (void)lane;
  return LANE_KEPT;
}

Binding *binding_that_keeps(void) {
  static Binding binding = {keep_lanes, keep_lane};
  return &binding;
}

static bool exit_lanes(Binding *binding, Selection *lanes, Exits *exits) {
  (void)binding;
  for (uint32_t i = 0; i < lanes->count; i++)
    exits_add(exits, lanes->lanes[i]);
  lanes->count = 0;
  return true;
}

Binding *binding_that_exits(void) {
  static Binding binding = {exit_lanes, NULL};
  return &binding;
}

bool batch_add_key(Batch *batch, Key key, Arena *arena) {
  Key *keys = ARENA_NEW(arena, Key, batch->key_count + 1);
  if (keys == NULL)
    return false;
  for (uint32_t i = 0; i < batch->key_count; i++)
    keys[i] = batch->keys[i];
  keys[batch->key_count++] = key;
  batch->keys = keys;
  return true;
}
