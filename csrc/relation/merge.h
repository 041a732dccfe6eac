/*
 * How `join` makes one row of two when it has no `combine`, on streams and in flows: the left
 * fields, then the right ones. A key that is a field on both sides comes once, under its left name.
 */
#ifndef WEIR_RELATION_MERGE_H
#define WEIR_RELATION_MERGE_H

#include "base/problem.h"
#include "batch/shape.h"

typedef enum Side { SIDE_LEFT, SIDE_RIGHT, SIDES } Side;

typedef struct MergeRule {
  uint32_t key_count;
  const Value *keys[SIDES];  /* each key's field, or nil for a function */
  const Shape *known[SIDES]; /* the columns that are null when the side is missing; or NULL */
  Text suffix;               /* empty for none */
} MergeRule;

/* Where a field of the result comes from: a field of one side, or else it is null. */
typedef struct MergeSource {
  Side side;
  int field; /* -1 for null */
} MergeSource;

/* The plan for rows of two shapes. It stands on its arena alone. */
typedef struct Merge {
  const Shape *shape;
  const MergeSource *sources; /* one for each field */
} Merge;

/* The shape of a missing side is NULL. Names that clash are a problem of usage. */
bool merge_plan(Merge *merge, const MergeRule *rule, const Shape *left, const Shape *right,
                Arena *arena, Problem *problem);

/* The plan for the last shapes that were merged, with copies of them. Zeroed, it has none. */
typedef struct LastMerge {
  Merge merge;
  const Shape *shapes[SIDES];
  Arena arena;
} LastMerge;

bool last_merge_fits(const LastMerge *last, const Shape *left, const Shape *right);

/* As merge_plan, in place of the plan before. */
bool last_merge_plan(LastMerge *last, const MergeRule *rule, const Shape *left, const Shape *right,
                     Problem *problem);

/* An item as a side: a record without its absent fields. Any other item is a problem of usage. */
bool merge_side(Value item, const Record **side, Arena *arena, Problem *problem);

/* Follows the plan that was made for the shapes of these sides. NULL without memory. */
const Record *merge_records(const Merge *merge, const Record *left, const Record *right,
                            Arena *arena);

#endif
