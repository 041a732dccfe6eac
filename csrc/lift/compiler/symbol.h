/*
 * What the compiler knows of a value. A *virtual* table exists only in the compiler: each of its
 * fields is a variable, so storing and reading one costs nothing. The item is one, and so is each
 * table that the function makes, until it is needed whole and so becomes *real*.
 */
#ifndef WEIR_LIFT_COMPILER_SYMBOL_H
#define WEIR_LIFT_COMPILER_SYMBOL_H

#include "lift/compiler/compiler.h"

enum { NO_TABLE, ITEM_TABLE };

typedef struct Symbol {
  Types types;    /* that it may have; none, if lifted code cannot use it */
  Slot slot;      /* SLOT_NONE if it is `known` */
  uint16_t table; /* the virtual table that it is, unless it is nil or false */
  bool is_stale;  /* that table's constructor has run again, so its fields are lost */
  bool is_shared; /* it may be, or hold, a table that Lua has too */
  Value known;
  const Object *object;
} Symbol;

/* A scalar, or an Object that the host gave. */
static inline Symbol symbol_known(Value value) {
  bool is_object = value.type == VALUE_OPAQUE;
  return (Symbol){type_of(value), SLOT_NONE, .known = value,
                  .object = is_object ? value.as.address : NULL};
}

static inline Symbol symbol_nil(void) {
  return symbol_known(value_nil());
}

static inline Symbol symbol_integer(int64_t integer) {
  return symbol_known(value_integer(integer));
}

static inline Symbol symbol_unusable(void) {
  return (Symbol){.slot = SLOT_NONE};
}

static inline bool symbol_is(Symbol symbol, unsigned types) {
  return symbol.types != 0 && (symbol.types & ~types) == 0;
}

static inline bool symbol_may_be(Symbol symbol, unsigned types) {
  return (symbol.types & types) != 0;
}

/* Whether it is a constant of one of these types. */
static inline bool symbol_is_known_as(Symbol symbol, unsigned types) {
  return symbol.slot == SLOT_NONE && symbol_is(symbol, types);
}

static inline bool symbol_is_scalar_constant(Symbol symbol) {
  return symbol_is_known_as(symbol, TYPES_ANY & ~(TYPES_TABLE | TYPE_OPAQUE));
}

/* What it is, given that it has one of these types. */
static inline Symbol symbol_narrowed(Symbol symbol, unsigned types) {
  if (symbol.types != 0)
    symbol.types = (Types)(symbol_may_be(symbol, types) ? symbol.types & types : types);
  if (!symbol_may_be(symbol, TYPES_TABLE)) {
    symbol.table = NO_TABLE;
    symbol.is_stale = symbol.is_shared = false;
  }
  return symbol;
}

#endif
