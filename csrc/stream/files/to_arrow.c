#include "stream/files/arrow_stages.h"
#include "stream/files/typings.h"

typedef struct ToArrow {
  Stage stage;
  ArrowExport *export; /* once it has been described */
  Arena arena;
} ToArrow;

static Move open_layout(Stage *stage, lua_State *L) {
  ToArrow *to = (ToArrow *)stage;
  LayoutOptions options = node_layout(L, lua_gettop(L), &to->arena);
  stage_push_field(stage, L, "export");
  to->export = lua_touserdata(L, -1);
  return layout_open(&to->export->layout, options) ? MOVE_AGAIN : stage_fail_no_memory(stage, L);
}

static Move describe(Stage *stage, lua_State *L) {
  stage_push_field(stage, L, "describe");
  stage_push(stage, L, SLOT_NODE);
  return stage_call(stage, 1, 1, open_layout, stage_fail);
}

static Move give_array(Stage *stage, lua_State *L) {
  ArrowExport *export = ((ToArrow *)stage)->export;
  if (!arrow_export_settle(export))
    return stage_fail_no_memory(stage, L);
  lua_pushboolean(L, true);
  return export->rows.length > 0 ? stage_give_combined(stage, L) : MOVE_PULL;
}

static Move take_batch(Stage *stage, lua_State *L, const Batch *batch) {
  ArrowExport *export = ((ToArrow *)stage)->export;
  Selection rest = batch->selection;
  Problem problem;
  uint32_t count = export != NULL ? arrow_export_add(export, batch, &problem) : 0;
  selection_take(&rest, count);
  if (export != NULL && (count == 0 || export->has_failed)) {
    stage_unpack_item(stage, L, batch, *rest.lanes);
    return stage_fail_with(stage, L, &problem);
  }
  stage_put_back(stage, rest);
  if (export == NULL)
    return describe(stage, L);
  return arrow_export_is_full(export) ? give_array(stage, L) : MOVE_PULL;
}

static Move pull_to_arrow(Stage *stage, lua_State *L) {
  if (stage->input != NULL || stage->failed)
    return MOVE_PULL;
  return ((ToArrow *)stage)->export == NULL ? describe(stage, L) : give_array(stage, L);
}

static void release_to_arrow(Stage *stage) {
  arena_free(&((ToArrow *)stage)->arena);
}

const StageClass to_arrow_stage = {.name = "to_arrow",
                                   .size = sizeof(ToArrow),
                                   .pull = pull_to_arrow,
                                   .form = stage_takes_data,
                                   .batch = take_batch,
                                   .finish = stage_again,
                                   .release = release_to_arrow};
