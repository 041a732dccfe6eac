/* How a kernel travels through Lua: as a full userdata that begins with this. */
#ifndef WEIR_VALUE_KERNEL_BOX_H
#define WEIR_VALUE_KERNEL_BOX_H

#include <lua.h>

#include "batch/kernel.h"

typedef struct KernelBox {
  const Kernel *kernel; /* lasts while the userdata does */
  /*
   * Whether all that the kernel took from Lua (upvalues, globals, the locale) is still the same.
   * Asked after any Lua code has run; runs none itself. NULL if it took nothing.
   */
  bool (*is_current)(lua_State *L, int box);
} KernelBox;

#endif
