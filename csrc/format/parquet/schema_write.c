#include "format/parquet/schema.h"

static Physical physical_of(const ColumnType *type) {
  switch (type->kind) {
  case COLUMN_BOOLEAN:
    return PHYSICAL_BOOLEAN;
  case COLUMN_INTEGER:
    return type->size <= 32 ? PHYSICAL_INT32 : PHYSICAL_INT64;
  case COLUMN_FLOAT:
    return type->size <= 32 ? PHYSICAL_FLOAT : PHYSICAL_DOUBLE;
  case COLUMN_TEXT:
    return PHYSICAL_BYTES;
  case COLUMN_BINARY:
    return type->size > 0 ? PHYSICAL_FIXED : PHYSICAL_BYTES;
  case COLUMN_UUID:
    return PHYSICAL_FIXED;
  case COLUMN_TIME:
    return type->scale == 3 ? PHYSICAL_INT32 : PHYSICAL_INT64;
  case COLUMN_TIMESTAMP:
    return PHYSICAL_INT64;
  case COLUMN_DECIMAL:
    return type->size <= 9 ? PHYSICAL_INT32 : type->size <= 18 ? PHYSICAL_INT64 : PHYSICAL_FIXED;
  default:
    return PHYSICAL_INT32;
  }
}

static bool is_required(const Branch *parent, uint32_t child) {
  return parent->type->kind == COLUMN_MAP && child == 0;
}

/* The branch has its type and its levels, as they are outside it. */
static bool make_branch(Branch *branch, uint32_t *leaves, Arena *arena) {
  ColumnType *type = branch->type;
  bool repeats = type->kind == COLUMN_LIST || type->kind == COLUMN_MAP;
  branch->first_leaf = *leaves;
  branch->repetition += repeats;
  branch->children = ARENA_NEW(arena, Branch, type->count);
  if ((type->kind == COLUMN_TIME || type->kind == COLUMN_TIMESTAMP) && type->scale == 0)
    type->scale = 3; /* Parquet has no seconds */
  for (uint32_t i = 0; branch->children != NULL && i < type->count; i++) {
    branch->children[i] =
        (Branch){&type->children[i], .repetition = branch->repetition,
                 .definition = (uint8_t)(branch->definition + repeats + !is_required(branch, i))};
    if (!make_branch(&branch->children[i], leaves, arena))
      return false;
  }
  branch->physical = physical_of(type);
  branch->width = branch->physical != PHYSICAL_FIXED ? physical_width(branch->physical)
                  : type->kind == COLUMN_BINARY      ? (uint32_t)type->size
                                                     : sizeof(Int128);
  *leaves += !column_is_nested(type);
  branch->leaf_count = *leaves - branch->first_leaf;
  return branch->children != NULL;
}

bool schema_make(Branch *root, ColumnType *row, Arena *arena) {
  uint32_t leaves = 0;
  *root = (Branch){.type = row};
  return make_branch(root, &leaves, arena);
}

/* Elements */

/* The annotation that older readers know, or -1. */
static int converted_of(const ColumnType *type) {
  static const int by_kind[COLUMN_STRUCT + 1] = {[COLUMN_TEXT] = 1 + CONVERTED_UTF8,
                                                 [COLUMN_DATE] = 1 + CONVERTED_DATE,
                                                 [COLUMN_DECIMAL] = 1 + CONVERTED_DECIMAL,
                                                 [COLUMN_LIST] = 1 + CONVERTED_LIST,
                                                 [COLUMN_MAP] = 1 + CONVERTED_MAP};
  if (type->kind == COLUMN_INTEGER && (type->is_unsigned || type->size < 32))
    return (type->is_unsigned ? CONVERTED_UINT_8 : CONVERTED_INT_8) +
           __builtin_ctz((unsigned)type->size / 8);
  if ((type->kind == COLUMN_TIME || type->kind == COLUMN_TIMESTAMP) && type->scale < 9)
    return (type->kind == COLUMN_TIME ? CONVERTED_TIME_MILLIS : CONVERTED_TIMESTAMP_MILLIS) +
           (type->scale == 6);
  return by_kind[type->kind] - 1;
}

static void write_logical(const ColumnType *type, ThriftOut *element) {
  static const int by_kind[COLUMN_STRUCT + 1] = {
      [COLUMN_NULL] = LOGICAL_NULL,       [COLUMN_TEXT] = LOGICAL_STRING,
      [COLUMN_UUID] = LOGICAL_UUID,       [COLUMN_DATE] = LOGICAL_DATE,
      [COLUMN_TIME] = LOGICAL_TIME,       [COLUMN_TIMESTAMP] = LOGICAL_TIMESTAMP,
      [COLUMN_DECIMAL] = LOGICAL_DECIMAL, [COLUMN_LIST] = LOGICAL_LIST,
      [COLUMN_MAP] = LOGICAL_MAP,         [COLUMN_INTEGER] = LOGICAL_INTEGER};
  if (by_kind[type->kind] == 0 || (type->kind == COLUMN_INTEGER && converted_of(type) < 0))
    return;
  ThriftOut logical = thrift_begin(element, ELEMENT_LOGICAL);
  ThriftOut part = thrift_begin(&logical, by_kind[type->kind]);
  if (type->kind == COLUMN_INTEGER) {
    thrift_put(&part, INTEGER_BITS, THRIFT_BYTE, type->size);
    thrift_put(&part, INTEGER_IS_SIGNED, THRIFT_TRUE, !type->is_unsigned);
  } else if (type->kind == COLUMN_DECIMAL) {
    thrift_put(&part, DECIMAL_SCALE, THRIFT_I32, type->scale);
    thrift_put(&part, DECIMAL_PRECISION, THRIFT_I32, type->size);
  } else if (type->kind == COLUMN_TIME || type->kind == COLUMN_TIMESTAMP) {
    thrift_put(&part, TIME_IS_UTC, THRIFT_TRUE, !type->is_local);
    ThriftOut unit = thrift_begin(&part, TIME_UNIT), empty = thrift_begin(&unit, type->scale / 3);
    thrift_end(&empty);
    thrift_end(&unit);
  }
  thrift_end(&part);
  thrift_end(&logical);
}

Text schema_name_of(const Branch *parent, uint32_t child) {
  if (parent->type->kind == COLUMN_STRUCT)
    return parent->type->children[child].name;
  return text_of(parent->type->kind == COLUMN_LIST ? "element" : child == 0 ? "key" : "value");
}

Text schema_repeated_name(const Branch *branch) {
  ColumnKind kind = branch->type->kind;
  return text_of(kind == COLUMN_LIST ? "list" : kind == COLUMN_MAP ? "key_value" : "");
}

static size_t count_elements(const Branch *branch) {
  size_t count = 1 + (schema_repeated_name(branch).length > 0);
  for (uint32_t i = 0; i < branch->type->count; i++)
    count += count_elements(&branch->children[i]);
  return count;
}

static void write_group_head(ThriftOut *element, int repetition, Text name, uint32_t count) {
  if (repetition >= 0)
    thrift_put(element, ELEMENT_REPETITION, THRIFT_I32, repetition);
  thrift_put_binary(element, ELEMENT_NAME, name);
  if (count > 0 || repetition < 0)
    thrift_put(element, ELEMENT_CHILDREN, THRIFT_I32, count);
}

/* The root has no repetition, which is given as -1. */
static void write_branch(const Branch *branch, Text name, int repetition, Buffer *bytes) {
  const ColumnType *type = branch->type;
  Text repeated = schema_repeated_name(branch);
  ThriftOut element = {bytes, 0}, inner = element;
  if (!column_is_nested(type))
    thrift_put(&element, ELEMENT_TYPE, THRIFT_I32, branch->physical);
  if (branch->physical == PHYSICAL_FIXED)
    thrift_put(&element, ELEMENT_WIDTH, THRIFT_I32, branch->width);
  write_group_head(&element, repetition, name, repeated.length > 0 ? 1 : type->count);
  if (converted_of(type) >= 0)
    thrift_put(&element, ELEMENT_CONVERTED, THRIFT_I32, converted_of(type));
  if (type->kind == COLUMN_DECIMAL) {
    thrift_put(&element, ELEMENT_SCALE, THRIFT_I32, type->scale);
    thrift_put(&element, ELEMENT_PRECISION, THRIFT_I32, type->size);
  }
  write_logical(type, &element);
  thrift_end(&element);
  if (repeated.length > 0) {
    write_group_head(&inner, REPEATED, repeated, type->count);
    thrift_end(&inner);
  }
  for (uint32_t i = 0; i < type->count; i++)
    write_branch(&branch->children[i], schema_name_of(branch, i),
                 is_required(branch, i) ? REQUIRED : OPTIONAL, bytes);
}

void schema_write(const Branch *root, ThriftOut *file) {
  thrift_put_list(file, FILE_SCHEMA, THRIFT_STRUCT, count_elements(root));
  write_branch(root, text_of("schema"), -1, file->bytes);
}
