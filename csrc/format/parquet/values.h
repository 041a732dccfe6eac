/* The values of a leaf side by side, in a form in which any of them can be found at once. */
#ifndef WEIR_FORMAT_PARQUET_VALUES_H
#define WEIR_FORMAT_PARQUET_VALUES_H

#include "batch/batch.h"
#include "format/parquet/schema.h"

/* As the plain encoding has them, but with a byte for each boolean. */
typedef struct Values {
  const char *bytes;
  size_t width;
  const uint32_t *starts; /* if the width varies: of each, and of one more */
  uint32_t gap;           /* between the end of one and the start of the next */
} Values;

static inline Text values_at(const Values *values, size_t i) {
  if (values->starts == NULL)
    return (Text){values->bytes + i * values->width, values->width};
  return (Text){values->bytes + values->starts[i],
                values->starts[i + 1] - values->starts[i] - values->gap};
}

static inline uint32_t load_32(const char *bytes) {
  const unsigned char *at = (const unsigned char *)bytes;
  return (uint32_t)at[0] | (uint32_t)at[1] << 8 | (uint32_t)at[2] << 16 | (uint32_t)at[3] << 24;
}

static inline double float_of(Text stored) {
  union {
    uint32_t bits;
    float real;
  } single = {0};
  union {
    Word bits;
    double real;
  } twice = {0};
  if (stored.length == sizeof single) {
    single.bits = load_32(stored.bytes);
    return single.real;
  }
  twice.bits = word_load(stored.bytes);
  return twice.real;
}

/* Of a boolean, an INT32 or an INT64. */
static inline int64_t integer_of(Text stored, bool is_unsigned) {
  if (stored.length == sizeof(uint32_t))
    return is_unsigned ? (int64_t)load_32(stored.bytes) : (int32_t)load_32(stored.bytes);
  return stored.length == 1 ? *stored.bytes : (int64_t)word_load(stored.bytes);
}

/* As column_read, for the bytes of a leaf's value. */
bool leaf_read(const Branch *leaf, Text stored, Value *value, Arena *arena, Problem *problem);

/* The usual kinds of values, which cannot make a bad row, and have a loop each. */
typedef enum Usual {
  USUAL_NOT,
  USUAL_BOOLEANS,
  USUAL_INTEGERS,
  USUAL_FLOATS,
  USUAL_TEXTS,
  USUAL_DECIMALS,
  USUAL_MICROSECONDS,
  USUAL_NANOSECONDS,
} Usual;

/* The kind that all of the first `count` values are. Their bytes are padded. */
Usual values_classify(const Branch *leaf, const Values *values, size_t count);

/* Which values are wanted: the one at `first + places[i]` goes to the cell at `lanes[i]`. */
typedef struct Picks {
  size_t first;
  const Lane *places, *lanes;
  uint32_t count;
} Picks;

/* As leaf_read, for values that have been found to be of that usual kind. */
void values_pick(const Branch *leaf, Values values, Usual usual, Picks picks, Value *cells);

#endif
