#include "format/cell/typed_encoder.h"

#include "base/memory.h"
#include "batch/path.h"
#include "format/cell/write.h"

typedef struct TypedEncoder {
  Encoder encoder;
  Encoder *inner;
  Typings typings;
  Arena arena, batch_arena; /* of those; of the batch in hand */
} TypedEncoder;

/* Makes `*value` a copy in which the cell that value_select reads is written; with nil, itself. */
static bool write_at(const CellType *type, Value *value, Value path, Arena *arena,
                     Problem *problem) {
  Value *cell = value;
  if (path.type != VALUE_NIL && !value_open_path(value, path, arena, &cell))
    return problem_no_memory(problem);
  return cell == NULL || cell_write(type, cell, arena, problem);
}

/* Gives the batch a list of columns of its own: one of whole items, if a name may reach into them.
 */
static Column **open_columns(Typings typings, Batch *batch, Arena *arena) {
  Column **columns =
      arena_copy(arena, (const void *)batch->columns, batch_width(batch) * sizeof(Column *));
  for (uint32_t i = 0; columns != NULL && batch->shape != NULL && i < typings.count; i++) {
    if (!shape_may_nest(batch->shape, typings.items[i].column))
      continue;
    const Value *items = batch_items(batch, arena);
    columns[0] = ARENA_NEW(arena, Column, 1);
    if (items == NULL || columns[0] == NULL)
      return NULL;
    *columns[0] = (Column){.cells = (Value *)items};
    batch->shape = NULL;
  }
  batch->columns = columns;
  return columns;
}

/* Replaces one of the columns. The selection is cut before the first lane that fails. */
static void write_column(const Typing *typing, Batch *batch, Column **columns, Arena *arena,
                         Problem *problem) {
  Value path = batch->shape == NULL ? typing->column : value_nil();
  int number = batch->shape == NULL ? 0 : shape_find(batch->shape, typing->column);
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
  Column **columns = open_columns(typed->typings, &written, arena);
  if (columns == NULL) {
    problem_no_memory(problem);
    return 0;
  }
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

static void save_typed(const Encoder *encoder, Saver *saver) {
  encoder_save(((const TypedEncoder *)encoder)->inner, saver);
}

static void restore_typed(Encoder *encoder, Loader *loader) {
  encoder_restore(((TypedEncoder *)encoder)->inner, loader);
}

static void free_typed(Encoder *encoder) {
  TypedEncoder *typed = (TypedEncoder *)encoder;
  typed->inner->class->free(typed->inner);
  arena_free(&typed->arena);
  arena_free(&typed->batch_arena);
  memory_free(typed);
}

Encoder *typed_encoder_new(Encoder *inner, Typings typings) {
  static const EncoderClass class = {.encode = encode_typed,
                                     .finish = finish_typed,
                                     .whole_items = whole_typed,
                                     .clone = clone_typed,
                                     .free = free_typed,
                                     .save = save_typed,
                                     .restore = restore_typed};
  if (inner == NULL || typings.count == 0)
    return inner;
  TypedEncoder *typed = memory_alloc(sizeof *typed);
  if (typed == NULL) {
    inner->class->free(inner);
    return NULL;
  }
  *typed = (TypedEncoder){.encoder = {&class}, .inner = inner, .typings = typings};
  if (typings_copy(&typed->typings, &typed->arena))
    return &typed->encoder;
  free_typed(&typed->encoder);
  return NULL;
}
