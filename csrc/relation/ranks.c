#include "relation/ranks.h"

#include "relation/sort_key.h"

enum { COLUMN_BYTES = 2, RANKS_FOR_A_STEP = 1 << 12 };

/* The item of a record. */
typedef struct __attribute__((packed)) Ranked {
  uint64_t ordinal;
  uint32_t group_length; /* of the start of its key */
} Ranked;

static bool add_lane(Ranks *ranks, uint32_t column, const Key *keys, Lane lane, Value ordinal,
                     Problem *problem) {
  const Window *window = &ranks->windows[column];
  Buffer *key = &ranks->key;
  char number[COLUMN_BYTES];
  write_in_order(number, column, COLUMN_BYTES);
  buffer_clear(key);
  buffer_append(key, number, sizeof number);
  for (uint32_t i = 0; i < ranks->per; i++)
    sort_key_append(key, keys[i].cells[lane], false);
  Ranked ranked = {(uint64_t)ordinal.as.integer, (uint32_t)key->length};
  ordering_append_key(&window->ordering, window_order(window, keys), lane, key);
  return key->failed ? problem_no_memory(problem)
                     : external_sort_add(&ranks->sort, buffer_text(key),
                                         (Text){(const char *)&ranked, sizeof ranked}, problem);
}

bool ranks_add(Ranks *ranks, const Batch *batch, const Value *ordinals, Problem *problem) {
  for (uint32_t column = 0; column < ranks->count; column++) {
    for (uint32_t i = 0; ranks->windows[column].kind >= WINDOW_RANK && i < batch->selection.count;
         i++) {
      Lane lane = batch->selection.lanes[i];
      if (!add_lane(ranks, column, batch->keys, lane, ordinals[lane], problem))
        return false;
    }
  }
  return true;
}

static bool answer_front(Ranks *ranks, Answers *answers, Problem *problem) {
  Text key = sort_record_key(ranks->sort.front), last = buffer_text(&ranks->key);
  uint32_t column = (uint32_t)read_in_order(key.bytes, COLUMN_BYTES);
  Ranked ranked;
  memcpy(&ranked, sort_record_item(ranks->sort.front).bytes, sizeof ranked);
  if (last.length < ranked.group_length || memcmp(last.bytes, key.bytes, ranked.group_length) != 0)
    ranks->rows = ranks->rank = 0;
  ranks->rows++;
  if (ranks->rank == 0 || !text_equal(key, last)) {
    ranks->rank = ranks->windows[column].kind == WINDOW_RANK ? ranks->rows : ranks->rank + 1;
    buffer_clear(&ranks->key);
    if (!buffer_append(&ranks->key, key.bytes, key.length))
      return problem_no_memory(problem);
  }
  return answers_set(answers, ranked.ordinal, column, value_integer(ranks->rank), problem);
}

bool ranks_conclude(Ranks *ranks, Answers *answers, bool *is_done, Problem *problem) {
  ExternalSort *sort = &ranks->sort;
  if (!external_sort_start(sort, problem))
    return false;
  for (int i = 0; i < RANKS_FOR_A_STEP && sort->front != NULL; i++) {
    if (!answer_front(ranks, answers, problem) || !external_sort_advance(sort, problem))
      return false;
  }
  *is_done = sort->front == NULL;
  return true;
}

void ranks_free(Ranks *ranks) {
  external_sort_free(&ranks->sort);
  buffer_free(&ranks->key);
}
