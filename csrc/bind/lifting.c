#include <lauxlib.h>

#include "bind/bind.h"
#include "lift/reads.h"
#include "stream/steps/step.h"
#include "value/account.h"
#include "value/builtin.h"
#include "value/push.h"
#include "value/read.h"
#include "value/resolver.h"
#include "value/scratch.h"

/* core.lift(function, role, lua_between_items): a KernelBox, or nil and the reason. */
static int lift(lua_State *L) {
  account_enter_state(L);
  if (lua_gethook(L) != NULL)
    lua_pushliteral(L, "a debug hook is set");
  else if (resolver_lift(L, 1, role_from_name(L, 2), lua_toboolean(L, 3)))
    return 1;
  lua_pushnil(L);
  lua_insert(L, -2);
  return 2;
}

/* (dump, scratch) */
static int push_reads(lua_State *L) {
  Prototype bytecode;
  Reads reads;
  if (!dump_read(check_text(L, 1), &((Scratch *)lua_touserdata(L, 2))->arena, &bytecode) ||
      !reads_find(&bytecode, &reads)) {
    lua_pushnil(L);
    return 1;
  }
  lua_createtable(L, (int)reads.count, 0);
  for (uint32_t i = 0; i < reads.count; i++) {
    value_push(L, reads.names[i], NO_ANCHORS);
    lua_rawseti(L, -2, (lua_Integer)i + 1);
  }
  return 1;
}

/* core.fields_read(dump): the names, or nil if the function does more with its argument. */
static int fields_read(lua_State *L) {
  return lua_gethook(L) != NULL ? 0 : scratch_call(L, push_reads, 1);
}

/* (box, scratch) */
static int push_listing(lua_State *L) {
  const KernelBox *box = lua_touserdata(L, 1);
  Buffer *listing = &((Scratch *)lua_touserdata(L, 2))->bytes;
  program_print(&((const Lifted *)box->kernel)->program, listing);
  lua_pushlstring(L, listing->bytes, listing->length);
  return 1;
}

/* core.listing(box): the program of a function that was lifted, as text. */
static int listing(lua_State *L) {
  return scratch_call(L, push_listing, 1);
}

void bind_lifting(lua_State *L) {
  lua_pushcfunction(L, listing);
  lua_setfield(L, -2, "listing");
  lua_pushcfunction(L, builtin_declare);
  lua_setfield(L, -2, "declare_builtin");
  lua_pushcfunction(L, fields_read);
  lua_setfield(L, -2, "fields_read");
  lua_pushcfunction(L, lift);
  lua_setfield(L, -2, "lift");
}
