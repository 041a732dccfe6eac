#include "stream/run/resumption.h"

#include "base/memory.h"
#include "stream/run/run.h"
#include "value/error.h"

int resumption_push_record(const Stage *stage, lua_State *L) {
  stage_push_field(stage, L, "record");
  return lua_gettop(L);
}

Stowage *run_stowage(Run *run, lua_State *L) {
  if (run->saving.stowage == NULL) {
    Stowage *stowage = stowage_push_new(L);
    stage_keep(&run->root, L, SLOT_STOWAGE);
    run->saving.stowage = stowage;
  }
  return run->saving.stowage;
}

/* Marks */

void resumption_note_taken(const Stage *input, uint32_t untaken) {
  if (input != NULL && input->resumption != NULL)
    input->resumption->taken = input->counts.output + input->resumption->to_drop - untaken;
}

void stage_mark_within(Stage *stage, uint32_t untaken, uint32_t held) {
  Resumption *resumption = stage->resumption;
  resumption_note_taken(stage->input, untaken);
  resumption->mark = stage->counts;
  resumption->mark.input -= untaken;
  resumption->mark.output += held;
  resumption->rejected_at_mark = resumption->rejected;
}

void stage_mark(Stage *stage) {
  if (stage->resumption != NULL) {
    stage_mark_within(stage, 0, 0);
    stage->has_taken = false;
  }
}

bool stage_is_at_mark(const Stage *stage) {
  return !stage->has_taken && stage->input != NULL;
}

int64_t stage_taken_since_mark(const Stage *stage) {
  return stage->resumption->taken - stage->resumption->mark.output;
}

/* Restoring */

bool resumption_restore(Stage *stage, lua_State *L, Loader *loader, Problem *problem) {
  if (stage->class->restore != NULL)
    stage->class->restore(stage, L, loader);
  return loader_succeeded(loader, CHECKPOINT_DAMAGE, problem);
}

static void read_counts(Stage *stage, lua_State *L, int record) {
  Resumption *resumption = stage->resumption;
  stage->counts = resumption->mark = (Counts){.input = node_integer(L, record, "input"),
                                              .output = node_integer(L, record, "output"),
                                              .dropped = node_integer(L, record, "dropped")};
  resumption->taken = node_integer(L, record, "taken");
  resumption->to_drop = resumption->taken - resumption->mark.output;
  resumption->rejected = resumption->rejected_at_mark = node_integer(L, record, "rejected");
  resumption->to_pass_over = node_integer(L, record, "reported") - resumption->rejected;
  resumption->is_journaled = node_flag(L, record, "is_journaled");
  resumption->has_ended = node_flag(L, record, "has_ended");
}

void resumption_open(Stage *stage, lua_State *L, int node) {
  if (lua_getfield(L, node, "record") != LUA_TTABLE)
    return;
  int record = lua_gettop(L);
  stage->resumption = memory_zeroed(1, sizeof *stage->resumption);
  if (stage->resumption == NULL)
    error_raise_no_memory(L);
  read_counts(stage, L, record);
  Text state = node_text(L, record, "state");
  if (state.bytes == NULL)
    return;
  Stowage *stowage = run_stowage(stage->run, L);
  resumption_restore(stage, L, stowage_begin_loading(stowage, L, state, &stage->holder),
                     &stage->resumption->damage);
  stowage_trim(stowage);
}

/* Saving */

bool resumption_can_save(const Stage *stage) {
  return stage->resumption->is_journaled || stage->class->can_save == NULL ||
         stage->class->can_save(stage);
}

bool resumption_refuse(const Saver *saver, Problem *problem) {
  *problem = saver->problem;
  if (problem->code != PROBLEM_MEMORY && problem->code != PROBLEM_IO)
    problem_set(problem, PROBLEM_USAGE, "a checkpoint cannot save what it holds: %s",
                saver->problem.message);
  return false;
}

static void write_counts(const Resumption *resumption, lua_State *L, int record) {
  node_set_integer(L, record, "input", resumption->mark.input);
  node_set_integer(L, record, "output", resumption->mark.output);
  node_set_integer(L, record, "dropped", resumption->mark.dropped);
  node_set_integer(L, record, "taken", resumption->taken);
  node_set_integer(L, record, "rejected", resumption->rejected_at_mark);
  node_set_integer(L, record, "reported", resumption->rejected + resumption->to_pass_over);
  node_set_flag(L, record, "is_journaled", resumption->is_journaled);
  node_set_flag(L, record, "has_ended", resumption->has_ended);
}

bool resumption_save(Stage *stage, lua_State *L, bool with_state, Problem *problem) {
  int record = resumption_push_record(stage, L);
  write_counts(stage->resumption, L, record);
  if (with_state && stage->class->save != NULL && !stage->resumption->is_journaled) {
    Saver *saver = stowage_begin_saving(run_stowage(stage->run, L), L, STAGE_SLOTS);
    stage->class->save(stage, L, saver);
    if (!saver_succeeded(saver))
      return resumption_refuse(saver, problem);
    lua_pushlstring(L, saver->bytes->bytes, saver->bytes->length);
  } else {
    lua_pushnil(L);
  }
  lua_setfield(L, record, "state");
  lua_settop(L, record - 1);
  return true;
}
