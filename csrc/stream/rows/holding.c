#include "stream/rows/holding.h"

#include <lauxlib.h>

#include "stream/run/run.h"
#include "value/anchors.h"

enum { PORTION_SIZE = 1 << 18 };

static int end_threads(lua_State *L) {
  Portions *portions = *(Portions **)lua_touserdata(L, 1);
  if (portions != NULL)
    portions_free(portions);
  return 0;
}

/* Finalizers run newest first, so this one ends the threads before their kernels are freed. */
static void watch_portions(Holding *holding, lua_State *L, int node) {
  Portions **watcher = lua_newuserdatauv(L, sizeof(Portions *), 0);
  *watcher = NULL;
  if (luaL_newmetatable(L, "weir.portions")) {
    lua_pushcfunction(L, end_threads);
    lua_setfield(L, -2, "__gc");
  }
  lua_setmetatable(L, -2);
  lua_setfield(L, node, "watcher");
  holding->watcher = watcher;
  *watcher = &holding->portions;
}

/* Under a checkpoint every column is held, as journals downstream are stored. */
static void read_projection(Projection *projection, lua_State *L, int node) {
  int table = lua_gettop(L) + 1;
  if (lua_getfield(L, node, "projection") == LUA_TTABLE && !node_flag(L, node, "session"))
    *projection = (Projection){node_kept_list(L, table, "dropped", "kept_dropped"),
                               node_kept_list(L, table, "seen", "kept_seen"),
                               node_kept_list(L, table, "needed", "kept_needed"),
                               node_kept_list(L, table, "foreign", "kept_foreign")};
  lua_pop(L, 1);
}

void holding_open(Holding *holding, lua_State *L, int node) {
  size_t block_size = (size_t)node_integer(L, node, "block_size");
  holding->budget.memory = (size_t)node_integer(L, node, "memory");
  holding->threads = (size_t)node_integer(L, node, "threads");
  holding->portion_size = block_size > 0 ? block_size : PORTION_SIZE;
  holding->disk = node_integer(L, node, "disk");
  read_projection(&holding->projection, L, node);
  watch_portions(holding, L, node);
  holding->deferral.packer = &holding->packer;
}

void holding_report(Stage *stage, lua_State *L) {
  stage->counts.spilled = ((Holding *)stage)->file.written;
  stage_push(stage, L, SLOT_NODE);
  run_report(L, stage->counts);
}

void holding_release(Holding *holding) {
  if (holding->watcher != NULL)
    *holding->watcher = NULL;
  portions_free(&holding->portions);
  deferral_free(&holding->deferral);
  spill_file_close(&holding->file);
  packer_free(&holding->packer);
  shape_memo_free(&holding->memo);
  arena_free(&holding->scratch);
  buffer_free(&holding->prefix);
  buffer_free(&holding->item);
}

static bool make_probes(const Errand *errand, const Batch *batch, Prepared *prepared,
                        Arena *arena) {
  KeyProbe *probes = ARENA_NEW(arena, KeyProbe, batch->selection.count);
  if (probes != NULL)
    key_table_hash(errand->subject, batch->keys, batch->selection, probes);
  prepared->findings = probes;
  return probes != NULL;
}

void holding_ask_probes(const KeyTable *table, Errands *errands) {
  if (table->width > 0)
    errands_add(errands, (Errand){.run = make_probes, .subject = table});
}

const KeyProbe *holding_probes(const Stage *stage, const KeyTable *table) {
  const Prepared *prepared = stage_prepared(stage, table);
  return prepared != NULL ? prepared->findings : NULL;
}

/* Weighing takes long, so it waits until the whole heap would be too much, and then grows rarer. */
bool holding_is_over(const Stage *stage, lua_State *L, Budget *budget, size_t bytes) {
  const Holder *holder = &stage->holder;
  if (bytes > budget->memory || holder->kept == 0)
    return bytes > budget->memory;
  size_t heap = heap_size(L), room = budget->memory - bytes;
  if (heap <= room)
    return false;
  if (heap > budget->next_heap || holder->kept > budget->next_count || budget->weight > room) {
    budget->weight = anchors_weigh(L, holder, room);
    heap = heap_size(L);
    size_t spare = budget->weight < room ? room - budget->weight : 0;
    budget->next_heap = heap + (spare > budget->weight / 4 ? spare : budget->weight / 4);
    budget->next_count = 2 * (size_t)holder->kept;
  }
  return budget->weight > room;
}

static size_t estimate(lua_State *L, int index, int depth) {
  enum { OBJECT = 56, ENTRY = 48, DEEPEST = 3 };
  enum { MOST_NESTED_ENTRIES = 48 }; /* a larger table is more likely shared than the item's own */
  if (lua_type(L, index) == LUA_TSTRING)
    return OBJECT / 2 + lua_rawlen(L, index);
  if (!lua_istable(L, index) || depth == DEEPEST)
    return 0;
  size_t size = OBJECT;
  int entries = 0;
  for (lua_pushnil(L); lua_next(L, index); lua_pop(L, 1)) {
    size += ENTRY + estimate(L, lua_gettop(L), depth + 1);
    if (depth > 0 && ++entries == MOST_NESTED_ENTRIES) {
      lua_pop(L, 2);
      break;
    }
  }
  return size;
}

size_t holding_estimate(lua_State *L, int index) {
  return estimate(L, index, 0);
}
