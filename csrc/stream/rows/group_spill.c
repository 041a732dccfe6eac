/*
 * A group_by past `memory`. If the values of its lists, quantiles and distinct counts take much of
 * it, they are shed. Otherwise it takes no more groups, and defers the lanes of new ones. At the
 * end all rows go to tapes (relation/group_results.h), and come back in order.
 */
#include "batch/kernel.h"
#include "stream/rows/group_state.h"

/* What groups that were there first may still come to keep in Lua. */
enum { OBJECTS_ALLOWED = 4 << 20 };

static bool may_list_objects(const GroupBy *group_by) {
  const Grouping *grouping = &group_by->grouping;
  for (uint32_t i = 0; group_by->holding.stage.holder.kept > 0 && i < grouping->measure_count;
       i++) {
    const Aggregate *aggregate = &grouping->measures[i].aggregate;
    if (aggregate->form.kind == AGGREGATE_LIST && aggregate_sheddable(aggregate) > 0)
      return true;
  }
  return false;
}

static Move make_room(Stage *stage, lua_State *L) {
  GroupBy *group_by = (GroupBy *)stage;
  Holding *holding = &group_by->holding;
  Problem problem;
  if (grouping_sheddable(&group_by->grouping) > holding->way.memory || may_list_objects(group_by)) {
    group_by->is_shedding = group_by->has_shed = true;
    return MOVE_AGAIN;
  }
  if (!group_by->defers) {
    group_by->defers = true;
    group_by->objects.memory = 2 * holding->budget.memory + OBJECTS_ALLOWED;
    holding->deferral.count = grouping_count(&group_by->grouping);
    return MOVE_PULL;
  }
  problem_set(
      &problem, PROBLEM_LIMIT,
      "the Lua tables that the groups keep outgrew the %zu bytes that a stage may hold, and "
      "cannot be put on disk while they may change; raise `memory` with weir.configure",
      holding->budget.memory);
  return stage_fail_with(stage, L, &problem);
}

Move group_by_check_size(GroupBy *group_by, lua_State *L) {
  Holding *holding = &group_by->holding;
  const Stage *stage = &holding->stage;
  bool is_over = group_by->defers ? grouping_sheddable(&group_by->grouping) > holding->way.memory ||
                                        holding_is_over(stage, L, &group_by->objects, 0)
                                  : holding_is_over(stage, L, &holding->budget,
                                                    grouping_size(&group_by->grouping));
  if (is_over)
    return holding_spill(holding, L, "the groups", make_room);
  return group_by->defers ? holding_spill_on(holding, L) : MOVE_PULL;
}

Move group_by_shed(GroupBy *group_by, lua_State *L) {
  Holding *holding = &group_by->holding;
  Problem problem;
  holding->lua = L;
  holding_reset_scratch(holding);
  if (!grouping_shed(&group_by->grouping, &holding->way, &problem))
    return stage_fail_with(&holding->stage, L, &problem);
  group_by->is_shedding = grouping_sheddable(&group_by->grouping) > 0;
  if (group_by->is_shedding || holding->stage.input == NULL)
    return MOVE_AGAIN;
  holding->budget = (Budget){.memory = holding->budget.memory};
  group_by->objects = (Budget){.memory = group_by->objects.memory};
  return group_by_check_size(group_by, L);
}

/* A deferred group's folds are run at the end, on these. An item is wrapped, as it may be null. */
static bool add_items_as_key(Holding *holding, lua_State *L, Batch *batch, Problem *problem) {
  Value *items = ARENA_NEW(&holding->scratch, Value, batch->size);
  Value *cells = ARENA_NEW(&holding->scratch, Value, batch->size);
  if (items == NULL || cells == NULL ||
      !batch_add_key(batch, (Key){.cells = cells}, &holding->scratch))
    return problem_no_memory(problem);
  for (uint32_t i = 0; i < batch->selection.count; i++) {
    Lane lane = batch->selection.lanes[i];
    if (!batch_item(batch, lane, &holding->scratch, &items[lane]))
      return problem_no_memory(problem);
    if (!holding_as_data(holding, L, &items[lane], problem))
      return false;
    cells[lane] = value_array(&items[lane], 1, false);
  }
  return true;
}

bool group_by_add_or_defer(GroupBy *group_by, lua_State *L, const KeyProbe *probes,
                           Problem *problem) {
  Holding *holding = &group_by->holding;
  Grouping *grouping = &group_by->grouping;
  Sifted sifted;
  holding_sift(&grouping->groups, &group_by->batch, probes, &sifted);
  Selection *known = &sifted.known.selection, unknown = sifted.unknown.selection;
  uint32_t screened = grouping_screen(grouping, &sifted.unknown, &group_by->problem);
  if (screened < unknown.count) {
    group_by->culprit = unknown.lanes[screened];
    known->count = selection_count_below(*known, group_by->culprit);
  }
  memcpy(grouping->ids, sifted.ids, known->count * sizeof *sifted.ids);
  group_by->batch.selection.lanes =
      memcpy(group_by->known, known->lanes, known->count * sizeof *known->lanes);
  group_by->batch.selection.count = known->count;
  group_by_note_added(group_by, grouping_add_known(grouping, &group_by->batch, &group_by->problem));
  if (group_by->culprit != NO_CULPRIT)
    return true;
  holding_reset_scratch(holding);
  if (group_by->fold_count > 0 && !add_items_as_key(holding, L, &sifted.unknown, problem))
    return false;
  holding->deferral.key_count = sifted.unknown.key_count;
  return holding_defer(holding, L, &(Deferring){.batch = &sifted.unknown, .probes = sifted.probes},
                       problem);
}

/* Output */

static bool unpack_rows(void *owner, Portion *portion, uint32_t done, Serving *serving) {
  const GroupBy *group_by = owner;
  return group_results_read(&group_by->grouping, &group_by->holding.packer, portion->records + done,
                            portion->count - done, &portion->arena, &serving->batch,
                            &portion->problem);
}

static Move write_own_rows(GroupBy *group_by, lua_State *L) {
  static const Outflow outflow = {holding_has_results, holding_fill_with_results, unpack_rows};
  Holding *holding = &group_by->holding;
  Grouping *grouping = &group_by->grouping;
  Problem problem;
  group_by->writing.packer = &holding->packer;
  holding_reset_scratch(holding);
  if (!group_results_write(grouping, &group_by->writing, &group_by->own_rows, &holding->scratch))
    return stage_fail_no_memory(&holding->stage, L);
  bool is_last = group_by->writing.done == grouping_count(grouping);
  if (!(is_last ? tape_shelve(&group_by->own_rows, &holding->file,
                              &holding->deferral.partitions.merge.tapes, &problem)
                : tape_write(&group_by->own_rows, &holding->file, 1, &problem)))
    return stage_fail_with(&holding->stage, L, &problem);
  if (is_last) {
    grouping_empty(grouping);
    group_by->deferred = (DeferredGroups){&holding->deferral, grouping, holding->way.longest_list};
    holding_begin_output(holding, &outflow,
                         holding->stage.holder.kept > 0 || group_by->fold_count > 0);
  }
  return MOVE_AGAIN;
}

Move group_by_give_spilled(GroupBy *group_by, lua_State *L) {
  Holding *holding = &group_by->holding;
  Stage *stage = &holding->stage;
  if (holding->outflow == NULL)
    return group_by->has_shed && grouping_sheddable(&group_by->grouping) > 0
               ? group_by_shed(group_by, L)
               : write_own_rows(group_by, L);
  if (!holding_is_solved(holding))
    return holding_solve(holding, L, &groups_solver, &group_by->deferred);
  Move move = holding_serve(holding, L);
  if (move != MOVE_ITEM || group_by->fold_count == 0 ||
      stage->counts.output < group_by->writing.done)
    return move;
  stage_push_field(stage, L, "fold_lists");
  stage_push(stage, L, SLOT_NODE);
  lua_pushvalue(L, STAGE_ITEM);
  return stage_call(stage, 2, 1, stage_give_combined, stage_fail);
}
