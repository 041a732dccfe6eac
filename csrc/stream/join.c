/*
 * The stage of join. Its node has `memory`, `how`, `suffix`, and `call` for `combine`; `right`, a
 * stream whose items come with their keys; and `left_fields` and `right_fields`, with each key's
 * field or else false. The right side is read first, whole.
 *
 * A batch of rows with all their columns is merged as a batch. Anything else goes one item at a
 * time, which is also how a problem finds its place.
 */
#include <lauxlib.h>

#include "relation/column_union.h"
#include "relation/join_table.h"
#include "relation/pairs.h"
#include "stream/holding.h"
#include "stream/keys.h"
#include "stream/relations.h"
#include "value/error.h"
#include "value/row.h"

/* SLOT_KEPT holds the right side's objects. SLOT_ANCHORS has them weakly, and the left item's too.
 */
enum { SLOT_KEPT = SLOT_OWN, SLOT_ANCHORS, SLOT_LEFT };

typedef enum How { HOW_INNER, HOW_LEFT, HOW_RIGHT, HOW_FULL, HOW_SEMI, HOW_ANTI } How;

typedef struct Join {
  Stage stage;
  How how;
  bool combines;
  size_t memory, lua_bytes;
  MergeRule rule;
  JoinTable table;
  ColumnUnion columns[SIDES]; /* that are null where their side is missing */
  bool is_opened, is_loaded;
  bool has_objects; /* on the right, so that merged rows cannot be a batch */
  Stage *left;      /* while the right side is being read */
  /* the left lanes in hand, or the one item in SLOT_LEFT */
  Pairs pairs;
  bool has_item;
  uint32_t firsts[BATCH_LANES]; /* for each lane, its next match */
  uint32_t done, count;
  uint32_t unmatched; /* right rows that have been looked at, after the end of the left */
  /* the last plan */
  Merge merge;
  const Shape *merged[SIDES];
  Arena fixed, plan_arena, scratch;
} Join;

static const Value *read_fields(Join *join, lua_State *L, int node, const char *name) {
  Value list = node_list(L, node, name);
  Value *fields = ARENA_NEW(&join->fixed, Value, list.length);
  if (fields == NULL) {
    error_raise_no_memory(L);
    return NULL;
  }
  for (uint32_t i = 0; i < list.length; i++)
    fields[i] = list.as.items[i].type == VALUE_BOOLEAN ? value_nil() : list.as.items[i];
  join->rule.key_count = list.length;
  return fields;
}

static void open_join(Stage *stage, lua_State *L, int node) {
  static const char *const hows[] = {"inner", "left", "right", "full", "semi", "anti", NULL};
  Join *join = (Join *)stage;
  lua_getfield(L, node, "how");
  join->how = (How)luaL_checkoption(L, -1, NULL, hows);
  join->combines = node_flag(L, node, "call");
  join->memory = (size_t)node_integer(L, node, "memory");
  join->rule.suffix = node_text(L, node, "suffix");
  join->rule.keys[SIDE_LEFT] = read_fields(join, L, node, "left_fields");
  join->rule.keys[SIDE_RIGHT] = read_fields(join, L, node, "right_fields");
  join->table.keys = key_table_new(join->rule.key_count);
  holding_new_table(stage, L, SLOT_KEPT);
}

static bool only_filters(const Join *join) {
  return join->how >= HOW_SEMI;
}

static bool keeps_lone(const Join *join, Side side) {
  return join->how == HOW_FULL || join->how == (side == SIDE_LEFT ? HOW_LEFT : HOW_RIGHT);
}

/* The right side */

static Move add_right(Join *join, lua_State *L, const Batch *batch, const Value *items) {
  join->stage.counts.input -= batch->selection.count;
  if (!join_table_add(&join->table, batch, only_filters(join) ? NULL : items))
    return stage_fail_no_memory(&join->stage, L);
  return join_table_size(&join->table) + join->lua_bytes > join->memory
             ? holding_fail(&join->stage, L, "the right side")
             : MOVE_PULL;
}

static bool as_side(Value *item, Arena *arena, Problem *problem) {
  const Record *side = NULL;
  if (!merge_side(*item, &side, arena, problem))
    return false;
  *item = value_record(side);
  return true;
}

static Move take_right_batch(Join *join, lua_State *L, const Batch *batch) {
  const Value *items = only_filters(join) ? NULL : batch_items(batch, &join->scratch);
  Value *sides = ARENA_NEW(&join->scratch, Value, batch->size);
  if (sides == NULL || (items == NULL && !only_filters(join)))
    return stage_fail_no_memory(&join->stage, L);
  for (uint32_t i = 0; items != NULL && i < batch->selection.count; i++) {
    Problem problem;
    Lane lane = batch->selection.lanes[i];
    sides[lane] = items[lane];
    if (!join->combines && !as_side(&sides[lane], &join->scratch, &problem)) {
      stage_unpack(&join->stage, L, batch, lane);
      return stage_fail_with(&join->stage, L, &problem);
    }
  }
  return add_right(join, L, batch, sides);
}

/* A row that weir read is held by content. Of the user's tables, only a merged one is taken apart.
 */
static bool read_right_item(Join *join, lua_State *L, Value *item, Problem *problem) {
  bool is_row = row_shape(L, STAGE_ITEM) != NULL;
  Reading reading = {&join->scratch, problem, holding_push_table(&join->stage, L, SLOT_KEPT),
                     !is_row, is_row};
  *item = value_read_scalar(L, STAGE_ITEM);
  if (is_row || !join->combines)
    return value_read(L, STAGE_ITEM, &reading, item) &&
           (join->combines || as_side(item, &join->scratch, problem));
  if (item->type == VALUE_OPAQUE) {
    join->lua_bytes += holding_estimate(L, STAGE_ITEM);
    lua_pushvalue(L, STAGE_ITEM);
    lua_rawsetp(L, reading.anchors, item->as.address);
  }
  return true;
}

static void anchor_weakly(Join *join, lua_State *L) {
  int kept = holding_push_table(&join->stage, L, SLOT_KEPT);
  lua_newtable(L);
  for (lua_pushnil(L); lua_next(L, kept); join->has_objects = true)
    lua_rawsetp(L, kept + 1, lua_touserdata(L, -2));
  lua_createtable(L, 0, 1);
  lua_pushliteral(L, "v");
  lua_setfield(L, -2, "__mode");
  lua_setmetatable(L, -2);
  stage_keep(&join->stage, L, SLOT_ANCHORS);
}

static Move end_right_side(Join *join, lua_State *L) {
  const ShapeSet *shapes = &join->table.shapes;
  bool added = true;
  for (uint32_t i = 0; added && keeps_lone(join, SIDE_LEFT) && i < shape_set_count(shapes); i++)
    added = column_union_add(&join->columns[SIDE_RIGHT], shape_set_get(shapes, i));
  if (!added || !column_union_shape(&join->columns[SIDE_RIGHT], &join->rule.known[SIDE_RIGHT]))
    return stage_fail_no_memory(&join->stage, L);
  anchor_weakly(join, L);
  join->is_loaded = true;
  join->stage.input = join->left;
  return MOVE_PULL;
}

/* Merging */

static bool is_same_shape(const Shape *a, const Shape *b) {
  return a == b || (a != NULL && b != NULL && shape_equal(a, b));
}

/* The right shape is the table's, and lasts. */
static bool plan_merge(Join *join, const Shape *left, const Shape *right, Problem *problem) {
  if (join->merge.shape != NULL && right == join->merged[SIDE_RIGHT] &&
      is_same_shape(left, join->merged[SIDE_LEFT]))
    return true;
  join->merge.shape = NULL;
  arena_reset(&join->plan_arena);
  join->merged[SIDE_RIGHT] = right;
  join->merged[SIDE_LEFT] = left == NULL ? NULL : shape_new(&join->plan_arena, left);
  if (left != NULL && join->merged[SIDE_LEFT] == NULL)
    return problem_no_memory(problem);
  return merge_plan(&join->merge, &join->rule, left, right, &join->plan_arena, problem);
}

/* The next match of the lane in hand, if it has any; the lane is done when no other follows. */
static const JoinRow *take_match(Join *join) {
  uint32_t *first = &join->firsts[join->done];
  JoinRow *row = *first == JOIN_NONE ? NULL : join_table_row(&join->table, *first);
  if (row != NULL) {
    row->matched = true;
    *first = row->next;
  }
  join->done += *first == JOIN_NONE;
  join->stage.counts.dropped += row == NULL && !keeps_lone(join, SIDE_LEFT);
  return row;
}

static Move give_pairs(Join *join, lua_State *L) {
  Pairs *pairs = &join->pairs;
  bool pads = keeps_lone(join, SIDE_LEFT);
  pairs->merge = &join->merge;
  for (pairs->count = 0; pairs->count < BATCH_LANES && join->done < join->count;) {
    pairs->lanes[pairs->count] = pairs->left.selection.lanes[join->done];
    const JoinRow *row = take_match(join);
    pairs->rights[pairs->count] = row == NULL ? NULL : row->item.as.record;
    __builtin_prefetch(pairs->rights[pairs->count]);
    pairs->count += row != NULL || pads;
  }
  Batch batch;
  arena_reset(&join->scratch);
  return pairs_to_batch(pairs, &join->scratch, &batch) ? stage_give_batch(&join->stage, &batch)
                                                       : stage_fail_no_memory(&join->stage, L);
}

static Move give_combined(Stage *stage, lua_State *L) {
  if (!lua_isnil(L, -1))
    return stage_give_item(stage, L);
  lua_pushliteral(L, "combine returned nil, which is not an item");
  return stage_reject(stage, L);
}

/* The left item is in hand, or nil; so is `right`. */
static Move give_one(Join *join, lua_State *L, Value right) {
  Stage *stage = &join->stage;
  Problem problem;
  Value left = value_nil();
  Reading reading = {&join->scratch, &problem, holding_push_table(stage, L, SLOT_ANCHORS), true,
                     false};
  if (join->combines) {
    stage_push_field(stage, L, "call");
    lua_pushvalue(L, STAGE_ITEM);
    value_push(L, right, reading.anchors);
    return stage_call(stage, 2, 1, give_combined, stage_reject);
  }
  arena_reset(&join->scratch);
  if (!lua_isnil(L, STAGE_ITEM) &&
      !(value_read(L, STAGE_ITEM, &reading, &left) && as_side(&left, &join->scratch, &problem)))
    return stage_fail_with(stage, L, &problem);
  if (!plan_merge(join, left.type == VALUE_NIL ? NULL : left.as.record->shape,
                  right.type == VALUE_NIL ? NULL : right.as.record->shape, &problem))
    return stage_fail_with(stage, L, &problem);
  const Record *merged =
      merge_records(&join->merge, left.as.record, right.as.record, &join->scratch);
  if (merged == NULL)
    return stage_fail_no_memory(stage, L);
  value_push(L, value_record(merged), reading.anchors);
  return stage_give_item(stage, L);
}

/* A row that weir read is copied for each match but the last, as `combine` may change it. */
static Move give_next_match(Join *join, lua_State *L) {
  const JoinRow *row = take_match(join);
  if (row == NULL && !keeps_lone(join, SIDE_LEFT))
    return MOVE_PULL;
  stage_push(&join->stage, L, SLOT_LEFT);
  if (join->combines && join->done < join->count)
    row_copy(L, -1);
  lua_replace(L, STAGE_ITEM);
  lua_settop(L, STAGE_ITEM);
  return give_one(join, L, row == NULL ? value_nil() : row->item);
}

static Move give_unmatched(Join *join, lua_State *L) {
  while (join->unmatched < join_table_count(&join->table)) {
    const JoinRow *row = join_table_row(&join->table, join->unmatched++);
    if (!row->matched)
      return give_one(join, L, row->item);
  }
  return MOVE_PULL;
}

static Move pull_join(Stage *stage, lua_State *L) {
  Join *join = (Join *)stage;
  if (!join->is_opened) {
    join->is_opened = true;
    join->left = stage->input;
    stage_push_field(stage, L, "right");
    return stage_open_input(stage, L, stage_pull);
  }
  if (join->done < join->count)
    return join->has_item ? give_next_match(join, L) : give_pairs(join, L);
  bool has_ended = stage->input == NULL && !stage->failed;
  return has_ended && keeps_lone(join, SIDE_RIGHT) ? give_unmatched(join, L) : MOVE_PULL;
}

/* The left side */

static bool needs_left_columns(const Join *join) {
  return keeps_lone(join, SIDE_RIGHT) && !join->combines;
}

/* An item that is no row has no columns, and is refused only if it has to be merged. */
static bool note_columns_of_item(Join *join, lua_State *L) {
  Problem problem = {0};
  Value item;
  Reading reading = {&join->scratch, &problem, holding_push_table(&join->stage, L, SLOT_ANCHORS),
                     true, false};
  if (!value_read(L, STAGE_ITEM, &reading, &item) || !as_side(&item, &join->scratch, &problem))
    return problem.code != PROBLEM_MEMORY;
  return column_union_add(&join->columns[SIDE_LEFT], item.as.record->shape);
}

static Move take_item(Stage *stage, lua_State *L) {
  Join *join = (Join *)stage;
  Problem problem;
  Batch keys;
  Value item = value_nil();
  uint32_t count = join->rule.key_count;
  arena_reset(&join->scratch);
  if (!keys_read(L, count, count, &(Reading){.arena = &join->scratch, .problem = &problem}, &keys))
    return stage_reject_with(stage, L, &problem);
  if (!join->is_loaded)
    return only_filters(join) || read_right_item(join, L, &item, &problem)
               ? add_right(join, L, &keys, &item)
               : stage_fail_with(stage, L, &problem);
  if (join_table_find(&join->table, &keys, join->firsts, &problem) == 0)
    return stage_fail_with(stage, L, &problem);
  if (needs_left_columns(join) && !note_columns_of_item(join, L))
    return stage_fail_no_memory(stage, L);
  if (column_union_size(&join->columns[SIDE_LEFT]) > join->memory)
    return holding_fail(stage, L, "the names of the left side's columns");
  lua_settop(L, STAGE_ITEM);
  if (only_filters(join)) {
    bool is_kept = (join->firsts[0] != JOIN_NONE) == (join->how == HOW_SEMI);
    stage->counts.dropped += !is_kept;
    return is_kept ? MOVE_ITEM : MOVE_PULL;
  }
  lua_pushvalue(L, STAGE_ITEM);
  stage_keep(stage, L, SLOT_LEFT);
  join->has_item = true;
  join->done = 0;
  join->count = 1;
  return give_next_match(join, L);
}

static Move give_filtered(Join *join, Batch left) {
  Selection kept = {join->pairs.lanes, 0};
  for (uint32_t i = 0; i < left.selection.count; i++) {
    join->pairs.lanes[kept.count] = left.selection.lanes[i];
    kept.count += (join->firsts[i] != JOIN_NONE) == (join->how == HOW_SEMI);
  }
  join->stage.counts.dropped += left.selection.count - kept.count;
  left.selection = kept;
  left.key_count = 0;
  return stage_give_batch(&join->stage, &left);
}

/* An absent cell would leave a gap where, in a Lua table, a later column could take its name. */
static bool can_merge_batch(Join *join, const Batch *batch) {
  Problem unused;
  if (join->combines || join->has_objects || batch->shape == NULL ||
      shape_set_count(&join->table.shapes) != 1)
    return false;
  return !batch_has_absent_cell(batch) &&
         plan_merge(join, batch->shape, shape_set_get(&join->table.shapes, 0), &unused);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Join *join = (Join *)stage;
  Problem unused;
  Batch front = *batch;
  Selection rest = batch->selection;
  arena_reset(&join->scratch);
  if (!join->is_loaded)
    return take_right_batch(join, L, batch);
  bool as_batch = only_filters(join) || can_merge_batch(join, batch);
  front.selection = selection_take(
      &rest, as_batch ? join_table_find(&join->table, batch, join->firsts, &unused) : 0);
  if (front.selection.count == 0) {
    stage_unpack_first(stage, L, batch);
    return take_item(stage, L);
  }
  stage_put_back(stage, rest);
  if (only_filters(join))
    return give_filtered(join, front);
  if (needs_left_columns(join) && !column_union_add(&join->columns[SIDE_LEFT], batch->shape))
    return stage_fail_no_memory(stage, L);
  join->pairs.left = front;
  join->has_item = false;
  join->done = 0;
  join->count = front.selection.count;
  return give_pairs(join, L);
}

static Move finish_join(Stage *stage, lua_State *L) {
  Join *join = (Join *)stage;
  if (stage->failed)
    return MOVE_PULL;
  if (!join->is_loaded)
    return end_right_side(join, L);
  return column_union_shape(&join->columns[SIDE_LEFT], &join->rule.known[SIDE_LEFT])
             ? MOVE_AGAIN
             : stage_fail_no_memory(stage, L);
}

static void release_join(Stage *stage) {
  Join *join = (Join *)stage;
  join_table_free(&join->table);
  column_union_free(&join->columns[SIDE_LEFT]);
  column_union_free(&join->columns[SIDE_RIGHT]);
  arena_free(&join->fixed);
  arena_free(&join->plan_arena);
  arena_free(&join->scratch);
}

const StageClass join_stage = {.name = "join",
                               .size = sizeof(Join),
                               .open = open_join,
                               .pull = pull_join,
                               .item = take_item,
                               .batch = take_batch,
                               .finish = finish_join,
                               .release = release_join};
