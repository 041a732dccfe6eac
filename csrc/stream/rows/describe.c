/* The stage of describe, whose node has `memory`. */
#include "relation/summaries.h"
#include "stream/rows/holding.h"
#include "stream/rows/relations.h"

typedef struct Describe {
  Stage stage;
  size_t memory;
  Summaries summaries;
  uint32_t given;
  Arena scratch;
} Describe;

static void open_describe(Stage *stage, lua_State *L, int node) {
  ((Describe *)stage)->memory = (size_t)node_integer(L, node, "memory");
  ((Describe *)stage)->summaries.names = key_table_new(1);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Describe *describe = (Describe *)stage;
  if (!summaries_add_batch(&describe->summaries, batch))
    return stage_fail_no_memory(stage, L);
  return summaries_size(&describe->summaries) > describe->memory
             ? holding_fail(stage, L, "the distinct values")
             : MOVE_PULL;
}

static Move pull_describe(Stage *stage, lua_State *L) {
  Describe *describe = (Describe *)stage;
  if (stage->input != NULL || stage->failed || describe->given == describe->summaries.names.count)
    return MOVE_PULL;
  Batch row;
  arena_reset(&describe->scratch);
  if (!summaries_row(&describe->summaries, describe->given++, stage->counts.input,
                     &describe->scratch, &row))
    return stage_fail_no_memory(stage, L);
  return stage_give_batch(stage, &row);
}

static void release_describe(Stage *stage) {
  summaries_free(&((Describe *)stage)->summaries);
  arena_free(&((Describe *)stage)->scratch);
}

const StageClass describe_stage = {.name = "describe",
                                   .size = sizeof(Describe),
                                   .open = open_describe,
                                   .pull = pull_describe,
                                   .form = stage_takes_data,
                                   .batch = take_batch,
                                   .may_defer = stage_defers_all,
                                   .finish = stage_again,
                                   .release = release_describe};
