/* A record's key is its group and then its order there. Counts sort before any number. */
#include "relation/surplus.h"

#include "relation/quantile.h"
#include "relation/sort_key.h"

enum { GROUP_BYTES = 4, COUNT_ORDER = 0 };

static Buffer *begin_key(Surplus *surplus, uint32_t group) {
  char bytes[GROUP_BYTES];
  write_in_order(bytes, group, GROUP_BYTES);
  buffer_clear(&surplus->key);
  buffer_append(&surplus->key, bytes, GROUP_BYTES);
  return &surplus->key;
}

static bool add(Surplus *surplus, Value value, Problem *problem) {
  surplus->sort.file = surplus->way->file;
  surplus->sort.memory = surplus->way->memory;
  buffer_clear(&surplus->item);
  if (!packer_pack_item(surplus->way->packer, value, &surplus->item) || surplus->key.failed)
    return problem_no_memory(problem);
  return external_sort_add(&surplus->sort, buffer_text(&surplus->key), buffer_text(&surplus->item),
                           problem);
}

bool surplus_add_value(Surplus *surplus, uint32_t group, Value value, Problem *problem) {
  sort_key_append(begin_key(surplus, group), value, false);
  return add(surplus, value, problem);
}

bool surplus_add_number(Surplus *surplus, uint32_t group, Value number, Problem *problem) {
  sort_key_append(begin_key(surplus, group), number, false);
  buffer_append_byte(&surplus->key, (char)rank_among_equals(number));
  return add(surplus, number, problem);
}

bool surplus_add_count(Surplus *surplus, uint32_t group, int64_t count, Problem *problem) {
  buffer_append_byte(begin_key(surplus, group), COUNT_ORDER);
  return add(surplus, value_integer(count), problem);
}

bool surplus_add_element(Surplus *surplus, uint32_t group, Text sort_key, Value value,
                         Problem *problem) {
  const Spillway *way = surplus->way;
  buffer_append(begin_key(surplus, group), sort_key.bytes, sort_key.length);
  return (way->as_data == NULL || way->as_data(way->owner, &value, problem)) &&
         add(surplus, value, problem);
}

bool surplus_flush(Surplus *surplus, Problem *problem) {
  return external_sort_flush(&surplus->sort, problem);
}

/* Reading */

/* The next record if it is of this group, or else NULL. */
static const char *front_of(const Surplus *surplus, uint32_t group) {
  const char *record = surplus->sort.front;
  return record != NULL && read_in_order(sort_record_key(record).bytes, GROUP_BYTES) == group
             ? record
             : NULL;
}

static bool unpack(const Surplus *surplus, Text item, Arena *arena, Value *value,
                   Problem *problem) {
  const char *copy = arena_copy(arena, item.bytes, item.length);
  return (copy != NULL && packer_unpack_item(surplus->way->packer, copy, arena, value)) ||
         problem_no_memory(problem);
}

bool surplus_distinct(Surplus *surplus, uint32_t group, Arena *arena, Variety *variety,
                      Problem *problem) {
  Buffer *last = &surplus->item;
  *variety = (Variety){0, value_null(), value_null()};
  if (!external_sort_start(&surplus->sort, problem))
    return false;
  for (const char *record; (record = front_of(surplus, group)) != NULL;) {
    if (variety->count == 0 || !text_equal(sort_record_key(record), sort_record_key(last->bytes))) {
      buffer_clear(last);
      if (!buffer_append(last, record, sort_record_size(record)))
        return problem_no_memory(problem);
      if (variety->count++ == 0 &&
          !unpack(surplus, sort_record_item(record), arena, &variety->least, problem))
        return false;
    }
    if (!external_sort_advance(&surplus->sort, problem))
      return false;
  }
  return variety->count == 0 ||
         unpack(surplus, sort_record_item(last->bytes), arena, &variety->greatest, problem);
}

bool surplus_quantile(Surplus *surplus, uint32_t group, double fraction, Value *quantile,
                      Problem *problem) {
  Value around[2] = {value_null(), value_null()};
  int64_t count = 0, rank = 0;
  QuantilePlace place = {0};
  if (!external_sort_start(&surplus->sort, problem))
    return false;
  for (const char *record; (record = front_of(surplus, group)) != NULL;) {
    Value number;
    packer_unpack_item(surplus->way->packer, sort_record_item(record).bytes, NULL, &number);
    if (sort_record_key(record).bytes[GROUP_BYTES] == COUNT_ORDER) {
      count += number.as.integer;
      place = quantile_place(count, fraction);
    } else {
      if (rank == place.index || rank == place.index + 1)
        around[rank - place.index] = number;
      rank++;
    }
    if (!external_sort_advance(&surplus->sort, problem))
      return false;
  }
  *quantile = around[0];
  return place.beyond == 0 || quantile_of(around, 2, place.beyond, quantile, problem);
}

bool surplus_list(Surplus *surplus, uint32_t group, Arena *arena, Value *list, Problem *problem) {
  Buffer *values = &surplus->item;
  size_t held = arena->held;
  buffer_clear(values);
  if (!external_sort_start(&surplus->sort, problem))
    return false;
  for (const char *record; (record = front_of(surplus, group)) != NULL;) {
    Value value;
    if (!unpack(surplus, sort_record_item(record), arena, &value, problem))
      return false;
    if (!buffer_append(values, &value, sizeof value))
      return problem_no_memory(problem);
    if (values->length + arena->held - held > surplus->way->longest_list ||
        BUFFER_COUNT(values, Value) > VALUE_MAX_LENGTH)
      return problem_set(problem, PROBLEM_LIMIT,
                         "the values that one group needs at once, for a list or a fold, outgrew "
                         "%zu bytes; raise `memory` with weir.configure",
                         surplus->way->longest_list);
    if (!external_sort_advance(&surplus->sort, problem))
      return false;
  }
  *list = value_array(arena_copy(arena, values->bytes, values->length), BUFFER_COUNT(values, Value),
                      true);
  return list->as.items != NULL || problem_no_memory(problem);
}

void surplus_free(Surplus *surplus) {
  external_sort_free(&surplus->sort);
  buffer_free(&surplus->key);
  buffer_free(&surplus->item);
}
