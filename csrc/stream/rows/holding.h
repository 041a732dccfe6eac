/*
 * What the stages that hold rows in C have in common. Their nodes have `memory`, and what
 * lua/weir/relation/holding.lua adds.
 *
 *   holding.c   How much is held.
 *   spilling.c  Past `memory`, the keys that a stage knows stay, and lanes with others are deferred
 *               (relation/deferral.h) until the input has ended.
 *   serving.c   The output, which threads make in portions (parallel/portions.h).
 */
#ifndef WEIR_STREAM_ROWS_HOLDING_H
#define WEIR_STREAM_ROWS_HOLDING_H

#include "parallel/portions.h"
#include "relation/deferral.h"
#include "relation/projection.h"
#include "relation/surplus.h"
#include "spill/spool.h"
#include "stream/run/stage.h"
#include "value/read.h"

/* What a stage may hold, and what is known of the Lua values that it keeps. */
typedef struct Budget {
  size_t memory;
  size_t weight;     /* of those values, when they were last weighed */
  size_t next_heap;  /* they are weighed again once Lua's heap is larger than this, */
  size_t next_count; /* or there are more of them than this */
} Budget;

typedef struct Holding Holding;

/* How a stage makes its output. The owner of its portions is the stage. */
typedef struct Outflow {
  bool (*has_more)(const Holding *holding);
  bool (*fill)(Holding *holding, Portion *portion, Problem *problem); /* it may leave it empty */
  PortionMaker make;
} Outflow;

struct Holding {
  Stage stage;
  Budget budget;
  size_t threads, portion_size;
  Packer packer;
  Projection projection; /* from the node's, if it has one; for a join, of the right side */
  /* spilling */
  int64_t disk;
  const char *what; /* has outgrown `memory` */
  Handler then;
  bool may_spill;
  int64_t ask_again_at; /* the size of the file at which it asks again whether the input ends */
  SpillFile file;
  Deferral deferral;
  Spillway way; /* its `as_data` needs `lua` */
  lua_State *lua;
  ShapeMemo memo;
  Arena scratch; /* what is read with that memo */
  Buffer prefix, item;
  /* serving */
  const Outflow *outflow;
  bool gives_items;
  Portions portions;
  Portions **watcher;     /* a userdata that ends their threads when Lua is closed */
  const Portion *portion; /* the one in hand, or NULL */
  const Serving *next;    /* of it */
  Batch rest;             /* of a serving that is given item by item */
};

/* With less, a stage that spills would write next to nothing at a time. */
enum { LEAST_MEMORY = 1 << 14 };

/* holding.c */

void holding_open(Holding *holding, lua_State *L, int node);

/* A `report` handler, which adds what was spilled. */
void holding_report(Stage *stage, lua_State *L);

/* It ends the threads, so it comes before the stage frees what they read. */
void holding_release(Holding *holding);

static inline void holding_reset_scratch(Holding *holding) {
  shape_memo_detach(&holding->memo);
  arena_reset(&holding->scratch);
}

/* Whether these bytes and the values that the stage's holder keeps are too much. */
bool holding_is_over(const Stage *stage, lua_State *L, Budget *budget, size_t bytes);

/* Roughly the bytes that Lua takes for the value at an absolute index, and for what is in it. */
size_t holding_estimate(lua_State *L, int index);

/* Has threads hash the keys of the input's batches for this table. */
void holding_ask_probes(const KeyTable *table, Errands *errands);

/* From a batch handler: what they made of this one, or NULL. */
const KeyProbe *holding_probes(const Stage *stage, const KeyTable *table);

/* spilling.c */

/* For when `what` has outgrown `memory`: goes on with the file open, or else fails with `limit`. */
Move holding_spill(Holding *holding, lua_State *L, const char *what, Handler then);

/* Once it spills, this ends a batch in place of MOVE_PULL, as the input may turn out endless. */
static inline Move holding_spill_on(Holding *holding, lua_State *L) {
  return holding_spill(holding, L, holding->what, stage_pull);
}

/* Opens it without a move, for what may spill even if the input might not end. */
bool holding_open_file(Holding *holding, const char *what, Problem *problem);

/* One of the few sorts that share `memory`. It spills once the file is open. */
ExternalSort holding_new_sort(Holding *holding);

/* Fails with `limit` if the names of columns, which cannot spill, take so many bytes. */
bool holding_check_names(const Holding *holding, size_t bytes, Problem *problem);

/* Replaces what a value refers to in Lua by its content, in the scratch. */
bool holding_as_data(Holding *holding, lua_State *L, Value *value, Problem *problem);

/* The lanes of a batch, divided by whether a table has their keys. */
typedef struct Sifted {
  Batch known, unknown;
  uint32_t ids[BATCH_LANES];    /* of the known */
  KeyProbe probes[BATCH_LANES]; /* of the unknown */
  Lane lanes[2][BATCH_LANES];
} Sifted;

/* `probes` is as for key_table_find. */
void holding_sift(const KeyTable *table, const Batch *batch, const KeyProbe *probes,
                  Sifted *sifted);

/* The selected lanes of a batch. The arrays have an element for each. */
typedef struct Deferring {
  const Batch *batch;
  const KeyProbe *probes;
  int input;
  Text prefix;        /* of every item */
  const Text *items;  /* or NULL for none */
  const Text *extras; /* likewise */
} Deferring;

/* Packs an item, in the scratch. */
bool holding_pack_item(Holding *holding, Value value, Text *item, Problem *problem);

/* Sets `prefix` and `items` from the batch's, in the scratch. */
bool holding_pack_items(Holding *holding, lua_State *L, Deferring *lanes, Problem *problem);

/* The file is open, and the deferral has its `key_count`. */
bool holding_defer(Holding *holding, lua_State *L, const Deferring *lanes, Problem *problem);

/* Adds the entries of lanes that have their items, each under one of `keys` unless that is NULL. */
bool holding_spool(Holding *holding, Spool *spool, const Deferring *lanes, const Text *keys,
                   Problem *problem);

static inline bool holding_is_solved(const Holding *holding) {
  return holding->deferral.partitions.is_solved;
}

/* After the last lane: works for a moment, and is to be called until that is true. */
Move holding_solve(Holding *holding, lua_State *L, const Solver *solver, const void *subject);

/* An Outflow's first two, for the results of that. */
bool holding_has_results(const Holding *holding);
bool holding_fill_with_results(Holding *holding, Portion *portion, Problem *problem);

/* For results that are entries. */
bool holding_unpack_entries(void *owner, Portion *portion, uint32_t done, Serving *serving);
extern const Outflow entries_outflow;

/* serving.c */

/* With `gives_items`, which is for cells that refer to Lua, they go one by one, with no threads. */
void holding_begin_output(Holding *holding, const Outflow *outflow, bool gives_items);

/* Adds a copy of a record to a portion, and its size to `*bytes`. */
bool portion_copy_record(Portion *portion, const char *record, size_t *bytes, Problem *problem);

/* Copies the records at the front of a merge into a portion, if `admits` is NULL or says yes. */
bool holding_fill_from_merge(Holding *holding, Portion *portion, TapeMerge *merge,
                             bool (*admits)(Holding *, const char *record), Problem *problem);

/* Or else NULL, and the move to make; at the end that is MOVE_PULL. */
const Serving *holding_next_serving(Holding *holding, lua_State *L, Move *move);

Move holding_give_serving(Holding *holding, const Serving *serving);

/* Hands on the next batch or item. */
Move holding_serve(Holding *holding, lua_State *L);

#endif
