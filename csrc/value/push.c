#include "value/push.h"

#include <lauxlib.h>

#include "value/row.h"

enum { SLOTS_FOR_A_TABLE = 8 };

/* Leaves the template and a new table on the stack. */
static void begin_table(lua_State *L, const Shape *shape) {
  luaL_checkstack(L, SLOTS_FOR_A_TABLE, NULL);
  row_push_template(L, shape);
  if (shape->kind == SHAPE_ARRAY)
    lua_createtable(L, (int)shape->count, 0);
  else
    lua_createtable(L, 0, (int)shape->count);
}

static void set_cell(lua_State *L, uint32_t field, Value cell, int anchors) {
  if (cell.type != VALUE_NIL) {
    lua_rawgeti(L, -2, (lua_Integer)field + 1);
    value_push(L, cell, anchors);
    lua_rawset(L, -3);
  }
}

static void end_table(lua_State *L, const Shape *shape) {
  lua_insert(L, -2);
  if (shape->kind == SHAPE_PLAIN)
    lua_pop(L, 1);
  else
    lua_setmetatable(L, -2);
}

static void push_record(lua_State *L, const Record *record, int anchors) {
  begin_table(L, record->shape);
  for (uint32_t i = 0; i < record->shape->count; i++)
    set_cell(L, i, record->cells[i], anchors);
  end_table(L, record->shape);
}

static void push_array(lua_State *L, Value array, int anchors) {
  luaL_checkstack(L, SLOTS_FOR_A_TABLE, NULL);
  lua_createtable(L, (int)array.length, 0);
  for (uint32_t i = 0; i < array.length; i++) {
    value_push(L, array.as.items[i], anchors);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  if (array.marked)
    luaL_setmetatable(L, ARRAY_METATABLE);
}

void value_push(lua_State *L, Value value, int anchors) {
  switch ((ValueType)value.type) {
  case VALUE_NIL:
    lua_pushnil(L);
    break;
  case VALUE_NULL:
    lua_pushlightuserdata(L, NULL);
    break;
  case VALUE_BOOLEAN:
    lua_pushboolean(L, value.as.boolean);
    break;
  case VALUE_INTEGER:
    lua_pushinteger(L, value.as.integer);
    break;
  case VALUE_FLOAT:
    lua_pushnumber(L, value.as.real);
    break;
  case VALUE_TEXT:
    lua_pushlstring(L, value.as.bytes, value.length);
    break;
  case VALUE_ARRAY:
    push_array(L, value, anchors);
    break;
  case VALUE_RECORD:
    push_record(L, value.as.record, anchors);
    break;
  case VALUE_OPAQUE:
    lua_rawgeti(L, anchors, value.length);
    break;
  }
}

void batch_push_item(lua_State *L, const Batch *batch, Lane lane) {
  if (batch->shape == NULL) {
    value_push(L, column_cells(batch->columns[0])[lane], NO_ANCHORS);
    return;
  }
  begin_table(L, batch->shape);
  for (uint32_t i = 0; i < batch->shape->count; i++)
    set_cell(L, i, column_cells(batch->columns[i])[lane], NO_ANCHORS);
  end_table(L, batch->shape);
}
