/*
 * A group_by that has outgrown memory. Lanes of groups that had no room are deferred, with the keys
 * of their batch. The rows of all groups go to tapes, by the ordinals of their first lanes, and so
 * does a problem: a group's in place of its row, and a lane's before all rows.
 */
#ifndef WEIR_RELATION_GROUP_RESULTS_H
#define WEIR_RELATION_GROUP_RESULTS_H

#include "relation/deferral.h"
#include "relation/grouping.h"

/* The subject of groups_solver. */
typedef struct DeferredGroups {
  const Deferral *deferral;
  const Grouping *model; /* a fold of it becomes the list of each lane's last key */
  size_t longest_list;
} DeferredGroups;

extern const Solver groups_solver;

/* Going through the groups of a Grouping that is complete. */
typedef struct RowWriting {
  Packer *packer;
  const uint64_t *ordinals; /* of the groups; or NULL, for 1, 2, ... */
  uint32_t done;
} RowWriting;

/* Appends the rows of the next few groups to a tape. False without memory. */
bool group_results_write(Grouping *grouping, RowWriting *writing, Tape *tape, Arena *arena);

/* As grouping_rows, from records of those tapes. */
bool group_results_read(const Grouping *grouping, const Packer *packer, const char *const *records,
                        uint32_t count, Arena *arena, Batch *rows, Problem *problem);

#endif
