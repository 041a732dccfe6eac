#include <lauxlib.h>

#include "bind/bind.h"
#include "stream/steps/step.h"
#include "task/task.h"
#include "value/account.h"
#include "value/builtin.h"
#include "value/push.h"
#include "value/resolver.h"
#include "value/scratch.h"

static const Program *program_in(lua_State *L, int box) {
  return &((const Lifted *)((const KernelBox *)lua_touserdata(L, box))->kernel)->program;
}

/* core.has_hook() */
static int has_hook(lua_State *L) {
  lua_pushboolean(L, scheduler_sees_foreign_hook(L));
  return 1;
}

/* core.lift(function, role, lua_between_items): a KernelBox and what it gives, or nil and why. */
static int lift(lua_State *L) {
  account_enter_state(L);
  if (!resolver_lift(L, 1, role_from_name(L, 2), lua_toboolean(L, 3))) {
    lua_pushnil(L);
    lua_insert(L, -2);
    return 2;
  }
  const Program *program = program_in(L, -1);
  bool are_scalars = program->form == FORM_VALUE && (program->types & TYPES_TABLE) == 0;
  lua_pushstring(L, program->form == FORM_EDIT ? "same" : are_scalars ? "scalars" : "tables");
  return 2;
}

/* Adds those that the list at the top lacks, given that it starts with `others`. */
static void append_keys(lua_State *L, const Keys *keys, const Keys *others) {
  for (uint32_t i = 0; i < keys->count; i++) {
    if (others == NULL || !keys_have(others, keys->keys[i])) {
      value_push(L, keys->keys[i], NO_ANCHORS);
      lua_rawseti(L, -2, (lua_Integer)lua_rawlen(L, -2) + 1);
    }
  }
}

static void set_flag(lua_State *L, const char *name, bool flag) {
  lua_pushboolean(L, flag);
  lua_setfield(L, -2, name);
}

/* core.effects(function): a weir.private.Effects. */
static int effects(lua_State *L) {
  Effects found;
  account_enter_state(L);
  resolver_find_effects(L, 1, &found);
  lua_createtable(L, 0, 8);
  set_flag(L, "is_guarded", ((const KernelBox *)lua_touserdata(L, -2))->is_current != NULL);
  lua_insert(L, -2);
  lua_setfield(L, -2, "box");
  bool is_narrow = found.obstacle[0] == '\0';
  if (is_narrow) {
    lua_newtable(L);
    append_keys(L, &found.writes, NULL);
    append_keys(L, &found.reads, &found.writes);
  } else {
    lua_pushstring(L, found.obstacle);
  }
  lua_setfield(L, -2, is_narrow ? "fields" : "obstacle");
  lua_pushinteger(L, is_narrow ? found.writes.count : 0);
  lua_setfield(L, -2, "written");
  set_flag(L, "returns_item", found.returns_item);
  set_flag(L, "returns_kept", found.returns_kept);
  set_flag(L, "returns_other", found.returns_other || found.returns_kept || found.returns_record);
  if (found.returns_record && !found.returns_other && !found.returns_kept && !found.returns_item) {
    lua_newtable(L);
    append_keys(L, &found.record, NULL);
    lua_setfield(L, -2, "record");
  }
  return 1;
}

/* (box, scratch) */
static int push_listing(lua_State *L) {
  Buffer *listing = &((Scratch *)lua_touserdata(L, 2))->bytes;
  program_print(program_in(L, 1), listing);
  lua_pushlstring(L, listing->bytes, listing->length);
  return 1;
}

/* core.listing(box): the program of a function that was lifted, as text. */
static int listing(lua_State *L) {
  return scratch_call(L, push_listing, 1);
}

void bind_lifting(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"declare_builtin", builtin_declare},
      {"effects", effects},
      {"has_hook", has_hook},
      {"lift", lift},
      {"listing", listing},
      {NULL, NULL},
  };
  luaL_setfuncs(L, functions, 0);
}
