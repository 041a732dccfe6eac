/* Each of these adds one area's functions and stage classes to `weir.core`, which is at the top. */
#ifndef WEIR_BIND_BIND_H
#define WEIR_BIND_BIND_H

#include <lua.h>

void bind_memory(lua_State *L);
void bind_values(lua_State *L);
void bind_cells(lua_State *L);
void bind_streams(lua_State *L);
void bind_lifting(lua_State *L);
void bind_relations(lua_State *L);
void bind_readers(lua_State *L);
void bind_headings(lua_State *L);
void bind_csv(lua_State *L);
void bind_writers(lua_State *L);
void bind_parquet(lua_State *L);
void bind_arrow(lua_State *L);
void bind_postgres(lua_State *L);
void bind_json(lua_State *L);
void bind_xlsx(lua_State *L);
void bind_flows(lua_State *L);
void bind_tasks(lua_State *L);
void bind_descriptors(lua_State *L);
void bind_downloads(lua_State *L);
void bind_checkpoints(lua_State *L);
void bind_code(lua_State *L);
void bind_watchdog(lua_State *L);

__attribute__((visibility("default"))) int luaopen_weir_core(lua_State *L);

#endif
