#include "format/parquet/values.h"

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

bool leaf_read_plainly(const Branch *leaf, const Values *values, size_t first, size_t count,
                       Value *cells) {
  const ColumnType *type = leaf->type;
  const Values own = *values;
  const char *bytes = own.bytes + first * own.width;
  bool is_count = type->kind == COLUMN_INTEGER
                      ? !type->is_unsigned
                      : type->kind == COLUMN_TIMESTAMP && type->scale == 3 && !type->spells_out;
  if (type->has_cell)
    return false;
  if (is_count && leaf->physical == PHYSICAL_INT64) {
    for (size_t i = 0; i < count; i++)
      cells[i] = value_integer((int64_t)word_load(bytes + 8 * i));
  } else if (is_count && leaf->physical == PHYSICAL_INT32) {
    for (size_t i = 0; i < count; i++)
      cells[i] = value_integer((int32_t)load_32(bytes + 4 * i));
  } else if (type->kind == COLUMN_FLOAT && type->size > 16) {
    for (size_t i = 0; i < count; i++)
      cells[i] = value_float(float_of((Text){bytes + own.width * i, own.width}));
  } else if (type->kind == COLUMN_TEXT || type->kind == COLUMN_BINARY) {
    for (size_t i = 0; i < count; i++)
      cells[i] = value_text(values_at(&own, first + i));
  } else {
    return false;
  }
  return true;
}
