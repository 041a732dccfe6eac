/*
 * The cells that `over` has worked out for the rows that it holds. They are set in any order, each
 * once, and taken in the order of the rows, which have ordinals from `next` on.
 */
#ifndef WEIR_RELATION_ANSWERS_H
#define WEIR_RELATION_ANSWERS_H

#include "relation/packing.h"
#include "spill/external_sort.h"

/* Zero it, then set the first four. */
typedef struct Answers {
  uint32_t width;
  Packer *packer;
  ExternalSort sort; /* has the cells once they have spilled */
  uint64_t next;
  uint64_t added; /* roughly, the bytes of all that have been set */
  /* the rest is private */
  bool has_spilled;
  Buffer cells; /* nil where there is none yet */
  size_t taken; /* of those */
  Arena arena;
  size_t live;
  Buffer item;
} Answers;

/* Makes room for the cells of further rows. False without memory. */
bool answers_expect(Answers *answers, uint32_t rows);

/* Copies the value. */
bool answers_set(Answers *answers, uint64_t ordinal, uint32_t column, Value value,
                 Problem *problem);

/* Until they spill: the cells of a row that is yet to be taken. Rows may share what one has. */
static inline Value *answers_of_row(const Answers *answers, uint64_t ordinal) {
  return BUFFER_ITEMS(&answers->cells, Value) + answers->taken +
         (ordinal - answers->next) * answers->width;
}

/* Moves them to the sort, whose file is open. None is then taken before the last has been set. */
bool answers_spill(Answers *answers, Problem *problem);

/* Appends the packed cells of the next row, and says whether it has them all. */
bool answers_take(Answers *answers, Buffer *bytes, bool *is_whole, Problem *problem);

/* The bytes that they hold in memory. */
size_t answers_size(const Answers *answers);

void answers_free(Answers *answers);

#endif
