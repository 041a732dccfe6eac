/*
 * How a cell refers to a value that only Lua can hold. A run has one Lua table for these, and an
 * opaque value has its place there as its `length`. This is the bookkeeping, which needs no Lua.
 *
 * Each place has one holder. It starts *loose*, and is given back at the holder's next sweep
 * (value/anchors.h) unless it has been kept by then. So the table grows only with what is kept.
 */
#ifndef WEIR_BATCH_REFERENCES_H
#define WEIR_BATCH_REFERENCES_H

#include "base/buffer.h"
#include "batch/value.h"

typedef struct References {
  int table;           /* its index on Lua's stack */
  uint32_t used;       /* the last place; the owner may take some for itself by adding to this */
  uint32_t first_free; /* or 0 */
  Buffer links;        /* by place: its position in its holder's list, or the next free place */
} References;

/* Zero it, then set `references`. */
typedef struct Holder {
  References *references;
  Buffer places; /* those that are kept, then the loose ones */
  uint32_t kept;
} Holder;

static inline uint32_t holder_count(const Holder *holder) {
  return (uint32_t)BUFFER_COUNT(&holder->places, uint32_t);
}

static inline uint32_t holder_place(const Holder *holder, uint32_t position) {
  return BUFFER_ITEMS(&holder->places, uint32_t)[position];
}

/* A new loose place; 0 without memory. */
uint32_t holder_add(Holder *holder);

/* Gives back a loose place, and returns it; 0 if there is none. */
uint32_t holder_remove_loose(Holder *holder);

void holder_mark(Holder *holder, Value value, bool is_kept);

/* Keeps all that a value refers to, at any depth. The holder may be NULL, if it refers to none. */
static inline void holder_keep(Holder *holder, Value value) {
  if (value.type >= VALUE_ARRAY && holder != NULL && holder->kept < holder_count(holder))
    holder_mark(holder, value, true);
}

/* Makes all that loose again. */
static inline void holder_drop(Holder *holder, Value value) {
  if (value.type >= VALUE_ARRAY && holder != NULL && holder->kept > 0)
    holder_mark(holder, value, false);
}

#endif
