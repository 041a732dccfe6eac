#include <stdlib.h>

#include "format/arrow/import.h"
#include "format/columnar/wide_decimal.h"

/* A format, or the start of one. */
typedef struct Known {
  const char *format;
  ColumnKind kind;
  Storage storage;
  int width, scale;
} Known;

static const Known KNOWN[] = {
    {"n", COLUMN_NULL, STORED_FIXED, 0, 0},         {"b", COLUMN_BOOLEAN, STORED_FIXED, 0, 0},
    {"c", COLUMN_INTEGER, STORED_FIXED, 1, 0},      {"C", COLUMN_INTEGER, STORED_FIXED, 1, 0},
    {"s", COLUMN_INTEGER, STORED_FIXED, 2, 0},      {"S", COLUMN_INTEGER, STORED_FIXED, 2, 0},
    {"i", COLUMN_INTEGER, STORED_FIXED, 4, 0},      {"I", COLUMN_INTEGER, STORED_FIXED, 4, 0},
    {"l", COLUMN_INTEGER, STORED_FIXED, 8, 0},      {"L", COLUMN_INTEGER, STORED_FIXED, 8, 0},
    {"tD", COLUMN_INTEGER, STORED_FIXED, 8, 0},     {"e", COLUMN_FLOAT, STORED_FIXED, 2, 0},
    {"f", COLUMN_FLOAT, STORED_FIXED, 4, 0},        {"g", COLUMN_FLOAT, STORED_FIXED, 8, 0},
    {"u", COLUMN_TEXT, STORED_OFFSETS, 4, 0},       {"U", COLUMN_TEXT, STORED_OFFSETS, 8, 0},
    {"z", COLUMN_BINARY, STORED_OFFSETS, 4, 0},     {"Z", COLUMN_BINARY, STORED_OFFSETS, 8, 0},
    {"vu", COLUMN_TEXT, STORED_VIEWS, 0, 0},        {"vz", COLUMN_BINARY, STORED_VIEWS, 0, 0},
    {"w:", COLUMN_BINARY, STORED_FIXED, 0, 0},      {"d:", COLUMN_DECIMAL, STORED_FIXED, 16, 0},
    {"tdD", COLUMN_DATE, STORED_FIXED, 4, 0},       {"tdm", COLUMN_DATE, STORED_FIXED, 8, 0},
    {"tts", COLUMN_TIME, STORED_FIXED, 4, 0},       {"ttm", COLUMN_TIME, STORED_FIXED, 4, 3},
    {"ttu", COLUMN_TIME, STORED_FIXED, 8, 6},       {"ttn", COLUMN_TIME, STORED_FIXED, 8, 9},
    {"tss:", COLUMN_TIMESTAMP, STORED_FIXED, 8, 0}, {"tsm:", COLUMN_TIMESTAMP, STORED_FIXED, 8, 3},
    {"tsu:", COLUMN_TIMESTAMP, STORED_FIXED, 8, 6}, {"tsn:", COLUMN_TIMESTAMP, STORED_FIXED, 8, 9},
    {"+l", COLUMN_LIST, STORED_OFFSETS, 4, 0},      {"+L", COLUMN_LIST, STORED_OFFSETS, 8, 0},
    {"+vl", COLUMN_LIST, STORED_VIEWS, 4, 0},       {"+vL", COLUMN_LIST, STORED_VIEWS, 8, 0},
    {"+w:", COLUMN_LIST, STORED_FIXED, 0, 0},       {"+m", COLUMN_MAP, STORED_OFFSETS, 4, 0},
    {"+s", COLUMN_STRUCT, STORED_FIXED, 0, 0},
};

/* Metadata is a count, and then keys and values in turn, each after its length. */
static bool is_uuid(const char *metadata) {
  int32_t count = 0, length = 0;
  Text texts[2] = {{0}};
  if (metadata != NULL)
    memcpy(&count, metadata, sizeof count);
  for (int64_t i = 0; i < 2 * (int64_t)count; i++) {
    metadata += sizeof length + (size_t)length;
    memcpy(&length, metadata, sizeof length);
    texts[i % 2] = (Text){metadata + sizeof length, (size_t)length};
    if (i % 2 == 1 && text_equal(texts[0], text_of("ARROW:extension:name")))
      return text_equal(texts[1], text_of("arrow.uuid"));
  }
  return false;
}

static bool read_parameters(ArrowColumn *column, const struct ArrowSchema *schema,
                            const char *text) {
  ColumnType *type = column->type;
  char *end = NULL;
  if (type->kind == COLUMN_TIMESTAMP)
    type->is_local = *text == '\0';
  if (type->kind == COLUMN_DECIMAL) {
    type->size = (int)strtol(text, &end, 10);
    type->scale = *end == ',' ? (int)strtol(end + 1, &end, 10) : -1;
    column->width = *end == ',' ? strtol(end + 1, &end, 10) / 8 : column->width;
    return type->size > 0 && type->scale >= 0 && type->scale <= WIDE_DECIMAL_MAX_SCALE;
  }
  if (column->storage != STORED_FIXED || (type->kind != COLUMN_BINARY && type->kind != COLUMN_LIST))
    return true;
  column->width = strtol(text, &end, 10);
  type->size = type->kind == COLUMN_BINARY ? (int)column->width : 0;
  if (type->size == UUID_BYTES && is_uuid(schema->metadata))
    type->kind = COLUMN_UUID;
  return true;
}

static bool read_format(ArrowColumn *column, const struct ArrowSchema *schema) {
  for (const Known *known = KNOWN; known < KNOWN + sizeof KNOWN / sizeof *KNOWN; known++) {
    Text rest = text_of(schema->format);
    if (!text_take_prefix(&rest, text_of(known->format)))
      continue;
    *column->type = (ColumnType){column->type->name, known->kind,
                                 known->kind <= COLUMN_FLOAT ? 8 * known->width : 0, known->scale,
                                 .is_unsigned = is_one_of(*schema->format, "CSIL")};
    column->storage = known->storage;
    column->width = known->width;
    column->counts_milliseconds = known->kind == COLUMN_DATE && known->width == 8;
    return read_parameters(column, schema, rest.bytes);
  }
  return false;
}

static ArrowColumn *new_columns(size_t count, Arena *arena) {
  ArrowColumn *columns = ARENA_NEW(arena, ArrowColumn, count);
  ColumnType *types = ARENA_NEW(arena, ColumnType, count);
  for (size_t i = 0; columns != NULL && types != NULL && i < count; i++) {
    types[i] = (ColumnType){0};
    columns[i] = (ArrowColumn){.type = &types[i]};
  }
  return types != NULL ? columns : NULL;
}

static bool read_column(ArrowColumn *column, const struct ArrowSchema *schema, int depth,
                        Arena *arena, Problem *problem) {
  ColumnType *type = column->type;
  type->name = text_of(schema->name != NULL ? schema->name : "");
  if (depth > COLUMN_MAX_DEPTH)
    return problem_set(problem, PROBLEM_LIMIT, "its columns are nested more than %d deep",
                       COLUMN_MAX_DEPTH);
  if (schema->dictionary != NULL) {
    column->indices = new_columns(1, arena);
    if (column->indices == NULL)
      return problem_no_memory(problem);
    read_format(column->indices, schema);
    schema = schema->dictionary;
  }
  if (schema->dictionary != NULL || !read_format(column, schema))
    return problem_set(
        problem, PROBLEM_USAGE, "the field %s has the Arrow format %s, which weir does not read",
        text_excerpt(type->name).string, text_excerpt(text_of(schema->format)).string);
  schema = type->kind == COLUMN_MAP ? schema->children[0] : schema;
  type->count = (uint32_t)schema->n_children;
  column->children = new_columns(type->count, arena);
  if (column->children == NULL)
    return problem_no_memory(problem);
  type->children = type->count > 0 ? column->children->type : NULL;
  for (uint32_t i = 0; i < type->count; i++) {
    if (!read_column(&column->children[i], schema->children[i], depth + 1, arena, problem))
      return false;
  }
  return type->kind < COLUMN_MAP ||
         column_type_make_shape(type, depth == 0 ? SHAPE_ROW : SHAPE_OBJECT, arena) ||
         problem_no_memory(problem);
}

bool arrow_read_schema(ArrowColumn *row, const struct ArrowSchema *schema, Arena *arena,
                       Problem *problem) {
  const ArrowColumn *made = new_columns(1, arena);
  if (made == NULL)
    return problem_no_memory(problem);
  *row = *made;
  return strcmp(schema->format, "+s") == 0
             ? read_column(row, schema, 0, arena, problem)
             : problem_set(problem, PROBLEM_USAGE,
                           "an Arrow stream must have rows: arrays of a struct");
}
