/*
 * Sources.
 *   array: `items`, read as the run goes
 *   range: `first`, `last` and `step`, all integers or all floats
 *   generator: `next(node)` returns an item, or nil and the result
 */
#include "stream/stages.h"
#include "value/read.h"

enum { SLOT_SOURCE = SLOT_OWN };

static void open_array(Stage *stage, lua_State *L, int node) {
  lua_getfield(L, node, "items");
  stage_keep(stage, L, SLOT_SOURCE);
}

static Move pull_array(Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_SOURCE);
  if (lua_rawgeti(L, -1, stage->counts.output + 1) == LUA_TNIL)
    return MOVE_END;
  return stage_give_item(stage, L);
}

const StageClass array_stage = {.name = "array",
                                .size = sizeof(Stage),
                                .open = open_array,
                                .pull = pull_array,
                                .mark = stage_mark};

typedef struct Range {
  Stage stage;
  Value next, last, step;
  bool ended;
  Value marked; /* `next` at the mark, or nil if it had ended */
  Arena arena;
} Range;

static Value node_number(lua_State *L, int node, const char *name) {
  lua_getfield(L, node, name);
  return value_read_scalar(L, -1);
}

static void open_range(Stage *stage, lua_State *L, int node) {
  Range *range = (Range *)stage;
  range->next = node_number(L, node, "first");
  range->last = node_number(L, node, "last");
  range->step = node_number(L, node, "step");
  range->marked = range->next;
}

/* Counts the steps beforehand, as Lua does, so the numbers never wrap. */
static uint32_t fill_with_integers(Range *range, Value *cells) {
  int64_t first = range->next.as.integer, last = range->last.as.integer;
  bool rising = range->step.as.integer > 0;
  if (rising ? first > last : first < last)
    return 0;
  uint64_t next = (uint64_t)first, step = (uint64_t)range->step.as.integer;
  uint64_t steps = rising ? ((uint64_t)last - next) / step : (next - (uint64_t)last) / -step;
  range->ended = steps < BATCH_LANES;
  uint32_t count = range->ended ? (uint32_t)steps + 1 : BATCH_LANES;
  for (uint32_t i = 0; i < count; i++, next += step)
    cells[i] = value_integer((int64_t)next);
  range->next.as.integer = (int64_t)next;
  return count;
}

/* Adds the step again and again, as Lua does. */
static uint32_t fill_with_floats(Range *range, Value *cells) {
  double next = range->next.as.real, last = range->last.as.real, step = range->step.as.real;
  uint32_t count = 0;
  while (count < BATCH_LANES && (step > 0 ? next <= last : next >= last)) {
    cells[count++] = value_float(next);
    next += step;
  }
  range->next.as.real = next;
  return count;
}

static Move pull_range(Stage *stage, lua_State *L) {
  Range *range = (Range *)stage;
  range->marked = range->ended ? value_nil() : range->next;
  stage_mark(stage);
  if (range->ended)
    return stage_end(stage, L);
  Batch batch;
  arena_reset(&range->arena);
  if (!batch_new(&batch, &range->arena, NULL, BATCH_LANES))
    return stage_fail_no_memory(stage, L);
  Value *cells = batch.columns[0]->cells;
  batch.size = range->step.type == VALUE_INTEGER ? fill_with_integers(range, cells)
                                                 : fill_with_floats(range, cells);
  batch.selection = selection_all(batch.size);
  return batch.size > 0 ? stage_give_batch(stage, &batch) : stage_end(stage, L);
}

static void save_range(Stage *stage, lua_State *L, Saver *saver) {
  (void)L;
  save_value(saver, ((Range *)stage)->marked);
}

static void restore_range(Stage *stage, lua_State *L, Loader *loader) {
  (void)L;
  Range *range = (Range *)stage;
  range->next = range->marked = load_value(loader);
  range->ended = range->marked.type == VALUE_NIL;
  load_expect(loader, range->ended || range->next.type == range->step.type);
}

static void release_range(Stage *stage) {
  arena_free(&((Range *)stage)->arena);
}

const StageClass range_stage = {.name = "range",
                                .size = sizeof(Range),
                                .open = open_range,
                                .pull = pull_range,
                                .save = save_range,
                                .restore = restore_range,
                                .release = release_range};

static void open_generator(Stage *stage, lua_State *L, int node) {
  lua_getfield(L, node, "next");
  stage_keep(stage, L, SLOT_SOURCE);
}

static Move give_generated(Stage *stage, lua_State *L) {
  if (lua_isnil(L, -2))
    return MOVE_END;
  lua_pop(L, 1);
  return stage_give_item(stage, L);
}

static Move pull_generator(Stage *stage, lua_State *L) {
  stage_push(stage, L, SLOT_SOURCE);
  stage_push(stage, L, SLOT_NODE);
  return stage_call(stage, 1, 2, give_generated, stage_fail);
}

const StageClass generator_stage = {.name = "generator",
                                    .size = sizeof(Stage),
                                    .open = open_generator,
                                    .pull = pull_generator,
                                    .mark = stage_mark};
