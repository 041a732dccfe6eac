#include "format/parquet/assemble.h"

#include "format/parquet/runs.h"

/* The slices are by the numbers of their leaves, less that of the column's first. */
typedef struct Assembly {
  const Branch *column;
  Slice *slices;
  Lane lane;
  BadRows *bad;
  Problem *problem;
  Buffer elements; /* of the lists that are open, outermost first */
} Assembly;

static bool note_failure(const Assembly *assembly) {
  return bad_rows_note(assembly->bad, assembly->lane, assembly->column->type->name,
                       assembly->problem);
}

static bool take_value(const Assembly *assembly, const Branch *leaf, Slice *slice, Value *value) {
  const Page *page = slice->page;
  size_t number = slice->value++;
  if (page->indices != NULL) {
    number = page->indices[number];
    page = page->dictionary;
    *value = page->entries[number];
    if (value->type != VALUE_NIL)
      return true;
  }
  return leaf_read(leaf, values_at(&page->values, number), value, assembly->bad->arena,
                   assembly->problem) ||
         note_failure(assembly);
}

/* Columns of scalars */

static bool take_at_once(const Branch *leaf, const Slice *slice, uint32_t count, Value *cells) {
  const Page *page = slice->page;
  if (page->indices == NULL)
    return leaf_read_plainly(leaf, &page->values, slice->value, count, cells);
  const uint32_t *indices = page->indices + slice->value;
  const Value *entries = page->dictionary->entries;
  for (uint32_t i = 0; i < count; i++)
    cells[i] = entries[indices[i]];
  return !page->dictionary->has_bad_entry;
}

static bool assemble_flat(Assembly *assembly, Value *cells, uint32_t count) {
  const Branch *leaf = assembly->column;
  Slice *slice = assembly->slices;
  const uint8_t *levels =
      slice->page->definitions != NULL ? slice->page->definitions + slice->level : NULL;
  uint32_t present =
      levels != NULL ? (uint32_t)bytes_count(levels, count, leaf->definition) : count;
  slice->level += count;
  slice->left -= count;
  if (take_at_once(leaf, slice, present, cells)) {
    slice->value += present;
    for (uint32_t lane = count; levels != NULL && lane > present;) {
      lane--;
      cells[lane] = levels[lane] == leaf->definition ? cells[--present] : value_null();
    }
    return true;
  }
  for (; assembly->lane < count; assembly->lane++) {
    cells[assembly->lane] = value_null();
    if ((levels == NULL || levels[assembly->lane] == leaf->definition) &&
        !take_value(assembly, leaf, slice, &cells[assembly->lane]))
      return false;
  }
  return true;
}

/* Nested columns */

static bool disagree(const Assembly *assembly) {
  return parquet_damaged(assembly->problem, "the parts of a nested column do not agree");
}

/* A leaf's slice, on the page that has its next level; NULL if it has none. */
static Slice *slice_of(const Assembly *assembly, uint32_t leaf) {
  Slice *slice = &assembly->slices[leaf - assembly->column->first_leaf];
  if (slice->left > 0 && slice->level == slice->page->header.count)
    *slice = (Slice){slice->page->next, 0, 0, slice->left};
  return slice->left > 0 ? slice : NULL;
}

static int definition_at(const Slice *slice) {
  const Page *page = slice->page;
  return page->definitions != NULL ? page->definitions[slice->level] : page->leaf->definition;
}

static int repetition_at(const Slice *slice) {
  return slice == NULL || slice->page->repetitions == NULL ? 0
                                                           : slice->page->repetitions[slice->level];
}

/* A null or an empty table takes one level of each leaf below it. */
static bool pass_over(const Assembly *assembly, const Branch *branch, int definition) {
  for (uint32_t i = 0; i < branch->leaf_count; i++) {
    Slice *slice = slice_of(assembly, branch->first_leaf + i);
    if (slice == NULL || definition_at(slice) != definition)
      return disagree(assembly);
    slice->level++;
    slice->left--;
  }
  return true;
}

static bool assemble(Assembly *assembly, const Branch *branch, Value *value);

static bool assemble_struct(Assembly *assembly, const Branch *branch, Value *value) {
  Record *record = record_new(assembly->bad->arena, branch->type->shape);
  *value = value_record(record);
  for (uint32_t i = 0; record != NULL && i < branch->type->count; i++) {
    if (!assemble(assembly, &branch->children[i], &record->cells[i]))
      return false;
  }
  return record != NULL || problem_no_memory(assembly->problem);
}

static bool assemble_list(Assembly *assembly, const Branch *branch, bool is_empty, Value *value) {
  Buffer *open = &assembly->elements;
  size_t start = open->length;
  for (bool goes_on = !is_empty; goes_on;) {
    for (uint32_t i = 0; i < branch->type->count; i++) {
      Value element;
      if (!assemble(assembly, &branch->children[i], &element))
        return false;
      buffer_append(open, &element, sizeof element);
    }
    goes_on = repetition_at(slice_of(assembly, branch->first_leaf)) == branch->repetition;
  }
  uint32_t count = (uint32_t)((open->length - start) / sizeof(Value));
  const Value *elements =
      arena_copy(assembly->bad->arena, is_empty ? "" : open->bytes + start, open->length - start);
  open->length = start;
  if (open->failed || elements == NULL)
    return problem_no_memory(assembly->problem);
  *value = value_array(elements, count, true);
  return branch->type->kind == COLUMN_LIST ||
         column_read_map(branch->type, elements, count / 2, value, assembly->bad->arena,
                         assembly->problem) ||
         note_failure(assembly);
}

static bool assemble(Assembly *assembly, const Branch *branch, Value *value) {
  enum { LARGEST_BATCH = 512 << 20 };
  Slice *first = slice_of(assembly, branch->first_leaf);
  if (first == NULL)
    return disagree(assembly);
  if (assembly->bad->arena->held > LARGEST_BATCH)
    return problem_set(assembly->problem, PROBLEM_LIMIT, "a few rows would take more than %d MiB",
                       LARGEST_BATCH >> 20);
  int definition = definition_at(first);
  *value = value_null();
  if (definition < branch->definition)
    return pass_over(assembly, branch, definition);
  if (branch->type->kind == COLUMN_STRUCT)
    return assemble_struct(assembly, branch, value);
  if (column_is_nested(branch->type))
    return (definition > branch->definition || pass_over(assembly, branch, definition)) &&
           assemble_list(assembly, branch, definition == branch->definition, value);
  first->level++;
  first->left--;
  return take_value(assembly, branch, first, value);
}

static bool assemble_row(Assembly *assembly, Value *cell) {
  const Branch *column = assembly->column;
  if (!assemble(assembly, column, cell))
    return false;
  for (uint32_t i = 0; i < column->leaf_count; i++) {
    if (repetition_at(slice_of(assembly, column->first_leaf + i)) != 0)
      return disagree(assembly);
  }
  return true;
}

bool assemble_column(const Branch *column, Slice *slices, Value *cells, uint32_t count,
                     BadRows *bad, Problem *problem) {
  Assembly assembly = {column, slices, .bad = bad, .problem = problem};
  if (!column_is_nested(column->type))
    return assemble_flat(&assembly, cells, count);
  while (assembly.lane < count && assemble_row(&assembly, &cells[assembly.lane]))
    assembly.lane++;
  buffer_free(&assembly.elements);
  return assembly.lane == count;
}
