/*
 * A first-in, first-out queue of Lua values, with a size and an overflow policy: what buffers and
 * channels hold. It never waits; lua/weir/task does that.
 *   queue:put(item, is_awaited): whether it was taken, and how many items were dropped
 *   queue:is_full(is_awaited): a consumer that is waiting makes room for one more
 *   queue:take(), queue:peek(): the oldest item, or nil
 */
#ifndef WEIR_STREAM_WAITING_QUEUE_H
#define WEIR_STREAM_WAITING_QUEUE_H

#include <lua.h>

/* Adds `new_queue([size [, overflow]])` to the table at the top. */
void queue_register(lua_State *L);

#endif
