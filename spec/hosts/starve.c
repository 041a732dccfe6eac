/*
 * starve SCRIPT JOB STRIDE [hook]: runs a job of the script in a fresh state again and again, and
 * each time fails a later allocation, whether Lua's or the core's. It is linked with --wrap for the
 * latter. With `hook`, what fails is a count hook, at a later instruction each time.
 */
#include <lauxlib.h>
#include <lualib.h>
#include <stdbool.h>
#include <stdlib.h>
#include <weir.h>

/* NOLINTBEGIN(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp): the linker's names */
void *__real_malloc(size_t size);
void *__real_calloc(size_t count, size_t size);
void *__real_realloc(void *block, size_t size);
char *__real_strdup(const char *text);

/* Of the allocations to come, how many succeed; negative for all. */
static long left = -1;
static bool has_failed, uses_hook;

static bool count_down(void) {
  bool due = left >= 0 && left-- == 0;
  has_failed |= due;
  return due;
}

static bool is_due(void) {
  return !uses_hook && count_down();
}

static void on_instruction(lua_State *L, lua_Debug *event) {
  (void)event;
  if (count_down())
    luaL_error(L, "the hook has raised");
}

void *__wrap_malloc(size_t size) {
  return is_due() ? NULL : __real_malloc(size);
}

void *__wrap_calloc(size_t count, size_t size) {
  return is_due() ? NULL : __real_calloc(count, size);
}

void *__wrap_realloc(void *block, size_t size) {
  return is_due() ? NULL : __real_realloc(block, size);
}

char *__wrap_strdup(const char *text) {
  return is_due() ? NULL : __real_strdup(text);
}

/* Lua collects garbage and asks again, so that second request fails too. */
static void *allocate(void *refused, void *block, size_t old_size, size_t size) {
  if (size == 0) {
    free(block);
    return NULL;
  }
  size_t *refused_size = refused;
  if (size == *refused_size) {
    *refused_size = 0;
    return NULL;
  }
  if ((block == NULL || size > old_size) && is_due()) {
    *refused_size = size;
    return NULL;
  }
  return __real_realloc(block, size);
}
/* NOLINTEND(bugprone-reserved-identifier, cert-dcl37-c, cert-dcl51-cpp) */

/* The script gives a job's `run` and `check`; `check` gets what pcall(run) would return. */
static bool try_with(long successes, const char *script, const char *job) {
  size_t refused_size = 0;
  lua_State *L = lua_newstate(allocate, &refused_size);
  luaL_openlibs(L);
  weir_preload(L);
  bool is_sound = luaL_loadfile(L, script) == LUA_OK;
  lua_pushstring(L, job);
  if (is_sound && (is_sound = lua_pcall(L, 1, 2, 0) == LUA_OK)) {
    lua_insert(L, 1);
    left = successes, has_failed = false;
    lua_sethook(L, uses_hook ? on_instruction : NULL, LUA_MASKCOUNT, 1);
    bool returned = lua_pcall(L, 0, 1, 0) == LUA_OK;
    lua_sethook(L, NULL, 0, 0);
    left = -1, refused_size = 0;
    lua_pushboolean(L, returned);
    lua_insert(L, -2);
    is_sound = lua_pcall(L, 2, 0, 0) == LUA_OK;
  }
  if (!is_sound)
    printf("%s, step %ld: %s\n", job, successes, luaL_tolstring(L, -1, NULL));
  lua_close(L);
  return is_sound;
}

int main(int argc, char **argv) {
  if (argc != 4 && argc != 5)
    return EXIT_FAILURE;
  uses_hook = argc == 5;
  long stride = strtol(argv[3], NULL, 10), successes = 0, faults = 0;
  do {
    faults += !try_with(successes, argv[1], argv[2]);
    successes += stride;
  } while (has_failed);
  printf("%s: %ld steps, %ld faults\n", argv[2], successes, faults);
  return faults == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
