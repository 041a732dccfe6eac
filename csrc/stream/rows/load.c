/*
 * The sink that gathers items for a flow's inlet, and ends with their count. Its node has `inlet`
 * and `staging`.
 */
#include "flow/staging.h"
#include "stream/stages.h"

typedef struct Load {
  Stage stage;
  Staging *staging;
  Node *inlet;
  Arena arena;
} Load;

static void open_load(Stage *stage, lua_State *L, int node) {
  lua_getfield(L, node, "staging");
  lua_getfield(L, node, "inlet");
  ((Load *)stage)->staging = lua_touserdata(L, -2);
  ((Load *)stage)->inlet = lua_touserdata(L, -1);
}

static Move load_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Load *load = (Load *)stage;
  arena_reset(&load->arena);
  const Value *values = batch_items(batch, &load->arena);
  Item *items = ARENA_NEW(&load->arena, Item, batch->selection.count);
  if (values == NULL || items == NULL)
    return stage_fail_no_memory(stage, L);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    items[i] = (Item){.value = values[batch->selection.lanes[i]]};
    const Store *store = &load->staging->flow->store;
    index_prefetch(&store->index, store_probe(store, &items[i]));
  }
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    if (!staging_load(load->staging, load->inlet, &items[i]))
      return stage_fail_no_memory(stage, L);
  }
  return MOVE_PULL;
}

static Move finish_load(Stage *stage, lua_State *L) {
  lua_pushinteger(L, stage->counts.input);
  return stage->failed ? MOVE_PULL : MOVE_END;
}

static void release_load(Stage *stage) {
  arena_free(&((Load *)stage)->arena);
}

const StageClass load_stage = {.name = "load",
                               .size = sizeof(Load),
                               .open = open_load,
                               .form = stage_takes_data,
                               .batch = load_batch,
                               .may_defer = stage_defers_all,
                               .finish = finish_load,
                               .release = release_load};
