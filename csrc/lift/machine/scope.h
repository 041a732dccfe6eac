/*
 * What operations have beside their inputs. Loops and searches are paid for in fuel, and memory has
 * a bound, so a run always comes back: the lanes that would need more exit.
 */
#ifndef WEIR_LIFT_MACHINE_SCOPE_H
#define WEIR_LIFT_MACHINE_SCOPE_H

#include "lift/machine/operations.h"
#include "pattern/pattern.h"

/* One unit of fuel is about one operation on one lane. */
enum { FUEL_FOR_A_RUN = 1 << 20, FUEL_FOR_A_LANE = 1 << 15, SCOPE_MOST_BYTES = 16 << 20 };

typedef struct RecentPattern {
  Text source;
  const void *use;
  const Pattern *pattern;
} RecentPattern;

/* The shape of the tables that have these keys, and the place in it of each. */
typedef struct RecentShape {
  const Shape *shape;
  const Value *keys;
  const uint32_t *places;
} RecentShape;

enum { RECENT_PATTERNS = 16, RECENT_SHAPES = 4 };

struct Scope {
  const Op *op; /* the one in hand */
  Arena *arena;
  size_t most_held; /* by the arena */
  int64_t fuel;
  uint64_t seed;
  RecentPattern *patterns; /* these two are made when first needed */
  RecentShape *shapes;
};

static inline Scope scope_new(Arena *arena, uint64_t seed) {
  return (Scope){.arena = arena,
                 .most_held = arena->held + SCOPE_MOST_BYTES,
                 .fuel = FUEL_FOR_A_RUN,
                 .seed = seed};
}

static inline bool scope_is_spent(const Scope *scope) {
  return scope->fuel < 0 || scope->arena->held > scope->most_held;
}

/* Pays for going over some bytes or values. False if the fuel has run out. */
static inline bool scope_pay(Scope *scope, size_t count) {
  scope->fuel -= (int64_t)(count / 8);
  return scope->fuel >= 0;
}

/* NULL past the bound, too. */
static inline void *scope_alloc(const Scope *scope, size_t size) {
  Arena *arena = scope->arena;
  bool is_within =
      size < arena->room || (size < SCOPE_MOST_BYTES && arena->held + size <= scope->most_held);
  return is_within ? arena_alloc(arena, size) : NULL;
}

#endif
