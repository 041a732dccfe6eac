/* The right side of a join: its packed items in the order given, and for each key those with it. */
#ifndef WEIR_RELATION_JOIN_TABLE_H
#define WEIR_RELATION_JOIN_TABLE_H

#include "base/problem.h"
#include "relation/asof_index.h"
#include "relation/key_table.h"

#define JOIN_NONE UINT32_MAX

typedef enum How { HOW_INNER, HOW_LEFT, HOW_RIGHT, HOW_FULL, HOW_SEMI, HOW_ANTI } How;

static inline bool how_only_filters(How how) {
  return how >= HOW_SEMI;
}

static inline bool how_pads_left(How how) {
  return how == HOW_FULL || how == HOW_LEFT;
}

static inline bool how_keeps_lone_right(How how) {
  return how == HOW_FULL || how == HOW_RIGHT;
}

typedef struct JoinRow {
  size_t start;  /* of its item */
  uint32_t next; /* the next row with the same keys */
  uint32_t key;  /* their id */
} JoinRow;

/* Zero it, then set `keys`. In an as-of join, the key after those is the time. */
typedef struct JoinTable {
  KeyTable keys;
  Buffer chains; /* the first and the last row of each tuple of keys */
  Buffer rows, items;
  Buffer matched;    /* a byte for each row, for the owner to set */
  bool has_repeats;  /* some keys match several rows */
  bool needs_chains; /* a key's id is not always the number of its first row */
  bool is_asof;
  AsofIndex index; /* it has only the rows that can match, and the owner sorts it */
} JoinTable;

static inline uint32_t join_table_count(const JoinTable *table) {
  return (uint32_t)BUFFER_COUNT(&table->rows, JoinRow);
}

static inline const JoinRow *join_table_row(const JoinTable *table, uint32_t number) {
  return &BUFFER_ITEMS(&table->rows, JoinRow)[number];
}

static inline const char *join_table_item_start(const JoinTable *table, uint32_t number) {
  return table->items.bytes + join_table_row(table, number)->start;
}

Text join_table_item(const JoinTable *table, uint32_t number);

/* Lanes of the right side. The item of the i-th is `prefix` and then `items[i]`. */
typedef struct RightLanes {
  const Key *keys;
  Selection selection;
  const KeyProbe *probes; /* or NULL */
  Text prefix;
  const Text *items; /* or NULL, to keep only which keys there are */
} RightLanes;

/* False without memory. */
bool join_table_add(JoinTable *table, const RightLanes *lanes);

/* Sets `firsts[i]` to the first row that matches the i-th selected lane, or JOIN_NONE. */
void join_table_find(const JoinTable *table, const Key *keys, Selection selection,
                     uint32_t *firsts);

/* Null keys match nothing. */
bool has_null_key(const Key *keys, uint32_t count, Lane lane);

/* The bytes that the table holds. */
size_t join_table_size(const JoinTable *table);

/* Leaves the table empty and fit for use. */
void join_table_free(JoinTable *table);

/* For each key, a bit for each ValueType that the right side has. */
typedef struct KeyTypes {
  unsigned *seen;
  uint32_t count;
} KeyTypes;

void key_types_note(KeyTypes types, const Key *keys, Selection selection);

/* How many left lanes come before the first with a key of a type that can never match. */
uint32_t key_types_check(KeyTypes types, const Key *keys, Selection selection, Problem *problem);

#endif
