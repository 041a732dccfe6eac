/*
 * Rows in Lua. Each shape has one template: a table that lists the shape's keys as Lua values,
 * and is the protected metatable of its rows. It gives them their order for `pairs`, and lets a
 * column answer in any letter case.
 */
#ifndef WEIR_VALUE_ROW_H
#define WEIR_VALUE_ROW_H

#include <lua.h>

#include "batch/shape.h"

#define ARRAY_METATABLE "weir.array"

/* Prepares a Lua state for rows and marked arrays. */
void row_open(lua_State *L);

/* Pushes the template of a shape. `template[i]` is the key of field i - 1. */
void row_push_template(lua_State *L, const Shape *shape);

/* The shape of a template. */
const Shape *template_shape(lua_State *L, int template);

/* The shape that the table at `index` was made with, which lasts while the table does; or NULL. */
const Shape *row_shape(lua_State *L, int index);

#endif
