#include "relation/unflatten.h"

#include <stdlib.h>

#include "batch/compare.h"
#include "batch/path.h"

/* A name, or the start of several. It begins with its key, so that these sort as values do. */
typedef struct Branch {
  Field field;
  int source;     /* the field of the row with just this name, or -1 */
  uint32_t first; /* of those that start so */
  uint32_t count;
  struct Branch *branches;
  const Shape *shape; /* of those; NULL if they make an array */
} Branch;

struct Nesting {
  const Shape *from;
  Branch root;
};

/* A field of the row, on its way down. */
typedef struct Leaf {
  Value part; /* the next one of its name */
  Text rest;  /* after that and its dot; its bytes are NULL if there is no more */
  uint32_t field;
} Leaf;

/* A name with an empty part, such as "No." or "a..b", was not made by flatten. */
static bool is_nested_name(Value key) {
  if (!key_is_path(key) || key.as.bytes[0] == '.')
    return false;
  for (uint32_t i = 0; i < key.length; i++) {
    if (key.as.bytes[i] == '.' && (i + 1 == key.length || key.as.bytes[i + 1] == '.'))
      return false;
  }
  return true;
}

static void take_part(Leaf *leaf) {
  Text name = leaf->rest;
  const char *dot = memchr(name.bytes, '.', name.length);
  leaf->part =
      value_text((Text){name.bytes, dot != NULL ? (size_t)(dot - name.bytes) : name.length});
  leaf->rest = dot != NULL ? text_after(name, leaf->part.length + 1U) : (Text){0};
}

/* Of the leaves with one part, the one that ends there comes first. */
static int compare_leaves(const void *first, const void *second) {
  const Leaf *a = first, *b = second;
  int order = value_compare(a->part, b->part);
  return order != 0 ? order : (a->rest.bytes != NULL) - (b->rest.bytes != NULL);
}

static int compare_firsts(const void *first, const void *second) {
  const Branch *a = first, *b = second;
  return (a->first > b->first) - (a->first < b->first);
}

static int64_t position_of(const Branch *branch) {
  return path_position(value_as_text(branch->field.key));
}

static int compare_positions(const void *first, const void *second) {
  return (position_of(first) > position_of(second)) - (position_of(first) < position_of(second));
}

/* Puts the branches in order: by position if they have just those from 1 on, or as first seen. */
static bool arrange(Branch *parent, const Shape *top, Arena *arena) {
  bool is_array = top == NULL;
  for (uint32_t i = 0; is_array && i < parent->count; i++)
    is_array =
        position_of(&parent->branches[i]) > 0 && position_of(&parent->branches[i]) <= parent->count;
  qsort(parent->branches, parent->count, sizeof(Branch),
        is_array ? compare_positions : compare_firsts);
  if (is_array)
    return true;
  Field *fields = ARENA_NEW(arena, Field, parent->count);
  for (uint32_t i = 0; fields != NULL && i < parent->count; i++)
    fields[i] = parent->branches[i].field;
  Shape draft = {top != NULL ? SHAPE_ROW : SHAPE_OBJECT, top != NULL && top->complete,
                 parent->count, parent->count, .fields = fields};
  parent->shape = fields == NULL ? NULL : shape_new(arena, &draft);
  return parent->shape != NULL;
}

static bool grow(Branch *parent, Leaf *leaves, uint32_t count, const Shape *from, int depth,
                 Arena *arena, Problem *problem) {
  if (depth >= VALUE_MAX_DEPTH)
    return problem_set(problem, PROBLEM_LIMIT, "a name would nest tables more than %d deep",
                       VALUE_MAX_DEPTH);
  parent->branches = ARENA_NEW(arena, Branch, count);
  if (parent->branches == NULL)
    return problem_no_memory(problem);
  qsort(leaves, count, sizeof *leaves, compare_leaves);
  for (uint32_t start = 0, end = 0; start < count; start = end) {
    Branch *branch = &parent->branches[parent->count++];
    *branch = (Branch){{.key = leaves[start].part}, -1, .first = leaves[start].field};
    for (end = start; end < count && value_equal(leaves[end].part, branch->field.key); end++)
      branch->first = leaves[end].field < branch->first ? leaves[end].field : branch->first;
    if (leaves[start].rest.bytes == NULL) {
      branch->source = (int)leaves[start++].field;
      branch->field.untyped = from->fields[branch->source].untyped;
    }
    for (uint32_t i = start; i < end; i++)
      take_part(&leaves[i]);
    if (start < end && !grow(branch, leaves + start, end - start, from, depth + 1, arena, problem))
      return false;
  }
  return arrange(parent, depth == 0 ? from : NULL, arena) || problem_no_memory(problem);
}

static bool plan(const Shape *shape, const Nesting **made, Arena *arena, Problem *problem) {
  Nesting *nesting = ARENA_NEW(arena, Nesting, 1);
  Leaf *leaves = ARENA_NEW(arena, Leaf, shape->count);
  if (nesting == NULL || leaves == NULL)
    return problem_no_memory(problem);
  *nesting = (Nesting){shape, {.source = -1}};
  for (uint32_t i = 0; i < shape->count; i++) {
    leaves[i] = (Leaf){shape->fields[i].key, .field = i};
    if (is_nested_name(leaves[i].part)) {
      leaves[i].rest = value_as_text(leaves[i].part);
      take_part(&leaves[i]);
    }
  }
  if (!grow(&nesting->root, leaves, shape->count, shape, 0, arena, problem))
    return false;
  *made = nesting;
  return true;
}

/* Rows */

typedef struct Filling {
  const Record *row;
  Arena *arena;
  Problem *problem;
} Filling;

static bool fill(const Filling *filling, const Branch *branch, Value *value);

/* What is left in a column that a row of a file has no use for. */
static bool is_blank(Value value) {
  return value_is_missing(value) || (value.type == VALUE_TEXT && value.length == 0);
}

static bool is_text(Value value, const char *text) {
  return value.type == VALUE_TEXT && text_equal(value_as_text(value), text_of(text));
}

static bool restore_empty_table(const Filling *filling, Value *value) {
  if (is_text(*value, "[]"))
    *value = value_array(NULL, 0, true);
  if (!is_text(*value, "{}"))
    return true;
  const Shape *shape = shape_new(filling->arena, &(Shape){.kind = SHAPE_OBJECT});
  *value = value_record(shape == NULL ? NULL : record_new(filling->arena, shape));
  return value->as.record != NULL || problem_no_memory(filling->problem);
}

/* Nil if none of its cells is there. `*has_content` if some is not blank. */
static bool fill_table(const Filling *filling, const Branch *parent, Value *table,
                       bool *has_content) {
  Record *record = arena_alloc(filling->arena, sizeof *record + parent->count * sizeof(Value));
  uint32_t length = 0;
  if (record == NULL)
    return problem_no_memory(filling->problem);
  record->shape = parent->shape;
  for (uint32_t i = 0; i < parent->count; i++) {
    if (!fill(filling, &parent->branches[i], &record->cells[i]))
      return false;
    length = record->cells[i].type != VALUE_NIL ? i + 1 : length;
    *has_content |= !is_blank(record->cells[i]);
  }
  for (uint32_t i = 0; parent->shape == NULL && i < length; i++)
    record->cells[i] = record->cells[i].type == VALUE_NIL ? value_null() : record->cells[i];
  *table = length == 0 && parent->field.key.type != VALUE_NIL ? value_nil()
           : parent->shape != NULL                            ? value_record(record)
                                   : value_array(record->cells, length, true);
  return true;
}

/* Where a name has both a value and names below it, what is blank gives way. */
static bool fill(const Filling *filling, const Branch *branch, Value *value) {
  Value table = value_nil();
  bool has_content = false;
  *value = branch->source < 0 ? value_nil() : filling->row->cells[branch->source];
  if (!restore_empty_table(filling, value) ||
      (branch->count > 0 && !fill_table(filling, branch, &table, &has_content)))
    return false;
  if (has_content && !is_blank(*value)) {
    problem_set(filling->problem, PROBLEM_DATA, "it has a value, and so have names below it");
    return shape_blame_column(filling->row->shape->fields[branch->source].key, filling->problem);
  }
  *value = has_content || value->type == VALUE_NIL ? table : *value;
  return true;
}

bool unflatten_row(const Record *row, const Nesting **nesting, Value *nested, Arena *arena,
                   Problem *problem) {
  bool has_content = false;
  bool fits = *nesting != NULL && shape_equal((*nesting)->from, row->shape);
  return (fits || plan(row->shape, nesting, arena, problem)) &&
         fill_table(&(Filling){row, arena, problem}, &(*nesting)->root, nested, &has_content);
}
