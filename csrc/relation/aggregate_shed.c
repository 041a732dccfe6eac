/* How the aggregates that hold every value move them to disk, and conclude from there. */
#include "base/memory.h"
#include "relation/aggregate.h"

size_t aggregate_sheddable(const Aggregate *aggregate) {
  return AGGREGATES[aggregate->form.kind].summary == SUMMARY_VALUES
             ? aggregate->outside + aggregate->arena.held
             : key_table_size(&aggregate->seen);
}

static bool shed_seen(Aggregate *aggregate, Problem *problem) {
  Value value, group = value_integer(0);
  Column *columns[] = {&(Column){.cells = &value}, &(Column){.cells = &group}};
  for (int i = 0; i < VALUES_FOR_A_STEP && aggregate->shed.value < aggregate->seen.count; i++) {
    key_table_get(&aggregate->seen, aggregate->shed.value++, columns, 0);
    if (!surplus_add_value(&aggregate->surplus, (uint32_t)group.as.integer, value, problem))
      return false;
  }
  if (aggregate->shed.value == aggregate->seen.count)
    key_table_free(&aggregate->seen);
  return true;
}

static bool shed_next_value(Aggregate *aggregate, const List *list, Problem *problem) {
  Surplus *surplus = &aggregate->surplus;
  uint32_t group = aggregate->shed.group;
  Text sort_key = {0};
  if (aggregate->form.kind == AGGREGATE_QUANTILE)
    return (aggregate->shed.value > 0 || surplus_add_count(surplus, group, list->count, problem)) &&
           surplus_add_number(surplus, group, list->items[aggregate->shed.value++], problem);
  if (aggregate->ordering != NULL) {
    sort_key = value_as_text(list->items[aggregate->shed.value++]);
    sort_key.length -= sizeof list->count;
  }
  Value value = list->items[aggregate->shed.value++];
  holder_drop(aggregate->holder, value);
  return surplus_add_element(surplus, group, sort_key, value, problem);
}

static bool shed_lists(Aggregate *aggregate, Problem *problem) {
  for (int i = 0; i < VALUES_FOR_A_STEP && aggregate->outside > 0; i++) {
    List *list = &BUFFER_ITEMS(&aggregate->states, List)[aggregate->shed.group];
    if (aggregate->shed.value < list->count) {
      if (!shed_next_value(aggregate, list, problem))
        return false;
      continue;
    }
    aggregate->outside -= list->capacity * sizeof *list->items;
    memory_free(list->items);
    *list = (List){0};
    aggregate->shed.group++;
    aggregate->shed.value = 0;
  }
  if (aggregate->outside == 0)
    arena_free(&aggregate->arena);
  return true;
}

bool aggregate_shed(Aggregate *aggregate, const Spillway *way, Problem *problem) {
  aggregate->surplus.way = way;
  if (aggregate->form.kind == AGGREGATE_COUNT_DISTINCT ? !shed_seen(aggregate, problem)
                                                       : !shed_lists(aggregate, problem))
    return false;
  if (aggregate_sheddable(aggregate) > 0)
    return true;
  aggregate->shed.group = aggregate->shed.value = 0;
  return surplus_flush(&aggregate->surplus, problem);
}

bool aggregate_result_of_surplus(Aggregate *aggregate, uint32_t group, Arena *arena, Value *result,
                                 Problem *problem) {
  Surplus *surplus = &aggregate->surplus;
  if (aggregate->form.kind == AGGREGATE_LIST)
    return surplus_list(surplus, group, arena, result, problem);
  if (aggregate->form.kind == AGGREGATE_QUANTILE)
    return surplus_quantile(surplus, group, aggregate->form.fraction, result, problem);
  Variety variety;
  bool is_read = surplus_distinct(surplus, group, arena, &variety, problem);
  *result = value_integer(variety.count);
  return is_read;
}
