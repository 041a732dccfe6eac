#include "relation/saving.h"

enum { WORD = sizeof(uint64_t) };

/* Keys */

typedef struct Tuple {
  Column **columns;
  Key *keys;
} Tuple;

static bool tuple_open(Tuple *tuple, uint32_t width, Arena *arena) {
  Batch batch;
  tuple->columns = batch_new_keys(&batch, arena, width, 1);
  tuple->keys = (Key *)batch.keys;
  return tuple->columns != NULL;
}

static void save_tuples(const KeyTable *table, uint32_t first, uint32_t end, Saver *saver) {
  Arena arena = {0};
  Tuple tuple;
  saver->bytes->failed |= !tuple_open(&tuple, table->width, &arena);
  for (uint32_t id = first; id < end && !saver->bytes->failed; id++) {
    key_table_get(table, id, tuple.columns, 0);
    for (uint32_t i = 0; i < table->width; i++)
      save_value(saver, tuple.columns[i]->cells[0]);
  }
  arena_free(&arena);
}

/* Returns the id of the last. */
static uint32_t load_tuples(KeyTable *table, uint32_t count, Loader *loader) {
  Tuple tuple;
  uint32_t id = 0;
  load_expect_memory(loader, tuple_open(&tuple, table->width, loader->arena));
  for (uint32_t done = 0; done < count && table->width > 0 && !loader->has_failed; done++) {
    for (uint32_t i = 0; i < table->width; i++)
      tuple.columns[i]->cells[0] = load_value(loader);
    load_expect_memory(loader, key_table_add(table, tuple.keys, selection_all(1), NULL, &id));
  }
  return id;
}

void key_table_save(const KeyTable *table, uint32_t id, Saver *saver) {
  save_tuples(table, id, id + (table->width > 0), saver);
}

uint32_t key_table_load(KeyTable *table, Loader *loader) {
  return load_tuples(table, 1, loader);
}

/* These return how many groups there are: without keys, one. */
static uint32_t save_groups(const KeyTable *table, Saver *saver) {
  save_number(saver, table->count);
  save_tuples(table, 0, table->count, saver);
  return table->width > 0 ? table->count : 1;
}

static uint32_t load_groups(KeyTable *table, Loader *loader) {
  uint32_t count = load_count(loader);
  load_tuples(table, count, loader);
  return !load_expect(loader, table->count == count) ? 0 : table->width > 0 ? count : 1;
}

/* Sums */

static void save_sum(const ExactSum *sum, Saver *saver) {
  const uint64_t *spill = exact_sum_spill_words(sum);
  save_integer(saver, (int64_t)sum->window);
  save_integer(saver, (int64_t)(sum->window >> 64));
  save_integer(saver, sum->scale);
  save_number(saver, spill != NULL);
  for (size_t i = 0; spill != NULL && i < EXACT_SUM_SPILL_SIZE / WORD; i++)
    save_number(saver, spill[i]);
}

/* Returns the bytes that it has allocated. */
static size_t load_sum(ExactSum *sum, Loader *loader) {
  uint64_t low = (uint64_t)load_integer(loader), high = (uint64_t)load_integer(loader);
  int64_t scale = load_integer(loader);
  sum->window = (Int128)((Uint128)high << 64 | low);
  sum->scale = load_expect(loader, scale > -DOUBLE_BIAS && scale < DOUBLE_BIAS) ? (int)scale : 0;
  if (load_number(loader) == 0 || !load_expect_memory(loader, exact_sum_make_spill(sum)))
    return 0;
  for (size_t i = 0; i < EXACT_SUM_SPILL_SIZE / WORD; i++)
    exact_sum_spill_words(sum)[i] = load_number(loader);
  return EXACT_SUM_SPILL_SIZE;
}

/* The state is a Total or Moments, by the summary of the form; for any other this does nothing. */
static void save_sums(AggregateForm form, const void *state, Saver *saver) {
  const Total *total = state;
  const Moments *moments = state;
  if (AGGREGATES[form.kind].summary == SUMMARY_TOTAL) {
    save_integer(saver, total->integers);
    save_integer(saver, total->floats);
    save_sum(&total->sum, saver);
  } else if (AGGREGATES[form.kind].summary == SUMMARY_MOMENTS) {
    save_integer(saver, moments->count);
    for (uint32_t i = 0; i < moments_count_sums(form.arity); i++)
      save_sum(&moments->sums[i], saver);
  }
}

static size_t load_sums(AggregateForm form, void *state, Loader *loader) {
  Total *total = state;
  Moments *moments = state;
  size_t allocated = 0;
  if (AGGREGATES[form.kind].summary == SUMMARY_TOTAL) {
    total->integers = load_integer(loader);
    total->floats = load_integer(loader);
    allocated = load_sum(&total->sum, loader);
  } else if (AGGREGATES[form.kind].summary == SUMMARY_MOMENTS) {
    moments->count = load_integer(loader);
    for (uint32_t i = 0; i < moments_count_sums(form.arity); i++)
      allocated += load_sum(&moments->sums[i], loader);
  }
  return allocated;
}

/* What has been seen of the keys that are put in order */

static void save_untyped(Untyped seen, Saver *saver) {
  save_integer(saver, seen.filled);
  save_integer(saver, seen.numbers);
}

static void load_untyped(Untyped *seen, Loader *loader) {
  seen->filled = load_integer(loader);
  seen->numbers = load_integer(loader);
}

static void save_ordering(const Ordering *ordering, Saver *saver) {
  for (uint32_t i = 0; ordering != NULL && i < ordering->count; i++) {
    save_number(saver, ordering->keys[i].sample.type);
    save_untyped(ordering->keys[i].untyped, saver);
  }
}

static void load_ordering(const Ordering *ordering, Loader *loader) {
  for (uint32_t i = 0; ordering != NULL && i < ordering->count; i++) {
    uint64_t type = load_number(loader);
    ordering->keys[i].sample.type = load_expect(loader, type <= VALUE_OPAQUE) ? (uint16_t)type : 0;
    load_untyped(&ordering->keys[i].untyped, loader);
  }
}

/* Aggregates */

static void save_state(const Aggregate *aggregate, const void *state, Saver *saver) {
  const List *list = state;
  switch (AGGREGATES[aggregate->form.kind].summary) {
  case SUMMARY_COUNT:
  case SUMMARY_DISTINCT:
    save_integer(saver, *(const int64_t *)state);
    break;
  case SUMMARY_TOTAL:
  case SUMMARY_MOMENTS:
    save_sums(aggregate->form, state, saver);
    break;
  case SUMMARY_VALUES:
    save_number(saver, list->count);
    for (uint32_t i = 0; i < list->count; i++)
      save_value(saver, list->items[i]);
    break;
  default:
    save_value(saver, *(const Value *)state);
  }
}

static void load_list(Aggregate *aggregate, List *list, Loader *loader) {
  Problem problem;
  for (uint32_t left = load_count(loader); left > 0 && !loader->has_failed; left--) {
    Value value = load_value(loader);
    if (load_expect(loader, aggregate_check(aggregate->form.kind, value, &problem)))
      load_expect_memory(loader, aggregate_append(aggregate, list, value, &problem));
  }
}

static void load_state(Aggregate *aggregate, uint32_t group, Loader *loader) {
  void *state = aggregate_state(aggregate, group);
  switch (AGGREGATES[aggregate->form.kind].summary) {
  case SUMMARY_COUNT:
  case SUMMARY_DISTINCT:
    *(int64_t *)state = load_integer(loader);
    break;
  case SUMMARY_TOTAL:
  case SUMMARY_MOMENTS:
    aggregate->outside += load_sums(aggregate->form, state, loader);
    break;
  case SUMMARY_VALUES:
    load_list(aggregate, state, loader);
    break;
  default:
    load_expect_memory(loader, aggregate_replace(aggregate, group, load_value(loader)));
  }
}

/* Each value of a count_distinct follows the number of its group plus 1, and 0 ends them. */
static void save_seen(const KeyTable *seen, Roster roster, Saver *saver) {
  Value value, group = value_integer(0);
  Column *columns[] = {&(Column){.cells = &value}, &(Column){.cells = &group}};
  for (uint32_t id = 0; id < seen->count; id++) {
    key_table_get(seen, id, columns, 0);
    uint32_t number =
        roster.groups != NULL ? roster.numbers[group.as.integer] : (uint32_t)group.as.integer;
    if (number != KEY_TABLE_ABSENT) {
      save_number(saver, (uint64_t)number + 1);
      save_value(saver, value);
    }
  }
  save_number(saver, 0);
}

static void load_seen(Aggregate *aggregate, Loader *loader) {
  Value value, group;
  const Key keys[] = {{.cells = &value}, {.cells = &group}};
  uint32_t id = 0;
  for (uint64_t next = 0; (next = load_number(loader)) > 0;) {
    group = value_integer((int64_t)(next - 1));
    value = load_value(loader);
    if (load_expect(loader, next <= aggregate->groups && aggregate->seen.width > 0))
      load_expect_memory(loader,
                         key_table_add(&aggregate->seen, keys, selection_all(1), NULL, &id));
  }
}

/* The one group of a Grouping without keys has no state before its first batch. */
static void save_aggregate(const Aggregate *aggregate, Roster roster, Saver *saver) {
  roster.count = roster.count < aggregate->groups ? roster.count : aggregate->groups;
  save_number(saver, aggregate->untyped);
  save_number(saver, aggregate->types);
  save_untyped(aggregate->ordered, saver);
  save_ordering(aggregate->ordering, saver);
  save_number(saver, roster.count);
  for (uint32_t i = 0; i < roster.count; i++)
    save_state(aggregate, aggregate_state(aggregate, roster.groups != NULL ? roster.groups[i] : i),
               saver);
  save_seen(&aggregate->seen, roster, saver);
}

static void load_aggregate(Aggregate *aggregate, uint32_t groups, Loader *loader) {
  aggregate->untyped = load_number(loader) != 0;
  aggregate->types = (unsigned)load_number(loader);
  load_untyped(&aggregate->ordered, loader);
  load_ordering(aggregate->ordering, loader);
  uint32_t count = load_count(loader);
  load_expect(loader, count <= groups);
  load_expect_memory(loader, aggregate_grow(aggregate, groups));
  for (uint32_t group = 0; group < count && !loader->has_failed; group++)
    load_state(aggregate, group, loader);
  load_seen(aggregate, loader);
}

void measures_save(const Grouping *grouping, Roster roster, Saver *saver) {
  for (uint32_t i = 0; i < grouping->groups.width; i++)
    save_number(saver, grouping->fields[i].untyped);
  for (uint32_t i = 0; i < grouping->measure_count; i++)
    save_aggregate(&grouping->measures[i].aggregate, roster, saver);
}

void measures_load(Grouping *grouping, uint32_t groups, Loader *loader) {
  for (uint32_t i = 0; i < grouping->groups.width; i++)
    grouping->fields[i].untyped = load_number(loader) != 0;
  for (uint32_t i = 0; i < grouping->measure_count; i++)
    load_aggregate(&grouping->measures[i].aggregate, groups, loader);
}

void grouping_save(const Grouping *grouping, Saver *saver) {
  measures_save(grouping, (Roster){.count = save_groups(&grouping->groups, saver)}, saver);
}

void grouping_load(Grouping *grouping, Loader *loader) {
  measures_load(grouping, load_groups(&grouping->groups, loader), loader);
}

/* Frames */

static int64_t first_row_in_ring(const Frames *frames, const Frame *frame) {
  return frame->rows > frames->rings.reach ? frame->rows - frames->rings.reach : 0;
}

static void save_ring(const Frames *frames, const Frame *frame, Saver *saver) {
  int64_t first = frame->recent.capacity > 0 ? first_row_in_ring(frames, frame) : frame->rows;
  save_number(saver, (uint64_t)(frame->rows - first));
  for (int64_t row = first; row < frame->rows; row++) {
    for (uint32_t i = 0; i < frames->rings.width; i++)
      save_value(saver, slot_view(&ring_slots(&frames->rings, frame->recent, row)[i]));
  }
}

static void load_ring(Frames *frames, Frame *frame, Loader *loader) {
  Rings *rings = &frames->rings;
  uint32_t count = load_count(loader);
  load_expect(loader, count == 0 || count == frame->rows - first_row_in_ring(frames, frame));
  while (frame->recent.capacity < count && !loader->has_failed)
    load_expect_memory(loader, ring_grow(rings, &frame->recent));
  for (int64_t row = frame->rows - count; row < frame->rows && !loader->has_failed; row++) {
    for (uint32_t i = 0; i < rings->width; i++)
      load_expect_memory(
          loader, slot_set(rings, &ring_slots(rings, frame->recent, row)[i], load_value(loader)));
  }
}

static bool has_candidates(const Window *window) {
  return window_summary(window) == SUMMARY_EXTREME || window_summary(window) == SUMMARY_END;
}

static void save_link(const Link *link, Saver *saver) {
  save_value(saver, link->value);
  save_integer(saver, link->mark);
}

static void save_bag(const Shelf *shelf, uint32_t root, Saver *saver) {
  for (; root != 0; root = shelf_link(shelf, root)->after) {
    save_bag(shelf, shelf_link(shelf, root)->before, saver);
    save_link(shelf_link(shelf, root), saver);
  }
}

/* Those of a line or of a bag, and then nil. */
static void save_links(const Frames *frames, const Frame *frame, Saver *saver) {
  if (has_candidates(frames->window)) {
    for (uint32_t at = frame->candidates.first; at != 0; at = shelf_link(&frames->shelf, at)->after)
      save_link(shelf_link(&frames->shelf, at), saver);
  } else {
    save_bag(&frames->shelf, frame->values.root, saver);
  }
  save_value(saver, value_nil());
}

static void load_links(Frames *frames, Frame *frame, Loader *loader) {
  bool is_line = has_candidates(frames->window);
  bool is_exact = frames->window->form.kind == AGGREGATE_QUANTILE;
  for (Value value; !value_is_missing(value = load_value(loader));) {
    int64_t mark = load_integer(loader);
    if (is_line)
      load_expect_memory(loader, line_push(&frames->shelf, &frame->candidates, value, mark));
    for (; !is_line && mark > 0 && !loader->has_failed; mark--)
      load_expect_memory(loader, sorted_bag_add(&frames->shelf, &frame->values, value, is_exact));
  }
}

static void save_frames(const Frames *frames, Saver *saver) {
  save_number(saver, frames_count(frames));
  for (uint32_t group = 0; group < frames_count(frames); group++) {
    const Frame *frame = frames_at(frames, group);
    save_integer(saver, frame->rows);
    save_integer(saver, frame->count);
    save_ring(frames, frame, saver);
    save_links(frames, frame, saver);
    if (frames->window->kind == WINDOW_FRAME)
      save_sums(frames->window->form, frame + 1, saver);
  }
}

static void load_frames(Frames *frames, Loader *loader) {
  uint32_t count = load_count(loader);
  load_expect_memory(loader, frames_grow(frames, count));
  for (uint32_t group = 0; group < count && !loader->has_failed; group++) {
    Frame *frame = frames_at(frames, group);
    frame->rows = load_integer(loader);
    frame->count = load_integer(loader);
    load_expect(loader, frame->count >= 0 && frame->count <= frame->rows);
    load_ring(frames, frame, loader);
    load_links(frames, frame, loader);
    if (frames->window->kind == WINDOW_FRAME)
      load_sums(frames->window->form, frame + 1, loader);
  }
}

void windows_save(const Windows *windows, Saver *saver) {
  save_groups(&windows->groups, saver);
  for (uint32_t i = 0; i < windows->count; i++) {
    save_untyped(windows->list[i].extremes, saver);
    save_ordering(&windows->list[i].ordering, saver);
    save_frames(&windows->frames[i], saver);
  }
}

void windows_load(Windows *windows, Loader *loader) {
  load_groups(&windows->groups, loader);
  for (uint32_t i = 0; i < windows->count; i++) {
    load_untyped(&windows->list[i].extremes, loader);
    load_ordering(&windows->list[i].ordering, loader);
    load_frames(&windows->frames[i], loader);
  }
}
