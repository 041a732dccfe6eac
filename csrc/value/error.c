#include "value/error.h"

#include <lauxlib.h>
#include <uv.h>

#include "value/account.h"

static void set_text(lua_State *L, const char *name, Text text) {
  if (text.bytes != NULL) {
    lua_pushlstring(L, text.bytes, text.length);
    lua_setfield(L, -2, name);
  }
}

static void set_number(lua_State *L, const char *name, int64_t number) {
  if (number > 0) {
    lua_pushinteger(L, number);
    lua_setfield(L, -2, name);
  }
}

/* Where the cap was the cause, the message says so. */
static void push_message(lua_State *L, const Problem *problem) {
  Account *account = problem->code == PROBLEM_MEMORY ? account_enter_state(L) : NULL;
  size_t cap;
  if (account != NULL && account_take_refusal(account, &cap))
    lua_pushfstring(L, "%s: total_memory allows %I bytes", problem->message, (lua_Integer)cap);
  else
    lua_pushstring(L, problem->message);
}

void error_push(lua_State *L, const Problem *problem) {
  static const char *const codes[] = {
      [PROBLEM_NONE] = "usage",        [PROBLEM_USAGE] = "usage",
      [PROBLEM_DATA] = "data",         [PROBLEM_IO] = "io",
      [PROBLEM_LIMIT] = "limit",       [PROBLEM_MEMORY] = "limit",
      [PROBLEM_OVERFLOW] = "overflow", [PROBLEM_LATE] = "late",
  };
  luaL_checkstack(L, 4, NULL);
  lua_createtable(L, 0, 8);
  set_text(L, "code", text_of(codes[problem->code]));
  push_message(L, problem);
  lua_setfield(L, -2, "message");
  set_text(L, "file", problem->file == NULL ? (Text){0} : text_of(problem->file));
  set_number(L, "line", problem->line);
  set_number(L, "column", problem->position);
  set_text(L, "column", problem->column);
  set_text(L, "item", problem->raw);
  if (problem->system_error != 0) {
    char name[64];
    set_text(L, "errno", text_of(uv_err_name_r(-problem->system_error, name, sizeof name)));
  }
  luaL_setmetatable(L, ERROR_METATABLE);
}

int error_raise(lua_State *L, const Problem *problem) {
  error_push(L, problem);
  lua_error(L);
  __builtin_unreachable();
}

int error_raise_no_memory(lua_State *L) {
  Problem problem;
  problem_no_memory(&problem);
  error_raise(L, &problem);
}

int error_raise_usage(lua_State *L, const char *message) {
  Problem problem;
  problem_set(&problem, PROBLEM_USAGE, "%s", message);
  error_raise(L, &problem);
}

bool error_has_code(lua_State *L, int index, const char *code) {
  int top = lua_gettop(L);
  index = lua_absindex(L, index);
  bool has_code = lua_istable(L, index) && lua_getmetatable(L, index) &&
                  luaL_getmetatable(L, ERROR_METATABLE) == LUA_TTABLE && lua_rawequal(L, -1, -2) &&
                  lua_getfield(L, index, "code") == LUA_TSTRING &&
                  strcmp(lua_tostring(L, -1), code) == 0;
  lua_settop(L, top);
  return has_code;
}
