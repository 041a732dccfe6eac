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
    number = numbers_at(page->indices, page->index_size, number);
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

static const uint8_t *levels_of(const Slice *slice) {
  return slice->page->definitions != NULL ? slice->page->definitions + slice->level : NULL;
}

static ALWAYS_INLINE void pick_entries(const Page *page, size_t size, Picks picks, Value *cells) {
  const void *indices = (const char *)page->indices + picks.first * size;
  const Value *entries = page->dictionary->entries;
  if (selection_is_dense((Selection){picks.lanes, picks.count})) { /* and so are the places */
#pragma GCC unroll 4
    for (size_t i = 0; i < picks.count; i++)
      cells[i] = entries[numbers_at(indices, size, i)];
    return;
  }
#pragma GCC unroll 4
  for (size_t i = 0; i < picks.count; i++)
    cells[picks.lanes[i]] = entries[numbers_at(indices, size, picks.places[i])];
}

static void pick(const Page *page, Picks picks, Value *cells) {
  if (page->indices == NULL)
    values_pick(page->leaf, page->values, page->usual, picks, cells);
  else if (page->index_size == 1)
    pick_entries(page, 1, picks, cells);
  else if (page->index_size == 2)
    pick_entries(page, 2, picks, cells);
  else
    pick_entries(page, 4, picks, cells);
}

/* The source is a slice of this batch's rows alone. Nulls are hard to predict, so none branches. */
static void decode_lanes(Column *column) {
  const Slice *slice = column->source;
  const Selection wanted = column->wanted;
  const uint8_t *levels = levels_of(slice), full = slice->page->leaf->definition;
  Value *cells = column->cells;
  if (levels == NULL) {
    pick(slice->page, (Picks){slice->value, wanted.lanes, wanted.lanes, wanted.count}, cells);
    return;
  }
  Lane values_before[BATCH_LANES], places[BATCH_LANES] = {0}, lanes[BATCH_LANES] = {0};
  uint32_t count = 0;
  for (uint32_t lane = 0, present = 0; lane < slice->left; lane++) {
    values_before[lane] = (Lane)present;
    present += levels[lane] == full;
  }
  for (uint32_t i = 0; i < wanted.count; i++) {
    const Lane lane = lanes[count] = wanted.lanes[i];
    cells[lane] = value_null();
    places[count] = values_before[lane];
    count += levels[lane] == full;
  }
  pick(slice->page, (Picks){slice->value, places, lanes, count}, cells);
}

/* Values that cannot make a bad row are left until a stage asks for them. */
static bool assemble_flat(Assembly *assembly, Column *made, uint32_t count) {
  const Branch *leaf = assembly->column;
  Slice *slice = assembly->slices;
  const Page *page = slice->page;
  const Slice own = {page, slice->level, slice->value, count};
  const uint8_t *levels = levels_of(slice);
  Value *cells = made->cells;
  slice->level += count;
  slice->left -= count;
  if (page->indices != NULL ? !page->dictionary->has_bad_entry : page->usual != USUAL_NOT) {
    slice->value += levels != NULL ? (uint32_t)bytes_count(levels, count, leaf->definition) : count;
    made->decode = decode_lanes;
    made->source = arena_copy(assembly->bad->arena, &own, sizeof own);
    made->wanted = selection_all(count);
    return made->source != NULL || problem_no_memory(assembly->problem);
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

bool assemble_column(const Branch *column, Slice *slices, Column *made, uint32_t count,
                     BadRows *bad, Problem *problem) {
  Assembly assembly = {column, slices, .bad = bad, .problem = problem};
  if (!column_is_nested(column->type))
    return assemble_flat(&assembly, made, count);
  while (assembly.lane < count && assemble_row(&assembly, &made->cells[assembly.lane]))
    assembly.lane++;
  buffer_free(&assembly.elements);
  return assembly.lane == count;
}
