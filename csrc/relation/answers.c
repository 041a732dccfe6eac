#include "relation/answers.h"

#include "relation/garbage.h"

enum { ROW_BYTES = 6, COLUMN_BYTES = 2, KEY_BYTES = ROW_BYTES + COLUMN_BYTES };

static Value *untaken(const Answers *answers) {
  return BUFFER_ITEMS(&answers->cells, Value) + answers->taken;
}

static size_t count_untaken(const Answers *answers) {
  return BUFFER_COUNT(&answers->cells, Value) - answers->taken;
}

static uint64_t key_of(uint64_t ordinal, uint32_t column) {
  return ordinal << 8 * COLUMN_BYTES | column;
}

bool answers_expect(Answers *answers, uint32_t rows) {
  Buffer *cells = &answers->cells;
  if (answers->has_spilled)
    return true;
  if (answers->taken > 0 && answers->taken >= count_untaken(answers)) {
    memmove(cells->bytes, untaken(answers), count_untaken(answers) * sizeof(Value));
    cells->length -= answers->taken * sizeof(Value);
    answers->taken = 0;
    garbage_collect(&answers->arena, &answers->live, cells, sizeof(Value));
  }
  return buffer_extend(cells, cells->length + (size_t)rows * answers->width * sizeof(Value));
}

bool answers_set(Answers *answers, uint64_t ordinal, uint32_t column, Value value,
                 Problem *problem) {
  value = value.type == VALUE_NIL ? value_null() : value;
  answers->added += sizeof value + (size_t)value.length * (value.type == VALUE_ARRAY ? 16 : 1);
  if (!answers->has_spilled) {
    Value *cell = &answers_of_row(answers, ordinal)[column];
    *cell = value;
    return value.type < VALUE_TEXT || value_copy(cell, &answers->arena) ||
           problem_no_memory(problem);
  }
  char key[KEY_BYTES];
  write_in_order(key, key_of(ordinal, column), KEY_BYTES);
  buffer_clear(&answers->item);
  packer_pack_value(answers->packer, value, &answers->item);
  return answers->item.failed ? problem_no_memory(problem)
                              : external_sort_add(&answers->sort, (Text){key, sizeof key},
                                                  buffer_text(&answers->item), problem);
}

bool answers_spill(Answers *answers, Problem *problem) {
  answers->has_spilled = true;
  for (size_t i = 0; i < count_untaken(answers); i++) {
    Value cell = untaken(answers)[i];
    if (cell.type != VALUE_NIL && !answers_set(answers, answers->next + i / answers->width,
                                               (uint32_t)(i % answers->width), cell, problem))
      return false;
  }
  buffer_free(&answers->cells);
  arena_free(&answers->arena);
  answers->taken = 0;
  return true;
}

static bool take_sorted(Answers *answers, Buffer *bytes, uint32_t *column, Problem *problem) {
  ExternalSort *sort = &answers->sort;
  if (!external_sort_start(sort, problem))
    return false;
  for (; *column < answers->width && sort->front != NULL; ++*column) {
    if (leading_word(sort_record_key(sort->front)) != key_of(answers->next, *column))
      break;
    buffer_append(bytes, sort_record_item(sort->front).bytes, sort_record_item(sort->front).length);
    if (!external_sort_advance(sort, problem))
      return false;
  }
  return true;
}

bool answers_take(Answers *answers, Buffer *bytes, bool *is_whole, Problem *problem) {
  uint32_t column = 0;
  if (answers->has_spilled && !take_sorted(answers, bytes, &column, problem))
    return false;
  while (column < answers->width && count_untaken(answers) > 0 &&
         untaken(answers)[column].type != VALUE_NIL)
    packer_pack_value(answers->packer, untaken(answers)[column++], bytes);
  *is_whole = column == answers->width;
  answers->next += *is_whole;
  answers->taken += *is_whole && !answers->has_spilled ? answers->width : 0;
  return !bytes->failed || problem_no_memory(problem);
}

size_t answers_size(const Answers *answers) {
  return count_untaken(answers) * sizeof(Value) + answers->arena.held;
}

void answers_free(Answers *answers) {
  external_sort_free(&answers->sort);
  buffer_free(&answers->cells);
  buffer_free(&answers->item);
  arena_free(&answers->arena);
}
