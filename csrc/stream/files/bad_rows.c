#include "stream/files/bad_rows.h"

#include <uv.h>

static uint32_t offsets[BATCH_LANES];

static void count_offsets(void) {
  for (uint32_t i = 0; i < BATCH_LANES; i++)
    offsets[i] = i;
}

Origin origin_of_rows(const char *file, int64_t first_row) {
  static uv_once_t once = UV_ONCE_INIT;
  uv_once(&once, count_offsets);
  return (Origin){file, first_row, offsets};
}

Move sifting_give(Sifting *sifting, Stage *stage, lua_State *L) {
  Selection *rest = &sifting->rest.selection;
  Batch good = sifting->rest;
  uint32_t count = 0;
  while (count < rest->count && sifting->problems[rest->lanes[count]] == NULL)
    count++;
  good.selection = selection_take(rest, count > 0 ? count : 1);
  if (count > 0)
    return stage_give_batch(stage, &good);
  stage_unpack_item(stage, L, &good, *good.selection.lanes);
  return stage_reject_with(stage, L, sifting->problems[*good.selection.lanes]);
}
