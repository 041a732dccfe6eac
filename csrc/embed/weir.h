/* weir inside a C program. Build with `pkg-config --cflags --libs weir`. */
#ifndef WEIR_H
#define WEIR_H

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_API __attribute__((visibility("default")))

struct lua_State;

/*
 * Makes `require "weir"` work in this state with no file of weir's on disk, but for the SQLite
 * module. Call it after luaL_openlibs. It raises a Lua error only if memory runs out.
 */
WEIR_API void weir_preload(struct lua_State *L);

/*
 * The rest are for a state that has required weir, and none raises a Lua error. On failure they
 * return WEIR_FAILED, and the cause goes to weir's log.
 */
enum { WEIR_FAILED = -2 };

/*
 * Runs tasks until none is ready, or for `budget` milliseconds, and never blocks. Returns a timeout
 * for `poll` or `epoll_wait`: the milliseconds to the next timer, 0 if a task is ready, or -1.
 */
WEIR_API int weir_poll(struct lua_State *L, double budget);

/*
 * A descriptor that can be read when weir_poll has something to do before that timeout. It is
 * luv's, lasts until lua_close, and is only to be watched. Lua code that the host runs may make
 * tasks ready unseen, so call weir_poll before each wait.
 */
WEIR_API int weir_descriptor(struct lua_State *L);

typedef struct weir_interrupter weir_interrupter;

/*
 * From their next turn on, tasks run under a count hook, which slows Lua code that is not lifted.
 * The result lasts until lua_close, and is NULL on failure.
 */
WEIR_API weir_interrupter *weir_allow_interrupts(struct lua_State *L);

/*
 * Cancels the task that is running, if one is, even in an endless loop. It is safe on any thread,
 * and in a signal handler.
 */
WEIR_API void weir_interrupt(weir_interrupter *interrupter);

#ifdef __cplusplus
}
#endif

#endif
