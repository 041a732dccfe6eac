/*
 * Stages that make several rows of each. Their nodes have `sources`, the columns that are the keys.
 *
 * explode gives a row for each element of its one key. unpivot gives a row for each key, without
 * those columns, and with its name and its cell in the two that are `added`.
 */
#include "batch/path.h"
#include "batch/rows.h"
#include "stream/rows/relations.h"
#include "stream/rows/shaper.h"

enum { SLOT_COLUMNS = SLOT_OWN };

typedef struct Expand {
  Stage stage;
  Shaper shaper;
  Value columns;
  Field added[2];
  Batch rows;     /* those that are selected have more to give */
  uint32_t given; /* of the first */
  Value list;     /* of a loose item */
  Arena arena;    /* of the batch that was given last */
} Expand;

static bool explodes(const Expand *expand) {
  return expand->stage.class == &explode_stage;
}

static void open_expand(Stage *stage, lua_State *L, int node) {
  Expand *expand = (Expand *)stage;
  Value added = node_list(L, node, explodes(expand) ? "sources" : "added");
  for (uint32_t i = 0; i < added.length; i++)
    expand->added[i].key = added.as.items[i];
  expand->columns = node_list(L, node, "sources");
  stage_keep(stage, L, SLOT_COLUMNS);
}

/* Output */

static Value list_in(const Expand *expand, Lane lane) {
  return expand->rows.original != 0 ? expand->list : expand->rows.keys[0].cells[lane];
}

/* Sets the cells of the next row, and says whether it is the last of its lane. */
static bool make_cells(const Expand *expand, Lane lane, Column *const *made, uint32_t place) {
  if (explodes(expand)) {
    Value list = list_in(expand, lane);
    uint32_t length = list.type == VALUE_ARRAY ? list.length : 0;
    made[0]->cells[place] = length > 0 ? list.as.items[expand->given] : value_null();
    return expand->given + 1 >= length;
  }
  Value cell = expand->rows.keys[expand->given].cells[lane];
  made[0]->cells[place] = expand->columns.as.items[expand->given];
  made[1]->cells[place] = cell.type == VALUE_NIL ? value_null() : cell;
  return expand->given + 1 == expand->columns.length;
}

static bool may_explode_nested(const Expand *expand) {
  return explodes(expand) && shape_may_nest(expand->rows.shape, expand->added[0].key);
}

/* Makes a batch of whole rows, each with its element in the place of the list. */
static bool put_nested(Expand *expand, Batch *batch, const Value *elements) {
  Batch made;
  if (!batch_new(&made, &expand->arena, NULL, batch->size))
    return false;
  for (uint32_t lane = 0; lane < batch->size; lane++) {
    Value *row = &made.columns[0]->cells[lane], *cell = NULL;
    if (!batch_item(batch, (Lane)lane, &expand->arena, row) ||
        !value_open_path(row, expand->added[0].key, &expand->arena, &cell))
      return false;
    if (cell != NULL)
      *cell = elements[lane];
  }
  batch->shape = NULL;
  batch->columns = made.columns;
  return true;
}

static Move give_rows(Expand *expand, lua_State *L) {
  Arena *arena = &expand->arena;
  Selection *rest = &expand->rows.selection;
  Batch batch = expand->rows, unused;
  uint32_t count = 0;
  arena_reset(arena);
  Lane *lanes = ARENA_NEW(arena, Lane, BATCH_LANES);
  Column **made = batch_new_keys(&unused, arena, 2, BATCH_LANES);
  if (lanes == NULL || made == NULL)
    return stage_fail_no_memory(&expand->stage, L);
  for (; count < BATCH_LANES && rest->count > 0; count++) {
    lanes[count] = rest->lanes[0];
    bool is_last = make_cells(expand, lanes[count], made, count);
    expand->given = is_last ? 0 : expand->given + 1;
    selection_take(rest, is_last);
  }
  made[0]->is_full = made[1]->is_full = true;
  if (!batch_repeat_lanes(&batch, lanes, count, arena) ||
      !(may_explode_nested(expand) ? put_nested(expand, &batch, made[0]->cells)
                                   : edit_apply(&expand->shaper.edit, &batch, made, arena)))
    return stage_fail_no_memory(&expand->stage, L);
  batch.original = expand->rows.original;
  return shaper_give(&expand->shaper, &expand->stage, L, &batch);
}

static Move pull_expand(Stage *stage, lua_State *L) {
  Expand *expand = (Expand *)stage;
  if (shaper_has_rest(&expand->shaper))
    return shaper_give_rest(&expand->shaper, stage, L);
  return expand->rows.selection.count > 0 ? give_rows(expand, L) : MOVE_PULL;
}

/* Input */

static bool is_list(Value value) {
  return value.type == VALUE_ARRAY || value_is_missing(value) ||
         (value.type == VALUE_RECORD && value.as.record->shape->count == 0);
}

static uint32_t count_leading_lists(const Batch *batch) {
  uint32_t count = 0;
  while (count < batch->selection.count &&
         is_list(batch->keys[0].cells[batch->selection.lanes[count]]))
    count++;
  return count;
}

/* The elements of a loose item's list stay in Lua. */
static bool check_list(Expand *expand, lua_State *L, Problem *problem) {
  const Batch *rows = &expand->rows;
  Value *list = &expand->list;
  *list = rows->keys[0].cells[rows->selection.lanes[0]];
  if (list->type == VALUE_OPAQUE) {
    value_push(L, *list, STAGE_SLOTS);
    Reading reading = {&expand->shaper.arena, problem, STAGE_SLOTS, .shallow = true,
                       .holder = &expand->stage.holder};
    if (!value_read(L, lua_gettop(L), &reading, list))
      return false;
  }
  if (!is_list(*list))
    problem_set(problem, PROBLEM_DATA, "%s is not a list",
                list->type == VALUE_RECORD ? "a table with names" : value_describe_type(*list));
  return is_list(*list) || shape_blame_column(expand->columns.as.items[0], problem);
}

/* A loose item is read again, with its tables, if the list may be in one of them. */
static bool check_place(Expand *expand, lua_State *L, const Batch *given, Problem *problem) {
  Batch *rows = &expand->rows;
  if (given->original == 0 || !may_explode_nested(expand))
    return true;
  *rows = *given;
  if (!shaper_take(&expand->shaper, &expand->stage, L, 1, true, rows, problem))
    return false;
  Lane lane = rows->selection.lanes[0];
  if (value_is_missing(rows->keys[0].cells[lane]) ||
      batch_select(rows, lane, expand->added[0].key).type != VALUE_NIL)
    return true;
  problem_set(problem, PROBLEM_DATA, "the list is inside a table with a metatable of its own");
  return shape_blame_column(expand->added[0].key, problem);
}

static bool plan_rows(Expand *expand, Problem *problem) {
  Shaper *shaper = &expand->shaper;
  const Batch *rows = &expand->rows;
  if (shaper_has_plan(shaper, rows->shape))
    return true;
  if (explodes(expand))
    return edit_plan_columns(&shaper->edit, rows->shape, expand->added, 1, &shaper->plans) ||
           problem_no_memory(problem);
  expand->added[1].untyped = false;
  for (uint32_t i = 0; i < rows->key_count; i++)
    expand->added[1].untyped |= rows->keys[i].untyped;
  return edit_plan_exchange(&shaper->edit, rows->shape, expand->columns, expand->added, 2,
                            &shaper->plans, problem);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Expand *expand = (Expand *)stage;
  const Batch given = *batch;
  Problem problem;
  uint32_t most = explodes(expand) ? count_leading_lists(batch) : BATCH_LANES;
  expand->rows = given;
  bool is_skippable = !shaper_take(&expand->shaper, stage, L, most > 0 ? most : 1, false,
                                   &expand->rows, &problem) ||
                      (explodes(expand) && !(check_place(expand, L, &given, &problem) &&
                                             check_list(expand, L, &problem)));
  if (!is_skippable && plan_rows(expand, &problem))
    return give_rows(expand, L);
  expand->rows.selection.count = 0;
  stage_unpack_item(stage, L, &given, given.selection.lanes[0]);
  return is_skippable ? stage_reject_with(stage, L, &problem) : stage_fail_with(stage, L, &problem);
}

static CellForm form_of(const Stage *stage, int key) {
  (void)stage;
  return key == THE_ITEM ? CELL_UNUSED : CELL_ITSELF;
}

static void release_expand(Stage *stage) {
  shaper_free(&((Expand *)stage)->shaper);
  arena_free(&((Expand *)stage)->arena);
}

#define EXPAND_CLASS(title)                                                                        \
  {                                                                                                \
    .name = (title), .size = sizeof(Expand), .open = open_expand, .pull = pull_expand,             \
    .form = form_of, .batch = take_batch, .release = release_expand                                \
  }

const StageClass explode_stage = EXPAND_CLASS("explode"), unpivot_stage = EXPAND_CLASS("unpivot");
