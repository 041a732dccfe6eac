/* The loop that advances a run. See stage.h for the protocol. */
#ifndef WEIR_STREAM_DRIVER_H
#define WEIR_STREAM_DRIVER_H

#include <lua.h>

#define RUN_METATABLE "weir.run"

/* core.new_run(nodes, fail, plan, close, pause): a run that has yet to be pulled. */
int driver_new_run(lua_State *L);

/* run:next(): the next item; from the end on, nil and the result. Raises a failure, once. */
int driver_next(lua_State *L);

/* run:place(): the file and the line of the last item, where known. */
int driver_place(lua_State *L);

/* run:close([err]): closes what is still open. Raises if cleanup fails and there is no `err`. */
int driver_close(lua_State *L);

/* core.feed(run, item): for the function of a reducible, while it has control; see reducible.c. */
int driver_feed(lua_State *L);

/* Frees what an abandoned run holds in C. */
int driver_collect(lua_State *L);

#endif
