#include "bind/bind.h"

void bind_json(lua_State *L) {
  (void)L;
}
