#include "relation/grouping.h"

bool grouping_open(Grouping *grouping, uint32_t key_count, uint32_t measure_count) {
  if (key_count > 0)
    grouping->groups = key_table_new(key_count);
  grouping->measures = ARENA_NEW(&grouping->arena, Measure, measure_count);
  grouping->fields = ARENA_NEW(&grouping->arena, Field, key_count + measure_count);
  if (grouping->measures == NULL || grouping->fields == NULL)
    return false;
  memset(grouping->measures, 0, measure_count * sizeof(Measure));
  memset(grouping->fields, 0, (key_count + measure_count) * sizeof(Field));
  grouping->measure_count = measure_count;
  return true;
}

static bool make_room_for_groups(Grouping *grouping) {
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    if (!aggregate_grow(&grouping->measures[i].aggregate, grouping_count(grouping)))
      return false;
  }
  return true;
}

static bool find_groups(Grouping *grouping, const Batch *batch) {
  for (uint32_t i = 0; i < grouping->groups.width; i++)
    grouping->fields[i].untyped |= batch->keys[i].untyped;
  return (grouping->groups.width == 0 ||
          key_table_add(&grouping->groups, batch->keys, batch->selection, grouping->ids)) &&
         make_room_for_groups(grouping);
}

/* Each measure stops where the one before did, so the problem is that of the earliest lane. */
uint32_t grouping_add(Grouping *grouping, const Batch *batch, Problem *problem) {
  if (!find_groups(grouping, batch))
    return problem_no_memory(problem);
  Members members = {batch->selection, grouping->ids};
  for (uint32_t i = 0; i < grouping->measure_count && members.selection.count > 0; i++) {
    Measure *measure = &grouping->measures[i];
    const Key *keys = measure->aggregate.form.arity > 0 ? batch->keys + measure->key : NULL;
    uint32_t added = aggregate_add(&measure->aggregate, keys, members, problem);
    if (added < members.selection.count && measure->aggregate.form.arity == 1)
      shape_blame_column(measure->field, problem);
    members.selection.count = added;
  }
  return members.selection.count;
}

bool grouping_finish(Grouping *grouping, Problem *problem) {
  uint32_t width = grouping->groups.width, count = width + grouping->measure_count;
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    const Measure *measure = &grouping->measures[i];
    const Ordering *ordering = measure->aggregate.ordering;
    if (!untyped_check(measure->aggregate.ordered, measure->field, problem) ||
        (ordering != NULL && !ordering_finish(ordering, problem)))
      return false;
    grouping->fields[width + i].untyped = measure->aggregate.untyped;
  }
  Shape draft = {.kind = SHAPE_ROW,
                 .complete = true,
                 .count = count,
                 .declared = count,
                 .fields = grouping->fields};
  grouping->shape = shape_new(&grouping->arena, &draft);
  return (grouping->shape != NULL && make_room_for_groups(grouping)) || problem_no_memory(problem);
}

static bool fill_row(Grouping *grouping, uint32_t group, const Batch *rows, uint32_t lane,
                     Problem *problem) {
  uint32_t width = grouping->groups.width;
  for (uint32_t i = 0; i < width; i++)
    rows->columns[i]->cells[lane] = key_table_get(&grouping->groups, group, i);
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    Measure *measure = &grouping->measures[i];
    if (!aggregate_result(&measure->aggregate, group, &rows->columns[width + i]->cells[lane],
                          problem)) {
      shape_blame_column(measure->field, problem);
      return false;
    }
  }
  return true;
}

bool grouping_rows(Grouping *grouping, uint32_t first, uint32_t count, Arena *arena, Batch *rows,
                   Problem *problem) {
  if (count > grouping_count(grouping) - first)
    count = grouping_count(grouping) - first;
  if (!batch_new(rows, arena, grouping->shape, count))
    return problem_no_memory(problem);
  uint32_t filled = 0;
  while (filled < count && fill_row(grouping, first + filled, rows, filled, problem))
    filled++;
  rows->size = rows->selection.count = filled;
  return filled > 0;
}

size_t grouping_size(const Grouping *grouping) {
  size_t size = key_table_size(&grouping->groups);
  for (uint32_t i = 0; i < grouping->measure_count; i++)
    size += aggregate_size(&grouping->measures[i].aggregate);
  return size;
}

void grouping_free(Grouping *grouping) {
  for (uint32_t i = 0; i < grouping->measure_count; i++)
    aggregate_free(&grouping->measures[i].aggregate);
  key_table_free(&grouping->groups);
  arena_free(&grouping->arena);
}
