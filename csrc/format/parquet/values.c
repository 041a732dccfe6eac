#include "format/parquet/values.h"

#include "base/decimal.h"
#include "format/columnar/read.h"

/* INT96 is the nanoseconds of the day, and then the Julian day. */
static Instant instant_of_int96(Text stored) {
  enum { JULIAN_1970 = 2440588 };
  Instant instant = instant_of_count((int64_t)word_load(stored.bytes), NANOSECONDS_A_SECOND);
  instant.seconds +=
      ((int64_t)(int32_t)load_32(stored.bytes + WORD_BYTES) - JULIAN_1970) * SECONDS_A_DAY;
  return instant;
}

bool leaf_read(const Branch *leaf, Text stored, Value *value, Arena *arena, Problem *problem) {
  const ColumnType *type = leaf->type;
  Raw raw = {.bytes = stored};
  if (type->kind == COLUMN_FLOAT) {
    const unsigned char *half = (const unsigned char *)stored.bytes;
    raw.real =
        type->size == 16 ? half_to_double((uint16_t)(half[0] | half[1] << 8)) : float_of(stored);
  } else if (leaf->physical == PHYSICAL_INT96) {
    raw.instant = instant_of_int96(stored);
  } else if (leaf->physical <= PHYSICAL_INT64) {
    int64_t integer = raw.integer = integer_of(stored, type->is_unsigned);
    if (type->kind == COLUMN_DECIMAL)
      raw.units = integer;
    else if (type->kind == COLUMN_TIMESTAMP)
      raw.instant = column_instant(type, integer);
  } else if (type->kind == COLUMN_DECIMAL && !decimal_units_of(stored, true, &raw.units, problem)) {
    *value = value_text(stored);
    return false;
  }
  return column_read(type, raw, value, arena, problem);
}

/* Usual values */

/* Of an INT32, an INT64, or the last eight or fewer bytes of a decimal. */
static ALWAYS_INLINE int64_t number_at(Physical physical, Values values, size_t i) {
  if (physical == PHYSICAL_INT32)
    return (int32_t)load_32(values.bytes + i * sizeof(int32_t));
  if (physical == PHYSICAL_INT64)
    return (int64_t)word_load(values.bytes + i * sizeof(int64_t));
  size_t length = values.width < WORD_BYTES ? values.width : WORD_BYTES;
  Word word = __builtin_bswap64(word_load(values.bytes + (i + 1) * values.width - length));
  return (int64_t)word >> 8 * (WORD_BYTES - length);
}

/* Whether the decimals have so few digits that floats keep them. */
static bool are_short(Physical physical, Values values, size_t count) {
  for (size_t i = 0; physical != PHYSICAL_INT32 && i < count; i++) {
    int64_t units = number_at(physical, values, i);
    if (units <= -DECIMAL_FLOAT_LIMIT || units >= DECIMAL_FLOAT_LIMIT)
      return false;
  }
  for (size_t byte = 0; byte + WORD_BYTES < values.width && count > 0; byte++) {
    for (const char *at = values.bytes; at < values.bytes + count * values.width;
         at += values.width) {
      if ((int8_t)at[byte] != (int8_t)at[values.width - WORD_BYTES] >> 7) /* only the sign */
        return false;
    }
  }
  return true;
}

/* Whether the times, in so many units a microsecond, are whole microseconds that floats keep. */
static ALWAYS_INLINE bool are_microseconds(Values values, size_t count, int64_t units) {
  for (size_t i = 0; i < count; i++) {
    int64_t time = number_at(PHYSICAL_INT64, values, i);
    if (time % units != 0 || time <= -(1000 * units << 42) || time >= 1000 * units << 43)
      return false;
  }
  return true;
}

static Usual classify_decimals(const Branch *leaf, const Values *values, size_t count) {
  const ColumnType *type = leaf->type;
  bool is_scaled = type->cell.kind == CELL_SCALED && type->cell.scale == type->scale;
  if ((type->has_cell && !is_scaled) || type->scale > GREATEST_SCALE || values->width == 0 ||
      !are_short(leaf->physical, *values, count))
    return USUAL_NOT;
  return type->has_cell || type->scale == 0 ? USUAL_INTEGERS : USUAL_DECIMALS;
}

static Usual classify_timestamps(const Branch *leaf, const Values *values, size_t count) {
  if (leaf->physical != PHYSICAL_INT64 || leaf->type->spells_out)
    return USUAL_NOT;
  if (leaf->type->scale == 6)
    return are_microseconds(*values, count, 1) ? USUAL_MICROSECONDS : USUAL_NOT;
  if (leaf->type->scale == 9)
    return are_microseconds(*values, count, 1000) ? USUAL_NANOSECONDS : USUAL_NOT;
  return leaf->type->scale == 3 ? USUAL_INTEGERS : USUAL_NOT;
}

Usual values_classify(const Branch *leaf, const Values *values, size_t count) {
  const ColumnType *type = leaf->type;
  if (type->kind == COLUMN_DECIMAL)
    return classify_decimals(leaf, values, count);
  if (type->has_cell)
    return USUAL_NOT;
  switch (type->kind) {
  case COLUMN_BOOLEAN:
    return USUAL_BOOLEANS;
  case COLUMN_INTEGER:
    return type->is_unsigned ? USUAL_NOT : USUAL_INTEGERS;
  case COLUMN_FLOAT:
    return type->size > 16 ? USUAL_FLOATS : USUAL_NOT;
  case COLUMN_TEXT:
  case COLUMN_BINARY:
    return USUAL_TEXTS;
  case COLUMN_TIMESTAMP:
    return classify_timestamps(leaf, values, count);
  default:
    return USUAL_NOT;
  }
}

static inline Value time_of(int64_t microseconds) {
  return microseconds % 1000 == 0 ? value_integer(microseconds / 1000)
                                  : value_float((double)microseconds / 1000);
}

static ALWAYS_INLINE Value usual_at(Usual usual, Physical physical, Values values, size_t i,
                                    double power) {
  switch (usual) {
  case USUAL_BOOLEANS:
    return value_boolean(values.bytes[i] != 0);
  case USUAL_INTEGERS:
    return value_integer(number_at(physical, values, i));
  case USUAL_FLOATS:
    return value_float(float_of((Text){values.bytes + i * values.width, values.width}));
  case USUAL_DECIMALS:
    return value_float((double)number_at(physical, values, i) / power);
  case USUAL_MICROSECONDS:
    return time_of(number_at(PHYSICAL_INT64, values, i));
  case USUAL_NANOSECONDS:
    return time_of(number_at(PHYSICAL_INT64, values, i) / 1000);
  default:
    return value_text(values_at(&values, i));
  }
}

static ALWAYS_INLINE void pick(const Branch *leaf, Values values, Usual usual, Picks picks,
                               Value *cells) {
  const Physical physical = leaf->physical;
  const double power = usual == USUAL_DECIMALS ? (double)decimal_powers[leaf->type->scale] : 1;
  for (uint32_t i = 0; i < picks.count; i++)
    cells[picks.lanes[i]] = usual_at(usual, physical, values, picks.first + picks.places[i], power);
}

void values_pick(const Branch *leaf, Values values, Usual usual, Picks picks, Value *cells) {
  if (usual == USUAL_BOOLEANS)
    pick(leaf, values, USUAL_BOOLEANS, picks, cells);
  else if (usual == USUAL_INTEGERS)
    pick(leaf, values, USUAL_INTEGERS, picks, cells);
  else if (usual == USUAL_FLOATS)
    pick(leaf, values, USUAL_FLOATS, picks, cells);
  else if (usual == USUAL_DECIMALS)
    pick(leaf, values, USUAL_DECIMALS, picks, cells);
  else if (usual == USUAL_MICROSECONDS)
    pick(leaf, values, USUAL_MICROSECONDS, picks, cells);
  else if (usual == USUAL_NANOSECONDS)
    pick(leaf, values, USUAL_NANOSECONDS, picks, cells);
  else
    pick(leaf, values, USUAL_TEXTS, picks, cells);
}
