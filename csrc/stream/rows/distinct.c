/* The stage of distinct. Once it spills, items with new keys wait until the input has ended. */
#include "stream/rows/holding.h"
#include "stream/rows/keyed.h"
#include "stream/rows/relations.h"

typedef struct Distinct {
  Holding holding;
  KeyTable seen;
  Lane kept[BATCH_LANES];
} Distinct;

static void open_distinct(Stage *stage, lua_State *L, int node) {
  Distinct *distinct = (Distinct *)stage;
  holding_open(&distinct->holding, L, node);
  distinct->seen = key_table_new(keyed_open(stage, L, node));
  distinct->seen.packs_rows = true;
  distinct->seen.holder = &stage->holder;
  stage->journaling = JOURNAL_CHOSEN;
  stage->reads_only_keys = true;
  distinct->holding.deferral.key_count = distinct->seen.width;
}

static Move defer_new_lanes(Distinct *distinct, lua_State *L, const Batch *batch,
                            const KeyProbe *probes) {
  Holding *holding = &distinct->holding;
  Problem problem;
  Sifted sifted;
  holding_sift(&distinct->seen, batch, probes, &sifted);
  holding_reset_scratch(holding);
  Deferring lanes = {.batch = &sifted.unknown, .probes = sifted.probes};
  return holding_pack_items(holding, L, &lanes, &problem) &&
                 holding_defer(holding, L, &lanes, &problem)
             ? holding_spill_on(holding, L)
             : stage_fail_with(&holding->stage, L, &problem);
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  Distinct *distinct = (Distinct *)stage;
  const KeyProbe *probes = holding_probes(stage, &distinct->seen);
  uint32_t ids[BATCH_LANES], known = distinct->seen.count, count = 0;
  if (distinct->holding.may_spill)
    return defer_new_lanes(distinct, L, batch, probes);
  if (!key_table_add(&distinct->seen, batch->keys, batch->selection, probes, ids))
    return stage_fail_no_memory(stage, L);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    distinct->kept[count] = batch->selection.lanes[i];
    count += ids[i] == known + count;
  }
  Batch fresh = *batch;
  Problem problem;
  fresh.selection = (Selection){distinct->kept, count};
  return stage_journal(stage, L, &fresh, &problem) ? keyed_give(stage, L, batch, fresh.selection)
                                                   : stage_fail_with(stage, L, &problem);
}

/* The lanes that it defers are given later, so a journal then needs their items. */
static Move begin_deferring(Stage *stage, lua_State *L) {
  (void)L;
  stage->reads_only_keys = false;
  return MOVE_PULL;
}

static Move pull_distinct(Stage *stage, lua_State *L) {
  Holding *holding = (Holding *)stage;
  if (!holding->may_spill)
    return stage->input != NULL &&
                   key_table_size(&((Distinct *)stage)->seen) > holding->budget.memory
               ? holding_spill(holding, L, "the keys", begin_deferring)
               : MOVE_PULL;
  if (stage->input != NULL)
    return MOVE_PULL;
  if (!holding_is_solved(holding))
    return holding_solve(holding, L, &first_entries_solver, &holding->deferral);
  Move move = holding_serve(holding, L);
  if (move == MOVE_PULL)
    stage->counts.dropped = stage->counts.input - stage->counts.output;
  return move;
}

/* What came before a failure is given before it, as it would have been without spilling. */
static Move finish_distinct(Stage *stage, lua_State *L) {
  (void)L;
  key_table_free(&((Distinct *)stage)->seen);
  holding_begin_output((Holding *)stage, &entries_outflow, false);
  return MOVE_AGAIN;
}

static void name_errands(const Stage *stage, Errands *errands) {
  holding_ask_probes(&((const Distinct *)stage)->seen, errands);
}

static void release_distinct(Stage *stage) {
  holding_release((Holding *)stage);
  key_table_free(&((Distinct *)stage)->seen);
}

const StageClass distinct_stage = {.name = "distinct",
                                   .size = sizeof(Distinct),
                                   .open = open_distinct,
                                   .pull = pull_distinct,
                                   .form = keyed_form,
                                   .batch = take_batch,
                                   .finish = finish_distinct,
                                   .name_errands = name_errands,
                                   .report = holding_report,
                                   .release = release_distinct};
