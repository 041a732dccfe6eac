#include "relation/ordering.h"

#include "batch/compare.h"
#include "batch/shape.h"
#include "relation/sort_key.h"

bool ordering_open(Ordering *ordering, uint32_t count, uint64_t descending, Arena *arena) {
  OrderedKey *keys = ARENA_NEW(arena, OrderedKey, count);
  *ordering = (Ordering){keys, keys != NULL ? count : 0};
  for (uint32_t i = 0; i < ordering->count; i++)
    keys[i] = (OrderedKey){.descending = (descending >> i & 1) != 0};
  return keys != NULL;
}

static uint32_t check_types(OrderedKey *own, const Value *cells, Selection lanes,
                            Problem *problem) {
  for (uint32_t i = 0; i < lanes.count; i++) {
    Value cell = cells[lanes.lanes[i]];
    if (value_is_missing(cell) || cell.type == own->sample.type)
      continue;
    if (!value_check_order(cell, own->sample, problem)) {
      shape_blame_column(own->field, problem);
      return i;
    }
    own->sample = (Value){.type = cell.type};
  }
  return lanes.count;
}

uint32_t ordering_check(Ordering *ordering, const Key *keys, Selection lanes, Problem *problem) {
  for (uint32_t i = 0; i < ordering->count; i++) {
    lanes.count = check_types(&ordering->keys[i], keys[i].cells, lanes, problem);
    untyped_count(&ordering->keys[i].untyped, keys[i], lanes);
  }
  return lanes.count;
}

void ordering_append_key(const Ordering *ordering, const Key *keys, Lane lane, Buffer *key) {
  for (uint32_t i = 0; i < ordering->count; i++)
    sort_key_append(key, keys[i].cells[lane], ordering->keys[i].descending);
}

bool ordering_finish(const Ordering *ordering, Problem *problem) {
  for (uint32_t i = 0; i < ordering->count; i++) {
    if (!untyped_check(ordering->keys[i].untyped, ordering->keys[i].field, problem))
      return false;
  }
  return true;
}
