/* A copy of a Lua table that lifted code indexes by computed keys. */
#ifndef WEIR_LIFT_LOOKUP_H
#define WEIR_LIFT_LOOKUP_H

#include "base/buffer.h"
#include "base/index.h"
#include "batch/value.h"

/* Zero it, then set `seed`. */
typedef struct Lookup {
  uint64_t seed;
  Buffer entries;
  Index index;
} Lookup;

/* The key is a scalar that the lookup lacks. Neither is copied. False without memory. */
bool lookup_add(Lookup *lookup, Value key, Value value);

/* Nil where there is none. */
Value lookup_get(const Lookup *lookup, Value key);

void lookup_free(Lookup *lookup);

#endif
