#include "relation/saving.h"
#include "stream/rows/by_time_state.h"

void by_time_clear_measures(ByTime *by_time) {
  Grouping *grouping = &by_time->group_by.grouping;
  for (uint32_t i = 0; i < grouping->measure_count; i++) {
    Aggregate *aggregate = &grouping->measures[i].aggregate;
    Ordering *ordering = aggregate->ordering;
    aggregate_free(aggregate);
    *aggregate = aggregate_new(aggregate->form, true, &by_time->group_by.holding.stage.holder);
    aggregate->ordering = ordering;
  }
}

Waiting *by_time_new_waiting(ByTime *by_time) {
  return arena_alloc(&by_time->waiting,
                     sizeof(Waiting) + ((size_t)by_time->key_count + 1) * sizeof(Value));
}

bool by_time_keep_waiting(ByTime *by_time, Waiting *waiting) {
  for (uint32_t i = 0; i <= by_time->key_count; i++) {
    holder_keep(&by_time->group_by.holding.stage.holder, waiting->cells[i]);
    if (!value_copy(&waiting->cells[i], &by_time->waiting))
      return false;
  }
  return true;
}

/* Saving */

/* Each waiting item follows its ordinal, and 0 ends them. */
static void save_window(const ByTime *by_time, const TimeWindow *window, Saver *saver) {
  key_table_save(&by_time->group_by.grouping.groups, window->owner, saver);
  save_value(saver, window->start);
  save_value(saver, window->stop);
  save_number(saver, window->ordinal);
  for (const Waiting *waiting = window->first; waiting != NULL; waiting = waiting->next) {
    save_number(saver, waiting->ordinal);
    save_value(saver, value_float(waiting->time));
    for (uint32_t i = 0; i <= by_time->key_count; i++)
      save_value(saver, waiting->cells[i]);
  }
  save_number(saver, 0);
}

/* Lists each owner's open windows, the earliest first. */
static Roster list_open(const Timeline *timeline, uint32_t *groups, uint32_t *numbers) {
  uint32_t total = timeline_count(timeline), first = total;
  for (size_t owner = 0; owner < BUFFER_COUNT(&timeline->latest, uint32_t); owner++) {
    for (uint32_t at = BUFFER_ITEMS(&timeline->latest, uint32_t)[owner] - 1;
         at != NO_WINDOW && timeline_window(timeline, at)->is_open;
         at = timeline_window(timeline, at)->earlier)
      groups[--first] = at;
  }
  for (uint32_t i = 0; i < total; i++)
    numbers[i] = KEY_TABLE_ABSENT;
  for (uint32_t i = first; i < total; i++)
    numbers[groups[i]] = i - first;
  return (Roster){total - first, groups + first, numbers};
}

void by_time_save(Stage *stage, lua_State *L, Saver *saver) {
  (void)L;
  ByTime *by_time = (ByTime *)stage;
  const Timeline *timeline = &by_time->timeline;
  uint32_t total = timeline_count(timeline);
  arena_reset(&by_time->arena);
  uint32_t *room = ARENA_NEW(&by_time->arena, uint32_t, 2 * (size_t)total);
  saver->bytes->failed |= room == NULL;
  if (room == NULL)
    return;
  Roster open = list_open(timeline, room, room + total);
  save_value(saver, value_float(timeline->watermark));
  save_number(saver, timeline->items);
  save_number(saver, open.count);
  for (uint32_t i = 0; i < open.count; i++)
    save_window(by_time, timeline_window(timeline, open.groups[i]), saver);
  measures_save(&by_time->group_by.grouping, open, saver);
}

/* Loading */

static Value load_time(Loader *loader) {
  Value time = load_value(loader);
  return load_expect(loader, value_is_number(time)) ? time : value_integer(0);
}

static void load_window(ByTime *by_time, Loader *loader) {
  TimeWindow window = {.owner = key_table_load(&by_time->group_by.grouping.groups, loader)};
  window.start = load_time(loader);
  window.stop = load_time(loader);
  window.ordinal = load_number(loader);
  for (uint64_t ordinal = 0; (ordinal = load_number(loader)) > 0;) {
    Waiting *waiting = by_time_new_waiting(by_time);
    if (!load_expect_memory(loader, waiting != NULL))
      return;
    waiting->ordinal = ordinal;
    waiting->time = time_of(load_time(loader));
    for (uint32_t i = 0; i <= by_time->key_count; i++)
      waiting->cells[i] = load_value(loader);
    load_expect_memory(loader, by_time_keep_waiting(by_time, waiting));
    window_add_waiting(&window, waiting);
  }
  if (!loader->has_failed)
    load_expect_memory(loader, timeline_reopen(&by_time->timeline, window));
}

static void load_windows(ByTime *by_time, Loader *loader) {
  Timeline *timeline = &by_time->timeline;
  timeline->watermark = time_of(load_time(loader));
  timeline->items = load_number(loader);
  for (uint32_t left = load_count(loader); left > 0 && !loader->has_failed; left--)
    load_window(by_time, loader);
  measures_load(&by_time->group_by.grouping, timeline_count(timeline), loader);
}

void by_time_restore(Stage *stage, lua_State *L, Loader *loader) {
  (void)L;
  ByTime *by_time = (ByTime *)stage;
  load_windows(by_time, loader);
  by_time->last_watermark = by_time->timeline.watermark;
}

/* Forgetting. Lua's values keep their places meanwhile, and those that are not loaded come loose.
 */

static void save_place(Saver *saver, Value value) {
  buffer_append(saver->bytes, &value, sizeof value);
}

static Value load_place(Loader *loader) {
  Value value;
  memcpy(&value, loader->rest.bytes, sizeof value);
  loader->rest = text_after(loader->rest, sizeof value);
  return value;
}

static bool reload(ByTime *by_time, lua_State *L, Buffer *bytes, Problem *problem) {
  Stage *stage = &by_time->group_by.holding.stage;
  Saver saver = {bytes, .save_opaque = save_place};
  by_time_save(stage, L, &saver);
  if (!saver_succeeded(&saver)) {
    *problem = saver.problem;
    return false;
  }
  timeline_free(&by_time->timeline);
  key_table_free(&by_time->group_by.grouping.groups);
  by_time->group_by.grouping.groups.holder = &stage->holder;
  by_time_clear_measures(by_time);
  arena_free(&by_time->waiting);
  stage->holder.kept = 0;
  Loader loader = {buffer_text(bytes), &by_time->arena, .load_opaque = load_place};
  load_windows(by_time, &loader);
  return !loader.has_failed || problem_no_memory(problem);
}

static size_t size_in_c(const ByTime *by_time) {
  return grouping_size(&by_time->group_by.grouping) + timeline_size(&by_time->timeline) +
         by_time->waiting.held;
}

static size_t rough_size(const ByTime *by_time) {
  enum { BYTES_OF_A_TABLE = 256 };
  return size_in_c(by_time) +
         (size_t)by_time->group_by.holding.stage.holder.kept * BYTES_OF_A_TABLE;
}

bool by_time_tidy(ByTime *by_time, lua_State *L, Problem *problem) {
  enum { ALWAYS_ALLOWED = 1 << 18 };
  Holding *holding = &by_time->group_by.holding;
  size_t allowed = holding->budget.memory / 2 < ALWAYS_ALLOWED ? 0 : ALWAYS_ALLOWED;
  if (rough_size(by_time) <= by_time->tidy_size + by_time->tidy_size / 2 + allowed)
    return true;
  Buffer bytes = {0};
  bool is_reloaded = reload(by_time, L, &bytes, problem);
  buffer_free(&bytes);
  arena_free(&by_time->arena);
  by_time->tidy_size = rough_size(by_time);
  return is_reloaded &&
         (!holding_is_over(&holding->stage, L, &holding->budget, size_in_c(by_time)) ||
          problem_set(problem, PROBLEM_LIMIT,
                      "the open windows outgrew the %zu bytes that a stage may hold; raise "
                      "`memory` with weir.configure, or lower `lateness`",
                      holding->budget.memory));
}
