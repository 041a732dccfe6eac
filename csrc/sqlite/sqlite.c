/*
 * `weir.sqlite_core`: connections and statements. It is a module of its own, so that nothing else
 * needs SQLite. A call that can fail returns nil, the message and the name of SQLite's code.
 * lua/weir/sqlite/database.lua turns those into errors, or waits if the database is busy.
 */
#include <lauxlib.h>
#include <math.h>
#include <sqlite3.h>
#include <stdbool.h>

#define DATABASE_METATABLE "weir.sqlite.database"
#define STATEMENT_METATABLE "weir.sqlite.statement"

static const char *name_of_code(int code) {
  switch (code & 0xFF) {
  case SQLITE_BUSY:
    return "busy";
  case SQLITE_ERROR:
  case SQLITE_RANGE:
    return "usage";
  case SQLITE_CONSTRAINT:
  case SQLITE_MISMATCH:
    return "data";
  case SQLITE_NOMEM:
  case SQLITE_TOOBIG:
    return "limit";
  default:
    return "io";
  }
}

static int refuse(lua_State *L, const char *message, const char *code) {
  lua_pushnil(L);
  lua_pushstring(L, message);
  lua_pushstring(L, code);
  return 3;
}

static int fail(lua_State *L, sqlite3 *database) {
  return refuse(L, sqlite3_errmsg(database), name_of_code(sqlite3_errcode(database)));
}

static void *new_handle(lua_State *L, const char *metatable) {
  void **handle = lua_newuserdatauv(L, sizeof *handle, 0);
  *handle = NULL;
  luaL_setmetatable(L, metatable);
  return handle;
}

static void *check_open(lua_State *L, const char *metatable) {
  void **handle = luaL_checkudata(L, 1, metatable);
  luaL_argcheck(L, *handle != NULL, 1, "closed");
  return *handle;
}

/* Connections */

/* open(path, may_create, is_locked). With the last, the caller has a lock, and SQLite takes none.
 */
static int open_database(lua_State *L) {
  const char *path = luaL_checkstring(L, 1);
  int flags = SQLITE_OPEN_READWRITE | (lua_toboolean(L, 2) ? SQLITE_OPEN_CREATE : 0);
  const char *system = lua_toboolean(L, 3) ? "unix-none" : NULL;
  sqlite3 **database = new_handle(L, DATABASE_METATABLE);
  if (sqlite3_open_v2(path, database, flags | SQLITE_OPEN_NOMUTEX, system) == SQLITE_OK)
    return 1;
  fail(L, *database);
  sqlite3_close_v2(*database);
  *database = NULL;
  return 3;
}

/* database:close(): what is not committed is rolled back, once its statements are closed too. */
static int close_database(lua_State *L) {
  sqlite3 **database = luaL_checkudata(L, 1, DATABASE_METATABLE);
  sqlite3_close_v2(*database);
  *database = NULL;
  return 0;
}

/* database:file(): its full path. */
static int file_of(lua_State *L) {
  lua_pushstring(L, sqlite3_db_filename(check_open(L, DATABASE_METATABLE), "main"));
  return 1;
}

/* database:changes(): the rows that the last statement changed. */
static int count_changes(lua_State *L) {
  lua_pushinteger(L, sqlite3_changes(check_open(L, DATABASE_METATABLE)));
  return 1;
}

static bool holds_statement(sqlite3 *database, const char *sql) {
  sqlite3_stmt *statement = NULL;
  bool holds = sqlite3_prepare_v2(database, sql, -1, &statement, NULL) != SQLITE_OK || statement;
  sqlite3_finalize(statement);
  return holds;
}

/* database:prepare(sql) */
static int prepare(lua_State *L) {
  sqlite3 *database = check_open(L, DATABASE_METATABLE);
  const char *sql = luaL_checkstring(L, 2), *rest = NULL;
  sqlite3_stmt **statement = new_handle(L, STATEMENT_METATABLE);
  if (sqlite3_prepare_v2(database, sql, -1, statement, &rest) != SQLITE_OK)
    return fail(L, database);
  if (*statement != NULL && !holds_statement(database, rest))
    return 1;
  sqlite3_finalize(*statement);
  *statement = NULL;
  return refuse(L, "the SQL must be exactly one statement", "usage");
}

/* Statements */

static int close_statement(lua_State *L) {
  sqlite3_stmt **statement = luaL_checkudata(L, 1, STATEMENT_METATABLE);
  sqlite3_finalize(*statement);
  *statement = NULL;
  return 0;
}

static int list_names(lua_State *L, int (*count)(sqlite3_stmt *),
                      const char *(*name_of)(sqlite3_stmt *, int), int first) {
  sqlite3_stmt *statement = check_open(L, STATEMENT_METATABLE);
  lua_newtable(L);
  for (int i = 0; i < count(statement); i++) {
    const char *name = name_of(statement, first + i);
    lua_pushstring(L, name == NULL ? "?" : name);
    lua_rawseti(L, -2, i + 1);
  }
  return 1;
}

static int list_columns(lua_State *L) {
  return list_names(L, sqlite3_column_count, sqlite3_column_name, 0);
}

static int list_parameters(lua_State *L) {
  return list_names(L, sqlite3_bind_parameter_count, sqlite3_bind_parameter_name, 1);
}

/* statement:bind(position, value, as_blob). SQLite would store a NaN as NULL. */
static int bind(lua_State *L) {
  enum { VALUE = 3, AS_BLOB };
  sqlite3_stmt *statement = check_open(L, STATEMENT_METATABLE);
  int position = (int)luaL_checkinteger(L, 2), type = lua_type(L, VALUE), status;
  size_t length = 0;
  const char *bytes = type == LUA_TSTRING ? lua_tolstring(L, VALUE, &length) : NULL;
  if (bytes != NULL && lua_toboolean(L, AS_BLOB))
    status = sqlite3_bind_blob64(statement, position, bytes, length, SQLITE_TRANSIENT);
  else if (bytes != NULL)
    status = sqlite3_bind_text64(statement, position, bytes, length, SQLITE_TRANSIENT, SQLITE_UTF8);
  else if (lua_isinteger(L, VALUE))
    status = sqlite3_bind_int64(statement, position, lua_tointeger(L, VALUE));
  else if (type == LUA_TNUMBER && !isnan(lua_tonumber(L, VALUE)))
    status = sqlite3_bind_double(statement, position, lua_tonumber(L, VALUE));
  else if (type == LUA_TBOOLEAN)
    status = sqlite3_bind_int(statement, position, lua_toboolean(L, VALUE));
  else if (type == LUA_TLIGHTUSERDATA && lua_touserdata(L, VALUE) == NULL)
    status = sqlite3_bind_null(statement, position);
  else if (type == LUA_TTABLE)
    return refuse(L, "SQLite cannot hold a table; use flatten or weir.to_json", "data");
  else
    return refuse(L,
                  lua_pushfstring(L, "SQLite cannot hold a %s",
                                  type == LUA_TNUMBER ? "NaN" : lua_typename(L, type)),
                  "data");
  lua_pushboolean(L, true);
  return status == SQLITE_OK ? 1 : fail(L, sqlite3_db_handle(statement));
}

/* statement:step(): true if there is a row; false at the end, and it can then run again. */
static int step(lua_State *L) {
  sqlite3_stmt *statement = check_open(L, STATEMENT_METATABLE);
  int status = sqlite3_step(statement);
  if (status != SQLITE_ROW)
    sqlite3_reset(statement);
  lua_pushboolean(L, status == SQLITE_ROW);
  return status == SQLITE_ROW || status == SQLITE_DONE ? 1 : fail(L, sqlite3_db_handle(statement));
}

/* statement:stop(): gives up the rows that are left, which may complete a change. */
static int stop(lua_State *L) {
  sqlite3_stmt *statement = check_open(L, STATEMENT_METATABLE);
  lua_pushboolean(L, true);
  return sqlite3_reset(statement) == SQLITE_OK ? 1 : fail(L, sqlite3_db_handle(statement));
}

static int is_writing(lua_State *L) {
  lua_pushboolean(L, !sqlite3_stmt_readonly(check_open(L, STATEMENT_METATABLE)));
  return 1;
}

static void push_cell(lua_State *L, sqlite3_stmt *statement, int column) {
  int type = sqlite3_column_type(statement, column);
  if (type == SQLITE_NULL) {
    lua_pushlightuserdata(L, NULL);
  } else if (type == SQLITE_INTEGER) {
    lua_pushinteger(L, sqlite3_column_int64(statement, column));
  } else if (type == SQLITE_FLOAT) {
    lua_pushnumber(L, sqlite3_column_double(statement, column));
  } else {
    const char *bytes = type == SQLITE_TEXT ? (const char *)sqlite3_column_text(statement, column)
                                            : sqlite3_column_blob(statement, column);
    if (bytes == NULL && sqlite3_errcode(sqlite3_db_handle(statement)) == SQLITE_NOMEM) {
      lua_pushliteral(L, "not enough memory");
      lua_error(L);
    }
    lua_pushlstring(L, bytes, (size_t)sqlite3_column_bytes(statement, column));
  }
}

/* statement:row(template): the row that `step` found. See value/row.h for templates. */
static int make_row(lua_State *L) {
  sqlite3_stmt *statement = check_open(L, STATEMENT_METATABLE);
  int count = sqlite3_column_count(statement);
  lua_createtable(L, 0, count);
  for (int column = 0; column < count; column++) {
    lua_rawgeti(L, 2, column + 1);
    push_cell(L, statement, column);
    lua_rawset(L, -3);
  }
  lua_pushvalue(L, 2);
  lua_setmetatable(L, -2);
  return 1;
}

static void define_class(lua_State *L, const char *name, const luaL_Reg *methods) {
  luaL_newmetatable(L, name);
  luaL_setfuncs(L, methods, 0);
  lua_getfield(L, -1, "close");
  lua_setfield(L, -2, "__gc");
  lua_pushvalue(L, -1);
  lua_setfield(L, -2, "__index");
  lua_pop(L, 1);
}

__attribute__((visibility("default"))) int luaopen_weir_sqlite_core(lua_State *L);

int luaopen_weir_sqlite_core(lua_State *L) {
  static const luaL_Reg functions[] = {{"open", open_database}, {NULL, NULL}};
  static const luaL_Reg of_databases[] = {{"prepare", prepare},
                                          {"file", file_of},
                                          {"changes", count_changes},
                                          {"close", close_database},
                                          {NULL, NULL}};
  static const luaL_Reg of_statements[] = {
      {"columns", list_columns},
      {"parameters", list_parameters},
      {"bind", bind},
      {"step", step},
      {"stop", stop},
      {"is_writing", is_writing},
      {"row", make_row},
      {"close", close_statement},
      {NULL, NULL},
  };
  define_class(L, DATABASE_METATABLE, of_databases);
  define_class(L, STATEMENT_METATABLE, of_statements);
  luaL_newlib(L, functions);
  return 1;
}
