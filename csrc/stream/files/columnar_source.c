#include "stream/files/columnar_source.h"

#include <uv.h>

bool read_chosen_columns(lua_State *L, Arena *arena, const uint32_t **numbers,
                         const Shape **shape) {
  uint32_t count = (uint32_t)lua_rawlen(L, -1), *chosen = ARENA_NEW(arena, uint32_t, count);
  Field *fields = ARENA_NEW(arena, Field, count);
  if (chosen == NULL || fields == NULL)
    return false;
  for (uint32_t i = 0; i < count; i++, lua_pop(L, 2)) {
    Text name;
    lua_rawgeti(L, -2, (lua_Integer)i + 1);
    lua_rawgeti(L, -2, (lua_Integer)i + 1);
    chosen[i] = lua_tointeger(L, -2) > 0 ? (uint32_t)lua_tointeger(L, -2) - 1 : COLUMN_ABSENT;
    name.bytes = lua_tolstring(L, -1, &name.length);
    fields[i] = (Field){.key = value_text(name)};
  }
  *numbers = chosen;
  *shape = shape_new(arena, &(Shape){SHAPE_ROW, true, count, count, .fields = fields});
  return *shape != NULL;
}

static uint32_t offsets[BATCH_LANES];

static void count_offsets(void) {
  for (uint32_t i = 0; i < BATCH_LANES; i++)
    offsets[i] = i;
}

void serving_number_rows(Serving *serving, const char *file, int64_t first_row,
                         const BadRows *bad) {
  static uv_once_t once = UV_ONCE_INIT;
  uv_once(&once, count_offsets);
  serving->batch.origin = (Origin){file, first_row, offsets};
  serving->findings = (const void *)bad->problems;
  serving->takes_no_errands = bad->problems != NULL;
}

Move sifting_give_front(Sifting *sifting, Stage *stage, lua_State *L) {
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

Move sifting_serve(Sifting *sifting, Holding *holding, lua_State *L) {
  Move move = MOVE_AGAIN;
  if (sifting->rest.selection.count > 0)
    return sifting_give_front(sifting, &holding->stage, L);
  const Serving *serving = holding_next_serving(holding, L, &move);
  if (serving == NULL || serving->findings == NULL)
    return serving == NULL ? move : holding_give_serving(holding, serving);
  *sifting = (Sifting){serving->batch, (const Problem *const *)serving->findings};
  return MOVE_AGAIN;
}
