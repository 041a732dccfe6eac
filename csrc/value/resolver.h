/* Lifts a Lua function: the Host of lift/host.h, over a Lua state. */
#ifndef WEIR_VALUE_RESOLVER_H
#define WEIR_VALUE_RESOLVER_H

#include "lift/compiler/lifted.h"
#include "lift/effects.h"
#include "value/kernel_box.h"

/*
 * Pushes a KernelBox whose kernel is a Lifted, or else the reason. If Lua code will run between
 * items, the guards are looked at for each, so only those that are cheap are taken on.
 */
bool resolver_lift(lua_State *L, int function, Role role, bool lua_between_items);

/* Pushes a KernelBox with no kernel. The summary stands on it, and holds while that is current. */
void resolver_find_effects(lua_State *L, int function, Effects *effects);

#endif
