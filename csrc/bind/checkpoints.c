/* What lua/weir/checkpoint needs: values as bytes, hashes and a lock. */
#include <errno.h>
#include <lauxlib.h>
#include <sys/file.h>

#include "base/hash.h"
#include "bind/bind.h"
#include "value/account.h"
#include "value/error.h"
#include "value/metatable.h"
#include "value/read.h"
#include "value/stowage.h"

#define HASHER_METATABLE "weir.hasher"

/* core.stow(value): its bytes; see value/stowage.h. */
static int stow(lua_State *L) {
  account_enter_state(L);
  Stowage *stowage = stowage_push_new(L);
  Saver *saver = stowage_begin_saving(stowage, L, NO_ANCHORS);
  save_lua(saver, 1);
  if (!saver_succeeded(saver))
    return error_raise(L, &saver->problem);
  lua_pushlstring(L, saver->bytes->bytes, saver->bytes->length);
  stowage_trim(stowage);
  return 1;
}

/* core.unstow(bytes, start): the value that they hold after the first so many. */
static int unstow(lua_State *L) {
  Text bytes = check_text(L, 1);
  size_t start = (size_t)luaL_checkinteger(L, 2);
  Problem problem;
  luaL_argcheck(L, start <= bytes.length, 2, NULL);
  account_enter_state(L);
  Stowage *stowage = stowage_push_new(L);
  Loader *loader = stowage_begin_loading(stowage, L, text_after(bytes, start), NULL);
  load_lua(loader);
  stowage_trim(stowage);
  return loader_succeeded(loader, "it is damaged", &problem) ? 1 : error_raise(L, &problem);
}

/* core.hash(text [, seed]): XXH3, as an integer. */
static int hash(lua_State *L) {
  lua_pushinteger(L, (lua_Integer)hash_text(check_text(L, 1), (uint64_t)luaL_optinteger(L, 2, 0)));
  return 1;
}

/* core.new_hasher(): the same, with no seed, of text that comes in parts. */
static int new_hasher(lua_State *L) {
  Hasher **hasher = (Hasher **)lua_newuserdatauv(L, sizeof(Hasher *), 0);
  *hasher = NULL;
  luaL_setmetatable(L, HASHER_METATABLE);
  account_enter_state(L);
  *hasher = hasher_new();
  return *hasher != NULL ? 1 : error_raise_no_memory(L);
}

static Hasher **check_hasher(lua_State *L) {
  return (Hasher **)luaL_checkudata(L, 1, HASHER_METATABLE);
}

/* hasher:add(text): the hash so far. */
static int add_to_hasher(lua_State *L) {
  hasher_add(*check_hasher(L), check_text(L, 2));
  lua_pushinteger(L, (lua_Integer)hasher_result(*check_hasher(L)));
  return 1;
}

static int free_hasher(lua_State *L) {
  hasher_free(*check_hasher(L));
  *check_hasher(L) = NULL;
  return 0;
}

/* core.try_lock(descriptor): false if another has it. It lasts until the descriptor is closed. */
static int try_lock(lua_State *L) {
  Problem problem;
  bool is_locked = flock((int)luaL_checkinteger(L, 1), LOCK_EX | LOCK_NB) == 0;
  if (!is_locked && errno != EWOULDBLOCK) {
    problem_from_errno(&problem, "lock the checkpoint", NULL);
    return error_raise(L, &problem);
  }
  lua_pushboolean(L, is_locked);
  return 1;
}

void bind_checkpoints(lua_State *L) {
  static const luaL_Reg methods[] = {{"add", add_to_hasher}, {"__gc", free_hasher}, {NULL, NULL}};
  static const luaL_Reg functions[] = {{"stow", stow},         {"unstow", unstow},
                                       {"hash", hash},         {"new_hasher", new_hasher},
                                       {"try_lock", try_lock}, {NULL, NULL}};
  metatable_register(L, HASHER_METATABLE, methods);
  luaL_setfuncs(L, functions, 0);
}
