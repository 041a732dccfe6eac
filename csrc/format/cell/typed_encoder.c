#include "format/cell/typed_encoder.h"

#include "base/memory.h"
#include "format/cell/write.h"

typedef struct TypedEncoder {
  Encoder encoder;
  Encoder *inner;
  Typings typings;
  Arena arena, batch_arena; /* of those; of the batch in hand */
} TypedEncoder;

/* The field that is the column or holds it, or -1. `*path` becomes the way on from there, or nil.
 */
static int find_field(const Shape *shape, Value *path) {
  Value whole = *path;
  int field = shape_find(shape, whole);
  *path = value_nil();
  for (size_t dot = 0; field < 0 && whole.type == VALUE_TEXT && dot < whole.length; dot++) {
    if (whole.as.bytes[dot] != '.')
      continue;
    field = shape_find(shape, value_text((Text){whole.as.bytes, dot}));
    *path = value_text(text_after(value_as_text(whole), dot + 1));
  }
  return field;
}

/* Makes `*value` a copy in which the cell at the end of the path is written. */
static bool write_at(const CellType *type, Value *value, Value path, Arena *arena,
                     Problem *problem) {
  if (path.type == VALUE_NIL)
    return cell_write(type, value, arena, problem);
  if (value->type == VALUE_ARRAY && path.type == VALUE_INTEGER &&
      path.as.integer <= value->length) {
    Value *items = arena_copy(arena, value->as.items, value->length * sizeof *items);
    value->as.items = items;
    return items == NULL ? problem_no_memory(problem)
                         : cell_write(type, &items[path.as.integer - 1], arena, problem);
  }
  int field = value->type == VALUE_RECORD ? find_field(value->as.record->shape, &path) : -1;
  if (field < 0)
    return true;
  Record *copy = arena_copy(arena, value->as.record,
                            sizeof *copy + value->as.record->shape->count * sizeof(Value));
  value->as.record = copy;
  return copy == NULL ? problem_no_memory(problem)
                      : write_at(type, &copy->cells[field], path, arena, problem);
}

/* Replaces one of the columns. The selection is cut before the first lane that fails. */
static void write_column(const Typing *typing, Batch *batch, Column **columns, Arena *arena,
                         Problem *problem) {
  Value path = typing->column;
  int number = batch->shape == NULL ? 0 : find_field(batch->shape, &path);
  if (number < 0)
    return;
  const Value *given = column_cells(columns[number]);
  columns[number] = column_new(arena, batch->size);
  if (columns[number] == NULL) {
    batch->selection.count = 0;
    problem_no_memory(problem);
  }
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    Value *cell = &columns[number]->cells[lane];
    *cell = given[lane];
    if (!write_at(&typing->type, cell, path, arena, problem)) {
      batch->selection.count = i;
      shape_blame_column(typing->column, problem);
    }
  }
}

static uint32_t encode_typed(Encoder *encoder, const Batch *batch, Buffer *bytes,
                             Problem *problem) {
  TypedEncoder *typed = (TypedEncoder *)encoder;
  Arena *arena = &typed->batch_arena;
  arena_reset(arena);
  Batch written = *batch;
  Column **columns = ARENA_NEW(arena, Column *, batch_width(batch));
  if (columns == NULL)
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < batch_width(batch); i++)
    columns[i] = batch->columns[i];
  written.columns = columns;
  for (uint32_t i = 0; i < typed->typings.count && written.selection.count > 0; i++)
    write_column(&typed->typings.items[i], &written, columns, arena, problem);
  if (written.selection.count == 0)
    return 0;
  return typed->inner->class->encode(typed->inner, &written, bytes, problem);
}

static void finish_typed(Encoder *encoder, Buffer *bytes) {
  Encoder *inner = ((TypedEncoder *)encoder)->inner;
  if (inner->class->finish != NULL)
    inner->class->finish(inner, bytes);
}

static size_t whole_typed(const Encoder *encoder, Text bytes) {
  const Encoder *inner = ((const TypedEncoder *)encoder)->inner;
  return inner->class->whole_items(inner, bytes);
}

static Encoder *clone_typed(const Encoder *encoder) {
  const TypedEncoder *typed = (const TypedEncoder *)encoder;
  const Encoder *inner = typed->inner;
  return inner->class->clone == NULL
             ? NULL
             : typed_encoder_new(inner->class->clone(inner), typed->typings);
}

static void free_typed(Encoder *encoder) {
  TypedEncoder *typed = (TypedEncoder *)encoder;
  typed->inner->class->free(typed->inner);
  arena_free(&typed->arena);
  arena_free(&typed->batch_arena);
  memory_free(typed);
}

static bool copy_typings(TypedEncoder *typed, Typings typings) {
  Typing *items = arena_copy(&typed->arena, typings.items, typings.count * sizeof *items);
  typed->typings = (Typings){items, typings.count};
  for (uint32_t i = 0; items != NULL && i < typings.count; i++) {
    Value format = value_text(items[i].type.format);
    if (!value_copy(&items[i].column, &typed->arena) ||
        (format.length > 0 && !value_copy(&format, &typed->arena)))
      return false;
    items[i].type.format = value_as_text(format);
  }
  return items != NULL;
}

Encoder *typed_encoder_new(Encoder *inner, Typings typings) {
  static const EncoderClass class = {.encode = encode_typed,
                                     .finish = finish_typed,
                                     .whole_items = whole_typed,
                                     .clone = clone_typed,
                                     .free = free_typed};
  if (inner == NULL || typings.count == 0)
    return inner;
  TypedEncoder *typed = memory_alloc(sizeof *typed);
  if (typed == NULL) {
    inner->class->free(inner);
    return NULL;
  }
  *typed = (TypedEncoder){.encoder = {&class}, .inner = inner};
  if (copy_typings(typed, typings))
    return &typed->encoder;
  free_typed(&typed->encoder);
  return NULL;
}
