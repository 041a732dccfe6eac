#include "bind/bind.h"

void bind_relations(lua_State *L) {
  (void)L;
}
