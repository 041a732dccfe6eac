#include <lauxlib.h>

#include "batch/field.h"
#include "bind/bind.h"
#include "stream/run/run_methods.h"
#include "stream/run/saving.h"
#include "stream/stages.h"
#include "value/builtin.h"
#include "value/kernel_box.h"
#include "value/read.h"

typedef struct FieldBox {
  KernelBox box;
  FieldKernel field;
} FieldBox;

/* core.field_kernel(key, required) */
static int new_field_kernel(lua_State *L) {
  FieldKernel field = field_kernel(value_read_scalar(L, 1), lua_toboolean(L, 2));
  FieldBox *box = lua_newuserdatauv(L, sizeof *box, 1);
  *box = (FieldBox){{.kernel = &box->field.kernel}, field};
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  return 1;
}

static int are_basic_types_plain(lua_State *L) {
  lua_pushboolean(L, basic_types_are_plain(L));
  return 1;
}

static void define_runs(lua_State *L) {
  static const luaL_Reg methods[] = {{"next", run_next},
                                     {"place", run_place},
                                     {"close", run_close},
                                     {"save_with", run_save_with},
                                     {NULL, NULL}};
  static const luaL_Reg metamethods[] = {
      {"__close", run_close}, {"__gc", run_collect}, {NULL, NULL}};
  luaL_newmetatable(L, RUN_METATABLE);
  luaL_setfuncs(L, metamethods, 0);
  luaL_newlib(L, methods);
  lua_setfield(L, -2, "__index");
  lua_pushliteral(L, RUN_METATABLE);
  lua_setfield(L, -2, "__metatable");
  lua_pop(L, 1);
}

void bind_streams(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"new_run", run_new},
      {"feed", run_feed},
      {"field_kernel", new_field_kernel},
      {"basic_types_are_plain", are_basic_types_plain},
      {NULL, NULL},
  };
  static const StageClass *const classes[] = {
      &chain_stage,         &array_stage,      &range_stage,      &generator_stage,
      &reducible_stage,     &relay_stage,      &flat_map_stage,   &zip_stage,
      &pass_stage,          &take_stage,       &take_while_stage, &drop_stage,
      &drop_while_stage,    &scan_stage,       &enumerate_stage,  &batch_stage,
      &sliding_stage,       &reduce_stage,     &collect_stage,    &to_map_stage,
      &drain_stage,         &first_stage,      &last_stage,       &all_stage,
      &lifted_reduce_stage, &take_bytes_stage, &quiet_stage,      NULL,
  };
  luaL_setfuncs(L, functions, 0);
  for (const StageClass *const *class = classes; *class != NULL; class ++)
    stage_register(L, *class);
  define_runs(L);
  luaL_newmetatable(L, REDUCED_METATABLE);
  lua_setfield(L, -2, "Reduced");
}
