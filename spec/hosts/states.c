/*
 * states COUNT SCRIPT [ARGUMENTS]: runs a script in that many states at once, a thread each, and
 * closes them.
 */
#include <lauxlib.h>
#include <lualib.h>
#include <pthread.h>
#include <stdlib.h>
#include <weir.h>

#include "jump.h"

enum { MOST_STATES = 8 };

/* Returns NULL if the script succeeds. */
static void *run(void *command) {
  char **words = command;
  lua_State *L = luaL_newstate();
  luaL_openlibs(L);
  weir_preload(L);
  lua_newtable(L);
  for (int i = 0; words[i] != NULL; i++) {
    lua_pushstring(L, words[i]);
    lua_rawseti(L, -2, i);
  }
  lua_setglobal(L, "arg");
  int failed = luaL_dofile(L, words[0]);
  if (failed)
    (void)fprintf(stderr, "%s\n", luaL_tolstring(L, -1, NULL));
  lua_close(L);
  return failed ? command : NULL;
}

int main(int argc, char **argv) {
  long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
  if (count < 1 || count > MOST_STATES)
    return EXIT_FAILURE;
  pthread_t threads[MOST_STATES];
  for (long i = 1; i < count; i++)
    if (pthread_create(&threads[i], NULL, run, argv + 2) != 0)
      return EXIT_FAILURE;
  int failures = run(argv + 2) != NULL;
  for (long i = 1; i < count; i++) {
    void *failure = NULL;
    pthread_join(threads[i], &failure);
    failures += failure != NULL;
  }
  return failures;
}
