/*
 * Stages that hand on a part of their input as it is.
 *   pass: all of it, for a node that only has a `close`
 *   take, drop: `count`
 *   take_bytes: `count`; only strings come, and what it cuts off the last is left in `remainder`
 *   take_while: one key, the predicate's result
 *   drop_while: `call`, the predicate, which is not called again once it has said no
 *   quiet: all but `sign`, an item that stands for a silence of the source
 */
#include "stream/stages.h"
#include "value/read.h"

const StageClass pass_stage = {
    .name = "pass", .size = sizeof(Stage), .item = stage_give_item, .batch = stage_pass_batch};

static Move pass_unless_quiet(Stage *stage, lua_State *L) {
  stage_push_field(stage, L, "sign");
  bool is_sign = lua_rawequal(L, -1, STAGE_ITEM);
  lua_pop(L, 1);
  return is_sign ? stage_report_quiet(stage, L) : MOVE_ITEM;
}

const StageClass quiet_stage = {
    .name = "quiet", .size = sizeof(Stage), .item = pass_unless_quiet, .batch = stage_pass_batch};

typedef struct Counter {
  Stage stage;
  uint64_t left;
} Counter;

static void open_counter(Stage *stage, lua_State *L, int node) {
  ((Counter *)stage)->left = (uint64_t)node_integer(L, node, "count");
}

/* The counts are all that a checkpoint needs. */
static void save_nothing(Stage *stage, lua_State *L, Saver *saver) {
  (void)stage;
  (void)L;
  (void)saver;
}

static void restore_counter(Stage *stage, lua_State *L, Loader *loader) {
  (void)L;
  (void)loader;
  Counter *counter = (Counter *)stage;
  uint64_t counted = (uint64_t)stage->counts.input;
  counter->left -= counted < counter->left ? counted : counter->left;
}

static Move pull_until_spent(Stage *stage, lua_State *L) {
  return ((Counter *)stage)->left > 0 ? MOVE_PULL : stage_end(stage, L);
}

static Move take_item(Stage *stage, lua_State *L) {
  (void)L;
  ((Counter *)stage)->left--;
  return MOVE_ITEM;
}

static Move give_front(Stage *stage, const Batch *batch, uint64_t count) {
  Batch front = *batch;
  Selection rest = batch->selection;
  front.selection = selection_take(&rest, count);
  front.key_count = 0;
  stage_put_back(stage, rest);
  return stage_give_batch(stage, &front);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  (void)L;
  Counter *counter = (Counter *)stage;
  uint64_t count = counter->left < batch->selection.count ? counter->left : batch->selection.count;
  counter->left -= count;
  return give_front(stage, batch, count);
}

const StageClass take_stage = {.name = "take",
                               .size = sizeof(Counter),
                               .open = open_counter,
                               .pull = pull_until_spent,
                               .item = take_item,
                               .batch = take_batch,
                               .save = save_nothing,
                               .restore = restore_counter};

static Move take_bytes_item(Stage *stage, lua_State *L) {
  Counter *counter = (Counter *)stage;
  size_t length;
  const char *bytes = lua_tolstring(L, STAGE_ITEM, &length);
  size_t taken = counter->left < length ? counter->left : length;
  counter->left -= taken;
  if (taken == length)
    return MOVE_ITEM;
  stage_push(stage, L, SLOT_NODE);
  lua_pushlstring(L, bytes + taken, length - taken);
  lua_setfield(L, -2, "remainder");
  lua_pushlstring(L, bytes, taken);
  return stage_give_item(stage, L);
}

const StageClass take_bytes_stage = {.name = "take_bytes",
                                     .size = sizeof(Counter),
                                     .open = open_counter,
                                     .pull = pull_until_spent,
                                     .item = take_bytes_item};

static Move stop_taking(Stage *stage, lua_State *L) {
  stage_set_peeked(stage, L, true);
  return stage_end(stage, L);
}

static Move take_while_item(Stage *stage, lua_State *L) {
  if (!says_yes(L, stage_key(0)))
    return stop_taking(stage, L);
  lua_settop(L, STAGE_ITEM);
  return MOVE_ITEM;
}

static Move take_while_batch(Stage *stage, lua_State *L, const Batch *batch) {
  uint32_t count = key_count_leading_yes(batch->keys[0], batch->selection);
  Move move = give_front(stage, batch, count > 0 ? count : 1);
  return count > 0 ? move : stop_taking(stage, L);
}

const StageClass take_while_stage = {.name = "take_while",
                                     .size = sizeof(Stage),
                                     .item = take_while_item,
                                     .batch = take_while_batch};

static Move drop_item(Stage *stage, lua_State *L) {
  (void)L;
  Counter *counter = (Counter *)stage;
  if (counter->left == 0)
    return MOVE_ITEM;
  counter->left--;
  stage->counts.dropped++;
  return MOVE_PULL;
}

static Move drop_batch(Stage *stage, lua_State *L, const Batch *batch) {
  (void)L;
  Counter *counter = (Counter *)stage;
  Batch rest = *batch;
  uint32_t dropped = selection_take(&rest.selection, counter->left).count;
  counter->left -= dropped;
  stage->counts.dropped += dropped;
  return stage_give_batch(stage, &rest);
}

const StageClass drop_stage = {.name = "drop",
                               .size = sizeof(Counter),
                               .open = open_counter,
                               .item = drop_item,
                               .batch = drop_batch,
                               .save = save_nothing,
                               .restore = restore_counter};

enum { SLOT_PREDICATE = SLOT_OWN };

static void open_drop_while(Stage *stage, lua_State *L, int node) {
  lua_getfield(L, node, "call");
  stage_keep(stage, L, SLOT_PREDICATE);
}

static Move drop_if_told(Stage *stage, lua_State *L) {
  if (says_yes(L, -1)) {
    stage->counts.dropped++;
    return MOVE_PULL;
  }
  lua_settop(L, STAGE_ITEM);
  return MOVE_ITEM;
}

static Move drop_while_item(Stage *stage, lua_State *L) {
  if (stage->counts.output > 0)
    return MOVE_ITEM;
  return stage_call_on_item(stage, L, SLOT_PREDICATE, drop_if_told);
}

static Move drop_while_batch(Stage *stage, lua_State *L, const Batch *batch) {
  if (stage->counts.output > 0)
    return stage_give_batch(stage, batch);
  stage_unpack_first(stage, L, batch);
  return drop_while_item(stage, L);
}

const StageClass drop_while_stage = {.name = "drop_while",
                                     .size = sizeof(Stage),
                                     .open = open_drop_while,
                                     .item = drop_while_item,
                                     .batch = drop_while_batch};
