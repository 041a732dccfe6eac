#include "format/source_column.h"

#include "base/memory.h"

typedef struct SourceColumn {
  Decoder decoder;
  DecoderClass class; /* has the members that the inner one has */
  Decoder *inner;
  Value name, path;
  const char *const *file;
} SourceColumn;

/* A decoder's shapes have only declared fields. Among those of an array it would be a position. */
static const Shape *widen(const Shape *shape, Value name, Arena *arena, Problem *problem) {
  if (shape_find(shape, name) >= 0) {
    problem_set(problem, PROBLEM_USAGE, "there is a column %s already; give `file` another name",
                text_excerpt(value_as_text(name)).string);
    return NULL;
  }
  Field *fields = ARENA_NEW(arena, Field, shape->count + 1);
  Shape draft = *shape;
  for (uint32_t i = 0; fields != NULL && i <= shape->count; i++)
    fields[i] = i < shape->count ? shape->fields[i] : (Field){.key = name};
  draft.fields = fields;
  draft.count++;
  draft.declared += shape->kind != SHAPE_ARRAY;
  const Shape *wider = fields != NULL ? shape_new(arena, &draft) : NULL;
  if (wider == NULL)
    problem_no_memory(problem);
  return wider;
}

static bool add_cells(Batch *batch, Value name, Value path, Arena *arena, Problem *problem) {
  uint32_t width = batch->shape->count;
  Column **columns = ARENA_NEW(arena, Column *, width + 1);
  Column *added = column_new(arena, batch->size);
  if (columns == NULL || added == NULL)
    return problem_no_memory(problem);
  for (uint32_t i = 0; i <= width; i++)
    columns[i] = i < width ? batch->columns[i] : added;
  for (uint32_t lane = 0; lane < batch->size; lane++)
    added->cells[lane] = path;
  added->is_full = true;
  batch->columns = columns;
  batch->shape = widen(batch->shape, name, arena, problem);
  return batch->shape != NULL;
}

bool source_column_add(Batch *batch, Text name, const char *file, Arena *arena, Problem *problem) {
  return add_cells(batch, value_text(name), value_text(text_of(file)), arena, problem);
}

static bool add_column(const SourceColumn *source, Batch *batch, Arena *arena, Problem *problem) {
  return add_cells(batch, source->name, source->path, arena, problem);
}

/* The selection is left to start at a lane that fails. */
static bool add_to_items(const SourceColumn *source, Batch *batch, Arena *arena, Problem *problem) {
  enum { RECENT = 16 };
  const Shape *narrow[RECENT] = {0}, *wide[RECENT] = {0};
  column_cells(batch->columns[0]);
  for (Selection rest = batch->selection; rest.count > 0; selection_take(&rest, 1)) {
    Value *item = &batch->columns[0]->cells[rest.lanes[0]];
    if (item->type != VALUE_RECORD)
      continue;
    const Shape *shape = item->as.record->shape;
    size_t slot = shape->hash % RECENT;
    if (narrow[slot] != shape)
      wide[slot] = widen(narrow[slot] = shape, source->name, arena, problem);
    Record *row = wide[slot] != NULL ? record_new(arena, wide[slot]) : NULL;
    if (row == NULL) {
      batch->selection = rest;
      return wide[slot] != NULL && problem_no_memory(problem);
    }
    memcpy(row->cells, item->as.record->cells, shape->count * sizeof(Value));
    row->cells[shape->count] = source->path;
    *item = value_record(row);
  }
  return true;
}

static DecodeStatus decode(Decoder *decoder, Text input, bool last, Arena *arena,
                           Decoded *decoded) {
  const SourceColumn *source = (SourceColumn *)decoder;
  Batch *batch = &decoded->batch;
  DecodeStatus status = source->inner->class->decode(source->inner, input, last, arena, decoded);
  if (status != DECODE_BATCH ||
      (batch->shape != NULL ? add_column : add_to_items)(source, batch, arena, &decoded->problem))
    return status;
  decoded->problem.line = batch_line(batch, batch->selection.lanes[0]);
  return DECODE_FAILED;
}

static Decoder *clone_decoder(const Decoder *decoder) {
  const SourceColumn *source = (const SourceColumn *)decoder;
  return source_column_decoder_new(source->inner->class->clone(source->inner),
                                   value_as_text(source->name), source->file);
}

static Value path_of(const char *file) {
  return file != NULL ? value_text(text_of(file)) : value_null();
}

static void restart(Decoder *decoder) {
  SourceColumn *source = (SourceColumn *)decoder;
  source->inner->class->restart(source->inner);
  source->path = path_of(*source->file);
}

static bool tell(const Decoder *decoder, Buffer *notes) {
  const Decoder *inner = ((const SourceColumn *)decoder)->inner;
  return inner->class->tell(inner, notes);
}

static void seek(Decoder *decoder, Text notes) {
  Decoder *inner = ((SourceColumn *)decoder)->inner;
  inner->class->seek(inner, notes);
}

static void free_decoder(Decoder *decoder) {
  Decoder *inner = ((SourceColumn *)decoder)->inner;
  inner->class->free(inner);
  memory_free(decoder);
}

Decoder *source_column_decoder_new(Decoder *inner, Text name, const char *const *file) {
  SourceColumn *source = inner != NULL ? memory_alloc(sizeof *source) : NULL;
  if (source == NULL) {
    if (inner != NULL)
      inner->class->free(inner);
    return NULL;
  }
  DecoderClass class = {decode,
                        inner->class->clone != NULL ? clone_decoder : NULL,
                        inner->class->restart != NULL ? restart : NULL,
                        free_decoder,
                        inner->class->tell != NULL ? tell : NULL,
                        inner->class->seek != NULL ? seek : NULL};
  *source = (SourceColumn){{&source->class}, class, inner, value_text(name), path_of(*file), file};
  return &source->decoder;
}
