#include "bind/bind.h"

void bind_writers(lua_State *L) {
  (void)L;
}
