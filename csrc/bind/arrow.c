/* For lua/weir/files/arrow.lua, which gets pointers to Arrow's structs as light userdata. */
#include <lauxlib.h>

#include "bind/bind.h"
#include "stream/files/arrow_stages.h"
#include "value/account.h"
#include "value/error.h"
#include "value/metatable.h"
#include "value/push.h"

#define IMPORT "weir.ArrowImport"
#define EXPORT "weir.ArrowExport"

static int collect_import(lua_State *L) {
  ArrowImport *import = luaL_checkudata(L, 1, IMPORT);
  if (import->stream.release != NULL)
    import->stream.release(&import->stream);
  if (import->schema.release != NULL)
    import->schema.release(&import->schema);
  arena_free(&import->arena);
  return 0;
}

/* core.import_arrow(stream): an ArrowImport, and the type of its rows. */
static int import_arrow(lua_State *L) {
  struct ArrowArrayStream *stream = lua_touserdata(L, 1);
  ArrowImport *import = lua_newuserdatauv(L, sizeof *import, 0);
  Problem problem;
  Value type;
  account_enter_state(L);
  *import = (ArrowImport){.stream = *stream};
  stream->release = NULL;
  luaL_setmetatable(L, IMPORT);
  int code = import->stream.get_schema(&import->stream, &import->schema);
  import->schema.release = code == 0 ? import->schema.release : NULL;
  bool is_read = (code == 0 || arrow_import_fail(import, code, &problem)) &&
                 arrow_read_schema(&import->row, &import->schema, &import->arena, &problem) &&
                 (column_type_to_value(import->row.type, &type, &import->arena) ||
                  problem_no_memory(&problem));
  if (!is_read) {
    import->stream.release(&import->stream);
    return error_raise(L, &problem);
  }
  value_push(L, type, NO_ANCHORS);
  return 2;
}

static int collect_export(lua_State *L) {
  arrow_export_free(luaL_checkudata(L, 1, EXPORT));
  return 0;
}

/* core.export_arrow(): an ArrowExport. */
static int export_arrow(lua_State *L) {
  *(ArrowExport *)lua_newuserdatauv(L, sizeof(ArrowExport), 0) = (ArrowExport){0};
  luaL_setmetatable(L, EXPORT);
  return 1;
}

/* export:write_schema(schema) */
static int write_schema(lua_State *L) {
  const ArrowExport *export = luaL_checkudata(L, 1, EXPORT);
  account_enter_state(L);
  return arrow_write_schema(&export->layout.row, lua_touserdata(L, 2)) ? 0
                                                                       : error_raise_no_memory(L);
}

/* export:take_array(array) */
static int take_array(lua_State *L) {
  account_enter_state(L);
  return arrow_export_take(luaL_checkudata(L, 1, EXPORT), lua_touserdata(L, 2))
             ? 0
             : error_raise_no_memory(L);
}

void bind_arrow(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"import_arrow", import_arrow}, {"export_arrow", export_arrow}, {NULL, NULL}};
  static const luaL_Reg of_import[] = {{"__gc", collect_import}, {NULL, NULL}};
  static const luaL_Reg of_export[] = {{"write_schema", write_schema},
                                       {"take_array", take_array},
                                       {"close", collect_export},
                                       {"__gc", collect_export},
                                       {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  metatable_register(L, IMPORT, of_import);
  metatable_register(L, EXPORT, of_export);
  stage_register(L, &from_arrow_stage);
  stage_register(L, &to_arrow_stage);
}
