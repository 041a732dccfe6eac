/* select, without, rename, cast, flatten and unflatten: kernels that make a new row of each. */
#ifndef WEIR_RELATION_RESHAPE_H
#define WEIR_RELATION_RESHAPE_H

#include "base/zone.h"
#include "batch/kernel.h"

typedef enum ReshapeKind {
  RESHAPE_SELECT,
  RESHAPE_WITHOUT,
  RESHAPE_RENAME,
  RESHAPE_CAST,
  RESHAPE_FLATTEN,
  RESHAPE_UNFLATTEN,
} ReshapeKind;

typedef struct Reshape {
  Kernel kernel;
  ReshapeKind kind;
  bool required;        /* a column that a complete shape lacks is a problem */
  bool is_flat;         /* no cell is a table, so a dotted name can only be a column */
  bool names_positions; /* a select gives its names to the items of an array, as a writer does */
  uint32_t count;
  const Value *columns;
  const Value *targets; /* for each column, its new name or the name of its type */
  Zone zone;            /* of those types */
  char decimal;         /* the same; 0 for either */
  Value nulls;          /* an array of the texts that a cast makes null */
} Reshape;

/* Sets up the kernel of a Reshape whose other members are set. */
void reshape_open(Reshape *reshape);

/* Reshapes one item. The result stands on the item and the arena. */
bool reshape_item(const Reshape *reshape, Value *item, Arena *arena, Problem *problem);

/* Whether it is a cast with a dotted name that may reach into the tables of such a row. */
bool reshape_may_cast_nested(const Reshape *reshape, const Shape *shape);

#endif
