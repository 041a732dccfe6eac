#include "value/anchors.h"

#include <lauxlib.h>

#include "value/error.h"

uint32_t anchors_add(lua_State *L, Holder *holder, int index) {
  uint32_t place = holder_add(holder);
  if (place == 0)
    error_raise_no_memory(L);
  lua_pushvalue(L, index);
  lua_rawseti(L, holder->references->table, place);
  return place;
}

void anchors_sweep(lua_State *L, Holder *holder) {
  for (uint32_t place; (place = holder_remove_loose(holder)) != 0;) {
    lua_pushboolean(L, false); /* keeps the places in the table's array part */
    lua_rawseti(L, holder->references->table, place);
  }
}

/* Weighing. What is reached for the first time joins a list, which is weighed in its turn. */

enum { OBJECT_BYTES = 56, ITEM_BYTES = 16, ENTRY_BYTES = 32, LONGEST_SHORT_STRING = 40 };

typedef struct Weighing {
  int seen, waiting; /* a set of addresses and a list, on the stack */
  lua_Integer count; /* of that list */
  size_t bytes;
} Weighing;

/* Pops the value at the top. */
static void reach(lua_State *L, Weighing *weighing) {
  int type = lua_type(L, -1), top = lua_gettop(L);
  if (type == LUA_TSTRING && lua_rawlen(L, top) <= LONGEST_SHORT_STRING) {
    weighing->bytes += lua_rawlen(L, top);
  } else if (type >= LUA_TSTRING &&
             lua_rawgetp(L, weighing->seen, lua_topointer(L, top)) == LUA_TNIL) {
    lua_pushboolean(L, true);
    lua_rawsetp(L, weighing->seen, lua_topointer(L, top));
    lua_pushvalue(L, top);
    lua_rawseti(L, weighing->waiting, ++weighing->count);
  }
  lua_settop(L, top - 1);
}

static void weigh_next(lua_State *L, Weighing *weighing) {
  bool is_table = lua_rawgeti(L, weighing->waiting, weighing->count--) == LUA_TTABLE;
  int object = lua_gettop(L);
  weighing->bytes += OBJECT_BYTES + (is_table ? 0 : lua_rawlen(L, object));
  for (lua_pushnil(L); is_table && lua_next(L, object);) {
    weighing->bytes += lua_isinteger(L, -2) ? ITEM_BYTES : ENTRY_BYTES;
    reach(L, weighing);
  }
  lua_settop(L, object - 1);
}

size_t anchors_weigh(lua_State *L, const Holder *holder, size_t most) {
  luaL_checkstack(L, LUA_MINSTACK, NULL);
  lua_newtable(L);
  lua_newtable(L);
  Weighing weighing = {.seen = lua_gettop(L) - 1, .waiting = lua_gettop(L)};
  for (uint32_t i = 0; i < holder->kept && weighing.bytes <= most; i++) {
    lua_rawgeti(L, holder->references->table, holder_place(holder, i));
    reach(L, &weighing);
    while (weighing.count > 0 && weighing.bytes <= most)
      weigh_next(L, &weighing);
  }
  lua_pop(L, 2);
  return weighing.bytes;
}
