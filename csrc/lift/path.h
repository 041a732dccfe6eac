/*
 * What the compiler knows on one path through a function: which lanes take it, and what they have
 * stored in tables. Tables of the function's own, and the item if it is a record, are only numbers
 * here, so reading a field that was stored costs nothing, and nothing is built until the end.
 */
#ifndef WEIR_LIFT_PATH_H
#define WEIR_LIFT_PATH_H

#include "lift/builder.h"

enum { NO_TABLE, ITEM_TABLE };

/* A value. With a slot of SLOT_NONE and no object, it is one that lifted code cannot use. */
typedef struct Symbol {
  Slot slot;
  uint16_t table; /* what a table_marker in the slot stands for */
  const Object *object;
} Symbol;

/* Newest first; paths share their older stores. One with a nil key says that the table is lost. */
typedef struct Store {
  const struct Store *older;
  uint32_t depth;
  uint16_t table;
  Value key;
  Symbol value;
} Store;

typedef struct Path {
  Slot lanes; /* SLOT_NONE if no lane takes it */
  const Store *stores;
  Symbol *values; /* registers, or results */
  uint32_t count;
} Path;

typedef struct Compiler {
  Builder builder;
  Arena scratch;
  uint16_t tables; /* the last number given */
  uint32_t work;
  bool stores_in_value; /* the refusal was for a store in a table that is not the compiler's */
} Compiler;

static inline Symbol symbol_of(Slot slot) {
  return (Symbol){.slot = slot};
}

/* A scalar, or an Object that the host gave. */
Symbol symbol_known(Compiler *compiler, Value value);

Symbol symbol_new_table(Compiler *compiler);

/* The symbol's column; it refuses one that has none. */
Slot symbol_slot(Compiler *compiler, Symbol symbol);

/* Scratch memory, or NULL after a refusal. Every use counts towards a limit on the work. */
void *compiler_alloc(Compiler *compiler, size_t size);

/* `table[key]`, and `table[key] = value`. */
Symbol path_get(Compiler *compiler, const Path *path, Symbol table, Symbol key);
void path_set(Compiler *compiler, Path *path, Symbol table, Symbol key, Symbol value);

/* Whether a store is the newest of its key. */
bool path_holds(const Path *path, const Store *store);

/* Adds a test, and gives the lanes that pass it and those that do not; either may be SLOT_NONE. */
void path_test(Compiler *compiler, Slot lanes, Op test, Slot outcomes[2]);

/* Makes `*into` the path of its own lanes and the other's. They have as many values. */
void path_merge(Compiler *compiler, Path *into, const Path *other);

#endif
