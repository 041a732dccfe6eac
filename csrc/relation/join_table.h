/* The right side of a join: its items in the order given, and for each key those that have it. */
#ifndef WEIR_RELATION_JOIN_TABLE_H
#define WEIR_RELATION_JOIN_TABLE_H

#include "relation/key_table.h"

#define JOIN_NONE UINT32_MAX

typedef struct JoinRow {
  Value item;    /* records with equal shapes share one */
  uint32_t next; /* the next row with the same keys */
  bool matched;  /* the owner's */
} JoinRow;

/* Zero it, then set `keys`. */
typedef struct JoinTable {
  KeyTable keys;
  Buffer chains; /* the first and the last row of each tuple of keys */
  Buffer rows;
  Buffer types;     /* for each key, a bit for each ValueType seen */
  ShapeSet shapes;  /* of the records */
  bool has_repeats; /* some keys match several rows */
  Arena arena;
} JoinTable;

static inline uint32_t join_table_count(const JoinTable *table) {
  return (uint32_t)BUFFER_COUNT(&table->rows, JoinRow);
}

static inline JoinRow *join_table_row(const JoinTable *table, uint32_t number) {
  return &BUFFER_ITEMS(&table->rows, JoinRow)[number];
}

/* Copies `items`, by lane, under the batch's keys; for NULL, only those. False without memory. */
bool join_table_add(JoinTable *table, const Batch *batch, const Value *items);

/*
 * Sets `firsts[i]` to the first row that matches the i-th selected lane, or JOIN_NONE. Returns how
 * many lanes it did; if that is not all, the next has a key of a type that can never match.
 */
uint32_t join_table_find(const JoinTable *table, const Batch *batch, uint32_t *firsts,
                         Problem *problem);

/* The bytes that the table holds. */
size_t join_table_size(const JoinTable *table);

void join_table_free(JoinTable *table);

#endif
