/*
 * The stage of over. Its node has `per`, how many keys make a group, and `windows`, a
 * weir.private.Window for each column, whose selectors give the other keys.
 */
#include <lauxlib.h>

#include "relation/saving.h"
#include "stream/rows/over_state.h"
#include "stream/rows/relations.h"
#include "value/error.h"

/* Each row's list is made anew, and may be long. */
enum { MOST_LANES_WITH_LISTS = 8 };

/* Reads the weir.private.Window at the top. */
static void read_window(Over *over, lua_State *L, Window *window, Field *field) {
  static const char *const kinds[] = {"frame", "lag", "lead", "whole", "rank", "dense_rank", NULL};
  int top = lua_gettop(L);
  lua_getfield(L, top, "way");
  WindowKind kind = (WindowKind)luaL_checkoption(L, -1, NULL, kinds);
  AggregateForm form = aggregate_form(node_list(L, top, "form"));
  Value selectors = node_list(L, top, "selectors");
  *window =
      (Window){kind, form, node_integer(L, top, "reach"), (uint32_t)node_integer(L, top, "key"),
               .is_wrapped = node_flag(L, top, "is_wrapped")};
  window->field = form.arity > 0 ? selector_field(selectors.as.items[0]) : value_nil();
  uint32_t ordered = kind >= WINDOW_RANK ? form.arity : aggregate_order_count(form);
  if (!ordering_open(&window->ordering, ordered, form.descending, &over->fixed))
    error_raise_no_memory(L);
  for (uint32_t i = 0; i < window->ordering.count; i++)
    window->ordering.keys[i].field = selector_field(selectors.as.items[form.arity - ordered + i]);
  *field = (Field){.key = value_text(node_text(L, top, "name"))};
  over->key_count += form.arity;
  over->furthest = kind > over->furthest ? kind : over->furthest;
  if (kind == WINDOW_FRAME && form.kind == AGGREGATE_LIST)
    over->most_lanes = MOST_LANES_WITH_LISTS;
  lua_settop(L, top);
}

static void open_over(Stage *stage, lua_State *L, int node) {
  Over *over = (Over *)stage;
  Holding *holding = &over->holding;
  Windows *windows = &over->windows;
  holding_open(holding, L, node);
  ExternalSort sort = holding_new_sort(holding);
  uint32_t per = over->key_count = (uint32_t)node_integer(L, node, "per");
  lua_getfield(L, node, "windows");
  uint32_t count = (uint32_t)lua_rawlen(L, -1);
  *windows =
      (Windows){ARENA_NEW(&over->fixed, Window, count), count, key_table_new(per), .members = sort};
  over->fields = ARENA_NEW(&over->fixed, Field, count);
  over->most_lanes = BATCH_LANES;
  if (windows->list == NULL || over->fields == NULL) {
    error_raise_no_memory(L);
    return;
  }
  for (uint32_t i = 0; i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, -1, (lua_Integer)i + 1);
    read_window(over, L, &windows->list[i], &over->fields[i]);
  }
  if (!windows_open(windows, &over->fixed))
    error_raise_no_memory(L);
  over->waiting.file = &holding->file;
  over->answers = (Answers){count, &holding->packer, .sort = sort};
  over->ranks = (Ranks){windows->list, count, per, .sort = sort};
  over->deferred = sort;
  stage->journaling = over->furthest >= WINDOW_LEAD ? JOURNAL_ALL : JOURNAL_NONE;
}

/* Input */

static bool gives_its_cells(const Window *window) {
  SummaryKind summary = AGGREGATES[window->form.kind].summary;
  return window_is_aggregate(window) ? summary == SUMMARY_EXTREME || summary == SUMMARY_END
                                     : window->kind < WINDOW_RANK;
}

/* Does the checks that take no group, and returns how many lanes pass them. */
static uint32_t screen(Over *over, const Batch *rows) {
  Selection lanes = rows->selection;
  for (uint32_t i = 0; i < over->windows.count; i++) {
    Window *window = &over->windows.list[i];
    if (window->form.arity == 0)
      continue;
    Key key = rows->keys[window->key];
    if (window_is_aggregate(window) && AGGREGATES[window->form.kind].summary == SUMMARY_EXTREME)
      untyped_count(&window->extremes, key, lanes);
    if (key.untyped && gives_its_cells(window) && !over->fields[i].untyped) {
      over->fields[i].untyped = true;
      over->shaper.edit.from = NULL;
    }
    lanes.count =
        ordering_check(&window->ordering, window_order(window, rows->keys), lanes, &over->refusal);
  }
  return lanes.count;
}

Value *over_begin_lanes(Over *over, const Batch *batch, WindowLanes *lanes) {
  Batch results;
  Value *ordinals = ARENA_NEW(&over->shaper.arena, Value, batch->size);
  *lanes = (WindowLanes){batch->keys, {.selection = batch->selection}, .ordinals = ordinals};
  lanes->results = batch_new_keys(&results, &over->shaper.arena, over->windows.count, batch->size);
  for (uint32_t i = 0; lanes->results != NULL && i < over->windows.count; i++)
    lanes->results[i]->is_full = true;
  return lanes->results != NULL ? ordinals : NULL;
}

/* False without memory. */
static bool find_groups(Over *over, const Batch *rows, const KeyProbe *probes, Sifted *sifted) {
  KeyTable *groups = &over->windows.groups;
  if (over->defers) {
    holding_sift(groups, rows, probes, sifted);
    return true;
  }
  sifted->known = sifted->unknown = *rows;
  sifted->unknown.selection.count = 0;
  if (groups->width == 0)
    memset(sifted->ids, 0, rows->selection.count * sizeof *sifted->ids);
  return groups->width == 0 ||
         key_table_add(groups, rows->keys, rows->selection, probes, sifted->ids);
}

/* Keeps the lane for the error, which must name its place when the input is long gone. */
static bool note_culprit(Over *over, lua_State *L, const Batch *given, Lane lane) {
  Holding *holding = &over->holding;
  stage_unpack_item(&holding->stage, L, given, lane);
  stage_keep(&holding->stage, L, SLOT_CULPRIT);
  lua_settop(L, STAGE_ITEM);
  return deferral_place_problem(&holding->deferral, given, lane, &over->refusal);
}

static Move give_at_once(Over *over, lua_State *L, Batch *rows, WindowLanes lanes) {
  Shaper *shaper = &over->shaper;
  if ((!shaper_has_plan(shaper, rows->shape) &&
       !edit_plan_columns(&shaper->edit, rows->shape, over->fields, over->windows.count,
                          &shaper->plans)) ||
      !edit_apply(&shaper->edit, rows, lanes.results, &shaper->arena))
    return stage_fail_no_memory(&over->holding.stage, L);
  over->answers.next = (uint64_t)over->rows;
  return shaper_give(shaper, &over->holding.stage, L, rows);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Over *over = (Over *)stage;
  const KeyProbe *probes = holding_probes(stage, &over->windows.groups);
  const Batch given = *batch;
  bool waits = over->furthest >= WINDOW_LEAD || over_has_spilled(over);
  Batch rows = given;
  Problem problem;
  Sifted sifted;
  WindowLanes lanes;
  if (!shaper_take(&over->shaper, stage, L, over->most_lanes, waits, &rows, &problem))
    return stage_reject_with(stage, L, &problem);
  rows.selection.count = screen(over, &rows);
  Value *ordinals = over_begin_lanes(over, &rows, &lanes);
  if (ordinals == NULL || !find_groups(over, &rows, probes, &sifted))
    return stage_fail_no_memory(stage, L);
  for (uint32_t i = 0; waits && i < rows.selection.count; i++)
    ordinals[rows.selection.lanes[i]] = value_integer(over->rows + i);
  Selection *known = &lanes.members.selection, *unknown = &sifted.unknown.selection;
  lanes.members = (Members){sifted.known.selection, sifted.ids};
  uint32_t added = windows_add(&over->windows, lanes, &over->shaper.arena, &over->refusal);
  if (added < known->count) {
    rows.selection.count = selection_count_below(rows.selection, known->lanes[added]);
    unknown->count = selection_count_below(*unknown, known->lanes[added]);
    known->count = added;
  }
  over->rows += rows.selection.count;
  if (over->refusal.code != PROBLEM_NONE &&
      !note_culprit(over, L, &given, given.selection.lanes[rows.selection.count]))
    return stage_fail_no_memory(stage, L);
  if (!waits)
    return give_at_once(over, L, &rows, lanes);
  return over_hold(over, L, &rows, lanes, &problem) && over_defer(over, &sifted, ordinals, &problem)
             ? MOVE_AGAIN
             : stage_fail_with(stage, L, &problem);
}

static Move pull_over(Stage *stage, lua_State *L) {
  Over *over = (Over *)stage;
  if (shaper_has_rest(&over->shaper))
    return shaper_give_rest(&over->shaper, stage, L);
  if (stage->input == NULL || over->refusal.code != PROBLEM_NONE)
    return over_go_on(over, L);
  Move move = over->furthest == WINDOW_LEAD && !over_has_spilled(over) ? over_give_waiting(over, L)
                                                                       : MOVE_PULL;
  return move == MOVE_PULL ? over_check_size(over, L) : move;
}

static Move finish_over(Stage *stage, lua_State *L) {
  const Windows *windows = &((Over *)stage)->windows;
  Problem problem;
  for (uint32_t i = 0; !stage->failed && i < windows->count; i++) {
    const Window *window = &windows->list[i];
    if (!untyped_check(window->extremes, window->field, &problem) ||
        !ordering_finish(&window->ordering, &problem))
      return stage_fail_with(stage, L, &problem);
  }
  return MOVE_AGAIN;
}

static void name_errands(const Stage *stage, Errands *errands) {
  holding_ask_probes(&((const Over *)stage)->windows.groups, errands);
}

/* Without a journal no row waits, so the frames are all that there is to save. */
static void save_over(Stage *stage, lua_State *L, Saver *saver) {
  (void)L;
  const Over *over = (Over *)stage;
  for (uint32_t i = 0; i < over->windows.count; i++)
    save_number(saver, over->fields[i].untyped);
  windows_save(&over->windows, saver);
}

static void restore_over(Stage *stage, lua_State *L, Loader *loader) {
  (void)L;
  Over *over = (Over *)stage;
  for (uint32_t i = 0; i < over->windows.count; i++)
    over->fields[i].untyped = load_number(loader) != 0;
  windows_load(&over->windows, loader);
}

static void release_over(Stage *stage) {
  Over *over = (Over *)stage;
  holding_release(&over->holding);
  shaper_free(&over->shaper);
  windows_empty(&over->windows);
  spool_free(&over->waiting);
  answers_free(&over->answers);
  ranks_free(&over->ranks);
  external_sort_free(&over->deferred);
  buffer_free(&over->cells);
  arena_free(&over->fixed);
}

const StageClass over_stage = {.name = "over",
                               .size = sizeof(Over),
                               .open = open_over,
                               .pull = pull_over,
                               .form = stage_takes_data_keys,
                               .batch = take_batch,
                               .finish = finish_over,
                               .name_errands = name_errands,
                               .save = save_over,
                               .restore = restore_over,
                               .can_save = stage_is_at_mark,
                               .report = holding_report,
                               .release = release_over};
