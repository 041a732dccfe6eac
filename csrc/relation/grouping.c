#include "relation/grouping.h"

bool grouping_set_measure(Grouping *grouping, uint32_t number, Measure measure) {
  AggregateForm form = measure.aggregate.form;
  Aggregate *aggregate = &grouping->measures[number].aggregate;
  grouping->measures[number] = measure;
  *aggregate = aggregate_new(form, grouping->groups.width > 0, grouping->groups.holder);
  if (aggregate_order_count(form) == 0)
    return true;
  aggregate->ordering = ARENA_NEW(&grouping->arena, Ordering, 1);
  return aggregate->ordering != NULL &&
         ordering_open(aggregate->ordering, aggregate_order_count(form), form.descending,
                       &grouping->arena);
}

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

/* Each measure stops where the one before did, so the problem is that of the earliest lane. */
static uint32_t offer(Grouping *grouping, const Batch *batch, bool adds, Problem *problem) {
  Members members = {batch->selection, grouping->ids};
  for (uint32_t i = 0; i < grouping->groups.width; i++)
    grouping->fields[i].untyped |= batch->keys[i].untyped;
  for (uint32_t i = 0; i < grouping->measure_count && members.selection.count > 0; i++) {
    Measure *measure = &grouping->measures[i];
    const Key *keys = measure->aggregate.form.arity > 0 ? batch->keys + measure->key : NULL;
    uint32_t added = adds ? aggregate_add(&measure->aggregate, keys, members, problem)
                          : aggregate_screen(&measure->aggregate, keys, members.selection, problem);
    if (added < members.selection.count && measure->aggregate.form.arity == 1)
      shape_blame_column(measure->field, problem);
    members.selection.count = added;
  }
  return members.selection.count;
}

uint32_t grouping_add(Grouping *grouping, const Batch *batch, const KeyProbe *probes,
                      Problem *problem) {
  if ((grouping->groups.width > 0 &&
       !key_table_add(&grouping->groups, batch->keys, batch->selection, probes, grouping->ids)) ||
      !make_room_for_groups(grouping))
    return problem_no_memory(problem);
  return offer(grouping, batch, true, problem);
}

uint32_t grouping_add_known(Grouping *grouping, const Batch *batch, Problem *problem) {
  return offer(grouping, batch, true, problem);
}

uint32_t grouping_screen(Grouping *grouping, const Batch *batch, Problem *problem) {
  return offer(grouping, batch, false, problem);
}

bool grouping_check_order(const Grouping *grouping, Problem *problem) {
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    const Measure *measure = &grouping->measures[i];
    const Ordering *ordering = measure->aggregate.ordering;
    if (!untyped_check(measure->aggregate.ordered, measure->field, problem) ||
        (ordering != NULL && !ordering_finish(ordering, problem)))
      return false;
  }
  return true;
}

bool grouping_finish(Grouping *grouping, Problem *problem) {
  uint32_t width = grouping->groups.width, count = width + grouping->measure_count;
  if (!grouping_check_order(grouping, problem))
    return false;
  for (uint32_t i = 0; i < grouping->measure_count; i++)
    grouping->fields[width + i].untyped = grouping->measures[i].aggregate.untyped;
  Shape draft = {.kind = SHAPE_ROW,
                 .complete = true,
                 .count = count,
                 .declared = count,
                 .fields = grouping->fields};
  grouping->shape = shape_new(&grouping->arena, &draft);
  return (grouping->shape != NULL && make_room_for_groups(grouping)) || problem_no_memory(problem);
}

bool grouping_fill_row(Grouping *grouping, uint32_t group, Column *const *columns, Lane lane,
                       Arena *arena, Problem *problem) {
  key_table_get(&grouping->groups, group, columns, lane);
  return grouping_fill_results(grouping, group, columns + grouping->groups.width, lane, arena,
                               problem);
}

bool grouping_fill_results(Grouping *grouping, uint32_t group, Column *const *columns, Lane lane,
                           Arena *arena, Problem *problem) {
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    Measure *measure = &grouping->measures[i];
    Value *cell = &columns[i]->cells[lane];
    if (!aggregate_result(&measure->aggregate, group, arena, cell, problem))
      return shape_blame_column(measure->field, problem);
  }
  return true;
}

bool grouping_rows(Grouping *grouping, uint32_t first, uint32_t count, Arena *arena, Batch *rows,
                   Problem *problem) {
  if (!batch_new(rows, arena, grouping->shape, count))
    return problem_no_memory(problem);
  Lane filled = 0;
  while (filled < count &&
         grouping_fill_row(grouping, first + filled, rows->columns, filled, arena, problem))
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

size_t grouping_sheddable(const Grouping *grouping) {
  size_t size = 0;
  for (uint32_t i = 0; i < grouping->measure_count; i++)
    size += aggregate_sheddable(&grouping->measures[i].aggregate);
  return size;
}

bool grouping_shed(Grouping *grouping, const Spillway *way, Problem *problem) {
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    if (aggregate_sheddable(&grouping->measures[i].aggregate) > 0)
      return aggregate_shed(&grouping->measures[i].aggregate, way, problem);
  }
  return true;
}

void grouping_empty(Grouping *grouping) {
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    Aggregate *aggregate = &grouping->measures[i].aggregate;
    aggregate_free(aggregate);
    *aggregate = (Aggregate){.form = aggregate->form};
  }
  key_table_free(&grouping->groups);
}

void grouping_free(Grouping *grouping) {
  grouping_empty(grouping);
  arena_free(&grouping->arena);
}
