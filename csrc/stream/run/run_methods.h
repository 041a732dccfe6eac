/* A run as Lua sees it. Each method enters the driver under a protected call. */
#ifndef WEIR_STREAM_RUN_RUN_METHODS_H
#define WEIR_STREAM_RUN_RUN_METHODS_H

#include <lua.h>

#define RUN_METATABLE "weir.run"

/* core.new_run(nodes, fail, plan, close, pause): a run that has yet to be pulled. */
int run_new(lua_State *L);

/* run:next(): the next item; from the end on, nil and the result. Raises a failure, once. */
int run_next(lua_State *L);

/* run:place(): the file and the line of the last item, where known. */
int run_place(lua_State *L);

/* run:close([err]): closes what is still open. Raises if cleanup fails and there is no `err`. */
int run_close(lua_State *L);

/* core.feed(run, item): for the function of a reducible, while it has control; see reducible.c. */
int run_feed(lua_State *L);

/* Frees what an abandoned run holds in C. */
int run_collect(lua_State *L);

#endif
