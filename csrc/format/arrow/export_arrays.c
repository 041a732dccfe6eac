#include "base/memory.h"
#include "format/arrow/export.h"

typedef struct ArrowArray Array;

enum { ROWS_FOR_AN_ARRAY = 1 << 16, BYTES_FOR_AN_ARRAY = 32 << 20 };

static bool has_offsets(const ColumnType *type) {
  return type->kind == COLUMN_TEXT || type->kind == COLUMN_LIST || type->kind == COLUMN_MAP ||
         (type->kind == COLUMN_BINARY && type->size == 0);
}

/* Building */

static bool put_bit(Buffer *bits, int64_t at, bool is_set) {
  if (!buffer_extend(bits, (size_t)at / 8 + 1))
    return false;
  bits->bytes[at / 8] = (char)(bits->bytes[at / 8] | is_set << at % 8);
  return true;
}

static bool put_scalar(Builder *builder, Raw raw) {
  const ColumnType *type = builder->type;
  size_t width = arrow_width(type);
  union {
    uint8_t byte;
    uint16_t half;
    uint32_t word;
    float single;
    Raw raw;
  } stored = {.raw = raw};
  if (type->kind >= COLUMN_TEXT && type->kind <= COLUMN_UUID)
    return buffer_append(&builder->data, raw.bytes.bytes, raw.bytes.length);
  if (type->kind == COLUMN_BOOLEAN)
    return put_bit(&builder->data, builder->length, raw.integer != 0);
  if (type->kind == COLUMN_FLOAT && width == sizeof(float))
    stored.single = (float)raw.real;
  else if (width == 4)
    stored.word = (uint32_t)raw.integer;
  else if (width == 2)
    stored.half = (uint16_t)raw.integer;
  else if (width == 1)
    stored.byte = (uint8_t)raw.integer;
  return buffer_append(&builder->data, &stored, width);
}

static bool put(Builder *builder, Value value, Arena *arena, Problem *problem);

/* A null takes the room of a value, and in a struct one in each field. */
static bool put_content(Builder *builder, Value value, Arena *arena, Problem *problem) {
  ColumnType *type = builder->type;
  bool is_null = value_is_missing(value);
  Raw raw;
  if (!column_is_nested(type) && !is_null)
    return column_write(type, value, &raw, arena, problem) &&
           (put_scalar(builder, raw) || problem_no_memory(problem));
  if (!column_is_nested(type))
    return (type->kind == COLUMN_BOOLEAN
                ? put_bit(&builder->data, builder->length, false)
                : buffer_extend(&builder->data, builder->data.length + arrow_width(type))) ||
           problem_no_memory(problem);
  Value elements = value_array(NULL, type->kind == COLUMN_STRUCT ? type->count : 0, false);
  if (!is_null && !column_elements(type, value, &elements, arena, problem))
    return false;
  for (uint32_t i = 0; i < elements.length; i++) {
    if (!put(&builder->children[i % type->count], is_null ? value : elements.as.items[i], arena,
             problem))
      return false;
  }
  return true;
}

static bool put(Builder *builder, Value value, Arena *arena, Problem *problem) {
  const ColumnType *type = builder->type;
  if (!column_prepare(type, &value, arena, problem) || !put_content(builder, value, arena, problem))
    return false;
  int64_t end = type->count > 0 ? builder->children->length : (int64_t)builder->data.length;
  int32_t offset = (int32_t)end;
  if (has_offsets(type) && end > INT32_MAX)
    return problem_set(problem, PROBLEM_LIMIT, "a few rows have more than 2 GiB in one column");
  builder->nulls += value_is_missing(value);
  return (put_bit(&builder->validity, builder->length++, !value_is_missing(value)) &&
          (!has_offsets(type) || (buffer_extend(&builder->offsets, sizeof offset) &&
                                  buffer_append(&builder->offsets, &offset, sizeof offset)))) ||
         problem_no_memory(problem);
}

static uint32_t build(ArrowExport *export, Batch rows, Problem *problem) {
  const Value **columns = NULL;
  arena_reset(&export->scratch);
  if (!layout_arrange(&export->layout, &rows, &columns, &export->scratch, problem))
    return 0;
  for (uint32_t i = 0; i < rows.selection.count; i++, export->rows.length++) {
    for (uint32_t column = 0; column < export->layout.row.count; column++) {
      Builder *builder = &export->rows.children[column];
      Value cell = columns[column] != NULL ? columns[column][rows.selection.lanes[i]] : value_nil();
      if (!put(builder, cell, &export->scratch, problem)) {
        shape_blame_column(value_text(builder->type->name), problem);
        export->has_failed = true;
        return i;
      }
    }
  }
  return rows.selection.count;
}

uint32_t arrow_export_add(ArrowExport *export, const Batch *batch, Problem *problem) {
  if (export->layout.is_settled)
    return build(export, *batch, problem);
  uint32_t count = layout_add(&export->layout, batch, problem);
  export->has_failed = count < batch->selection.count;
  return count;
}

static size_t size_of(const Builder *builder) {
  size_t size = builder->validity.length + builder->offsets.length + builder->data.length;
  for (uint32_t i = 0; builder->children != NULL && i < builder->type->count; i++)
    size += size_of(&builder->children[i]);
  return size;
}

bool arrow_export_is_full(const ArrowExport *export) {
  return (size_t) export->rows.length + layout_count(&export->layout) >= ROWS_FOR_AN_ARRAY ||
         size_of(&export->rows) + export->layout.held.held >= BYTES_FOR_AN_ARRAY;
}

static bool make_builder(Builder *builder, ColumnType *type, Arena *arena) {
  Builder *children = ARENA_NEW(arena, Builder, type->count);
  if (children != NULL)
    memset(children, 0, type->count * sizeof *children);
  *builder = (Builder){type, .children = children};
  for (uint32_t i = 0; children != NULL && i < type->count; i++) {
    if (!make_builder(&children[i], &type->children[i], arena))
      return false;
  }
  return children != NULL;
}

bool arrow_export_settle(ArrowExport *export) {
  Layout *layout = &export->layout;
  Batch held = {0};
  Problem unused;
  if (layout->is_settled)
    return true;
  if (!layout_settle(layout) || !make_builder(&export->rows, &layout->row, &export->fixed))
    return false;
  do {
    if (!layout_take(layout, &held))
      return false;
    while (held.selection.count > 0) {
      if (selection_take(&held.selection, build(export, held, &unused)).count == 0 ||
          export->has_failed)
        return false;
    }
  } while (held.size > 0);
  return true;
}

/* Handing out */

/* The pointers to the children follow these. */
typedef struct Owned {
  Buffer held[3];
  const void *buffers[3];
  Array children[];
} Owned;

static void release_array(Array *array) {
  Owned *owned = array->private_data;
  for (int64_t i = 0; i < array->n_children; i++) {
    if (array->children[i]->release != NULL)
      array->children[i]->release(array->children[i]);
  }
  for (int i = 0; i < 3; i++)
    buffer_free(&owned->held[i]);
  memory_free(owned);
  array->release = NULL;
}

/* It has one buffer, which is absent, and its children are still released. */
static Owned *begin_array(int64_t length, size_t count, Array *array) {
  Owned *owned = memory_zeroed(1, sizeof *owned + count * (sizeof(Array) + sizeof(Array *)));
  if (owned == NULL)
    return NULL;
  Array **children = (Array **)(void *)(owned->children + count);
  for (size_t i = 0; i < count; i++)
    children[i] = &owned->children[i];
  *array = (Array){length,   .n_buffers = 1,           (int64_t)count,       owned->buffers,
                   children, .release = release_array, .private_data = owned};
  return owned;
}

/* An empty one is still there, with a first offset. */
static bool hand_over(Buffer *buffer, int64_t number, Owned *owned) {
  bool is_there = buffer_extend(buffer, sizeof(int32_t));
  owned->held[number] = *buffer;
  owned->buffers[number] = buffer->bytes;
  *buffer = (Buffer){0};
  return is_there;
}

static bool take_array(Builder *builder, Array *array) {
  const ColumnType *type = builder->type;
  bool is_map = type->kind == COLUMN_MAP;
  Owned *owned = begin_array(builder->length, is_map ? 1 : type->count, array);
  if (owned == NULL || (builder->nulls > 0 && !hand_over(&builder->validity, 0, owned)) ||
      (has_offsets(type) && !hand_over(&builder->offsets, array->n_buffers++, owned)) ||
      (!column_is_nested(type) && !hand_over(&builder->data, array->n_buffers++, owned)) ||
      (is_map && begin_array(builder->children->length, 2, owned->children) == NULL))
    return false;
  array->n_buffers = type->kind == COLUMN_NULL ? 0 : array->n_buffers;
  array->null_count = builder->nulls;
  builder->length = builder->nulls = 0;
  buffer_clear(&builder->validity);
  for (uint32_t i = 0; i < type->count; i++) {
    if (!take_array(&builder->children[i], (is_map ? owned->children : array)->children[i]))
      return false;
  }
  return true;
}

bool arrow_export_take(ArrowExport *export, struct ArrowArray *array) {
  array->release = NULL;
  if (take_array(&export->rows, array))
    return true;
  if (array->release != NULL)
    array->release(array);
  return false;
}

static void free_builder(Builder *builder) {
  buffer_free(&builder->validity);
  buffer_free(&builder->offsets);
  buffer_free(&builder->data);
  for (uint32_t i = 0; builder->children != NULL && i < builder->type->count; i++)
    free_builder(&builder->children[i]);
}

void arrow_export_free(ArrowExport *export) {
  free_builder(&export->rows);
  layout_free(&export->layout);
  arena_free(&export->fixed);
  arena_free(&export->scratch);
  *export = (ArrowExport){0};
}
