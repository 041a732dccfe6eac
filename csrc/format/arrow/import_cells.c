#include "format/arrow/import.h"

typedef struct ArrowArray Array;

typedef struct Importing {
  Text column;
  Lane lane;
  BadRows *bad;
  Problem problem;
} Importing;

static bool note_failure(Importing *importing) {
  return bad_rows_note(importing->bad, importing->lane, importing->column, &importing->problem);
}

static bool bit_at(const void *bits, int64_t at) {
  return (((const unsigned char *)bits)[at / 8] >> at % 8 & 1) != 0;
}

static int64_t integer_at(const void *numbers, int64_t width, bool is_unsigned, int64_t at) {
  union {
    uint8_t byte;
    uint16_t half;
    uint32_t word;
    int64_t whole;
  } number = {.whole = 0};
  memcpy(&number, (const char *)numbers + at * width,
         width == 8   ? 8
         : width == 4 ? 4
         : width == 2 ? 2
                      : 1);
  int64_t bits = width == 8   ? number.whole
                 : width == 4 ? number.word
                 : width == 2 ? number.half
                              : number.byte;
  int64_t sign = is_unsigned || width == 8 ? 0 : (int64_t)1 << (8 * width - 1);
  return (bits ^ sign) - sign;
}

/* Where the bytes or the elements of a value begin, and in `*count` how many there are. */
static int64_t extent_at(const ArrowColumn *column, const Array *array, int64_t at,
                         int64_t *count) {
  *count = column->width;
  if (column->storage == STORED_FIXED)
    return at * column->width;
  int64_t start = integer_at(array->buffers[1], column->width, false, at);
  *count = column->storage == STORED_VIEWS
               ? integer_at(array->buffers[2], column->width, false, at)
               : integer_at(array->buffers[1], column->width, false, at + 1) - start;
  return start;
}

/* A view is four numbers: the length, and then short text itself or where longer text is. */
static Text bytes_at(const ArrowColumn *column, const Array *array, int64_t at) {
  enum { LONGEST_INLINE = 12 };
  int64_t length = 0;
  if (column->storage != STORED_VIEWS) {
    int64_t start = extent_at(column, array, at, &length);
    const char *bytes = array->buffers[column->storage == STORED_FIXED ? 1 : 2];
    return (Text){length > 0 ? bytes + start : "", (size_t)length};
  }
  const char *view = (const char *)array->buffers[1] + 16 * at;
  length = integer_at(view, 4, false, 0);
  return (Text){length <= LONGEST_INLINE
                    ? view + 4
                    : (const char *)array->buffers[2 + integer_at(view, 4, false, 2)] +
                          integer_at(view, 4, false, 3),
                (size_t)length};
}

static double float_at(const ArrowColumn *column, const Array *array, int64_t at) {
  float single = 0;
  double real = 0;
  if (column->width == 2)
    return half_to_double((uint16_t)integer_at(array->buffers[1], 2, true, at));
  if (column->width == sizeof single)
    return *(float *)memcpy(&single, bytes_at(column, array, at).bytes, sizeof single);
  return *(double *)memcpy(&real, bytes_at(column, array, at).bytes, sizeof real);
}

static bool read_scalar(Importing *importing, const ArrowColumn *column, const Array *array,
                        int64_t at, Value *value) {
  const ColumnType *type = column->type;
  Problem *problem = &importing->problem;
  Raw raw = {0};
  if (type->kind == COLUMN_BOOLEAN) {
    raw.integer = bit_at(array->buffers[1], at);
  } else if (type->kind == COLUMN_FLOAT) {
    raw.real = float_at(column, array, at);
  } else if (type->kind == COLUMN_DECIMAL) {
    bool is_big_endian = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    if (!decimal_units_of(bytes_at(column, array, at), is_big_endian, &raw.units, problem))
      return false;
  } else if (type->kind >= COLUMN_TEXT && type->kind <= COLUMN_UUID) {
    raw.bytes = bytes_at(column, array, at);
    if (raw.bytes.length > VALUE_MAX_LENGTH)
      return problem_set(problem, PROBLEM_LIMIT, "a value is longer than 2 GiB");
  } else {
    int64_t count = integer_at(array->buffers[1], column->width, type->is_unsigned, at);
    raw.integer =
        column->counts_milliseconds ? divide_down(count, SECONDS_A_DAY * INT64_C(1000)) : count;
    if (type->kind == COLUMN_TIMESTAMP)
      raw.instant = column_instant(type, count);
  }
  return column_read(type, raw, value, importing->bad->arena, problem);
}

static bool read_value(Importing *importing, const ArrowColumn *column, const Array *array,
                       int64_t at, Value *value);

static bool read_fields(Importing *importing, const ArrowColumn *column, const Array *array,
                        int64_t at, Value *cells) {
  for (uint32_t i = 0; i < column->type->count; i++) {
    if (!read_value(importing, &column->children[i], array->children[i], at, &cells[i]))
      return false;
  }
  return true;
}

/* The entries of a map are a struct, and a list is as one of its only child. */
static bool read_list(Importing *importing, const ArrowColumn *column, const Array *array,
                      int64_t at, Value *value) {
  const ColumnType *type = column->type;
  Arena *arena = importing->bad->arena;
  int64_t count = 0, start = extent_at(column, array, at, &count);
  if (count > (int64_t)VALUE_MAX_LENGTH / 2)
    return false;
  const Array *parent = type->kind == COLUMN_MAP ? array->children[0] : array;
  Value *elements = ARENA_NEW(arena, Value, (size_t)count * type->count);
  start += type->kind == COLUMN_MAP ? parent->offset : 0;
  for (int64_t i = 0; elements != NULL && i < count; i++) {
    if (!read_fields(importing, column, parent, start + i, elements + i * type->count))
      return false;
  }
  *value = value_array(elements, (size_t)count, true);
  return elements != NULL &&
         (type->kind == COLUMN_LIST ||
          column_read_map(type, elements, (uint32_t)count, value, arena, &importing->problem) ||
          note_failure(importing));
}

static bool is_null_at(const Array *array, int64_t at) {
  return array->null_count != 0 && array->buffers[0] != NULL && !bit_at(array->buffers[0], at);
}

/* False without memory. */
static bool read_value(Importing *importing, const ArrowColumn *column, const Array *array,
                       int64_t at, Value *value) {
  const ArrowColumn *indices = column->indices;
  at += array->offset;
  *value = value_null();
  if (column->type->kind == COLUMN_NULL || is_null_at(array, at))
    return true;
  if (indices != NULL) {
    at = integer_at(array->buffers[1], indices->width, indices->type->is_unsigned, at);
    array = array->dictionary;
    at += array->offset;
    if (is_null_at(array, at))
      return true;
  }
  if (!column_is_nested(column->type))
    return read_scalar(importing, column, array, at, value) || note_failure(importing);
  if (column->type->kind != COLUMN_STRUCT)
    return read_list(importing, column, array, at, value);
  Record *record = record_new(importing->bad->arena, column->type->shape);
  *value = value_record(record);
  return record != NULL && read_fields(importing, column, array, at, record->cells);
}

bool arrow_read_cells(const ArrowColumn *column, const struct ArrowArray *array, int64_t first,
                      uint32_t count, Value *cells, BadRows *bad) {
  Importing importing = {column->type->name, .bad = bad};
  for (; importing.lane < count; importing.lane++) {
    if (!read_value(&importing, column, array, first + importing.lane, &cells[importing.lane]))
      return false;
  }
  return true;
}
