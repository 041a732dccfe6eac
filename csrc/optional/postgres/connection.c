/*
 * `weir.postgres_core`: libpq's connections, if the part postgres was built. No method waits:
 * lua/weir/postgres/connection.lua does, on `descriptor()`. One that fails returns nil and a
 * message.
 */
#include <lauxlib.h>

#include "parts.h"

__attribute__((visibility("default"))) int luaopen_weir_postgres_core(lua_State *L);

#ifdef WEIR_HAS_postgres
#include <errno.h>
#include <libpq-fe.h>

#include "base/postgres_library.h"
#include "optional/postgres/errand.h"
#include "value/metatable.h"

#define CONNECTION_METATABLE "weir.postgres.connection"
#define STATEMENT "weir"

typedef struct Connection {
  PostgresRows rows;
  PGconn *pq;
  PGresult *result; /* the latest */
  bool is_unread;   /* `take_row` has left it for Lua */
  bool is_copying;  /* the rows come by COPY */
  char *line;       /* the latest of those */
  int errand;
} Connection;

static Connection *check_connection(lua_State *L) {
  return luaL_checkudata(L, 1, CONNECTION_METATABLE);
}

static int refuse(lua_State *L, const char *message) {
  lua_pushnil(L);
  lua_pushstring(L, message);
  return 2;
}

static int answer(lua_State *L, bool succeeded) {
  lua_pushboolean(L, true);
  return succeeded ? 1 : refuse(L, PQerrorMessage(check_connection(L)->pq));
}

/* Results */

/* Over TLS, what one read leaves of a record is no longer seen on the socket. */
static int reads_before_waiting(PGconn *pq) {
  return PQsslInUse(pq) ? 3 : 1;
}

static bool is_lost_in_reading(PGconn *pq) {
  return !PQconsumeInput(pq) && PQstatus(pq) == CONNECTION_BAD;
}

static bool must_wait(PGconn *pq) {
  if (!PQisBusy(pq))
    return false;
  for (int reads = reads_before_waiting(pq); reads > 0; reads--) {
    if (is_lost_in_reading(pq) || !PQisBusy(pq))
      return false;
  }
  return true;
}

static bool fetch_result(Connection *connection) {
  if (connection->is_unread)
    return true;
  if (must_wait(connection->pq))
    return false;
  PQclear(connection->result);
  connection->result = PQgetResult(connection->pq);
  return true;
}

/* Undoes the escapes that COPY writes, in place. */
static Text unescape(char *cell, const char *end) {
  static const char letters[] = "bfnrtv", bytes[] = "\b\f\n\r\t\v";
  char *to = cell;
  if (end - cell == 2 && cell[0] == '\\' && cell[1] == 'N')
    return (Text){0};
  for (const char *from = cell; from < end; from++) {
    bool is_escaped = *from == '\\' && from + 1 < end;
    from += is_escaped;
    const char *letter = is_escaped ? memchr(letters, *from, sizeof letters) : NULL;
    *to++ = *(letter != NULL ? &bytes[letter - letters] : from);
  }
  return (Text){cell, (size_t)(to - cell)};
}

static void split_line(char *line, size_t length, Text *cells, uint32_t count) {
  char *end = line + length - 1;
  const char *backslash = memchr(line, '\\', length);
  for (uint32_t i = 0; i < count; i++) {
    char *tab = memchr(line, '\t', (size_t)(end - line));
    tab = tab != NULL ? tab : end;
    cells[i] = (Text){line, (size_t)(tab - line)};
    if (backslash != NULL && backslash < tab) {
      cells[i] = unescape(line, tab);
      backslash = memchr(tab, '\\', (size_t)(end - tab));
    }
    line = tab + (tab < end);
  }
}

static RowStatus take_line(Connection *connection, Text *cells, uint32_t count) {
  PGconn *pq = connection->pq;
  PQfreemem(connection->line);
  int length = PQgetCopyData(pq, &connection->line, true);
  for (int reads = 0; length == 0 && reads < reads_before_waiting(pq); reads++)
    length = is_lost_in_reading(pq) ? -1 : PQgetCopyData(pq, &connection->line, true);
  if (length > 0)
    split_line(connection->line, (size_t)length, cells, count);
  connection->is_copying = length >= 0;
  return length > 0 ? ROW_TAKEN : length == 0 ? ROW_AWAITED : ROW_NONE;
}

static RowStatus take_row(PostgresRows *rows, Text *cells, uint32_t count) {
  Connection *connection = (Connection *)rows;
  if (connection->is_copying)
    return take_line(connection, cells, count);
  if (!fetch_result(connection))
    return ROW_AWAITED;
  const PGresult *result = connection->result;
  connection->is_unread = PQresultStatus(result) != PGRES_SINGLE_TUPLE;
  for (int i = 0; !connection->is_unread && i < (int)count; i++) {
    size_t length = (size_t)PQgetlength(result, 0, i);
    bool is_null = length == 0 && PQgetisnull(result, 0, i);
    cells[i] = (Text){is_null ? NULL : PQgetvalue(result, 0, i), length};
  }
  return connection->is_unread ? ROW_NONE : ROW_TAKEN;
}

static void set_text(lua_State *L, const char *name, const char *text) {
  lua_pushstring(L, text);
  lua_setfield(L, -2, name);
}

static void set_integer(lua_State *L, const char *name, lua_Integer integer) {
  lua_pushinteger(L, integer);
  lua_setfield(L, -2, name);
}

static void add_failure(lua_State *L, const PGresult *result) {
  const char *message = PQresultErrorField(result, PG_DIAG_MESSAGE_PRIMARY);
  set_text(L, "message", message != NULL ? message : PQresultErrorMessage(result));
  set_text(L, "sqlstate", PQresultErrorField(result, PG_DIAG_SQLSTATE));
  set_text(L, "detail", PQresultErrorField(result, PG_DIAG_MESSAGE_DETAIL));
  set_text(L, "hint", PQresultErrorField(result, PG_DIAG_MESSAGE_HINT));
  set_text(L, "context", PQresultErrorField(result, PG_DIAG_CONTEXT));
}

static void add_description(lua_State *L, const PGresult *result) {
  lua_newtable(L);
  for (int i = 0; i < PQnfields(result); i++) {
    lua_newtable(L);
    set_text(L, "name", PQfname(result, i));
    set_integer(L, "oid", PQftype(result, i));
    set_integer(L, "modifier", PQfmod(result, i));
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "columns");
  lua_newtable(L);
  for (int i = 0; i < PQnparams(result); i++) {
    lua_pushinteger(L, PQparamtype(result, i));
    lua_rawseti(L, -2, i + 1);
  }
  lua_setfield(L, -2, "parameters");
}

static void add_rows(lua_State *L, const PGresult *result) {
  for (int row = 0; row < PQntuples(result); row++) {
    lua_newtable(L);
    for (int i = 0; i < PQnfields(result); i++)
      set_text(L, PQfname(result, i),
               PQgetisnull(result, row, i) ? NULL : PQgetvalue(result, row, i));
    lua_rawseti(L, -2, row + 1);
  }
}

/* connection:result(): a weir.private.PostgresResult; false if it has yet to come; true at the end.
 */
static int next_result(lua_State *L) {
  Connection *connection = check_connection(L);
  bool has_come = fetch_result(connection);
  const PGresult *result = connection->result;
  connection->is_unread = false;
  if (!has_come || result == NULL) {
    lua_pushboolean(L, has_come);
    return 1;
  }
  connection->is_copying = PQresultStatus(result) == PGRES_COPY_OUT;
  lua_newtable(L);
  set_text(L, "status", PQresStatus(PQresultStatus(result)) + strlen("PGRES_"));
  add_failure(L, result);
  add_description(L, result);
  add_rows(L, result);
  return 1;
}

/* Sending */

/* The list at index 2 has strings, and anything else for null. It stands on what is pushed. */
static const char *const *check_values(lua_State *L, int *count) {
  luaL_checktype(L, 2, LUA_TTABLE);
  *count = (int)lua_rawlen(L, 2);
  const char **values = lua_newuserdatauv(L, (size_t)*count * sizeof *values, 0);
  for (int i = 0; i < *count; i++, lua_pop(L, 1))
    values[i] = lua_rawgeti(L, 2, i + 1) == LUA_TSTRING ? lua_tostring(L, -1) : NULL;
  return values;
}

/* connection:query(values, sql). Without values, it may be several statements. */
static int send_query(lua_State *L) {
  PGconn *pq = check_connection(L)->pq;
  const char *sql = luaL_checkstring(L, 3);
  int count = 0;
  const char *const *values = check_values(L, &count);
  return answer(L, count == 0 ? PQsendQuery(pq, sql)
                              : PQsendQueryParams(pq, sql, count, NULL, values, NULL, NULL, 0));
}

/* connection:prepare(sql): the one statement that the next two are about. */
static int send_prepare(lua_State *L) {
  return answer(L,
                PQsendPrepare(check_connection(L)->pq, STATEMENT, luaL_checkstring(L, 2), 0, NULL));
}

static int send_describe(lua_State *L) {
  return answer(L, PQsendDescribePrepared(check_connection(L)->pq, STATEMENT));
}

/* connection:execute(values): its rows come one by one, for `take_row`. */
static int send_execute(lua_State *L) {
  PGconn *pq = check_connection(L)->pq;
  int count = 0;
  const char *const *values = check_values(L, &count);
  return answer(L, PQsendQueryPrepared(pq, STATEMENT, count, values, NULL, NULL, 0) &&
                       PQsetSingleRowMode(pq));
}

/* connection:put(bytes), for COPY; nil ends that. libpq's buffer grows to take them. */
static int send_copy_data(lua_State *L) {
  PGconn *pq = check_connection(L)->pq;
  size_t length = 0;
  const char *bytes = luaL_optlstring(L, 2, NULL, &length);
  if (length > INT_MAX)
    return refuse(L, "a row is longer than 2 GiB");
  return answer(
      L, (bytes == NULL ? PQputCopyEnd(pq, NULL) : PQputCopyData(pq, bytes, (int)length)) > 0);
}

/* connection:flush(): whether all has gone. The server may not read until we have. */
static int flush(lua_State *L) {
  PGconn *pq = check_connection(L)->pq;
  int status = PQflush(pq);
  if (status < 0 || (status > 0 && !PQconsumeInput(pq)))
    return answer(L, false);
  lua_pushboolean(L, status == 0);
  return 1;
}

/* Connections */

/* After "user= password=x", the user is "password=x", and errors would name that user. */
static bool holds_stray_password(const PQconninfoOption *option) {
  const char *value = option->val;
  if (value == NULL || *option->dispchar == '*' || strcmp(option->keyword, "options") == 0)
    return false;
  return strstr(value, "password=") != NULL || strstr(value, "Password=") != NULL ||
         (strstr(value, "://") != NULL && strchr(value, '@') != NULL);
}

/* is_conninfo(text), and if a value is at fault its keyword. libpq's complaint would quote it. */
static int is_conninfo(lua_State *L) {
  PQconninfoOption *options = PQconninfoParse(luaL_checkstring(L, 1), NULL);
  const PQconninfoOption *option = options;
  char keyword[64] = "";
  while (option != NULL && option->keyword != NULL && !holds_stray_password(option))
    option++;
  if (option != NULL && option->keyword != NULL)
    (void)snprintf(keyword, sizeof keyword, "%s", option->keyword);
  lua_pushboolean(L, options != NULL && *keyword == '\0');
  PQconninfoFree(options);
  lua_pushstring(L, *keyword != '\0' ? keyword : NULL);
  return 2;
}

static int new_connection(lua_State *L) {
  Connection *connection = lua_newuserdatauv(L, sizeof *connection, 0);
  *connection = (Connection){{take_row}, .errand = NO_ERRAND};
  luaL_setmetatable(L, CONNECTION_METATABLE);
  return 1;
}

/* connection:connect(conninfo) */
static int start_connecting(lua_State *L) {
  Connection *connection = check_connection(L);
  PQconninfoOption *options = PQconninfoParse(luaL_checkstring(L, 2), NULL);
  int error = options == NULL ? ENOMEM : errand_connect(&connection->errand, options);
  if (error == 0)
    return answer(L, true);
  PQconninfoFree(options);
  return refuse(L, strerror(error));
}

static void ignore_notice(void *unused, const char *message) {
  (void)unused;
  (void)message;
}

/* connection:is_connected(), until that is true or fails. */
static int is_connected(lua_State *L) {
  Connection *connection = check_connection(L);
  PGconn *pq = NULL;
  if (!errand_take_connection(connection->errand, &pq)) {
    lua_pushboolean(L, false);
    return 1;
  }
  connection->pq = pq;
  errand_leave(&connection->errand);
  (void)PQsetNoticeProcessor(pq, ignore_notice, NULL);
  return answer(L, PQstatus(pq) == CONNECTION_OK && PQsetnonblocking(pq, true) == 0);
}

/* connection:cancel(): whether a statement was running. If so, the descriptor shows the end. */
static int start_cancelling(lua_State *L) {
  Connection *connection = check_connection(L);
  bool is_running = PQtransactionStatus(connection->pq) == PQTRANS_ACTIVE;
  PGcancel *request = is_running ? PQgetCancel(connection->pq) : NULL;
  bool is_started = request != NULL && errand_cancel(&connection->errand, request) == 0;
  if (!is_started)
    PQfreeCancel(request);
  lua_pushboolean(L, is_started);
  return 1;
}

static int descriptor(lua_State *L) {
  const Connection *connection = check_connection(L);
  lua_pushinteger(L,
                  connection->errand != NO_ERRAND ? connection->errand : PQsocket(connection->pq));
  return 1;
}

/* connection:close(): the server rolls back what is not committed. */
static int close_connection(lua_State *L) {
  Connection *connection = check_connection(L);
  errand_leave(&connection->errand);
  PQclear(connection->result);
  PQfreemem(connection->line);
  PQfinish(connection->pq);
  *connection = (Connection){{take_row}, .errand = NO_ERRAND};
  return 0;
}

int luaopen_weir_postgres_core(lua_State *L) {
  static const luaL_Reg functions[] = {
      {"is_conninfo", is_conninfo}, {"new", new_connection}, {NULL, NULL}};
  static const luaL_Reg methods[] = {
      {"connect", start_connecting},
      {"is_connected", is_connected},
      {"descriptor", descriptor},
      {"query", send_query},
      {"prepare", send_prepare},
      {"describe", send_describe},
      {"execute", send_execute},
      {"put", send_copy_data},
      {"flush", flush},
      {"result", next_result},
      {"cancel", start_cancelling},
      {"close", close_connection},
      {"__gc", close_connection},
      {NULL, NULL},
  };
  metatable_register(L, CONNECTION_METATABLE, methods);
  luaL_newlib(L, functions);
  return 1;
}
#else
int luaopen_weir_postgres_core(lua_State *L) {
  lua_newtable(L);
  return 1;
}
#endif
