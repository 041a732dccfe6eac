/*
 * The key of a record is its column, its group's id or else keys, and its order. The item is two
 * numbers: the row's ordinal, and how long the key is before the order.
 */
#include "relation/ranks.h"

#include "relation/packed_scalar.h"
#include "relation/sort_key.h"

enum { COLUMN_BYTES = 2, ID_BYTES = 4, RANKS_FOR_A_STEP = 1 << 10 };
enum { WITHOUT_ID = 1 << 15 }; /* a flag beside the column */

static void begin_key(Ranks *ranks, uint32_t column, const Key *keys, Members members, uint32_t i) {
  char head[COLUMN_BYTES + ID_BYTES];
  bool has_id = members.ids != NULL && ranks->per > 0;
  char *id = write_in_order(head, has_id ? column : column | WITHOUT_ID, COLUMN_BYTES);
  buffer_clear(&ranks->key);
  if (has_id) {
    write_in_order(id, members.ids[i], ID_BYTES);
    buffer_append(&ranks->key, head, sizeof head);
    return;
  }
  buffer_append(&ranks->key, head, COLUMN_BYTES);
  for (uint32_t key = 0; key < ranks->per; key++)
    sort_key_append(&ranks->key, keys[key].cells[members.selection.lanes[i]], false);
}

static bool add_to_pile(Ranks *ranks, Pile *pile, Text key, Text item) {
  ranks->piled += sizeof(SortRecordHead) + key.length + item.length;
  ranks->tallest = ++pile->count > ranks->tallest ? pile->count : ranks->tallest;
  if (!sort_record_append(&pile->records, key, item))
    return false;
  /* No processor foresees so many places of writing. */
  if (pile->records.capacity - pile->records.length > CACHE_LINE)
    __builtin_prefetch(pile->records.bytes + pile->records.length + CACHE_LINE, 1);
  return true;
}

static bool add_column(Ranks *ranks, uint32_t column, const Key *keys, Members members,
                       const Value *ordinals, Problem *problem) {
  const Window *window = &ranks->windows[column];
  const bool has_spilled = spill_file_is_open(ranks->sort.file);
  for (uint32_t i = 0; i < members.selection.count; i++) {
    Lane lane = members.selection.lanes[i];
    char numbers[2 * LONGEST_HEAD],
        *end = write_number(numbers, (uint64_t)ordinals[lane].as.integer);
    begin_key(ranks, column, keys, members, i);
    Text item = {numbers, (size_t)(write_number(end, ranks->key.length) - numbers)};
    ordering_append_key(&window->ordering, window_order(window, keys), lane, &ranks->key);
    Text key = buffer_text(&ranks->key);
    if (ranks->key.failed ||
        (!has_spilled &&
         !add_to_pile(ranks, &ranks->piles[members.ids[i] % RANK_PILES], key, item)))
      return problem_no_memory(problem);
    if (has_spilled && !external_sort_add(&ranks->sort, key, item, problem))
      return false;
  }
  return true;
}

static bool spill_piles(Ranks *ranks, Problem *problem) {
  for (Pile *pile = ranks->piles; ranks->piled > 0; pile++) {
    for (size_t at = 0; at < pile->records.length;) {
      const char *record = pile->records.bytes + at;
      if (!external_sort_add(&ranks->sort, sort_record_key(record), sort_record_item(record),
                             problem))
        return false;
      at += sort_record_size(record);
    }
    ranks->piled -= pile->records.length;
    buffer_free(&pile->records);
  }
  return true;
}

bool ranks_add(Ranks *ranks, const Key *keys, Members members, const Value *ordinals,
               Problem *problem) {
  if (spill_file_is_open(ranks->sort.file) && !spill_piles(ranks, problem))
    return false;
  for (uint32_t column = 0; column < ranks->count; column++) {
    if (ranks->windows[column].kind >= WINDOW_RANK &&
        !add_column(ranks, column, keys, members, ordinals, problem))
      return false;
  }
  return true;
}

typedef struct Ranked {
  uint64_t ordinal;
  uint32_t column;
  int64_t rank;
} Ranked;

static bool rank_front(Ranks *ranks, Ranked *ranked, Problem *problem) {
  Text key = sort_record_key(ranks->sort.front), last = buffer_text(&ranks->key);
  uint32_t column = (uint32_t)read_in_order(key.bytes, COLUMN_BYTES) % WITHOUT_ID;
  const char *item = sort_record_item(ranks->sort.front).bytes;
  uint64_t ordinal = take_number(&item);
  size_t group_length = take_number(&item);
  if (last.length < group_length || memcmp(last.bytes, key.bytes, group_length) != 0)
    ranks->rows = ranks->rank = 0;
  ranks->rows++;
  if (ranks->rank == 0 || !text_equal(key, last)) {
    ranks->rank = ranks->windows[column].kind == WINDOW_RANK ? ranks->rows : ranks->rank + 1;
    buffer_clear(&ranks->key);
    if (!buffer_append(&ranks->key, key.bytes, key.length))
      return problem_no_memory(problem);
  }
  *ranked = (Ranked){ordinal, column, ranks->rank};
  return true;
}

static bool take_next_pile(Ranks *ranks) {
  while (ranks->piles[ranks->next_pile].records.length == 0)
    ranks->next_pile++;
  Buffer *records = &ranks->piles[ranks->next_pile].records;
  ranks->piled -= records->length;
  external_sort_free(&ranks->sort);
  return external_sort_adopt(&ranks->sort, records);
}

/* The answers are far apart, so they are set in a loop of their own, where the waits overlap. */
bool ranks_conclude(Ranks *ranks, Answers *answers, bool *is_done, Problem *problem) {
  ExternalSort *sort = &ranks->sort;
  if (sort->front == NULL && ranks->piled > 0 && !take_next_pile(ranks))
    return problem_no_memory(problem);
  if (!external_sort_start(sort, problem))
    return false;
  Ranked ranked[RANKS_FOR_A_STEP];
  size_t count = 0;
  for (; count < RANKS_FOR_A_STEP && sort->front != NULL; count++) {
    if (!rank_front(ranks, &ranked[count], problem) || !external_sort_advance(sort, problem))
      return false;
  }
  for (const Ranked *one = ranked; one < ranked + count; one++) {
    if (!answers_set(answers, one->ordinal, one->column, value_integer(one->rank), problem))
      return false;
  }
  *is_done = sort->front == NULL && ranks->piled == 0;
  return true;
}

size_t ranks_size(const Ranks *ranks) {
  return external_sort_size(&ranks->sort) +
         (ranks->piled > 0 ? ranks->piled + 2 * sizeof(SortEntry) * ranks->tallest : 0);
}

void ranks_free(Ranks *ranks) {
  external_sort_free(&ranks->sort);
  for (uint32_t i = 0; i < RANK_PILES; i++)
    buffer_free(&ranks->piles[i].records);
  ranks->piled = 0;
  buffer_free(&ranks->key);
}
