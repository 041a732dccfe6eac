/*
 * A first-in, first-out queue of Lua values, with a size and an overflow policy: what buffers and
 * channels hold. It never waits; lines do that.
 *   queue:put(item, is_awaited): whether it was taken, and how many items were dropped
 *   queue:is_full(is_awaited): a consumer that is waiting makes room for one more
 *   queue:seal(): marks it as one whose consumer must not wait for more
 *   queue:take(), queue:peek(): the oldest item, or nil
 */
#ifndef WEIR_TASK_QUEUE_H
#define WEIR_TASK_QUEUE_H

#include <lua.h>
#include <stdbool.h>

typedef struct Queue Queue;

lua_Integer queue_count(const Queue *queue);
bool queue_is_sealed(const Queue *queue);

/* These are for the queue at an absolute index. */

/* Pops the top into it, whatever its size. */
void queue_append(lua_State *L, int index);

/* Pushes the oldest item, or nil. */
void queue_peek(lua_State *L, int index);

void queue_remove_oldest(lua_State *L, int index);

/* Adds `new_queue([size [, overflow]])` to the table at the top. */
void queue_register(lua_State *L);

#endif
