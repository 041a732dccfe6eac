#include "relation/pairs.h"

#include "batch/rows.h"

enum { PREFETCH_DISTANCE = 32 };

void matching_start(Matching *matching, const JoinTable *table, const Batch *left) {
  matching->pairs.left = *left;
  matching->done = 0;
  join_table_find(table, left->keys, left->selection, matching->firsts);
}

void matching_advance(Matching *matching, const JoinTable *table, How how, uint32_t most) {
  Pairs *pairs = &matching->pairs;
  const Selection lanes = pairs->left.selection;
  const bool keeps_lone = how == HOW_ANTI || how_pads_left(how);
  uint32_t count = 0, done = matching->done, dropped = 0;
  while (count < most && done < lanes.count) {
    uint32_t row = matching->firsts[done];
    bool has_right = row != JOIN_NONE && !how_only_filters(how);
    bool is_kept = row != JOIN_NONE ? how != HOW_ANTI : keeps_lone;
    pairs->lanes[count] = lanes.lanes[done];
    pairs->rights[count] = has_right ? join_table_item_start(table, row) : NULL;
    matching->rows[count] = row;
    matching->firsts[done] = has_right ? join_table_row(table, row)->next : JOIN_NONE;
    done += matching->firsts[done] == JOIN_NONE;
    count += is_kept;
    dropped += !is_kept;
  }
  pairs->count = count;
  matching->done = done;
  matching->dropped = dropped;
}

static bool repeats_a_lane(const Pairs *pairs) {
  bool repeats = false;
  for (uint32_t i = 1; i < pairs->count; i++)
    repeats |= pairs->lanes[i] == pairs->lanes[i - 1];
  return repeats;
}

static bool unpack_rights(const Pairs *pairs, const Packer *packer, Selection lanes, Arena *arena,
                          const Batch *rights) {
  for (uint32_t i = 0; i < pairs->count; i++) {
    if (i + PREFETCH_DISTANCE < pairs->count && pairs->rights[i + PREFETCH_DISTANCE] != NULL) {
      __builtin_prefetch(pairs->rights[i + PREFETCH_DISTANCE]);
      __builtin_prefetch(pairs->rights[i + PREFETCH_DISTANCE] + CACHE_LINE - 1);
    }
    for (uint32_t field = 0; pairs->rights[i] == NULL && field < rights->shape->count; field++)
      rights->columns[field]->cells[lanes.lanes[i]] = value_null();
    if (pairs->rights[i] != NULL &&
        !packer_unpack_lane(packer, pairs->rights[i], arena, rights, lanes.lanes[i]))
      return false;
  }
  return true;
}

bool pairs_to_batch(const Pairs *pairs, const Merge *merge, const Packer *packer,
                    const Shape *right, Arena *arena, Batch *batch) {
  Batch left = pairs->left, rights;
  left.selection = (Selection){pairs->lanes, pairs->count};
  Column **columns = ARENA_NEW(arena, Column *, merge->shape->count);
  if (columns == NULL ||
      (repeats_a_lane(pairs) && !batch_repeat_lanes(&left, pairs->lanes, pairs->count, arena)) ||
      !batch_new(&rights, arena, right, left.size) ||
      !unpack_rights(pairs, packer, left.selection, arena, &rights))
    return false;
  for (uint32_t i = 0; left.columns != pairs->left.columns && i < left.shape->count; i++)
    left.columns[i]->is_full = true;
  for (uint32_t i = 0; i < right->count; i++)
    rights.columns[i]->is_full = true;
  for (uint32_t i = 0; i < merge->shape->count; i++) {
    MergeSource source = merge->sources[i];
    columns[i] = (source.side == SIDE_LEFT ? left : rights).columns[source.field];
  }
  *batch = (Batch){merge->shape, columns, left.size, left.selection, .origin = left.origin};
  return true;
}
