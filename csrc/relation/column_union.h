/* The columns of rows of many shapes, in first-seen order. A zeroed ColumnUnion has seen none. */
#ifndef WEIR_RELATION_COLUMN_UNION_H
#define WEIR_RELATION_COLUMN_UNION_H

#include "relation/key_table.h"

typedef struct ColumnUnion {
  KeyTable names;
  Buffer fields;
  const Shape *first; /* of those added */
  Arena arena;
} ColumnUnion;

/* These are false without memory. */
bool column_union_add(ColumnUnion *columns, const Shape *shape);
bool column_union_add_field(ColumnUnion *columns, Field field);

bool column_union_has(const ColumnUnion *columns, Value key);

/* Sets `*shape`, which stands on the union, to NULL if none was added. False without memory. */
bool column_union_shape(ColumnUnion *columns, const Shape **shape);

/* The bytes that the union holds. */
size_t column_union_size(const ColumnUnion *columns);

void column_union_free(ColumnUnion *columns);

#endif
