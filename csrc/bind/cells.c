/* Types, zones, and the functions of times and money. */
#include <lauxlib.h>

#include "bind/bind.h"
#include "format/cell/cast.h"
#include "format/cell/functions.h"
#include "format/cell/scalar_text.h"
#include "format/cell/write.h"
#include "stream/files/typings.h"
#include "value/error.h"
#include "value/read.h"
#include "value/scratch.h"

/* core.fault_of_type(name, is_for_writing): what is wrong with it, or nil. */
static int fault_of_type(lua_State *L) {
  CellType type;
  Problem problem;
  bool is_sound = cell_type_parse(check_text(L, 1), (Zone){0}, &type, &problem) &&
                  (lua_toboolean(L, 2) || cell_type_check_readable(&type, &problem));
  lua_pushstring(L, is_sound ? NULL : problem.message);
  return 1;
}

/* core.fault_of_zone(name): the error, or nil. */
static int fault_of_zone(lua_State *L) {
  Zone zone;
  Problem problem;
  if (zone_find(check_text(L, 1), &zone, &problem))
    return 0;
  error_push(L, &problem);
  return 1;
}

/* Each of the next four returns its result; or else false and the error. */

enum { MOST_ARGUMENTS = 3 };

static void read_arguments(lua_State *L, Value in[MOST_ARGUMENTS]) {
  lua_settop(L, MOST_ARGUMENTS);
  for (int i = 0; i < MOST_ARGUMENTS; i++)
    in[i] = value_read_scalar(L, i + 1);
}

static int fail(lua_State *L, const Problem *problem) {
  lua_pushboolean(L, false);
  error_push(L, problem);
  return 2;
}

static int format_time(lua_State *L) {
  Value in[MOST_ARGUMENTS];
  Problem problem;
  luaL_Buffer result;
  read_arguments(L, in);
  Buffer text = {.capacity = function_format_time_room(in)};
  text.bytes = luaL_buffinitsize(L, &result, text.capacity);
  if (!function_format_time(in, &text, &problem))
    return fail(L, &problem);
  luaL_pushresultsize(&result, text.length);
  return 1;
}

/* A result of nil comes with the reason. */
static int call(lua_State *L, bool (*function)(const Value *, Value *, Problem *)) {
  Value in[MOST_ARGUMENTS], result;
  Problem problem;
  read_arguments(L, in);
  if (!function(in, &result, &problem))
    return fail(L, &problem);
  value_push(L, result, NO_ANCHORS);
  if (result.type != VALUE_NIL)
    return 1;
  lua_pushstring(L, problem.message);
  return 2;
}

static int parse_time(lua_State *L) {
  return call(L, function_parse_time);
}

static int truncate_time(lua_State *L) {
  return call(L, function_truncate_time);
}

static int round_number(lua_State *L) {
  return call(L, function_round);
}

/* Converters, for a format whose rows are Lua's */

typedef struct Converter {
  const CellType *type;
  bool writes;
} Converter;

/* (value, converter, scratch) */
static int push_converted(lua_State *L) {
  const Converter *converter = lua_touserdata(L, 2);
  Arena *arena = &((Scratch *)lua_touserdata(L, 3))->arena;
  Value value = value_read_scalar(L, 1);
  Problem problem;
  double real = 0;
  if (!(converter->writes ? cell_write : cast_value)(converter->type, &value, arena, &problem))
    return error_raise(L, &problem);
  if (value.type == VALUE_NUMERAL)
    value = value_float(number_parse_float(value_as_text(value), &real) == NUMBER_OK ? real : NAN);
  value_push(L, value, NO_ANCHORS);
  return 1;
}

/* (value), with the upvalues of new_converter */
static int convert(lua_State *L) {
  const Typing *typing = lua_touserdata(L, lua_upvalueindex(3));
  Converter converter = {&typing->type, lua_toboolean(L, lua_upvalueindex(2))};
  lua_settop(L, 1);
  lua_pushlightuserdata(L, &converter);
  return scratch_call(L, push_converted, 2);
}

/*
 * core.converter({typed, zone}, writes): the function that casts a value to the one type in
 * `typed`, or else writes it as that, with a float for a numeral.
 */
static int new_converter(lua_State *L) {
  lua_settop(L, 2);
  luaL_argcheck(L, node_typings(L, 1).count == 1, 1, "one type expected");
  lua_pushcclosure(L, convert, 3);
  return 1;
}

/* Zones */

static int release_zones(lua_State *L) {
  (void)L;
  zones_release();
  return 0;
}

/* It is made before any run, and so is finalised after them. */
static void hold_zones(lua_State *L) {
  lua_newuserdatauv(L, 0, 0);
  lua_createtable(L, 0, 1);
  lua_pushcfunction(L, release_zones);
  lua_setfield(L, -2, "__gc");
  lua_setmetatable(L, -2);
  zones_hold();
  luaL_ref(L, LUA_REGISTRYINDEX);
}

void bind_cells(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"converter", new_converter},     {"fault_of_type", fault_of_type},
      {"fault_of_zone", fault_of_zone}, {"format_time", format_time},
      {"parse_time", parse_time},       {"round", round_number},
      {"truncate_time", truncate_time}, {NULL, NULL},
  };
  hold_zones(L);
  luaL_setfuncs(L, functions, 0);
  lua_pushstring(L, zones_folder());
  lua_setfield(L, -2, "zones_folder");
}
