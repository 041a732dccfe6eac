#include "batch/edit.h"

bool edit_plan(Edit *edit, const Shape *shape, const Value *keys, uint32_t count, Arena *arena) {
  const Shape *to = shape_extend(arena, shape, keys, count);
  int *sources = to == NULL ? NULL : ARENA_NEW(arena, int, to->count);
  if (sources == NULL)
    return false;
  for (uint32_t i = 0; i < to->count; i++)
    sources[i] = i < shape->declared ? (int)i : shape_find_exact(shape, to->fields[i].key);
  for (uint32_t i = 0; i < count; i++)
    sources[shape_find(to, keys[i])] = ~(int)i;
  *edit = (Edit){shape, to, sources};
  return true;
}

/* A row with all its columns declared, as far as it has been planned. */
typedef struct Draft {
  Field *fields;
  int *sources;
  uint32_t count;
} Draft;

static bool draft_open(Draft *draft, const Shape *shape, uint32_t more, Arena *arena) {
  *draft = (Draft){ARENA_NEW(arena, Field, shape->count + more),
                   ARENA_NEW(arena, int, shape->count + more), shape->count};
  if (draft->fields == NULL || draft->sources == NULL)
    return false;
  for (uint32_t i = 0; i < shape->count; i++) {
    draft->fields[i] = shape->fields[i];
    draft->sources[i] = (int)i;
  }
  return true;
}

static void draft_add(Draft *draft, Field field, int source) {
  draft->fields[draft->count] = field;
  draft->sources[draft->count++] = source;
}

static bool draft_close(const Draft *draft, const Shape *shape, Edit *edit, Arena *arena) {
  bool is_row = shape->kind == SHAPE_ROW || shape->kind == SHAPE_ARRAY;
  Shape made = {is_row ? SHAPE_ROW : SHAPE_OBJECT, shape->complete, draft->count, draft->count,
                .fields = draft->fields};
  const Shape *to = shape_new(arena, &made);
  *edit = (Edit){to != NULL ? shape_new(arena, shape) : NULL, to, draft->sources};
  return edit->from != NULL;
}

/* A name in another letter case takes a column only if no other name does. */
bool edit_plan_columns(Edit *edit, const Shape *shape, const Field *fields, uint32_t count,
                       Arena *arena) {
  Draft draft;
  if (!draft_open(&draft, shape, count, arena))
    return false;
  for (uint32_t i = 0; i < count; i++) {
    int exact = shape_find_exact(shape, fields[i].key);
    if (exact >= 0)
      draft.sources[exact] = ~(int)i;
  }
  for (uint32_t i = 0; i < count; i++) {
    int found = shape_find(shape, fields[i].key);
    if (found < 0 || (draft.sources[found] < 0 && draft.sources[found] != ~(int)i)) {
      draft_add(&draft, fields[i], ~(int)i);
    } else {
      draft.sources[found] = ~(int)i;
      draft.fields[found].untyped = fields[i].untyped;
    }
  }
  return draft_close(&draft, shape, edit, arena);
}

bool edit_plan_exchange(Edit *edit, const Shape *shape, Value removed, const Field *fields,
                        uint32_t count, Arena *arena, Problem *problem) {
  Draft draft;
  if (!draft_open(&draft, shape, count, arena))
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < removed.length; i++) {
    int found = shape_find(shape, removed.as.items[i]);
    if (found >= 0)
      draft.sources[found] = -1;
  }
  for (uint32_t i = 0; i < count; i++) {
    int found = shape_find_exact(shape, fields[i].key);
    if (found >= 0 && draft.sources[found] >= 0)
      return problem_set(problem, PROBLEM_USAGE,
                         "there is a column %s already; set `name` or `value`",
                         text_excerpt(value_as_text(fields[i].key)).string);
  }
  draft.count = 0;
  for (uint32_t i = 0; i < shape->count; i++) {
    if (draft.sources[i] >= 0)
      draft_add(&draft, shape->fields[i], (int)i);
  }
  for (uint32_t i = 0; i < count; i++)
    draft_add(&draft, fields[i], ~(int)i);
  return draft_close(&draft, shape, edit, arena) || problem_no_memory(problem);
}

bool edit_apply(const Edit *edit, Batch *batch, Column *const *stored, Arena *arena) {
  Column **columns = ARENA_NEW(arena, Column *, edit->to->count);
  if (columns == NULL)
    return false;
  for (uint32_t i = 0; i < edit->to->count; i++) {
    int source = edit->sources[i];
    columns[i] = source >= 0 ? batch->columns[source] : stored[~source];
  }
  batch->shape = edit->to;
  batch->columns = columns;
  return true;
}

bool edit_batch(Batch *batch, const Value *keys, Column *const *stored, uint32_t count,
                Arena *arena) {
  Edit edit;
  return edit_plan(&edit, batch->shape, keys, count, arena) &&
         edit_apply(&edit, batch, stored, arena);
}
