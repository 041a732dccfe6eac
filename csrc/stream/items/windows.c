/*
 * Stages that put items into arrays.
 *   enumerate: each with its index
 *   batch: `count` at a time; a short last one comes before the end, or before a failure
 *   sliding: each run of `count` neighbours
 */
#include "stream/stages.h"

enum { SLOT_HELD = SLOT_OWN };

static Move enumerate_item(Stage *stage, lua_State *L) {
  lua_createtable(L, 2, 0);
  lua_pushinteger(L, stage->counts.input);
  lua_rawseti(L, -2, 1);
  lua_pushvalue(L, STAGE_ITEM);
  lua_rawseti(L, -2, 2);
  return stage_give_item(stage, L);
}

const StageClass enumerate_stage = {
    .name = "enumerate", .size = sizeof(Stage), .item = enumerate_item};

typedef struct Window {
  Stage stage;
  lua_Integer size;
  lua_Integer seen;
} Window;

static void start_window(Stage *stage, lua_State *L) {
  ((Window *)stage)->seen = 0;
  lua_newtable(L);
  stage_keep(stage, L, SLOT_HELD);
}

static void open_window(Stage *stage, lua_State *L, int node) {
  ((Window *)stage)->size = node_integer(L, node, "count");
  start_window(stage, L);
}

/* Stores the item in a ring of `size`, leaves the ring at the top, and says whether it is full. */
static bool hold_item(Window *window, lua_State *L) {
  stage_push(&window->stage, L, SLOT_HELD);
  lua_pushvalue(L, STAGE_ITEM);
  lua_rawseti(L, -2, window->seen++ % window->size + 1);
  return window->seen >= window->size;
}

static Move give_held(Stage *stage, lua_State *L) {
  if (((Window *)stage)->seen == 0)
    return MOVE_PULL;
  stage_push(stage, L, SLOT_HELD);
  start_window(stage, L);
  return stage_give_combined(stage, L);
}

static Move fill_batch(Stage *stage, lua_State *L) {
  return hold_item((Window *)stage, L) ? give_held(stage, L) : MOVE_PULL;
}

static void save_window(Stage *stage, lua_State *L, Saver *saver) {
  save_integer(saver, ((Window *)stage)->seen);
  stage_push(stage, L, SLOT_HELD);
  save_lua(saver, -1);
}

static void restore_window(Stage *stage, lua_State *L, Loader *loader) {
  ((Window *)stage)->seen = load_integer(loader);
  load_lua(loader);
  load_expect(loader, lua_istable(L, -1));
  stage_keep(stage, L, SLOT_HELD);
}

#define SAVES_WINDOW .save = save_window, .restore = restore_window, .can_save = stage_is_at_mark

const StageClass batch_stage = {.name = "batch",
                                .size = sizeof(Window),
                                .open = open_window,
                                .item = fill_batch,
                                .finish = give_held,
                                SAVES_WINDOW};

static Move slide(Stage *stage, lua_State *L) {
  Window *window = (Window *)stage;
  if (!hold_item(window, L))
    return MOVE_PULL;
  lua_createtable(L, (int)window->size, 0);
  for (lua_Integer i = 0; i < window->size; i++) {
    lua_rawgeti(L, -2, (window->seen + i) % window->size + 1);
    lua_rawseti(L, -2, i + 1);
  }
  return stage_give_combined(stage, L);
}

const StageClass sliding_stage = {
    .name = "sliding", .size = sizeof(Window), .open = open_window, .item = slide, SAVES_WINDOW};
