/*
 * Values as the bytes that files hold: a flow's rows, and checkpoints. They are a stored format, so
 * what they mean never changes. A value is a tag of one byte, and then:
 *
 *   0, 1, 2, 3  absent, null, false, true   nothing
 *   4           integer                     a number, zigzag: 0, -1, 1, -2 are 0, 1, 2, 3
 *   5           float                       its 8 bytes
 *   6           text                        its length, and its bytes
 *   7, 8        array, marked array         its length, and its values
 *   9 to 12     plain table, object, row,   the count of its fields; twice the count of those that
 *               row without a header        are declared, plus 1 if it is complete; and for each
 *                                           field its key, 1 if it is untyped or else 0, its value
 *   13          a table that Lua holds      see value/stowage.h; never in a flow's file
 *
 * Numbers have 7 bits a byte, and the high bit in all bytes but the last. Low bytes come first.
 */
#ifndef WEIR_BATCH_STORED_H
#define WEIR_BATCH_STORED_H

#include "base/buffer.h"
#include "batch/shape.h"

/* It keeps its first failure, so its user may write many times and check once. */
typedef struct Saver {
  Buffer *bytes;
  void (*save_opaque)(struct Saver *saver, Value value); /* needed only if there are any */
  Problem problem;
} Saver;

void save_number(Saver *saver, uint64_t number);
void save_integer(Saver *saver, int64_t integer);
void save_fixed(Saver *saver, uint64_t bits, size_t size);
void save_value(Saver *saver, Value value);

/* It is written as a record with no cell present. */
void save_shape(Saver *saver, const Shape *shape);

/* False, with its `problem`, if anything has failed. */
bool saver_succeeded(Saver *saver);

/* After a failure it gives only zeros and nulls, so its user may read many times and check once. */
typedef struct Loader {
  Text rest;
  Arena *arena;                                /* values stand on this, and on the bytes */
  Value (*load_opaque)(struct Loader *loader); /* or NULL, and one is damage */
  bool has_failed, lacks_memory;
} Loader;

uint64_t load_number(Loader *loader);
int64_t load_integer(Loader *loader);
uint64_t load_fixed(Loader *loader, size_t size);
Value load_value(Loader *loader);

/* NULL after a failure. */
const Shape *load_shape(Loader *loader);

/* A count of things that follow, each of which takes at least a byte. */
uint32_t load_count(Loader *loader);

/* These make it fail unless all is well, and return whether it has not failed. */
static inline bool load_expect(Loader *loader, bool is_sound) {
  loader->has_failed |= !is_sound;
  return !loader->has_failed;
}

static inline bool load_expect_memory(Loader *loader, bool is_there) {
  loader->lacks_memory |= !is_there && !loader->has_failed;
  return load_expect(loader, is_there);
}

/* After the last value. Damage is a problem of data, which says what it is that is damaged. */
bool loader_succeeded(const Loader *loader, const char *damage, Problem *problem);

#endif
