#include "bind/bind.h"

void bind_readers(lua_State *L) {
  (void)L;
}
