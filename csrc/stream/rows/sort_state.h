/* What the parts of the sort stage share; see sort.c. */
#ifndef WEIR_STREAM_ROWS_SORT_STATE_H
#define WEIR_STREAM_ROWS_SORT_STATE_H

#include "relation/leaders.h"
#include "relation/ordering.h"
#include "stream/rows/holding.h"

enum { LEAST_TO_PRUNE = 1 << 12, BYTES_FOR_A_STEP = 1 << 18 };

/* A key starts with its group's id. For a deferred group, that is an ordinal with the top bit set.
 */
enum { GROUP_BYTES = 4 };

typedef enum Phase { PHASE_GATHER, PHASE_SPILL, PHASE_REGATHER, PHASE_GIVE, PHASE_MERGE } Phase;

typedef struct Sort {
  Holding holding;
  KeyTable groups;
  Ordering ordering;
  int64_t limit;
  Phase phase;
  Sorter sorter;
  size_t lua_bytes; /* an estimate of the objects' */
  bool has_leaders; /* of all records in the sorter */
  Leaders leaders;
  Lane admitted[BATCH_LANES]; /* of the batch in hand */
  uint32_t admitted_count;
  Tape run;       /* being written */
  TapeMerge runs; /* those before */
  /* going through the records in order */
  size_t rank;
  uint64_t group;
  int64_t taken; /* of that group */
  Buffer key;
  Arena fixed;
} Sort;

static inline size_t sort_held_bytes(const Sort *sort) {
  return sorter_size(&sort->sorter) + leaders_size(&sort->leaders) + sort->lua_bytes;
}

/* Counts the next record, and says whether it is within the limit of its group. */
static inline bool sort_admit(Sort *sort, const char *record) {
  const char *key = sort_record_key(record).bytes;
  uint64_t group = sort->groups.width == 0
                       ? 0
                       : read_in_order(key, (*key & 0x80) != 0 ? ORDINAL_BYTES : GROUP_BYTES);
  sort->taken = group == sort->group ? sort->taken + 1 : 1;
  sort->group = group;
  return sort->taken <= sort->limit;
}

/* sort_shed.c */

/* The record's item, if that is opaque, and then it is no longer kept; or else nil. */
Value sort_take_object(Sort *sort, const char *record);

/* After a batch: makes room if it has to. */
Move sort_check_size(Sort *sort, lua_State *L);

/* Writes some of the sorted records to the file. */
Move sort_spill(Sort *sort, lua_State *L);

/* Puts off lanes whose groups have no id. */
bool sort_defer(Sort *sort, lua_State *L, const Sifted *sifted, Problem *problem);

/* After the input: adds some of those to the sorter, or begins the output. */
Move sort_regather(Sort *sort, lua_State *L);

/* sort_give.c */

extern const Outflow sorter_outflow, runs_outflow;

#endif
