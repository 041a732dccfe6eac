/* For lua/weir/postgres. A *column* here is a weir.private.PostgresType, from its types.lua. */
#include <lauxlib.h>

#include "bind/bind.h"
#include "stream/files/postgres_stages.h"
#include "stream/files/typings.h"
#include "value/account.h"
#include "value/error.h"
#include "value/metatable.h"
#include "value/read.h"
#include "value/scratch.h"

#define ROW_TYPE "weir.PostgresRowType"
#define COPY "weir.PostgresCopy"

static ColumnKind read_kind(lua_State *L, int column) {
  static const char *const names[] = {"json", "boolean", "integer", "float",     "text",    "blob",
                                      "uuid", "date",    "time",    "timestamp", "decimal", NULL};
  static const ColumnKind kinds[] = {COLUMN_JSON, COLUMN_BOOLEAN,   COLUMN_INTEGER, COLUMN_FLOAT,
                                     COLUMN_TEXT, COLUMN_BINARY,    COLUMN_UUID,    COLUMN_DATE,
                                     COLUMN_TIME, COLUMN_TIMESTAMP, COLUMN_DECIMAL};
  lua_getfield(L, column, "kind");
  ColumnKind kind = kinds[luaL_checkoption(L, -1, NULL, names)];
  lua_pop(L, 1);
  return kind;
}

/* Reading */

typedef struct RowType {
  ColumnType type;
  Arena arena;
} RowType;

static int close_row_type(lua_State *L) {
  arena_free(&((RowType *)luaL_checkudata(L, 1, ROW_TYPE))->arena);
  return 0;
}

static void read_column_type(lua_State *L, int column, ColumnType *type, Arena *arena) {
  *type = (ColumnType){node_text(L, column, "name"), read_kind(L, column),
                       (int)node_integer(L, column, "size"), (int)node_integer(L, column, "scale"),
                       .is_local = node_flag(L, column, "is_local")};
  if (!node_flag(L, column, "is_array"))
    return;
  *type = (ColumnType){type->name, COLUMN_LIST, .children = arena_copy(arena, type, sizeof *type),
                       .count = 1};
  if (type->children == NULL)
    error_raise_no_memory(L);
}

/* Otherwise its values differ in their depth or their scale. */
static bool tells_of_values(const ColumnType *type) {
  return type->has_cell || (type->kind != COLUMN_LIST && type->kind != COLUMN_JSON &&
                            (type->kind != COLUMN_DECIMAL || type->size > 0));
}

static void push_names_and_types(lua_State *L, RowType *row) {
  lua_newtable(L);
  lua_newtable(L);
  for (uint32_t i = 0; i < row->type.count; i++) {
    const ColumnType *type = &row->type.children[i];
    Value carried = value_nil();
    if (tells_of_values(type) && !column_type_to_value(type, &carried, &row->arena))
      error_raise_no_memory(L);
    lua_pushlstring(L, type->name.bytes, type->name.length);
    lua_pushvalue(L, -1);
    lua_rawseti(L, -4, (lua_Integer)i + 1);
    value_push(L, carried, NO_ANCHORS);
    lua_rawset(L, -3);
  }
}

/*
 * core.postgres_row_type(columns), where the list also has `typed` and `zone`: the type, which
 * stands on that, and for a tally its `header` and `types`.
 */
static int new_row_type(lua_State *L) {
  Typings typings = node_typings(L, 1);
  Zone zone = node_zone(L, 1);
  Problem problem;
  uint32_t count = (uint32_t)lua_rawlen(L, 1);
  RowType *row = lua_newuserdatauv(L, sizeof *row, 1);
  *row = (RowType){.type = {.kind = COLUMN_STRUCT, .count = count}};
  luaL_setmetatable(L, ROW_TYPE);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  account_enter_state(L);
  row->type.children = ARENA_NEW(&row->arena, ColumnType, count);
  for (uint32_t i = 0; row->type.children != NULL && i < count; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    read_column_type(L, lua_gettop(L), &row->type.children[i], &row->arena);
  }
  if (row->type.children == NULL || !column_type_make_shape(&row->type, SHAPE_ROW, &row->arena))
    return error_raise_no_memory(L);
  if (!column_type_apply(&row->type, typings, zone, false, &row->arena, &problem))
    return error_raise(L, &problem);
  push_names_and_types(L, row);
  return 3;
}

/* Writing */

/* It stands on the column. */
static PostgresTarget read_target(lua_State *L, int column) {
  Text cell = node_text(L, column, "cell");
  Problem problem;
  PostgresTarget target = {read_kind(L, column),
                           node_flag(L, column, "is_array"),
                           node_flag(L, column, "keeps_empty"),
                           node_flag(L, column, "is_inferred"),
                           node_flag(L, column, "needs_text"),
                           .has_cell = cell.bytes != NULL};
  if (target.has_cell && !cell_type_parse(cell, node_zone(L, column), &target.cell, &problem))
    error_raise(L, &problem);
  return target;
}

/* (column, value, scratch) */
static int push_parameter(lua_State *L) {
  const PostgresTarget target = read_target(L, 1);
  Scratch *scratch = lua_touserdata(L, 3);
  Problem problem;
  Value value;
  bool is_null = false;
  if (!value_read(L, 2, &(Reading){.arena = &scratch->arena, .problem = &problem}, &value) ||
      !postgres_write(&target, value, &scratch->bytes, &is_null, &scratch->arena, &problem))
    return error_raise(L, &problem);
  if (scratch->bytes.failed)
    return error_raise_no_memory(L);
  value_push(L, is_null ? value_null() : value_text(buffer_text(&scratch->bytes)), NO_ANCHORS);
  return 1;
}

/* core.postgres_parameter(column, value): its text, or null. */
static int to_parameter(lua_State *L) {
  return scratch_call(L, push_parameter, 2);
}

/* core.postgres_copy(columns, is_staged): a Copy, which stands on the columns. */
static int new_copy(lua_State *L) {
  uint32_t width = (uint32_t)lua_rawlen(L, 1);
  Copy *copy = lua_newuserdatauv(L, sizeof *copy + width * (sizeof(CopyColumn) + sizeof(Value)), 1);
  CopyColumn *columns = (void *)(copy + 1);
  *copy = (Copy){columns, width, lua_toboolean(L, 2), .row = (void *)(columns + width)};
  luaL_setmetatable(L, COPY);
  lua_pushvalue(L, 1);
  lua_setiuservalue(L, -2, 1);
  for (uint32_t i = 0; i < width; i++, lua_pop(L, 1)) {
    lua_rawgeti(L, 1, (lua_Integer)i + 1);
    int column = lua_gettop(L);
    columns[i] = (CopyColumn){read_target(L, column), node_text(L, column, "name"),
                              node_flag(L, column, "is_key"), node_flag(L, column, "is_undecided"),
                              .has_default = node_flag(L, column, "default")};
  }
  return 1;
}

/* copy:take(): the lines that have yet to be sent, and the count of all so far. */
static int take_lines(lua_State *L) {
  Copy *copy = luaL_checkudata(L, 1, COPY);
  lua_pushlstring(L, copy->lines.bytes, copy->lines.length);
  lua_pushinteger(L, copy->count);
  buffer_clear(&copy->lines);
  return 2;
}

/* copy:was_absent(number) */
static int was_absent(lua_State *L) {
  const Copy *copy = luaL_checkudata(L, 1, COPY);
  lua_Integer number = luaL_checkinteger(L, 2);
  lua_pushboolean(L, number >= 1 && number <= copy->width && copy->columns[number - 1].was_absent);
  return 1;
}

static int close_copy(lua_State *L) {
  copy_free(luaL_checkudata(L, 1, COPY));
  return 0;
}

void bind_postgres(lua_State *L) {
  static const luaL_Reg functions[] = {{"postgres_row_type", new_row_type},
                                       {"postgres_parameter", to_parameter},
                                       {"postgres_copy", new_copy},
                                       {NULL, NULL}};
  static const luaL_Reg of_row_type[] = {{"__gc", close_row_type}, {NULL, NULL}};
  static const luaL_Reg of_copy[] = {{"take", take_lines},
                                     {"was_absent", was_absent},
                                     {"close", close_copy},
                                     {"__gc", close_copy},
                                     {NULL, NULL}};
  luaL_setfuncs(L, functions, 0);
  metatable_register(L, ROW_TYPE, of_row_type);
  metatable_register(L, COPY, of_copy);
  stage_register(L, &from_postgres_stage);
  stage_register(L, &to_postgres_stage);
}
