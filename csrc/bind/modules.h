/* weir's Lua modules, compiled by the build. To parse them would take most of its start. */
#ifndef WEIR_BIND_MODULES_H
#define WEIR_BIND_MODULES_H

#include <lua.h>

typedef struct Module {
  const char *name; /* NULL after the last */
  const char *bytecode;
  size_t length;
} Module;

/* pack_modules.lua writes these. */
extern const Module compiled_modules[];

/* Puts them all in package.preload. */
void modules_preload(lua_State *L);

#endif
