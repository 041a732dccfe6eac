/*
 * Lanes that a stage has put off, since their keys found no room in memory. Each is a record in the
 * partition of its hash, with its keys and then its *entry*: its place in a file, its packed item,
 * and whatever extra the stage needs. Results hold entries too.
 */
#ifndef WEIR_RELATION_DEFERRAL_H
#define WEIR_RELATION_DEFERRAL_H

#include "relation/key_table.h"
#include "relation/packing.h"
#include "spill/partitions.h"

/* Zero it, then set up `partitions`, `packer` and `key_count`. */
typedef struct Deferral {
  Partitions partitions;
  Packer *packer;
  uint32_t key_count;
  uint64_t count; /* the last ordinal that was given; the first is 1 */
  KeyTable file_numbers;
  Buffer files; /* their names */
  Arena arena;
} Deferral;

typedef struct Entry {
  uint32_t file; /* from deferral_number_file */
  int64_t line;
  Text prefix; /* of the item; when it is read, the item has it */
  Text item, extra;
} Entry;

typedef struct DeferredLane {
  int input;
  uint32_t hash;
  const Key *keys; /* none of which may be opaque */
  Lane lane;
  Entry entry;
} DeferredLane;

/* Takes NULL too. False without memory. */
bool deferral_number_file(Deferral *deferral, const char *file, uint32_t *number);

/* The name lasts as long as the deferral. */
const char *deferral_file(const Deferral *deferral, uint32_t number);

/* Gives a problem the place of a lane, to last as long. False without memory. */
bool deferral_place_problem(Deferral *deferral, const Batch *batch, Lane lane, Problem *problem);

/* Gives the lane the next ordinal. */
bool deferral_add(Deferral *deferral, const DeferredLane *lane, Problem *problem);

/* Reads the desk's next records: their keys, as lanes from 0 on, and the bytes of their entries. */
bool deferral_read(const Deferral *deferral, Desk *desk, int input, Batch *keys, Text *entries);

Entry entry_read(Text bytes);

/* Leaves failure to the buffer's flag. */
void entry_append(Buffer *bytes, Entry entry);

/*
 * As packer_unpack_batch, for results that are entries; the batch has their places too. Unless
 * `extras` is NULL, it gains each lane's.
 */
bool deferral_unpack(const Deferral *deferral, const char *const *results, uint32_t count,
                     Arena *arena, Batch *batch, Text *extras);

void deferral_free(Deferral *deferral);

/* Solvers whose subject is the Deferral. The results of this are the first entry of each key. */
extern const Solver first_entries_solver;

/* Those of this are all entries, each after the ordinal of the first with its key. */
extern const Solver grouped_entries_solver;

#endif
