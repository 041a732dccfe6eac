/* weir inside a C program. Build with `pkg-config --cflags --libs weir`. */
#ifndef WEIR_H
#define WEIR_H

#include "weir_arrow.h"

#ifdef __cplusplus
extern "C" {
#endif

#define WEIR_API __attribute__((visibility("default")))

struct lua_State;

/*
 * Makes `require "weir"` work in this state with no file of weir's on disk, but for the modules
 * of SQLite and the optional parts. Call it after luaL_openlibs. It raises a Lua error only if
 * memory runs out.
 */
WEIR_API void weir_preload(struct lua_State *L);

/*
 * These two return 0, or else nonzero with an error pushed. They take three free places on the
 * stack, require weir, and raise no Lua error.
 *
 * The first takes an Arrow stream over, even if it fails, and pushes a weir stream of its rows,
 * which can be run once.
 */
WEIR_API int weir_from_arrow(struct lua_State *L, struct ArrowArrayStream *stream);

/*
 * Makes an Arrow stream of the weir stream of rows at `index`. Its callbacks run Lua, so only one
 * thread at a time may use either. The arrays are the caller's, and may outlast both.
 */
WEIR_API int weir_to_arrow(struct lua_State *L, int index, struct ArrowArrayStream *stream);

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
