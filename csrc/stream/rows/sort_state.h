/* What the parts of the sort stage share; see sort.c. */
#ifndef WEIR_STREAM_ROWS_SORT_STATE_H
#define WEIR_STREAM_ROWS_SORT_STATE_H

#include "parallel/portions.h"
#include "relation/ordering.h"
#include "relation/packing.h"
#include "relation/sorted_runs.h"
#include "relation/sorter.h"
#include "stream/rows/holding.h"
#include "value/read.h"

enum { LEAST_TO_PRUNE = 1 << 12, BYTES_FOR_A_STEP = 1 << 18 };

typedef enum Phase { PHASE_GATHER, PHASE_PRUNE, PHASE_SPILL, PHASE_GIVE, PHASE_MERGE } Phase;

typedef struct Sort {
  Stage stage;
  Ordering ordering;
  size_t memory;
  int64_t limit;
  Phase phase;
  Packer packer;
  Sorter sorter;
  size_t lua_bytes; /* an estimate of the objects' */
  size_t prune_at;  /* a count of records */
  Buffer cutoffs;   /* size_t, for each group: the record that a newcomer must beat, plus one */
  SortedRuns runs;
  ShapeMemo memo; /* for the objects that spill */
  /* going through the records in order */
  size_t rank;
  uint32_t group;
  int64_t taken; /* of that group */
  /* giving them */
  size_t threads; /* that are yet to be started, with the run's own */
  size_t portion_size;
  Portions portions;
  const Portion *portion; /* the one in hand, or NULL */
  uint32_t given;         /* of its items */
  Buffer key, items, ends;
  Arena fixed, scratch;
} Sort;

static inline size_t sort_held_bytes(const Sort *sort) {
  return sorter_size(&sort->sorter) + sort->lua_bytes;
}

static inline Move sort_begin(Sort *sort, lua_State *L, Phase phase) {
  sort->phase = phase;
  sort->rank = 0;
  sort->taken = 0;
  return sorter_start(&sort->sorter) ? MOVE_AGAIN : stage_fail_no_memory(&sort->stage, L);
}

/* Keeps an opaque item, and counts what it takes in Lua. */
static inline void sort_hold_object(Sort *sort, lua_State *L, Value object) {
  holder_keep(&sort->stage.holder, object);
  value_push(L, object, STAGE_SLOTS);
  sort->lua_bytes += holding_estimate(L, lua_gettop(L));
  lua_pop(L, 1);
}

/* Counts the next record, and says whether it is within the limit of its group. */
static inline bool sort_admit(Sort *sort, const char *record) {
  uint32_t group = ordering_group(&sort->ordering, sort_record_key(record));
  sort->taken = group == sort->group ? sort->taken + 1 : 1;
  sort->group = group;
  return sort->taken <= sort->limit;
}

/* sort_shed.c */

/* Keeps only the records that are within the limit. */
Move sort_prune(Sort *sort, lua_State *L);

/* Writes some of the sorted records to the file. */
Move sort_spill(Sort *sort, lua_State *L);

/* sort_give.c */

/* Items go one by one if any may refer to a Lua value. */
Move sort_give(Sort *sort, lua_State *L);

#endif
