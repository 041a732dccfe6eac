/* The stage of describe. Past `memory`, it sheds the distinct values. */
#include "relation/summaries.h"
#include "stream/rows/holding.h"
#include "stream/rows/relations.h"

typedef struct Describe {
  Holding holding;
  Summaries summaries;
  bool is_shedding;
  uint32_t given;
} Describe;

static void open_describe(Stage *stage, lua_State *L, int node) {
  holding_open((Holding *)stage, L, node);
  ((Describe *)stage)->summaries.names = key_table_new(1);
  stage->journaling = JOURNAL_ALL;
}

static Move begin_shedding(Stage *stage, lua_State *L) {
  (void)L;
  ((Describe *)stage)->is_shedding = true;
  return MOVE_AGAIN;
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Holding *holding = (Holding *)stage;
  Summaries *summaries = &((Describe *)stage)->summaries;
  Problem problem;
  if (!summaries_add_batch(summaries, batch))
    return stage_fail_no_memory(stage, L);
  if (!holding_check_names(holding, summaries_size(summaries) - summaries->held, &problem))
    return stage_fail_with(stage, L, &problem);
  bool is_over = summaries_size(summaries) > holding->budget.memory;
  return is_over && (!holding->may_spill || summaries->held > holding->way.memory)
             ? holding_spill(holding, L, "the distinct values", begin_shedding)
             : MOVE_PULL;
}

static Move pull_describe(Stage *stage, lua_State *L) {
  Describe *describe = (Describe *)stage;
  Holding *holding = &describe->holding;
  Summaries *summaries = &describe->summaries;
  Problem problem;
  Batch row;
  if (stage->failed)
    return MOVE_PULL;
  describe->is_shedding = summaries->held > 0 &&
                          (describe->is_shedding || (stage->input == NULL && holding->may_spill));
  if (describe->is_shedding)
    return summaries_shed(summaries, &holding->way, &problem) ? MOVE_AGAIN
                                                              : stage_fail_with(stage, L, &problem);
  if (stage->input != NULL || describe->given == summaries->names.count)
    return MOVE_PULL;
  holding_reset_scratch(holding);
  if (!summaries_row(summaries, describe->given++, stage->counts.input, &holding->scratch, &row,
                     &problem))
    return stage_fail_with(stage, L, &problem);
  return stage_give_batch(stage, &row);
}

static void release_describe(Stage *stage) {
  holding_release((Holding *)stage);
  summaries_free(&((Describe *)stage)->summaries);
}

const StageClass describe_stage = {.name = "describe",
                                   .size = sizeof(Describe),
                                   .open = open_describe,
                                   .pull = pull_describe,
                                   .form = stage_takes_data,
                                   .batch = take_batch,
                                   .may_defer = stage_defers_all,
                                   .finish = stage_again,
                                   .report = holding_report,
                                   .release = release_describe};
