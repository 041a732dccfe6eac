/* weir inside a C program. Build with `pkg-config --cflags --libs weir`. */
#ifndef WEIR_H
#define WEIR_H

#ifdef __cplusplus
extern "C" {
#endif

struct lua_State;

/*
 * Makes `require "weir"` work in this state with no file of weir's on disk, but for the SQLite
 * module. Call it after luaL_openlibs. It raises a Lua error only if memory runs out.
 */
__attribute__((visibility("default"))) void weir_preload(struct lua_State *L);

#ifdef __cplusplus
}
#endif

#endif
