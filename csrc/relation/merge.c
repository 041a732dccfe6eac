#include "relation/merge.h"

#include "batch/compare.h"

/* A plan in the making. */
typedef struct Layout {
  const MergeRule *rule;
  const Shape *columns[SIDES]; /* never NULL */
  bool present[SIDES];
  Field *fields;
  MergeSource *sources;
  uint32_t count;
} Layout;

static bool is_shared_key(const MergeRule *rule, uint32_t key) {
  return rule->keys[SIDE_LEFT][key].type != VALUE_NIL &&
         rule->keys[SIDE_RIGHT][key].type != VALUE_NIL;
}

static int key_field(const Layout *layout, Side side, uint32_t key) {
  return shape_find(layout->columns[side], layout->rule->keys[side][key]);
}

static bool is_right_key(const Layout *layout, uint32_t field) {
  for (uint32_t key = 0; key < layout->rule->key_count; key++) {
    if (is_shared_key(layout->rule, key) && key_field(layout, SIDE_RIGHT, key) == (int)field)
      return true;
  }
  return false;
}

static int find_field(const Layout *layout, uint32_t from, Value name) {
  for (uint32_t i = from; i < layout->count; i++) {
    if (value_equal(layout->fields[i].key, name))
      return (int)i;
  }
  return -1;
}

static void add_field(Layout *layout, Field field, Side side, uint32_t number) {
  layout->fields[layout->count] = field;
  layout->sources[layout->count++] = (MergeSource){side, layout->present[side] ? (int)number : -1};
}

/* Without a left row, the keys come from the right one. */
static void take_keys_from_right(Layout *layout) {
  for (uint32_t key = 0; key < layout->rule->key_count; key++) {
    if (!is_shared_key(layout->rule, key))
      continue;
    Value name = layout->rule->keys[SIDE_LEFT][key];
    int from = key_field(layout, SIDE_RIGHT, key), to = key_field(layout, SIDE_LEFT, key);
    if (to < 0)
      to = find_field(layout, layout->columns[SIDE_LEFT]->count, name);
    if (to < 0) {
      to = (int)layout->count++;
      layout->fields[to].key = name;
    }
    const Shape *right = layout->columns[SIDE_RIGHT];
    layout->fields[to].untyped = from >= 0 && right->count > 0 && right->fields[from].untyped;
    layout->sources[to] = (MergeSource){SIDE_RIGHT, from};
  }
}

static bool refuse_clash(Value name, Problem *problem) {
  if (name.type != VALUE_TEXT)
    return problem_set(problem, PROBLEM_USAGE,
                       "both sides have the same numbered column; make the row with `combine`");
  return problem_set(problem, PROBLEM_USAGE,
                     "both sides have a column %s; set `suffix`, or rename one",
                     text_excerpt(value_as_text(name)).string);
}

/* `layout` is as it was before the right side's fields, which differ from each other. */
static bool is_taken(const Layout *layout, Value name) {
  const Shape *left = layout->columns[SIDE_LEFT];
  return shape_find_exact(left, name) >= 0 || find_field(layout, left->count, name) >= 0;
}

/* Two files may spell a column in different letter case. A suffix, if given, is for that too. */
static bool is_taken_in_another_case(const Layout *layout, uint32_t field) {
  const Shape *left = layout->columns[SIDE_LEFT], *right = layout->columns[SIDE_RIGHT];
  int other = layout->rule->suffix.length > 0 ? shape_find(left, right->fields[field].key) : -1;
  return other >= 0 && left->count > 0 && shape_find(right, left->fields[other].key) == (int)field;
}

static bool add_suffix(const Layout *layout, Value *name, Arena *arena, Problem *problem) {
  Text suffix = layout->rule->suffix;
  if (suffix.length == 0 || name->type != VALUE_TEXT)
    return refuse_clash(*name, problem);
  size_t length = name->length + suffix.length;
  char *bytes = length > VALUE_MAX_LENGTH ? NULL : arena_alloc(arena, length);
  if (bytes == NULL)
    return problem_no_memory(problem);
  memcpy(bytes, name->as.bytes, name->length);
  memcpy(bytes + name->length, suffix.bytes, suffix.length);
  *name = value_text((Text){bytes, length});
  if (is_taken(layout, *name) || shape_find_exact(layout->columns[SIDE_RIGHT], *name) >= 0)
    return problem_set(problem, PROBLEM_USAGE, "there is a column %s already; set another `suffix`",
                       text_excerpt(value_as_text(*name)).string);
  return true;
}

static bool add_right_fields(Layout *layout, Arena *arena, Problem *problem) {
  const Shape *right = layout->columns[SIDE_RIGHT];
  const Layout before = *layout;
  for (uint32_t i = 0; i < right->count; i++) {
    if (is_right_key(layout, i))
      continue;
    Field field = right->fields[i];
    bool clashes = is_taken(&before, field.key) || is_taken_in_another_case(&before, i);
    if (clashes && !add_suffix(&before, &field.key, arena, problem))
      return false;
    add_field(layout, field, SIDE_RIGHT, i);
  }
  return true;
}

static const Shape *columns_of(const Shape *shape, const Shape *known) {
  static const Shape unknown = {.kind = SHAPE_PLAIN};
  if (shape != NULL)
    return shape;
  return known != NULL ? known : &unknown;
}

bool merge_plan(Merge *merge, const MergeRule *rule, const Shape *left, const Shape *right,
                Arena *arena, Problem *problem) {
  Layout layout = {.rule = rule, .present = {left != NULL, right != NULL}};
  left = layout.columns[SIDE_LEFT] = columns_of(left, rule->known[SIDE_LEFT]);
  right = layout.columns[SIDE_RIGHT] = columns_of(right, rule->known[SIDE_RIGHT]);
  size_t most = (size_t)left->count + right->count + rule->key_count;
  layout.fields = ARENA_NEW(arena, Field, most);
  layout.sources = ARENA_NEW(arena, MergeSource, most);
  if (layout.fields == NULL || layout.sources == NULL)
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < left->count; i++)
    add_field(&layout, left->fields[i], SIDE_LEFT, i);
  if (!layout.present[SIDE_LEFT])
    take_keys_from_right(&layout);
  if (!add_right_fields(&layout, arena, problem))
    return false;
  Shape draft = {
      .kind = left->kind == SHAPE_ROW || right->kind == SHAPE_ROW ? SHAPE_ROW : SHAPE_OBJECT,
      .complete = left->complete && right->complete,
      .count = layout.count,
      .declared = layout.count,
      .fields = layout.fields,
  };
  *merge = (Merge){shape_new(arena, &draft), layout.sources};
  return merge->shape != NULL || problem_no_memory(problem);
}

static bool is_same_shape(const Shape *a, const Shape *b) {
  return a == b || (a != NULL && b != NULL && shape_equal(a, b));
}

bool last_merge_fits(const LastMerge *last, const Shape *left, const Shape *right) {
  return last->merge.shape != NULL && is_same_shape(left, last->shapes[SIDE_LEFT]) &&
         is_same_shape(right, last->shapes[SIDE_RIGHT]);
}

bool last_merge_plan(LastMerge *last, const MergeRule *rule, const Shape *left, const Shape *right,
                     Problem *problem) {
  const Shape *given[SIDES] = {left, right};
  last->merge.shape = NULL;
  arena_reset(&last->arena);
  for (Side side = 0; side < SIDES; side++) {
    last->shapes[side] = given[side] == NULL ? NULL : shape_new(&last->arena, given[side]);
    if (given[side] != NULL && last->shapes[side] == NULL)
      return problem_no_memory(problem);
  }
  return merge_plan(&last->merge, rule, left, right, &last->arena, problem);
}

static const Record *without_absent(const Record *record, uint32_t present, Arena *arena) {
  const Shape *old = record->shape;
  Field *fields = ARENA_NEW(arena, Field, present);
  Record *kept = record_new(arena, old);
  if (fields == NULL || kept == NULL)
    return NULL;
  Shape draft = {.kind = old->kind, .fields = fields};
  for (uint32_t i = 0; i < old->count; i++) {
    if (record->cells[i].type != VALUE_NIL) {
      draft.declared += i < old->declared;
      fields[draft.count] = old->fields[i];
      kept->cells[draft.count++] = record->cells[i];
    }
  }
  kept->shape = shape_new(arena, &draft);
  return kept->shape != NULL ? kept : NULL;
}

bool merge_side(Value item, const Record **side, Arena *arena, Problem *problem) {
  if (item.type != VALUE_RECORD)
    return problem_set(problem, PROBLEM_USAGE,
                       "%s has no named fields to merge; make the row with `combine`",
                       item.type == VALUE_ARRAY ? "an array" : value_describe_type(item));
  const Record *record = item.as.record;
  uint32_t present = 0;
  for (uint32_t i = 0; i < record->shape->count; i++)
    present += record->cells[i].type != VALUE_NIL;
  *side = present == record->shape->count ? record : without_absent(record, present, arena);
  return *side != NULL || problem_no_memory(problem);
}

const Record *merge_records(const Merge *merge, const Record *left, const Record *right,
                            Arena *arena) {
  const Record *sides[SIDES] = {left, right};
  Record *merged = record_new(arena, merge->shape);
  for (uint32_t i = 0; merged != NULL && i < merge->shape->count; i++) {
    MergeSource source = merge->sources[i];
    merged->cells[i] = source.field < 0 ? value_null() : sides[source.side]->cells[source.field];
  }
  return merged;
}
