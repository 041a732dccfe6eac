#include "relation/ordering.h"

#include "batch/compare.h"
#include "relation/sort_key.h"

enum { GROUP_BYTES = sizeof(uint32_t) };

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

uint32_t ordering_check(Ordering *ordering, const Batch *batch, Problem *problem) {
  Selection lanes = batch->selection;
  if (!key_table_add(&ordering->groups, batch->keys, lanes, ordering->ids))
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < ordering->count; i++) {
    Key key = batch->keys[ordering->groups.width + i];
    lanes.count = check_types(&ordering->keys[i], key.cells, lanes, problem);
    untyped_count(&ordering->keys[i].untyped, key, lanes);
  }
  return lanes.count;
}

bool ordering_key(const Ordering *ordering, const Batch *batch, uint32_t i, Buffer *key) {
  buffer_clear(key);
  for (int byte = GROUP_BYTES - 1; ordering->groups.width > 0 && byte >= 0; byte--)
    buffer_append_byte(key, (char)(ordering->ids[i] >> 8 * byte));
  const Key *keys = batch->keys + ordering->groups.width;
  for (uint32_t number = 0; number < ordering->count; number++)
    sort_key_append(key, keys[number].cells[batch->selection.lanes[i]],
                    ordering->keys[number].descending);
  return !key->failed;
}

uint32_t ordering_group(const Ordering *ordering, Text key) {
  uint32_t group = 0;
  for (int byte = 0; ordering->groups.width > 0 && byte < GROUP_BYTES; byte++)
    group = group << 8 | (unsigned char)key.bytes[byte];
  return group;
}

bool ordering_finish(const Ordering *ordering, Problem *problem) {
  for (uint32_t i = 0; i < ordering->count; i++) {
    if (!untyped_check(ordering->keys[i].untyped, ordering->keys[i].field, problem))
      return false;
  }
  return true;
}
