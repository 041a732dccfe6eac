/* The tree of stages: making them from nodes, and taking them down. */
#include "stream/run/run.h"

#include "base/memory.h"
#include "stream/run/gather.h"
#include "stream/run/resumption.h"
#include "value/anchors.h"
#include "value/error.h"

static int take_slots(Run *run, lua_State *L) {
  int first = run->free_slots;
  if (first != 0) {
    lua_rawgeti(L, STAGE_SLOTS, first);
    run->free_slots = (int)lua_tointeger(L, -1);
    lua_pop(L, 1);
    return first;
  }
  first = (int)run->references.used + 1;
  for (int i = 0; i < SLOTS_PER_STAGE; i++) { /* keeps them in the table's array part */
    lua_pushboolean(L, false);
    lua_rawseti(L, STAGE_SLOTS, first + i);
  }
  run->references.used += SLOTS_PER_STAGE;
  return first;
}

static void clear_slots(const Stage *stage, lua_State *L) {
  for (int slot = 0; slot < SLOTS_PER_STAGE; slot++) {
    lua_pushnil(L);
    stage_keep(stage, L, slot);
  }
}

/* The stage is in the tree before anything can raise, so the run's end frees it. */
static Stage *add_stage(Stage *consumer, lua_State *L, const StageClass *class, int node) {
  int first_slot = take_slots(consumer->run, L);
  Stage *stage = memory_zeroed(1, class->size);
  if (stage == NULL) {
    error_raise_no_memory(L);
    return NULL;
  }
  *stage = (Stage){.class = class,
                   .run = consumer->run,
                   .holder = {.references = &consumer->run->references},
                   .consumer = consumer,
                   .next_input = consumer->first_input,
                   .first_slot = first_slot};
  consumer->first_input = consumer->input = stage;
  clear_slots(stage, L);
  lua_pushvalue(L, node);
  stage_keep(stage, L, SLOT_NODE);
  return stage;
}

/* The node is at the top. */
static Stage *add_node(Stage *consumer, lua_State *L) {
  int node = lua_gettop(L);
  if (consumer->class->form != NULL) {
    stage_push(consumer, L, SLOT_NODE);
    consumer = add_stage(consumer, L, &gather_stage, node + 1);
  }
  lua_getfield(L, node, "class");
  Stage *stage = add_stage(consumer, L, lua_touserdata(L, -1), node);
  stage->must_close = node_flag(L, node, "close");
  if (stage->class->open != NULL)
    stage->class->open(stage, L, node);
  resumption_open(stage, L, node);
  return stage;
}

void run_add_input(Stage *consumer, lua_State *L) {
  int nodes = lua_gettop(L), nesting = consumer->nesting + 1;
  for (lua_Integer i = (lua_Integer)lua_rawlen(L, nodes); i > 0; i--) {
    lua_rawgeti(L, nodes, i);
    consumer = add_node(consumer, L);
    consumer->nesting = nesting;
    lua_settop(L, nodes);
  }
  lua_pop(L, 1);
}

static void add_count(lua_State *L, int tally, const char *name, int64_t count) {
  node_set_integer(L, tally, name, node_integer(L, tally, name) + count);
}

void run_report(lua_State *L, Counts counts) {
  int node = lua_gettop(L), tally = node + 1;
  lua_getfield(L, node, "tally");
  add_count(L, tally, "input", node_flag(L, node, "counts_input") ? counts.input : 0);
  add_count(L, tally, "output", node_flag(L, node, "counts_output") ? counts.output : 0);
  add_count(L, tally, "dropped", counts.dropped);
  if (counts.spilled > 0)
    add_count(L, tally, "spilled", counts.spilled);
  lua_pop(L, 2);
}

static void report_and_free_slots(Stage *stage, lua_State *L) {
  if (stage->class->report != NULL) {
    stage->class->report(stage, L);
  } else {
    stage_push(stage, L, SLOT_NODE);
    run_report(L, stage->counts);
  }
  stage->holder.kept = 0;
  anchors_sweep(L, &stage->holder);
  clear_slots(stage, L);
  lua_pushinteger(L, stage->run->free_slots);
  stage_keep(stage, L, 0);
  stage->run->free_slots = stage->first_slot;
}

void run_remove_stage(Stage *stage, lua_State *L) {
  if (L != NULL)
    report_and_free_slots(stage, L);
  Stage **link = &stage->consumer->first_input;
  while (*link != stage)
    link = &(*link)->next_input;
  *link = stage->next_input;
  if (stage->consumer->input == stage)
    stage->consumer->input = NULL;
  stage->run->file = NULL; /* the name may have been this stage's */
  if (stage->class->release != NULL)
    stage->class->release(stage);
  buffer_free(&stage->holder.places);
  memory_free(stage->resumption);
  memory_free(stage);
}

void run_abandon(Run *run) {
  for (Stage *stage = &run->root; run->root.first_input != NULL;) {
    while (stage->first_input != NULL)
      stage = stage->first_input;
    Stage *consumer = stage->consumer;
    run_remove_stage(stage, NULL);
    stage = consumer;
  }
  buffer_free(&run->references.links);
  run->finished = true;
  run->turn++;
}

void run_note_lifted(lua_State *L) {
  lua_getfield(L, -1, "tally");
  lua_pushboolean(L, true);
  lua_setfield(L, -2, "lifted");
  lua_pop(L, 1);
}
