/* Copies of what weir read, so that one consumer's changes do not reach another. */
#ifndef WEIR_VALUE_ROW_COPY_H
#define WEIR_VALUE_ROW_COPY_H

#include <lua.h>

/* Pushes a copy of the value at `index` if it is a row or a JSON object, and otherwise itself. */
void row_copy(lua_State *L, int index);

#endif
