/* Reading the tables that describe stages; see stage.h. */
#ifndef WEIR_STREAM_RUN_NODE_H
#define WEIR_STREAM_RUN_NODE_H

#include <lua.h>

#include "batch/value.h"

/* Fields of the table at the absolute index `node`; 0 and false where absent. */
lua_Integer node_integer(lua_State *L, int node, const char *name);
bool node_flag(lua_State *L, int node, const char *name);

void node_set_integer(lua_State *L, int node, const char *name, lua_Integer integer);
void node_set_flag(lua_State *L, int node, const char *name, bool flag);

/* As node_integer for a string, which lasts while the table does; its bytes are NULL where absent.
 */
Text node_text(lua_State *L, int node, const char *name);
char node_byte(lua_State *L, int node, const char *name);

/* The same for a light userdata; NULL where absent. */
const void *node_pointer(lua_State *L, int node, const char *name);

/* The same for a list of scalars. It stands on the list, and on a userdata that is pushed. */
Value node_list(lua_State *L, int node, const char *name);

/* As node_list, but what it stands on is kept in the node, under the name `keeper`. */
Value node_kept_list(lua_State *L, int node, const char *name, const char *keeper);

/* A selector from such a list, for messages: its name or index, or nil for a function. */
static inline Value selector_field(Value selector) {
  return selector.type == VALUE_OPAQUE ? value_nil() : selector;
}

#endif
